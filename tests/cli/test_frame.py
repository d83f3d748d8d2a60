import importlib
import json
import pkgutil
import subprocess
import sys
import warnings

import numpy as np
import pytest
import typer

import ladderlab
from ladderlab.cli import commands
from ladderlab.cli.output import Output
from support.cli import cw

NAMES = [module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__)]


def test_help_lists_every_command_without_heavy_imports():
    script = "import sys, ladderlab.cli.main as m; m.run(['--help']); print(*sys.modules, file=sys.stderr)"
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in finished.stdout for name in NAMES)
    assert not {"numpy", "matplotlib", "scipy", "h5py", "elftools"} & set(finished.stderr.split())


def test_a_capture_and_a_t_test_do_not_wait_for_the_slow_parts_of_scipy():
    script = "import sys; from ladderlab import capture, tvla; print(*sys.modules)"
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"scipy.signal", "scipy.stats", "sklearn"} & set(finished.stdout.split())


@pytest.mark.parametrize("name", NAMES)
def test_every_command_takes_json_and_debug(name):
    finished = cw(name, "--help")
    assert finished.status == 0
    assert "--json" in finished.out
    assert "--debug" in finished.out


@pytest.mark.parametrize("name", ladderlab.__all__)
def test_every_public_name_resolves(name):
    assert getattr(ladderlab, name).__name__ == name


def test_version():
    assert cw("--version").out == f"ladderlab {ladderlab.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["captur"], "No such command"),
        (["capture", "--tracs", "3"], "--tracs"),
        (["capture", "--traces", "many"], "--traces"),
        (["capture", "--traces", "0"], "--traces must be"),
        (["capture", "--noise", "nan"], "--noise must be"),
        (["capture", "--jitter", "-1"], "--jitter must be"),
        (["capture", "--jobs", "0"], "--jobs must be"),
        (["capture", "--jobs", "9" * 400], "--jobs must be"),
        (["capture", "--seed", "-1"], "--seed must be"),
        (["capture", "--inputs", "all"], "choose from fixed-vs-random-point"),
        (["capture", "--inputs", "random-point", "--point", "09" * 32], "no fixed point"),
        (["capture", "--scope", "lite"], "choose from auto"),
        (["capture", "--steps", "0:999"], "past the end"),
        (["capture", "--timing", "z80"], "z80"),
        (["capture", "--resume", "--out", "typo"], "nothing to resume"),
        (["build", "--variant", "rnd"], "rnd"),
        (["build", "--field", "slow"], "slow"),
        (["run"], "--key"),
        (["run", "--key", "1234"], "64 hex digits"),
        (["info", "nowhere"], "no such folder"),
        (["info", "."], "no capture.json"),
    ],
)
def test_bad_input_gives_status_2_one_object_and_no_files(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    finished = cw(*arguments, "--json")
    assert finished.status == finished.json["exit_status"] == 2
    assert cause in finished.json["error"]
    assert finished.err == f"cw: {finished.json['error']}\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("error", [ladderlab.BuildError("no"), ZeroDivisionError("no"), OSError(5, "no")])
def test_a_failure_gives_status_3_and_a_traceback_only_on_request(monkeypatch, error):
    def fail(**_):
        raise error

    monkeypatch.setattr(importlib.import_module("ladderlab.api.build"), "build", fail)
    plain, debugged = cw("build"), cw("--debug", "build")
    assert plain.status == debugged.status == 3
    assert (plain.out, "no" in plain.err, "Traceback" in plain.err) == ("", True, False)
    assert "Traceback" in debugged.err


def test_users_text_stays_text(capsys):
    text = "[bold]:smile:[/nope] \x1b[2J"
    with Output() as out:
        out.say(text)
        out.table([text], [[text]])
        warnings.warn(text, ladderlab.LadderlabWarning, 1)
    printed = capsys.readouterr()
    assert (printed.out + printed.err).count(r"[bold]:smile:[/nope] \x1b[2J") == 4


def test_json_is_strict_and_alone(capsys):
    out = Output(as_json=True)
    out.say("for people")
    out.result({"t": [np.float32("inf"), float("nan")], "n": np.int64(3)})
    assert json.loads(capsys.readouterr().out) == {"t": [sys.float_info.max, None], "n": 3}


def test_fail_on_leak_statuses():
    Output().exit_on_leak(False)
    for leaks, status in [(True, 1), (None, 4)]:
        with pytest.raises(typer.Exit) as caught:
            Output().exit_on_leak(leaks)
        assert caught.value.exit_code == status
