"""The release's commands, flags and exit statuses."""

import subprocess
import sys

import pytest

import ladderlab
from release.files import expected
from release.flags import flags_of
from support.cli import cw

FLAGS = expected("flags")
TVLA = ("tvla", "--steps", "1:2", "--seed", 1, "--fail-on-leak")


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command):
    found = flags_of(command)
    assert {flag: found.get(flag) for flag in FLAGS[command]} == FLAGS[command]


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (0, (*TVLA, "--variant", "rand", "--traces", 400)),
        (1, (*TVLA, "--variant", "base", "--traces", 400)),
        (4, (*TVLA, "--variant", "rand", "--traces", 40, "--noise", 1000)),
        (0, ("timing", "--variant", "base", "--runs", 8, "--seed", 1, "--fail-on-leak")),
        (1, ("timing", "--variant", "naive", "--runs", 8, "--seed", 1, "--fail-on-leak")),
        (0, ("timing", "--variant", "naive", "--runs", 8, "--seed", 1)),
        (1, ("attack", "template", "--variant", "base", "--steps", "0:40", "--seed", 1, "--fail-on-leak")),
    ],
)
def test_a_verdict_sets_the_exit_status(status, arguments):
    finished = cw(*arguments, "--json")
    assert finished.status == status
    assert "verdict" in finished.json


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (2, ("build", "--target", "no-such-chip")),
        (2, ("build", "--no-such-flag")),
        (2, ("run", "--key", "12")),
        (2, ("info", "no-such-capture")),
        (2, ("flash", "--scope", "sim")),
        (3, ("build", "--source", "broken.c")),
    ],
)
def test_an_error_is_one_json_object_with_the_exit_status(status, arguments, tmp_path):
    (tmp_path / "broken.c").write_text("void x25519(void) { this is not C }\n")
    finished = cw(*arguments, "--json")
    assert finished.status == finished.json["exit_status"] == status
    assert isinstance(finished.json["error"], str)
    assert finished.json["error"]


def test_json_may_come_before_the_command():
    assert cw("--json", "build").json["variant"] == "base"


def test_the_module_runs_as_the_command():
    def run(*arguments):
        return subprocess.run([sys.executable, "-m", "ladderlab", *arguments], capture_output=True, text=True)

    assert run("--version").stdout.split() == ["ladderlab", ladderlab.__version__]
    assert run("no-such-command").returncode == 2
