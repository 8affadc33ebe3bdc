import errno
import os
import signal
import subprocess
import sys

import openpyxl
import pytest
from books import edit, patch, pets, write_csv

import xlnn
from xlnn.xlsx import write


def refused(path, match, **options):
    before = path.read_bytes()
    with pytest.raises(xlnn.XlnnError, match=match):
        xlnn.build(path, **options)
    return path.read_bytes() == before


def test_the_same_inputs_give_the_same_bytes(tmp_path):
    for name, zone in (("1", "UTC"), ("2", "Asia/Tokyo")):
        command = [sys.executable, "-m", "xlnn", "build", tmp_path / f"{name}.xlsx", "--template=sine", "--steps=12"]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": name, "TZ": zone}, check=True, capture_output=True)
    assert (tmp_path / "1.xlsx").read_bytes() == (tmp_path / "2.xlsx").read_bytes()


def test_an_unedited_workbook_is_replaced(out):
    xlnn.build(out, template="iris", steps=11)
    xlnn.build(out, template="mazur")
    assert xlnn.build(out).shape == "3-2-1"


def test_any_other_file_needs_force(out, tmp_path):
    xlnn.build(built := tmp_path / "built.xlsx")
    others = [
        lambda: edit(built, out),
        lambda: patch(built, out, lambda _, xml: xml.replace(b"<v>0.1</v>", b"<v>0.2</v>")),
        lambda: openpyxl.Workbook().save(out),
        lambda: out.write_text("notes"),
        lambda: xlnn.build(out, data=write_csv(tmp_path / "pets.csv", pets()), target="kind", steps=2, force=True),
        lambda: xlnn.build(out, from_=built, force=True),
        lambda: xlnn.quiz(tmp_path / "class", count=1).files[0].replace(out),
    ]
    for make in others:
        make()
        assert refused(out, "already exists.*--force")
        assert xlnn.build(out, force=True).path == out


def test_the_output_is_never_an_input(out, tmp_path):
    xlnn.build(out)
    assert refused(out, "is an input", from_=tmp_path / "." / out.name, force=True)
    assert refused(out, "is an input", data=str(out), target=1, force=True)
    (spec := tmp_path / "net.toml").write_text(f'[data]\nfile = "{out.name}"\ntarget = 1')
    assert refused(out, "is an input", spec=spec, force=True)


def test_an_open_file_and_a_missing_folder_are_named(out):
    xlnn.build(out)
    out.with_name(f"~${out.name}").touch()
    assert refused(out, "is open in Excel")
    with pytest.raises(xlnn.XlnnError, match=r"folder .*nowhere does not exist"):
        xlnn.build(out.parent / "nowhere" / "book.xlsx")


@pytest.mark.parametrize(
    ("trouble", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), xlnn.XlnnError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_files_whole(out, monkeypatch, trouble, raised):
    xlnn.build(out)
    xlnn.quiz(out.parent / "class", count=2)
    before = {path: path.is_file() and path.read_bytes() for path in out.parent.rglob("*")}

    def fail_halfway(*_):
        yield b"<row/>"
        raise trouble

    monkeypatch.setattr(write, "cell_table", fail_halfway)
    with pytest.raises(raised):
        xlnn.build(out, template="mazur")
    with pytest.raises(raised):
        xlnn.quiz(out.parent / "class", count=2, seed=1, force=True)
    assert {path: path.is_file() and path.read_bytes() for path in out.parent.rglob("*")} == before


def while_writing(monkeypatch, action):
    original = write.cell_table

    def interrupted(*arguments):
        action()
        return original(*arguments)

    monkeypatch.setattr(write, "cell_table", interrupted)


@pytest.mark.parametrize("earlier_build", [False, True])
def test_a_file_saved_during_the_build_is_kept(out, monkeypatch, earlier_build):
    if earlier_build:
        xlnn.build(out)
    while_writing(monkeypatch, lambda: out.write_text("my notes"))
    with pytest.raises(xlnn.XlnnError, match="already exists"):
        xlnn.build(out)
    assert [(path, path.read_text()) for path in out.parent.iterdir()] == [(out, "my notes")]


@pytest.mark.parametrize("during", [False, True])
def test_no_new_quiz_replaces_a_students_work(tmp_path, monkeypatch, during):
    quiz = xlnn.quiz(tmp_path / "class", count=2)
    key, work = quiz.key.read_bytes(), edit(quiz.files[1], tmp_path / "work.xlsx", J=3).read_bytes()
    if during:
        while_writing(monkeypatch, lambda: quiz.files[1].write_bytes(work))
    else:
        quiz.files[1].write_bytes(work)
    with pytest.raises(xlnn.XlnnError, match=r"02-Student-2.xlsx .* a student's work"):
        xlnn.quiz(tmp_path / "class", count=2, seed=5, force=True)
    assert (quiz.key.read_bytes(), quiz.files[1].read_bytes()) == (key, work)


@pytest.mark.skipif(os.name != "posix", reason="it needs signals and file modes")
@pytest.mark.parametrize("job", ["build('book.xlsx')", "quiz('.', count=2)"])
def test_being_told_to_stop_leaves_no_draft(tmp_path, job):
    code = "import os, signal, xlnn, xlnn.xlsx.write as w\n"
    code += f"w.cell_table = lambda *_: os.kill(os.getpid(), signal.SIGTERM)\nxlnn.{job}"
    stopped = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False)
    assert (stopped.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


@pytest.mark.skipif(os.name != "posix", reason="it needs signals and file modes")
def test_drafts_are_written_in_an_ordinary_folder(tmp_path, monkeypatch):
    """On Windows a file keeps the permissions of the folder that it was made in."""
    (ordinary := tmp_path / "ordinary").mkdir()
    modes = set()
    while_writing(monkeypatch, lambda: modes.update(path.stat().st_mode for path in tmp_path.glob(".xlnn-*")))
    xlnn.quiz(tmp_path, count=1)
    assert modes == {ordinary.stat().st_mode}
