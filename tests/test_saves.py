"""Workbooks as other programs save them."""

import re
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from books import cell, close, edit, patch, pets, write_csv

import xlnn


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
