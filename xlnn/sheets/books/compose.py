"""The workbook for a project, with the description that lets xlnn read it back."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from xlnn import limits
from xlnn.expr.node import Block, column_of
from xlnn.project import Project
from xlnn.project.describe import describe
from xlnn.sheets.books.steps_book import steps_book
from xlnn.sheets.layout.book import Book
from xlnn.training.curve import curve_share, most_scored
from xlnn.training.run import Outcome
from xlnn.xlsx.model import Cells, Formulas, Style

FORMAT = 2
DESCRIPTION = "xlnn_description"
CHARACTERS_IN_A_CELL = 8000


def compose(project: Project, predict_rows: int = 0) -> tuple[Book, Callable[[], Outcome] | None]:
    """The book and, unless it only predicts, what works out how its training goes. A check needs only the book.

    `predict_rows` is for a saved workbook in which some have been inserted or deleted.
    """
    # The larger kinds are imported here, so that a workbook of a few steps does not wait for them.
    outcome: Callable[[], Outcome] | None = None
    if project.kind == "steps":
        book, outcome = steps_book(project)
    elif project.kind == "training":
        from xlnn.sheets.books.training_book import training_book

        # Once, for all the sheets
        project = replace(project, curve_share=curve_share(project), scored_rows=most_scored(project))
        book, outcome = training_book(project, predict_rows or limits.PREDICT_ROWS)
    else:
        from xlnn.sheets.books.prediction_book import prediction_book

        book = prediction_book(project, predict_rows or limits.PREDICT_ROWS)
    shapes = [(project.data.count, len(columns)) for columns in (project.data.inputs, project.data.targets)]
    sampled = {"curve_share": project.curve_share or 1} | (
        {} if project.network.is_flat else {"scored_rows": project.scored_rows}
    )
    add_description(book, project.kind, network=describe(project, with_cells=False), shapes=shapes, **sampled)
    list_hidden_names(book)
    return book, outcome


def add_description(book: Book, kind: str, **contents: Any) -> Block:
    """JSON, cut into cells. A bar at each end of a cell keeps programs from trimming it or reading it as a number."""
    text = msgspec.json.encode({"format": FORMAT, "kind": kind, **contents}).decode().replace("_x", r"_\u0078")
    pieces = [f"|{text[i : i + CHARACTERS_IN_A_CELL]}|" for i in range(0, len(text), CHARACTERS_IN_A_CELL)]
    return book.hidden_sheet.place(Block(DESCRIPTION, column_of(pieces)), 1, 1, Style())


def list_hidden_names(book: Book) -> None:
    """Some programs drop hidden names, but all keep a formula's range up to date: ="data_row "&ROWS(Data!A9:A158)."""
    names = [name for name in book.names() if name.hidden]
    lines, no_gaps = np.arange(len(names)), np.empty((1, 0), dtype=int)
    texts = (f'"{name.name} "&ROWS({name.area.reference})'.replace("%", "%%") for name in names)
    formulas = [Formulas(lines[i : i + 1], 0, (1, 1), text, no_gaps) for i, text in enumerate(texts)]
    results = np.array([[f"{name.name} {name.area.height}"] for name in names], dtype=object)
    book.hidden_sheet.page.cells.append(Cells(lines + 1, 2, results, Style(), formulas))
