"""Every student gets a hand-out, nobody else does, and it holds only the name and the id. All names are made up."""

import zipfile

import pytest
from tables import saved, workbook

import xlnn
from xlnn.classroom.roster import read_roster
from xlnn.cli import main

NAMES = ["Ann Lee", "Bo Ray", "Min Sum"]
WITH_IDS = ["Ann Lee · 071", "Bo Ray · 072", "Min Sum · 073"]
FAMILY_FIRST = ["Lee Ann", "Ray Bo", "Sum Min"]
TYPED = ["Lee, Ann", "Ray, Bo", "Sum, Min"]


def lines(header, row, above="", below=""):
    people = (name.split() for name in NAMES)
    rows = (row.format(given=given, family=family, n=n) for n, (given, family) in enumerate(people, 1))
    return "\n".join(filter(None, [header, above, *rows, below])) + "\n"


ROSTERS = {
    "Canvas": (
        lines(
            "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (9)",
            '"{family}, {given}",55{n},07{n},u{n},A,7',
            ",,,,,Manual Posting\n    Points Possible,,,,,10.00",
            f'"Elev, Prov",559,,{"0a" * 20},A,',
        ),
        [f"{name} · 07{n}" for n, name in enumerate(TYPED, 1)],
    ),
    "Moodle": (
        lines("First name,Surname,ID number,Institution,Email address", "{given},{family},07{n},X,{n}@a.invalid"),
        WITH_IDS,
    ),
    "Moodle in French": (lines("Prénom;Nom;Numéro d’identification;Groupes", "{given};{family};07{n};A"), WITH_IDS),
    "Blackboard": (
        lines(
            "Last Name\tFirst Name\tUsername\tStudent ID\tLast Access",
            "{family}\t{given}\tu{n}\t\t2024-01-0{n} 10:00",
            below="Poe_PreviewUser\tEd\tep_previewuser\t\t",
        ).encode("utf-16"),
        [f"{name} · u{n}" for n, name in enumerate(FAMILY_FIRST, 1)],
    ),
    "Google Classroom": (
        lines("Apellidos,Nombre,Correo,Tarea", "{family},{given},{n}@a.invalid,9", "Fecha,,,3 ene\nPuntos,,,10"),
        FAMILY_FIRST,
    ),
    "GitHub Classroom": (
        lines("identifier,github_username,github_id,name", "07{n},u{n},9{n},{given} {family}", below="074,,,"),
        [*WITH_IDS, "074"],
    ),
    "names as identifiers": (
        lines("identifier,github_username,github_id,name", "{given} {family},,,nick{n}"),
        NAMES,
    ),
    "Brightspace": (
        lines("OrgDefinedId,First Name,Last Name,End-of-Line Indicator", "#07{n},{given},{family},#"),
        WITH_IDS,
    ),
    "roles": (lines("Name,Role", "{given} {family},student", "Ed Poe,Teacher", "Al Fox,TA"), NAMES),
    "Japanese": (
        "履修者名簿\n担当教員氏名,佐藤 一郎\n\n学籍番号,氏　名,フリガナ,保護者氏名,備考\n"
        "A01,山田 花子,ヤマダ ハナコ,山田 太郎,\n"
        "A02,鈴木 健,スズキ ケン,鈴木 京子,要配慮\n,計 2名,,,\n".encode("cp932"),
        ["山田 花子 · A01", "鈴木 健 · A02"],
    ),
    "Taiwanese, side by side": (
        "座號,姓名,身分證字號,座號,姓名,身分證字號\n1,王小明,A1,3,林志豪,A3\n2,陳怡君,A2,4,,\n".encode("cp950"),
        ["王小明 · 1", "陳怡君 · 2", "林志豪 · 3"],
    ),
    "two languages": (lines("學號 Student ID,姓名 Name", "07{n},{given} {family}"), WITH_IDS),
    "listed twice": (lines("Name,Id", "{given} {family},07{n}", below="Name,Id\nAnn Lee,071"), WITH_IDS),
    "one has no id": (lines("Name,Id", "{given} {family},07{n}", "Al Fox,"), ["Al Fox", *WITH_IDS]),
    "sections and remarks": (
        lines("Name,Id", "{given} {family},07{n}", "Lab B,", "Mean,\nBo has extra time for the exam,"),
        WITH_IDS,
    ),
    "a guardian's name": (
        lines("Student,,Guardian\nFirst name,Last name,Full name", "{given},{family},Pat {family}"),
        NAMES,
    ),
    "a student who is called like a heading": (
        lines("", "{given} {family}", below="Sid\nAl Fox"),
        [*NAMES, "Sid", "Al Fox"],
    ),
    "plain": (lines("", "{given} {family}", below="\nMartin King, Jr."), [*NAMES, "Martin King, Jr."]),
    "numbered": (lines("Class 3B", "{n}. {given} {family}"), NAMES),
    "family first": (lines("", "{family}, {given}"), TYPED),
    "family first under a heading": (lines("Name", "{family}, {given}"), TYPED),
    "no header, and one column of words": (lines("", "07{n},{given} {family},2004-03-0{n}"), NAMES),
}


