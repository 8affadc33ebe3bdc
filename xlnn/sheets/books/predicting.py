"""The sheets on which a reader tries a network, in the form that suits its inputs."""

from collections.abc import Callable

from xlnn.nn.prediction import Predictor
from xlnn.project import Dataset
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.flow import Flow
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages.forward_sheet import show_forward
from xlnn.sheets.pages.predict_apart import PredictApart
from xlnn.sheets.pages.predict_image import PredictImage
from xlnn.sheets.pages.predict_sheet import PredictSheet
from xlnn.sheets.pages.typed_rows import TrainingRange


def predict_page(
    sheet: Sheet, data: Dataset, predictor: Predictor, rows: int, seen: Callable[[], TrainingRange]
) -> PredictSheet | PredictImage:
    if predictor.network.draws_images:
        return PredictImage(sheet, data, predictor)
    if predictor.network.is_flat:
        return PredictSheet(sheet, data, predictor, rows, seen)
    return PredictApart(sheet, data, predictor, seen)


def add_workings(page: PredictSheet | PredictImage) -> None:
    """Adds their sheet to the book, unless the page holds them itself. Call it once the page is shown."""
    book, words = page.sheet.book, page.words
    if isinstance(page, PredictApart):
        book.sheets.append(page.workings)
    elif isinstance(page, PredictImage):
        sheet = book.sheet(words("predict.forward_sheet"), theme.ROLES["forward"].ink)
        sheet.print_first_page_only()
        show_forward(Flow(sheet, sheet.introduce(sheet.title, words("predict.forward_image"))), page.x, page.prediction)
