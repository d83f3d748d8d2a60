import csv
import shutil

import pytest

import ladderlab
from ladderlab.operations import x25519 as curve
from support.captures import folder_bytes
from support.cli import cw


def answers(path):
    with open(path, encoding="utf-8") as file:
        return {row["student"]: bytes.fromhex(row["key"]) for row in csv.DictReader(file)}


def test_each_student_gets_a_whole_ladder_with_a_key_of_their_own(tmp_path):
    made = cw("capture", "--challenge", 3, "--out", tmp_path / "exam", "--json").json
    keys = answers(made["answers"])
    assert made["answers"] == str(tmp_path / "exam-answers" / "answers.csv")
    assert len(set(keys.values())) == 3
    handed_out = folder_bytes(tmp_path / "exam")
    assert not any("secret" in name for name in handed_out)
    for student, key in keys.items():
        capture = ladderlab.open_capture(tmp_path / "exam" / student)
        assert (len(capture), capture.window) == (1, (0, 255, "steps"))
        assert capture.public_key == curve.x25519(key, curve.BASE_POINT)
        assert capture.outputs.tobytes() == curve.x25519(key, capture.points.tobytes())
        assert not any(key in content or key.hex().encode() in content for content in handed_out.values())


def test_a_challenge_resumes_and_is_never_overwritten(tmp_path):
    command = ["capture", "--challenge", 3, "--traces", 2, "--steps", "0:1", "--out", tmp_path / "exam"]
    table = cw(*command, "--json").json["answers"]
    before, second = answers(table), folder_bytes(tmp_path / "exam" / "student-002")
    assert "not empty" in cw(*command).err
    shutil.rmtree(tmp_path / "exam" / "student-002" / "shards")
    shutil.rmtree(tmp_path / "exam" / "student-003")
    assert "--noise differs" in cw(*command, "--resume", "--noise", 2).err
    assert cw(*command, "--resume").status == 0
    after = answers(table)
    assert folder_bytes(tmp_path / "exam" / "student-002") == second
    assert after["student-001"] == before["student-001"]
    third = ladderlab.open_capture(tmp_path / "exam" / "student-003")
    assert third.public_key == curve.x25519(after["student-003"], curve.BASE_POINT)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["2", "--seed", "0"], "neither --seed nor --key"),
        (["2", "--key", "00" * 32], "neither --seed nor --key"),
        (["2", "--answers", "exam/keys"], "must be apart"),
        (["0"], "from 1 to 1,000"),
    ],
)
def test_what_would_give_keys_away_is_refused(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    finished = cw("capture", "--out", "exam", "--challenge", *options)
    assert (finished.status, cause in finished.err) == (2, True)
    assert not list(tmp_path.iterdir())
