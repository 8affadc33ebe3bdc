"""The installed command, in the places where people run it."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
from books import write_csv

import xlnn
from xlnn.cli import main
from xlnn.resources import template_names
from xlnn.xlsx import engines


def run(*arguments, cwd, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, check=True).stdout


def test_a_wheel_finds_its_templates_outside_the_checkout(tmp_path):
    run("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=Path(__file__).parent.parent)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    code = "import xlnn, xlnn.resources as r; xlnn.build('a.xlsx', template='iris', steps=2, lang='ja')"
    code += "; print(r.TEMPLATES)"
    assert Path(run("-c", code, cwd=tmp_path, PYTHONPATH=str(site)).decode().strip()) == site / "xlnn" / "templates"


def test_a_narrow_console_and_an_unusual_path(tmp_path):
    (folder := tmp_path / "重み & co").mkdir()
    arguments = ["-m", "xlnn", "build", folder / "é 1.xlsx", "--template=sine", "--steps=2"]
    assert b"1-8-1 network" in run(*arguments, cwd=tmp_path, PYTHONIOENCODING="cp437")
    assert xlnn.check(folder / "é 1.xlsx").ok


@pytest.mark.parametrize("name", template_names())
def test_a_printed_template_builds_the_same_workbook(name, tmp_path, out, capsys):
    assert main(["templates", name]) == 0
    (spec := tmp_path / "mine.toml").write_text(capsys.readouterr().out, encoding="utf-8")
    xlnn.build(out, template=name, steps=2)
    assert xlnn.build(tmp_path / "mine.xlsx", spec=spec, steps=2).path.read_bytes() == out.read_bytes()


def test_without_ironcalc_the_check_uses_libreoffice(out, monkeypatch, libreoffice):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    report = xlnn.check(xlnn.build(out).path)
    assert (report.engine, report.ok) == ("libreoffice", True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no ASCII locale for file names")
def test_accents_under_an_ascii_locale(tmp_path):
    def command(*arguments):
        return run("-m", "xlnn", *arguments, cwd=tmp_path, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")

    (tmp_path / "élèves.csv").write_text("Name\nJosé Núñez\n山田 花子\n", encoding="utf-8")
    command("quiz", "été", "--roster", "élèves.csv", "--title", "Contrôle")
    command("grade", "été/students", "--key", "été/key.xlsx", "--out", "été/notes.csv")
    assert (tmp_path / "été/notes.csv").read_text("utf-8").count("01-José-Núñez.xlsx") == 1
    assert openpyxl.load_workbook(tmp_path / "été/students/02-山田-花子.xlsx").active["A1"].value.startswith("Contrôle")
    write_csv(tmp_path / "données.csv", [["größe", "prix é"], *([at % 7, at % 5 + 0.5] for at in range(30))])
    command("build", "é.xlsx", "--data", "données.csv", "--target", "prix é", "--steps", "2")
    assert command("check", "é.xlsx").startswith(b"OK")


@pytest.mark.parametrize(
    "command",
    [
        "build {}/a.xlsx",
        "build {}.xlsx",
        "build a.xlsx --data {}/a.csv --target y",
        "build a.xlsx --spec {}/a.toml",
        "build a.xlsx --from {}/a.xlsx",
        "check {}/a.xlsx",
        "convert {}/a.onnx a.xlsx",
        "export {}/a.xlsx a.npz",
        "quiz {} --count 1",
        "quiz new/{} --count 1",
        "quiz class --roster {}.csv",
        "grade {} --key key.xlsx --out a.csv",
    ],
)
def test_a_name_that_is_too_long_gets_one_line(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(command.format("n" * 300).split()) == 2
    assert capsys.readouterr().err.count("\n") == 1
