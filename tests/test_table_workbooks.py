"""A table in a workbook is read by what the file states about it."""

from datetime import time, timedelta

import pandas as pd
import pytest
from books import close, patch
from openpyxl.worksheet.table import Table
from tables import HEADER, ROWS, assert_clean, workbook

from xlnn.data.selection import load
from xlnn.errors import XlnnError
from xlnn.xlsx.engines import libreoffice_convert


def hide(book):
    book["Old"].sheet_state = "hidden"
    book.active = 1


def test_a_hidden_sheet_is_read_only_when_asked_for(tmp_path):
    path = workbook(tmp_path, hide, Old=[[*HEADER, "age"], *(ROWS[::-1] * 2)], New=[HEADER, *ROWS])
    for target in "kind", 4:
        assert_clean(load(path, target))
    assert len(load(path, "kind", sheet="Old").row_numbers) == 48
    with pytest.raises(XlnnError, match=r"no column 'age'.*Hidden sheets.*--sheet: Old"):
        load(path, "age")
    with pytest.raises(XlnnError, match=r"nothing on its visible sheets.*--sheet: Old"):
        load(workbook(tmp_path, hide, Old=[HEADER, *ROWS], New=[]), "kind")


def test_the_totals_row_of_an_excel_table(tmp_path):
    def declare(book):
        book["Data"].add_table(Table(displayName="Trees", ref="A1:D26", totalsRowCount=1))

    assert_clean(load(workbook(tmp_path, declare, Data=[HEADER, *ROWS, [4, 24, "north", "c"]]), "kind"))


def report(tmp_path):
    """A merged title, a header of two rows, merged classes, a duration, and a row of means under each class."""
    rows = [["Trees"], ["size", None, "site", "time", "kind"], ["length", "mass"]]
    for first in 0, 8, 16:
        top = len(rows) + 1
        rows += [
            [a, b, c, timedelta(hours=3 * a), None if at else d] for at, (a, b, c, d) in enumerate(ROWS[first:][:8])
        ]
        rows += [[f"=AVERAGE(A{top}:A{top + 7})", f"=MAX(B{top}:B{top + 7})", "Keskiarvo"]]

    def merge(book):
        for cells in "A1:E1", "A2:B2", "C2:C3", "D2:D3", "E2:E3", "E4:E12", "E13:E21", "E22:E30":
            book["Data"].merge_cells(cells)

    return workbook(tmp_path, merge, Data=rows)


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_report_with_merged_cells_and_subtotals(tmp_path, suffix, request):
    path = report(tmp_path)
    if suffix == "ods":
        request.getfixturevalue("libreoffice")
        path = libreoffice_convert(path, tmp_path, "ods")
    selection = load(path, "kind")
    assert [column.name for column in selection.inputs] == ["length", "mass", "site", "time"]
    close(selection.inputs.pop().values, [row[0] / 8 for row in ROWS])
    assert_clean(selection)
    assert dict(selection.notes)["data.below_table"]["rows"] == "12, 21, 30"


def test_a_cell_that_is_merged_only_to_be_large_counts_once(tmp_path):
    def merge(book):
        for top in range(1, 51, 2):
            for left in range(1, 9, 2):
                book["Data"].merge_cells(None, top, left, top + 1, left + 1)

    spaced = [line for row in [HEADER, *ROWS] for line in ([x for cell in row for x in (cell, None)], [])]
    assert_clean(load(workbook(tmp_path, merge, Data=spaced), "kind"))


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_data_frame_with_grouped_columns(tmp_path, suffix):
    columns = [("sepal", "length"), ("petal", "length"), ("place", "site"), ("kind", "")]
    frame, path = pd.DataFrame(ROWS, columns=pd.MultiIndex.from_tuples(columns)), tmp_path / f"frame.{suffix}"
    (frame.to_excel if suffix == "xlsx" else frame.to_csv)(path)
    assert_clean(load(path, "kind"))
    assert load(path, "petal length", features=["site"]).target.values.tolist() == [row[1] for row in ROWS]


@pytest.mark.parametrize("result", [b"<v></v>", b"<v>0</v>"])
def test_formulas_without_results_are_calculated(tmp_path, result):
    rows = [[a, f"={b - a}+A{number}", c, d] for number, (a, b, c, d) in enumerate(ROWS, 2)]
    path = workbook(tmp_path, Data=[HEADER, *rows])
    path = patch(
        path, tmp_path / "script.xlsx", lambda _, xml: xml.replace(b"<v />", result).replace(b"<v></v>", result)
    )
    assert_clean(selection := load(path, "kind"))
    assert "data.calculated" in dict(selection.notes)


def test_a_formula_that_cannot_be_calculated_matters_only_if_it_is_used(tmp_path):
    path = workbook(tmp_path, Data=[[*HEADER, "price"], *([*row, "=OURADDIN(1)"] for row in ROWS)])
    with pytest.raises(XlnnError, match="cell E2: the formula in 'price' was saved without a result"):
        load(path, "kind")
    assert_clean(load(path, "kind", features=HEADER[:3]))


def test_a_filled_gap_and_a_running_number_are_not_totals(tmp_path):
    rows = [[*row, f"=COUNT(E$1:E{number})+1", "=1+1"] for number, row in enumerate(ROWS, 1)]
    assert len(load(workbook(tmp_path, Data=[[*HEADER, "n", "two"], *rows]), "kind").row_numbers) == 24
    rows = [*ROWS[:-1], ["=AVERAGE(A2:A24)", *ROWS[-1][1:]]]
    assert len(load(workbook(tmp_path, Data=[HEADER, *rows]), "kind").row_numbers) == 24


def test_formulas_filled_down_past_the_table_are_no_rows(tmp_path):
    rows = [[*row, f"=A{number}*2"] for number, row in enumerate([*ROWS, *[[None] * 4] * 5], 2)]
    assert len(load(workbook(tmp_path, Data=[[*HEADER, "twice"], *rows]), "twice").row_numbers) == 24


def test_times_of_day_are_left_out_unless_asked_for(tmp_path):
    path = workbook(tmp_path, Data=[[*HEADER, "at"], *([*row, time(hour)] for hour, row in enumerate(ROWS))])
    assert_clean(load(path, "kind"))
    close(load(path, "kind", features=["at"]).inputs[0].values, [hour / 24 for hour in range(24)])
    close(load(path, "at").target.values, [hour / 24 for hour in range(24)])
