"""Graded work: the students' README on a challenge's captures, and `cw labs --grade`."""

import csv
import re
from pathlib import Path

import openpyxl
import pytest

import ladderlab
from ladderlab.labs import grade
from ladderlab.labs.sources import FOLDER
from ladderlab.operations import x25519 as curve
from support.cli import cw
from support.labs import code_cells

KEYS = [curve.clamp(bytes(range(start, start + 32))).hex() for start in (0, 60, 120, 180)]
ONE, TWO, THREE, FOUR = KEYS


@pytest.fixture(autouse=True)
def _with_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"student-00{number},{key},{curve.x25519(bytes.fromhex(key), curve.BASE_POINT).hex()}\n"
        for number, key in enumerate(KEYS, 1)
    ]
    Path("exam-answers").mkdir()
    Path("exam-answers/answers.csv").write_text("student,key,public_key\n" + "".join(rows))


def marks(path="in.csv", answers=None):
    return [each.mark for each in grade(path, answers).marks]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"student,key\nstudent-001,{ONE}\nstudent-002,{TWO[:-4]}0040\n", "utf-8"),
        (f"Name;Key;Student\r\nJürgen;{ONE.upper()};1\r\n;;\r\nZoë;no idea;002\r\n", "cp1252"),
        (f"Exam 3\n\n Student \t KEY \nStudent 1\t'{ONE}\nstudent_2\t1.2E+63\nstudent-003\t\n", "utf-16"),
        (f'sep=;\nstudent;key\n"student-001";"=""0x{ONE}"""\nstudent-002;{ONE}\n', "utf-8-sig"),
        (f'#,student,note,key\n1,student-001,"late,\nby a day",{ONE}\n2,student-002,,{ONE}\n', "utf-8"),
        (f'student,key,note\nstudent-001,{ONE},"late\nstudent-002,{ONE}\n', "utf-8"),
        (f"student-002 {THREE}\nstudent-001 {ONE}\nstudent-001 {ONE}", "utf-8"),
        (f"Wer,Schlüssel\nstudent-001,{ONE[2:]}\nstudent-002,{TWO[:40]}\n", "utf-8"),
        (f"student,key\n1.0,07{bytes.fromhex(ONE)[1:].hex(' ')}\n2.0,{TWO}00\n", "utf-8"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(text, encoding):
    Path("in.csv").write_bytes(text.encode(encoding))
    assert marks() == ["right", "wrong", "missing", "missing"]


def test_a_workbook_is_read():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Keys")
    for row in (["Exam"], [], ["Student", "Key"], [1, ONE], ["student-002", 5], [4, FOUR]):
        sheet.append(row)
    book.save("in.xlsx")
    assert marks("in.xlsx") == ["right", "wrong", "missing", "right"]


@pytest.mark.parametrize("name", ["handed-in.xls", "handed-in.ods"])
def test_the_other_workbooks_are_read(name):
    """They hold the same table, and were written by xlwt and odfpy. The second has a million empty rows."""
    assert marks(Path(__file__).with_name(name)) == ["right", "wrong", "missing", "right"]


def test_the_command_says_what_is_odd_and_shows_no_key():
    rows = [(1, bytes.fromhex(ONE)[::-1].hex()), (2, ONE), (3, THREE), (3, TWO), (4, FOUR), ("Ada", ONE)]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([("student", "key"), *rows])
    found = cw("labs", "--grade", "in.csv", "--json").json
    assert [each["mark"] for each in found["marks"]] == ["wrong", "wrong", "unclear", "right"]
    assert "reverse order" in found["marks"][0]["note"]
    assert "key of student-001" in found["marks"][1]["note"]
    assert (found["right"], found["unknown"]) == (1, ["row 7: 'Ada' is no student of this challenge"])
    assert not any(key in str(found) for key in KEYS)
    for answers in (["exam"], ["exam-answers"], ["--answers", "exam-answers/answers.csv"]):
        assert cw("labs", "--grade", "in.csv", *answers, "--json").json == found


@pytest.mark.parametrize(
    ("name", "text", "more", "cause"),
    [
        ("in.csv", "", [], "no columns"),
        ("in.csv", f"student-001,{ONE},{TWO}", [], "columns 2 and 3"),
        ("in.xlsx", "student,key", [], "as a workbook"),
        ("in.csv", "student,key", ["elsewhere"], "holds no answers.csv"),
        ("in.csv", "student,key", ["--solutions"], "drop --solutions"),
    ],
)
def test_bad_input_names_its_cause(name, text, more, cause):
    Path(name).write_text(text)
    finished = cw("labs", "--grade", name, *more, "--json")
    assert finished.status == 2
    assert cause in finished.json["error"]


def test_two_challenges_are_not_guessed_between():
    Path("resit-answers").mkdir()
    Path("resit-answers/answers.csv").touch()
    Path("in.csv").write_text("student,key\n")
    with pytest.raises(ladderlab.InputError, match="exam-answers and resit-answers"):
        grade("in.csv")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "options"), [(3, ["--variant", "base", "--traces", 50]), (6, ["--variant", "rand"]), (6, [])]
)
def test_the_readmes_code_finds_a_challenges_keys(number, options, capsys):
    students = 1 if number == 3 else 3
    assert cw("capture", "--challenge", students, *options, "--out", "work").status == 0
    readme = (FOLDER / "README.md").read_text(encoding="utf-8")
    code = re.search(rf"After lab {number}.*?```python\n(.*?)```", readme, re.DOTALL)[1]
    names = {}
    for cell in code_cells(number):
        if re.search(r"lab\.attack|import scared|\.tvla", cell):
            break
        exec(cell, names)
    lines = ["student,key"]
    for student in sorted(Path("work").glob("student-*")):
        exec(code.replace("student-001", student.as_posix()), names)
        lines.append(f"{student.name},{capsys.readouterr().out.split()[-1]}")
    Path("in.csv").write_text("\n".join(lines))
    assert marks(answers="work") == ["right"] * students
