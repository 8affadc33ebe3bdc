"""One small table, and ways to save it."""

import openpyxl

HEADER = ["length", "mass", "site", "kind"]
ROWS = [[1.5 + i * 7 % 11, 950.25 + i * 37 % 200, ["north", "south"][i % 2], "abc"[i // 8]] for i in range(24)]


def as_text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


CLEAN = as_text([HEADER, *ROWS])


def saved(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(tmp_path, change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(tmp_path / "table.xlsx")
    return tmp_path / "table.xlsx"


def assert_clean(selection, rows=ROWS):
    columns = [column.values.tolist() for column in [*selection.inputs, selection.target]]
    assert columns == [list(column) for column in zip(*rows, strict=True)]
