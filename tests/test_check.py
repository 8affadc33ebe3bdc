import json
import re

import openpyxl
import pytest
from books import Results, cell, edit, patch, uncached
from openpyxl.workbook.defined_name import DefinedName

import xlnn
from xlnn.cli import main
from xlnn.training import curve
from xlnn.xlsx.engines import libreoffice_convert

SMALL_IRIS = {"template": "iris", "steps": 15}


def test_engines_really_recalculate(out, engine):
    xlnn.build(out)
    poisoned = uncached(out)
    assert Results(poisoned, None).one("J") == -777
    assert Results(poisoned, engine).one("J") == 45


def test_edited_inputs_pass_even_at_a_kink(out, engine):
    xlnn.build(out, steps=2)
    # 0.1 + 0.2 − 0.3 is 0 in LibreOffice and not in NumPy, and the next row is exactly 0 in both.
    edit(out, X=[[0.1, 0.2, 0.3], [1, 1, 2]], W_1=[[-1, 1], [-1, 1], [1, -1]], lr=0.01)
    assert xlnn.check(out, engine).wrong == []


def test_a_lost_formula_fails_even_with_the_right_value(out, engine):
    xlnn.build(out)
    book = openpyxl.load_workbook(out)
    (wrong,) = xlnn.check(edit(out, K_1=0), engine).wrong
    assert (wrong.block, wrong.address, wrong.lost_formula) == ("K_1", f"'Step 1'!{cell(book, 'K_1').coordinate}", True)


