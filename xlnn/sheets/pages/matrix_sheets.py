"""The layout in which each matrix of a step has a sheet, beside its equation and its operands."""

from xlnn.expr.equation import equation
from xlnn.expr.node import Block, operands
from xlnn.nn.optimizers import SETTINGS
from xlnn.nn.step import Step
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.book import Book
from xlnn.sheets.layout.digits import Digits
from xlnn.sheets.layout.flow import Card, Flow
from xlnn.xlsx.model import Rich


def show_matrices(book: Book, step: Step, digits: Digits) -> None:
    """Call it before the step's own sheet is laid out, so that the matrices live here and are copied there."""
    words = book.words
    for block in step.given.values():
        if block.role == "given" and block.name not in SETTINGS and block not in book.places:
            sheet = book.sheet(block.name, theme.ROLES["given"].box)
            flow = Flow(sheet, sheet.introduce(Rich(block.symbol), words("step.edit")) + 1, digits)
            flow.band(words("step.given"), "given", [block])
            flow.finish()
    for block in step.computed:
        sheet = book.sheet(block.name, theme.ROLES[block.role].ink)
        flow = Flow(sheet, sheet.introduce(Rich(equation(block)), words("step.matrix_about", name=block.name)), digits)
        flow.band(words("step.result"), block.role, [block])
        flow.band(words("step.operands"), "carried", [_view(book, operand) for operand in operands(block.expr)])
        flow.finish()


def _view(book: Book, block: Block) -> Card:
    return Card(book.copy_of(block), heading=Rich(block.symbol))