def labels(path, *columns, **options):
    return [student.label for student in read_roster(path, *columns, **options).students]


@pytest.mark.parametrize("form", ROSTERS)
def test_rosters(tmp_path, form):
    content, expected = ROSTERS[form]
    assert labels(saved(tmp_path, content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines("Oppilas,Syntynyt,Tuki", "{given} {family},2004-03-0{n},Dyslexia"), "--name-column.*1 'Oppilas'"),
        (lines("", "{given} {family},Note {n}"), "--name-column.*first row is: 1 'Ann Lee', 2 'Note 1'"),
        (lines("Name,Phone,Name,Phone", "{given} {family},1{n},Pat {family},2{n}"), "columns 1, 3 are all headed"),
        (lines("", "{given} {family}", below="Al Fox (extra time)"), "row 4.*more than a name"),
        (lines("", "{given} {family}", below="Al Fox, Dyslexia"), "row 4.*more than a name"),
        (lines("", "{given} {family}", below="Al Fox\tADHD"), "row 4.*more than a name"),
        (lines("", "07{n},note{n}"), "--name-column"),
        ("Name,Id\n", "no students"),
    ],
)
def test_an_unclear_roster_is_refused(tmp_path, content, message):
    with pytest.raises(xlnn.XlnnError, match=message):
        labels(saved(tmp_path, content))


@pytest.mark.parametrize("header", ["", "Tunnus,Suku,Etu,Tuki"])
def test_columns_by_number(tmp_path, header):
    assert labels(saved(tmp_path, lines(header, "07{n},{family},{given},x")), ["3", "2"], "1") == WITH_IDS


def test_column_numbers_count_from_a(tmp_path):
    path = workbook(tmp_path, Class=[[None, name, f"07{n}", "student", "private"] for n, name in enumerate(NAMES, 1)])
    assert labels(path, [2], 3) == WITH_IDS


def test_the_sheet_with_names_is_read_and_never_a_hidden_one(tmp_path):
    def change(book):
        book["Old"].sheet_state, book.active = "hidden", 1
        book["Class"].merge_cells("A1:B1")

    rows = [["Class 3B"], ["Id", "Name"], *([f"07{n}", name] for n, name in enumerate(NAMES, 1))]
    path = workbook(tmp_path, change, Old=[["Name"], ["Ed Poe"]], About=[["Room 4"]] * 20, Class=rows)
    assert labels(path) == WITH_IDS
    assert labels(path, sheet="Old") == ["Ed Poe"]


def test_a_hand_out_holds_only_the_name_and_id(tmp_path, capsys):
    text = lines("Учень,Код,Login,Born,Needs", "{given} {family},07{n},secret{n},2004-03-0{n},dyslexia", below=",,,,4")
    roster = saved(tmp_path, text.encode("koi8-u"))
    options = ["--roster", str(roster), "--encoding", "koi8-u", "--name-column", "Учень", "--id-column", "Код"]
    assert main(["quiz", str(tmp_path), *options]) == 0
    told = capsys.readouterr().out
    assert all(part in told for part in ("3 students", "“Учень”", "“Код”", "KOI8-U", "blanks (1): 5"))
    files = sorted((tmp_path / "students").iterdir())
    assert [path.name for path in files] == ["01-Ann-Lee-071.xlsx", "02-Bo-Ray-072.xlsx", "03-Min-Sum-073.xlsx"]
    with zipfile.ZipFile(files[0]) as package:
        xml = "".join(package.read(name).decode() for name in package.namelist())
    assert "Ann Lee · 071" in xml
    assert not any(private in xml for private in ("secret", "2004-03", "dyslexia", "Bo Ray"))
    xlnn.grade(tmp_path / "students", key=tmp_path / "key.xlsx", out=tmp_path / "grades.csv")
    header, first, *_ = (tmp_path / "grades.csv").read_text("utf-8-sig").splitlines()
    assert (header[-3:], first[:8], first[-4:]) == (",id", "Ann Lee,", ",071")


def test_the_network_file_can_name_the_columns(tmp_path, capsys):
    main(["templates", "example"])
    spec = saved(tmp_path, capsys.readouterr().out + '\n[quiz]\nname_column = ["Etu", 1]\nid_column = 3\n', "a.toml")
    roster = saved(tmp_path, lines("Suku,Etu,Tunnus", "{family},{given},07{n}"))
    assert xlnn.quiz(tmp_path, spec=spec, roster=roster, exam=True).files[0].name == "01-Ann-Lee-071.xlsx"
