"""Files as people save them give the clean file's table, or a message that names the cause."""

import random
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from books import close
from tables import CLEAN, HEADER, ROWS, as_text, assert_clean, saved, workbook

import xlnn
from xlnn.data import limits
from xlnn.data.read.cells import parse_quantity
from xlnn.data.selection import load
from xlnn.errors import XlnnError
from xlnn.language import Words
from xlnn.xlsx import values
from xlnn.xlsx.values import SheetValues, open_package


def ods(tmp_path, rows_xml):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0" xmlns:table="{space}:table:1.0">'
            f'<office:body><office:spreadsheet><table:table table:name="Data">{rows_xml}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return tmp_path / "table.ods"


PREAMBLE = "".join(f"V{number} = quantity number {number}, in 0.1 units\n" for number in range(70))
SUBTOTALS = [
    row
    for group in (ROWS[:8], ROWS[8:16], ROWS[16:])
    for row in (*group, [sum(row[0] for row in group), sum(row[1] for row in group), "", f"{group[0][3]} yhteensä"])
]
SAME_TABLE = {
    "clean": CLEAN,
    "tabs": as_text([HEADER, *ROWS], "\t"),
    "aligned": "".join("".join(f"{cell:>10}" for cell in row) + "\n" for row in [HEADER, *ROWS]),
    "single spaces and a title": "Trees measured in the second year\n" + as_text([HEADER, *ROWS], " "),
    "spaces and decimal commas": as_text([HEADER, *ROWS], "  ").replace(".", ","),
    "decimal commas": as_text([HEADER, *ROWS], ";").replace(".", ","),
    "thousands": as_text([HEADER, *[[a, f'"{b:,}"', c, d] for a, b, c, d in ROWS]]),
    "currency and units": as_text([HEADER, *[[f"{a} mm", f"${b}", c, d] for a, b, c, d in ROWS]]),
    "stray spaces": as_text([HEADER, *ROWS], " ,\u00a0 "),
    "old Mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Survey, second year\nRows,24\n\n" + CLEAN,
    "groups and units": as_text([["size", "size", "where", ""], HEADER, ["mm", "g", "", ""], *ROWS]),
    "margins": as_text([[""] * 6, *[["", *row, ""] for row in [HEADER, *ROWS]], [""] * 6]),
    "total and footnote": CLEAN + "Total,9,,c\n\nSource: a survey\n",
    "bare sums": CLEAN + f"{sum(row[0] for row in ROWS)},{sum(row[1] for row in ROWS)},north,c\n",
    "repeated header": as_text([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "row names without a heading": as_text([HEADER, *[[i, *row] for i, row in enumerate(ROWS)]]),
    "row names as R writes them": as_text([HEADER, *[[f'"tree {i * 7}"', *row] for i, row in enumerate(ROWS)]], " "),
    "row names as pandas prints them": "     "
    + as_text([HEADER, *[[f"t{i}", *row] for i, row in enumerate(ROWS)]], "  "),
    "subtotals and their total": as_text(
        [HEADER, *SUBTOTALS, [*np.sum([row[:2] for row in ROWS], axis=0), "", "kaikki"]]
    ),
    "a total on top": as_text([HEADER, [*np.sum([row[:2] for row in ROWS], axis=0), "", "Total"], *ROWS]),
    "statistics at the foot": CLEAN
    + as_text(
        [
            [*f([row[:2] for row in ROWS], axis=0).round(2), n, ""]
            for n, f in {"keskiarvo": np.mean, "Std": np.std}.items()
        ]
    ),
    "settings below": CLEAN + "\n" + "".join(f"Setting {number},on,fast\n" for number in range(30)),
    "a header in a comment, with another separator": "# length mass site kind\n" + as_text(ROWS),
    "a header in a comment": "# four words, no header\n# " + as_text([HEADER, *ROWS], " "),
    "comments all through": "#by hand\n#"
    + as_text([HEADER, *ROWS[:9], ["# second day"], ["# 1", 2, "a", "b"], *ROWS[9:]]),
    "a comment as wide as the header": "# a, b, c, d\n" + CLEAN,
    "a long preamble": PREAMBLE + as_text([HEADER, *ROWS], ";"),
    "a long preamble with the same separator": PREAMBLE + CLEAN,
    "a long preamble over spaces": PREAMBLE + as_text([HEADER, *ROWS], " "),
    "subheadings under some columns": as_text([["size", "", "site", "kind"], ["length", "mass", "", ""], *ROWS]),
    "numbered columns": as_text([HEADER, ["(1)", "(2)", "(3)", "(4)"], *ROWS]),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_forms_of_one_table(tmp_path, form):
    selection = load(saved(tmp_path, SAME_TABLE[form]), "KIND")
    assert [column.name for column in selection.inputs] == HEADER[:3]
    assert_clean(selection)


@pytest.mark.parametrize("text", [as_text(ROWS), as_text(ROWS, ";").replace(".", ","), "A title\n" + as_text(ROWS)])
def test_no_header(tmp_path, text):
    selection = load(saved(tmp_path, text), "4")
    assert selection.target.name == "Column 4"
    assert_clean(selection)


@pytest.mark.parametrize(
    ("header", "target"), [("0,1,2,3", 4), ("2019,2020,2021,2022", "2022"), ("400,410,site,kind", "kind")]
)
def test_headings_that_are_numbers(tmp_path, header, target):
    assert_clean(load(saved(tmp_path, f"{header}\n{as_text(ROWS)}"), target))


@pytest.mark.parametrize(
    ("encoding", "heading", "label"),
    [
        ("cp1252", "Größe", "forêt"),
        ("cp932", "花びらの長さ", "北海道"),
        ("cp950", "花瓣長度", "臺北市"),
        ("cp1251", "Длина", "север"),
        ("utf-16", "Länge", "Süd"),
    ],
)
def test_legacy_encodings(tmp_path, encoding, heading, label):
    selection = load(saved(tmp_path, CLEAN.replace("length", heading).replace("north", label).encode(encoding)), 4)
    assert selection.inputs[0].name == heading
    assert label in selection.inputs[2].categories
    assert "data.encoding" in dict(selection.notes)


def test_an_encoding_can_be_named_and_errors_tell_which_was_used(tmp_path):
    path = saved(tmp_path, CLEAN.replace("kind", "Größe").encode("cp850"))
    assert load(path, "Größe", encoding="cp850").target.name == "Größe"
    for encoding, message in {
        None: r"no column 'Größe'.* read as \S+\. .*--encoding",
        "utf-8": "line 1: this is not UTF-8 text",
        "klingon": "Unknown encoding",
        "hex": "Unknown encoding",
    }.items():
        with pytest.raises(XlnnError, match=message):
            load(path, "Größe", encoding=encoding)


def test_only_other_encodings_than_utf8_are_noted(tmp_path):
    late = as_text([HEADER, *ROWS * 600]) + "1,2,Süd,c\n"
    for content in CLEAN, CLEAN.encode("utf-8-sig"), late:
        assert "data.encoding" not in dict(load(saved(tmp_path, content), "kind").notes)
    assert "Süd" in load(saved(tmp_path, late.encode("cp1252")), "kind").inputs[2].categories


def test_a_network_file_and_its_table_each_have_an_encoding(tmp_path, out):
    saved(tmp_path, CLEAN.replace("kind", "Порода").encode("koi8-r"))
    text = 'title = "Деревья нашего леса"\n[data]\nfile = "table.csv"\ntarget = "Порода"\n'
    for content, options, network_encoding in [
        (text, {"encoding": "koi8-r"}, []),
        (text.encode("koi8-r"), {"encoding": "koi8-r"}, ["KOI8-R"]),
        (f'{text}encoding = "koi8-r"'.encode("cp1251"), {}, ["Windows-1251"]),
    ]:
        notes = xlnn.build(out, spec=saved(tmp_path, content, "a.toml"), steps=1, force=True, **options).notes
        assert re.findall(r"read as (\S+)\.", " ".join(notes)) == ["KOI8-R", *network_encoding]


@pytest.mark.parametrize("spell", ["({:,.2f})", "$({:,.2f})", "({:.2f} €)", "{:.2f}-", "▲{:,.2f}"])
def test_accounting_negatives(tmp_path, spell):
    rows = [[a, spell.format(b) if c == "north" else b, c, d] for a, b, c, d in ROWS]
    selection = load(saved(tmp_path, as_text([HEADER, *rows], "\t")), "kind")
    assert_clean(selection, [[a, -b if c == "north" else b, c, d] for a, b, c, d in ROWS])


@pytest.mark.parametrize(
    ("texts", "seconds"),
    [
        (["23:00:00", "25:10:30"], [82_800, 90_630]),
        (["59:30", "1:02:10"], [3570, 3730]),
        (["0 days 00:01:00", "2 days 00:00:00"], [60, 172_800]),
    ],
)
def test_durations_in_text(tmp_path, texts, seconds):
    path = saved(tmp_path, as_text([HEADER, *[[texts[i % 2], *row[1:]] for i, row in enumerate(ROWS)]]))
    close(load(path, "kind").inputs[0].values[:2] * 86_400, seconds)


def test_marks_and_sums_that_are_data_stay(tmp_path):
    colours = [[f"#ff00{i:02}", *row] for i, row in enumerate(ROWS)]
    selection = load(saved(tmp_path, as_text([["# of colour", *HEADER], *colours])), "kind", features=[1])
    assert (selection.inputs[0].name, len(selection.row_numbers)) == ("# of colour", 24)
    for label in "Max", "SD", "% change", "Subtotal gastrectomy":
        rows = [
            [label if i in (5, 23) or (i % 3 == 0 and " " in label) else f"p{i}", *row] for i, row in enumerate(ROWS)
        ]
        assert len(load(saved(tmp_path, as_text([["who", *HEADER], *rows])), "kind").row_numbers) == 24
    random_numbers = np.random.default_rng(0)
    for _ in range(60):
        rows = random_numbers.integers(-1, 3, (14, 3)).tolist()
        assert len(load(saved(tmp_path, as_text([["a", "b", "y"], *rows])), "y").row_numbers) == 14


def test_rows_and_cells_are_named_as_in_the_file(tmp_path):
    rows = [HEADER, ROWS[0], [], ["2.5x", *ROWS[1][1:]], [*ROWS[2][:3], "?"], *ROWS[3:]]
    selection = load(saved(tmp_path, "Title\n" + as_text([["", *row] for row in rows])), "kind")
    assert selection.row_numbers[:3].tolist() == [3, 5, 7]
    notes = dict(selection.notes)
    assert notes["data.typo"] == {"column": "length", "cell": "B5", "text": "2.5x"}
    assert (notes["data.no_target"]["rows"], notes["data.above_table"]["rows"]) == ("6", "1")


def test_the_table_decides_what_1_234_means(tmp_path):
    def masses(length, mass, **options):
        text = as_text([HEADER, *[[length(a), mass(i), c, d] for i, (a, _, c, d) in enumerate(ROWS)]], ";")
        return load(saved(tmp_path, text), "kind", features=["mass"], **options).inputs[0].values[:2].tolist()

    assert masses(str, lambda i: f"1,{200 + i}") == [1200, 1201]
    assert masses(str, lambda i: f"1.{200 + i}") == [1.2, 1.201]
    assert masses(lambda a: str(a).replace(".", ","), lambda i: f"1,{200 + i}") == [1.2, 1.201]
    assert masses(lambda a: str(a).replace(".", ","), lambda i: f"1.{200 + i}") == [1200, 1201]
    with pytest.raises(XlnnError, match=r"cell B2: '1,200'.* could be 1200 or 1\.2"):
        masses(int, lambda i: f"1,{200 + i}")
    with pytest.raises(XlnnError, match=r"cell B2: '1\.200'.*--decimal comma"):
        masses(int, lambda i: f"1.{200 + i}")
    assert masses(int, lambda i: f"1.{200 + i}", decimal="comma") == [1200, 1201]
    assert masses(int, lambda i: f"1.{200 + i}", decimal="point") == [1.2, 1.201]
    with pytest.raises(XlnnError, match=r"cell B3: '1\.201'"):
        masses(int, lambda i: f"1.{200 + i}" if i % 2 else 900 + i)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (as_text([HEADER]), "too few rows"),
        (CLEAN.replace("north", "north, upper", 1), "line 2: 5 cells where the table has 4"),
        (CLEAN.replace("south", '"south', 1), "line 3: .*quotation mark"),
        (as_text([HEADER, *ROWS], " ").replace(" south", "", 1), "line 3: 3 cells"),
        (as_text([HEADER, *[[900 + 7 * i, *row] for i, row in enumerate(ROWS)]]), "line 2: .*Cell 5 has no heading"),
        (as_text([HEADER, *[[f"tree{i}", *row] for i, row in enumerate(ROWS)]]), "Cell 5 has no heading"),
        (as_text([["day", *HEADER[:3]], *[[i, *row] for i, row in enumerate(ROWS)]]), "Cell 5 has no heading"),
        ("% trees\n@RELATION trees\n@attribute kind {a,b,c,d}\n@data\n" + as_text(ROWS), "is ARFF"),
        (CLEAN.replace("kind", "sort"), "no column 'kind'.* 1 'length', 2 'mass', 3 'site', 4 'sort'"),
        (as_text(ROWS), "no header row.* from 1 to 4"),
        (b"PK\x03\x04 cut short", "damaged"),
        (values.OLE_SIGNATURE + "EncryptedPackage".encode("utf-16-le"), "password-protected"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(XlnnError, match=message):
        load(saved(tmp_path, content), "kind")


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 23)
    with pytest.raises(XlnnError, match="more than 23 rows"):
        load(saved(tmp_path, CLEAN), "kind")
    monkeypatch.setattr(values, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(XlnnError, match="unpacks to"):
        open_package(workbook(tmp_path, Data=ROWS))


def test_the_data_may_be_on_a_later_sheet(tmp_path):
    path = workbook(tmp_path, Blank=[], About=[["column", "meaning"], ["kind", "the class"]], Data=[HEADER, *ROWS])
    for selection in load(path, "kind"), load(path, 4), load(path, 4, sheet="data"), load(path, 4, sheet=3):
        assert_clean(selection)
    assert dict(load(path, 4).notes)["data.sheet"]["sheet"] == "Data"
    with pytest.raises(XlnnError, match="Choose from 'Blank', 'About', 'Data'"):
        load(path, 4, sheet="Results")


def test_a_stray_far_cell_is_refused_but_a_formatted_one_is_not(tmp_path):
    book = openpyxl.Workbook()
    book.active["B2"] = 5
    book.active["XFD1048576"].number_format = "0.0"
    book.save(tmp_path / "book.xlsx")
    assert SheetValues(tmp_path / "book.xlsx").rows("Sheet") == [["", ""], ["", 5]]
    for far in ["XFD1048576"], ["ZZ1", "A900000"]:
        book.active["XFD1048576"] = None
        for address in far:
            book.active[address] = "x"
        book.save(tmp_path / "book.xlsx")
        with pytest.raises(XlnnError, match=f"cell {far[-1]} stretches sheet 'Sheet'"):
            SheetValues(tmp_path / "book.xlsx").rows("Sheet")


def test_ods_repeats(tmp_path):
    def row(rows, columns, value=""):
        return (
            f'<table:table-row table:number-rows-repeated="{rows}">'
            f'<table:table-cell table:number-columns-repeated="{columns}" {value}/></table:table-row>'
        )

    seven = 'office:value-type="float" office:value="7"'
    assert SheetValues(ods(tmp_path, row(2, 3, seven) + row(1048574, 16384))).rows("Data") == [[7, 7, 7]] * 2
    with pytest.raises(XlnnError, match="cell XFD1048576 stretches sheet 'Data'"):
        SheetValues(ods(tmp_path, row(1048576, 16384, seven)))


def parse_number(cell):
    """The number, if it has no unit and is not the likes of 1,234, which only its column can settle."""
    quantity = parse_quantity(cell)
    if quantity is None or quantity.unit or (quantity.ambiguous and "." not in str(cell)):
        return None
    return quantity.value(".")


def test_parse_number():
    numbers = {"−1.5": -1.5, "１２．５": 12.5, "\u00a00,125 ": 0.125, "1 234,5": 1234.5, "1.234": 1.234, ".5": 0.5}
    numbers |= {"1,234.5": 1234.5, "1e-3": 0.001, "- 2": -2, "+3.": 3, 4: 4, "1,234,567": 1234567}
    assert {cell: parse_number(cell) for cell in numbers} == numbers
    for cell in ["", "1,234", "nan", "inf", "1e999", "1_0", "1 2", "1.2.3", "10²", "5 kg", "--1", True, None, np.inf]:
        assert parse_number(cell) is None, cell


def test_a_mangled_file_gives_a_table_or_a_message(tmp_path):
    rng = random.Random(0)
    originals = [text.encode() if isinstance(text, str) else text for text in SAME_TABLE.values()]
    with zipfile.ZipFile(workbook(tmp_path, Data=[HEADER, *ROWS])) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    scraps = [*',;\t"\n -.%\0', "NA", "1e308", "007", "2024-01-02", "é", "Total", "1,234", "kind", "٣", "²", ""]

    def mangled(data):
        data = bytearray(data)
        for _ in range(rng.choice([1, 3, 20])):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 4, 60])] = rng.choice(scraps).encode()
        return bytes(data)

    loaded = 0
    for round_number in range(300):
        path = saved(tmp_path, mangled(rng.choice(originals)))
        if round_number % 5 == 0:
            victim = rng.choice([name for name in parts if name.startswith("xl/")])
            with zipfile.ZipFile(path, "w") as package:
                for name, part in parts.items():
                    package.writestr(name, mangled(part) if name == victim else part)
        options = rng.choice([{}, {}, {"task": "regression"}, {"task": "classification"}, {"features": [2, 3]}])
        message = ""
        try:
            selection = load(path, rng.choice(["kind", 1, 4]), **options)
        except XlnnError as error:
            message = str(error)
        else:
            loaded += 1
            assert {len(column.values) for column in selection.inputs} == {len(selection.row_numbers)}
            assert all(value is not None and value == value for value in selection.target.values)
            assert all(Words()(note.key, **note.fields) for note in selection.notes)
        assert "\n" not in message
    assert loaded > 75