@pytest.mark.parametrize(("formula", "found"), [("=2.00000001", 2.00000001), ("=1/0", "#DIV/0!"), ('="2"', "2")])
def test_a_wrong_value_is_named(out, formula, found, capsys):
    xlnn.build(out)
    book = openpyxl.load_workbook(out)
    (typed := cell(book, "K_1", 0, 1)).value = formula
    book.save(out)
    assert main(["check", str(out), "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    expected = {"block": "K_1", "address": f"'Step 1'!{typed.coordinate}", "found": found, "expected": 2}
    assert (report["ok"], report["wrong"][0]) == (False, expected | {"lost_formula": False})


def test_a_difference_within_the_tolerance_passes(out):
    xlnn.build(out)
    assert xlnn.check(edit(out, K_1=[["=0", "=2.000000001"]])).ok


@pytest.mark.parametrize("options", [{"steps": 2, "lr": 0.01}, SMALL_IRIS | {"optimizer": "adam"}])
def test_no_block_of_numbers_can_be_changed_unnoticed(out, options):
    """Each sheet's formulas in turn, a few at a time, get 1 added to their results."""
    xlnn.build(out, **options)
    numeric = re.compile(rb'(s="\d+"><f[^>]*>)([^<]*)(</f>)')
    for sheet in range(1, len(openpyxl.load_workbook(out, read_only=True).sheetnames) + 1):
        for share in (0.3, 0.99):
            changed = []

            def change(name, xml, part=f"xl/worksheets/sheet{sheet}.xml", share=share, changed=changed):
                if name != part or not (found := list(numeric.finditer(xml))):
                    return xml
                hit = found[int(share * len(found))]
                changed.append(hit[2])
                return xml[: hit.start()] + hit[1] + b"1+(" + hit[2] + b")" + hit[3] + xml[hit.end() :]

            report = xlnn.check(patch(out, out.with_name("changed.xlsx"), change))
            assert report.ok == (not changed), changed


@pytest.mark.parametrize("options", [{"steps": 2}, SMALL_IRIS])
def test_after_a_save_by_libreoffice(out, options, libreoffice, tmp_path, capfd):
    xlnn.build(out, **options)
    saved = libreoffice_convert(out, tmp_path, "xlsx")
    assert main(["check", str(saved), "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["wrong"] == []
    assert "as built" in Results(saved).one("check_numpy")
    assert not xlnn.check(edit(saved, K_1=1)).ok


def insert_rows_and_rename(path, number, title, above):
    """Does to the XML what a spreadsheet does when two rows are inserted into a sheet, and it is renamed."""

    def moved(row):
        return str(int(row) + 2 * (int(row) >= above))

    def change(name, xml):
        own = name == f"xl/worksheets/sheet{number}.xml"

        def move(match):
            here = match[1] == f"'{title}'!" or (own and not match[1])
            return (match[1] or "") + re.sub(r"\d+", lambda row: moved(row[0]), match[2]) if here else match[0]

        text = re.sub(r"('[^'<>]+'!)?(?<![\w$])(\$?[A-Z]{1,2}\$?\d+(?::\$?[A-Z]{1,2}\$?\d+)?)\b", move, xml.decode())
        text = re.sub(r'(?<=<row r=")\d+', lambda row: moved(row[0]), text) if own else text
        return text.replace(f"'{title}'!", "'Ann''s'!").replace(f'name="{title}"', 'name="Ann\'s"').encode()

    return patch(path, path.with_name("moved.xlsx"), change)


@pytest.mark.parametrize(
    ("options", "number", "title", "block", "offset"),
    [
        ({"steps": 2}, 1, "Step 1", "K_1", -1),
        (SMALL_IRIS, 4, "Training", "run_Z_max", 5 + 3 * 11),  # between two bands
        (SMALL_IRIS, 2, "Predict", "predict_output", 50),
    ],
)
def test_after_inserting_rows_and_renaming_a_sheet(out, options, number, title, block, offset):
    xlnn.build(out, **options)
    rows = Results(out, None).areas[block][1]
    moved = insert_rows_and_rename(out, number, title, rows[0] + offset)
    assert Results(moved, None).areas[block][1][-1] == rows[-1] + 2
    assert xlnn.check(moved).wrong == []
    book = openpyxl.load_workbook(moved)
    (last := book["Ann's"].cell(rows[-1] + 2, cell(book, block).column)).value = 1234
    book.save(moved)
    assert xlnn.check(moved).wrong[0].address == f"'Ann''s'!{last.coordinate}"


def test_a_run_that_the_user_makes_overflow_is_no_wrong_formula(out, engine):
    xlnn.build(out, steps=200, lr=0.001, activation="linear")
    report = xlnn.check(edit(out, lr=10), engine)
    assert (report.wrong, report.diverged) == ([], True)


def test_a_blank_input_is_bad_input(out):
    xlnn.build(out)
    with pytest.raises(xlnn.XlnnError, match=r"'Step 1'![A-Z]+\d+ in W_2 is blank"):
        xlnn.check(edit(out, W_2=[[1], [None]]))


def test_other_files_are_named_as_such(out):
    openpyxl.Workbook().save(out)
    with pytest.raises(xlnn.XlnnError, match="not an xlnn workbook"):
        xlnn.check(out)
    xlnn.build(out, force=True)
    newer = patch(out, out.with_name("newer.xlsx"), lambda _, xml: xml.replace(b'|{"format":2', b'|{"format":3'))
    with pytest.raises(xlnn.XlnnError, match="format 3, newer"):
        xlnn.check(newer)


@pytest.mark.parametrize("name", ["alpha", "weight_decay"])
def test_a_name_of_the_users_own_is_no_setting(name, out):
    book = openpyxl.load_workbook(xlnn.build(out).path)
    book.active["Z50"] = 0.5
    book.defined_names[name] = DefinedName(name, attr_text="'Step 1'!$Z$50")
    book.save(out)
    assert xlnn.check(out).wrong == []


def test_a_classifier_of_one_sample(out):
    assert xlnn.check(xlnn.build(out, X=[[1, 2, 3]], Y=[[1, 0, 0]], steps=11).path).wrong == []


def test_a_loss_curve_keeps_the_rows_that_it_was_built_with(out, monkeypatch):
    xlnn.build(out, template="iris", steps=2)
    monkeypatch.setattr(curve, "CURVE_UNITS", 0.1)  # as if a later release measured it on fewer
    assert xlnn.check(out).wrong == []


def test_the_verdict_is_still_checked_while_the_selector_names_no_step(tmp_path, out):
    edit(xlnn.build(out, steps=11, lr=0.01).path, step_shown=99)
    assert xlnn.check(out).wrong == []
    assert [cell.block for cell in xlnn.check(edit(out, verdict="✓")).wrong] == ["verdict"]
