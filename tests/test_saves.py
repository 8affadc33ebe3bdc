"""Workbooks as other programs save them."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from books import Results, cell, close, edit, patch, pets, write_csv

import xlnn
from xlnn.xlsx.engines import libreoffice_convert

FORMAT_1 = Path(__file__).parent / "format_1"


def strict(_, xml):
    xml = xml.replace(b"schemas.openxmlformats.org/spreadsheetml/2006/", b"purl.oclc.org/ooxml/spreadsheetml/")
    return xml.replace(b"schemas.openxmlformats.org/officeDocument/2006/", b"purl.oclc.org/ooxml/officeDocument/")


def with_readings(name, xml):
    """Japanese Excel stores how typed text is pronounced."""
    reading = '<rPh sb="0" eb="1"><t>ネコ</t></rPh><phoneticPr fontId="1"/></si>'.encode()
    return xml.replace(b">cat</t></si>", b">cat</t>" + reading)


def with_no_base_style(name, xml):
    """Gnumeric leaves it out."""
    return re.sub(rb"<cellStyleXfs.*</cellStyleXfs>", b"<cellStyleXfs/>", xml)


@pytest.mark.parametrize("change", [strict, with_readings, with_no_base_style])
def test_check_and_export_read_it_and_print_nothing(out, tmp_path, change, capfd):
    xlnn.build(out, data=write_csv(tmp_path / "pets.csv", pets()), target="kind", steps=3)
    saved = patch(out, tmp_path / "saved.xlsx", change)
    assert xlnn.check(saved) == xlnn.check(out)
    original, again = (np.load(xlnn.export(path, path.with_suffix(".npz"))) for path in (out, saved))
    close(again["W_2_final"], original["W_2_final"])
    assert capfd.readouterr() == ("", "")


def test_a_number_in_a_dates_format_is_that_number(out, tmp_path, engine):
    xlnn.build(out)
    book = openpyxl.load_workbook(edit(out, lr=0.0123456789))
    cell(book, "lr").number_format = "d-mmm"
    book.save(out)
    assert xlnn.check(out, engine).wrong == []
    close(np.load(xlnn.export(out, tmp_path / "out.npz"))["W_2_final"], [[1 - 0.5308641927], [-2 + 0.123456789]])


def test_a_check_needs_no_standard_output(out):
    xlnn.build(out)
    code = f"import os, sys, xlnn; os.close(1); sys.stdout = None; sys.exit(7 * xlnn.check({str(out)!r}).ok)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 7


def without_hidden_names(path, out):
    """The sheet that describes the network is renamed too."""

    def change(name, xml):
        xml = re.sub(rb'<definedName [^>]*hidden="1"[^>]*>[^<]*</definedName>', b"", xml)
        return xml.replace(b' name="xlnn"', b' name="notes"').replace(b"'xlnn'!", b"notes!")

    return patch(path, out, change)


@pytest.mark.parametrize("options", [{"steps": 3, "lr": 0.01}, {"template": "sine", "steps": 30, "live_cells": 2000}])
def test_without_its_hidden_names_a_workbook_is_checked_just_as_closely(out, tmp_path, engine, options):
    xlnn.build(out, **options)
    bare = without_hidden_names(out, tmp_path / "bare.xlsx")
    if engine == "libreoffice":
        bare = libreoffice_convert(bare, tmp_path, "xlsx")
    whole, report = xlnn.check(out), xlnn.check(bare)
    assert (report.wrong, report.cells) == ([], whole.cells)
    more = [xlnn.build(path.with_stem("more"), from_=path, force=True).losses for path in (out, bare)]
    close(*more)


@pytest.mark.parametrize("name", ["steps", "training", "prediction"])
def test_format_1_without_its_hidden_names(name, tmp_path):
    bare = without_hidden_names(FORMAT_1 / f"{name}.xlsx", tmp_path / "bare.xlsx")
    assert xlnn.check(bare).wrong == []
    close(np.load(xlnn.export(bare, tmp_path / "out.npz"))["W_2_final"], Results(bare, None)["W_2_final"])
    assert name == "prediction" or not xlnn.check(edit(bare, W_2_final=5)).ok


def test_a_quiz_without_its_hidden_names(tmp_path):
    (returned := tmp_path / "returned").mkdir()
    without_hidden_names(FORMAT_1 / "quiz" / "returned.xlsx", returned / "a.xlsx")
    key = without_hidden_names(FORMAT_1 / "quiz" / "key.xlsx", tmp_path / "key.xlsx")
    assert [row.score for row in xlnn.grade(returned, key=key, out=tmp_path / "grades.csv").rows] == [10, None]
