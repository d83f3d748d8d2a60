"""`cw attack`."""

import shlex
from pathlib import Path

import pytest

from ladderlab.operations import x25519 as curve
from support.cli import cw
from support.ladders import random_key

KEY = random_key(3)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command") / "short"
    options = ("--inputs", "fixed", "--traces", 1, "--steps", "0:32", "--key", KEY.hex(), "--seed", 1)
    assert cw("capture", "--variant", "rand", "--out", folder, *options).status == 0
    return folder


def test_json_and_plot(short, tmp_path):
    done = cw("attack", "horizontal", short, "--json", "--plot", tmp_path / "plot.png", "--fail-on-leak")
    assert (done.status, done.json["key"], done.json["origin"]) == (1, None, "simulated")
    assert done.json["swap_bits"] == curve.swap_bits(KEY)[:32]
    assert (done.json["bits_right"], len(done.json["confidence"])) == (1, 32)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_text(short):
    done = cw("attack", "horizontal", short)
    assert done.status == 0
    assert "(simulated): leaks" in done.out
    assert curve.swap_bits(KEY)[:32] in done.out


def test_the_command_in_a_refusal_makes_a_capture_that_gives_the_key(short, tmp_path):
    refused = cw("attack", "low-order", short)
    assert refused.status == 2
    command = shlex.split(refused.err.splitlines()[-1])
    assert cw(*command[1:], "--key", KEY.hex(), "--seed", 1, "--out", tmp_path / "suitable").status == 0
    assert cw("attack", "low-order", tmp_path / "suitable", "--json").json["key"] == KEY.hex()


def test_an_attack_that_proves_nothing_is_inconclusive():
    options = ("--steps", "0:32", "--noise", 200, "--traces", 1, "--seed", 1, "--fail-on-leak")
    assert cw("attack", "horizontal", *options).status == 4


@pytest.mark.slow
def test_a_sweep_shows_noise_ending_the_attack(short, tmp_path):
    options = ("--levels", "1, 200", "--seeds", 3, "--plot", tmp_path / "sweep.png", "--json")
    quiet, loud = cw("attack", "horizontal", short, "--sweep", *options).json["points"]
    assert (quiet["level"], quiet["bits_right"], quiet["keys"]) == (1, 1, 0)
    assert quiet["key_interval"] == pytest.approx([0, 0.5615], abs=1e-4)
    assert loud["bits_interval"][0] < loud["bits_right"] < 0.75
    assert (tmp_path / "sweep.png").exists()


@pytest.mark.slow
def test_a_sweep_shows_traces_beating_noise(short, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ("--over", "traces", "--levels", "1,200", "--seeds", 2, "--noise", 50, "--json")
    swept = cw("attack", "horizontal", short, "--sweep", *options).json
    assert swept["points"][0]["bits_right"] < 0.8 < swept["points"][1]["bits_right"]
    assert (tmp_path / swept["plot"]).exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("guess DIR", "choose from collision"),
        ("collision DIR", "cw capture --target stm32f4 --variant rand --inputs fixed --traces 1 --steps all"),
        ("horizontal nowhere", "no capture at nowhere"),
        ("horizontal DIR --traces 0", "--traces must"),
        ("horizontal DIR --step-samples 2", "--step-samples must"),
        ("horizontal DIR --clone twin", "unknown --clone"),
        ("horizontal DIR --noise 2", "--noise cannot change"),
        ("horizontal DIR --variant base", "its own firmware"),
        ("horizontal DIR --control DIR", "--frozen-rng"),
        ("horizontal DIR --plot a.gif", "cannot save"),
        ("horizontal --steps 0:2", "at least 5 steps"),
        ("horizontal DIR --seeds 3", "goes with --sweep"),
        ("horizontal --sweep --levels 1,x", "--levels must"),
        ("horizontal --sweep --levels nan", "--levels must"),
        ("horizontal --sweep --over traces --levels 1.5", "--levels must"),
        ("horizontal --sweep --seeds 1", "--seeds must"),
        ("horizontal --sweep --noise 2", "--levels"),
        ("horizontal --sweep --scope hardware", "simulator only"),
        ("low-order --sweep --validate", "refuses the point"),
    ],
)
def test_bad_input(short, arguments, message):
    done = cw("attack", *(short if word == "DIR" else word for word in arguments.split()))
    assert done.status == 2
    assert message in done.err


@pytest.mark.slow
def test_own_firmware_falls_to_the_command_in_a_refusal(tmp_path):
    source = Path(__file__).parents[1] / "own" / "ladder.c"
    options = ("--source", source, "--cycles", "0:1000", "--traces", 2, "--out", tmp_path / "few")
    assert cw("capture", *options).status == 0
    command = shlex.split(cw("attack", "low-order", tmp_path / "few").err.splitlines()[-1])
    assert cw(*command[1:], "--key", KEY.hex(), "--seed", 1, "--out", tmp_path / "whole").status == 0
    for name in ("horizontal", "low-order"):
        assert cw("attack", name, tmp_path / "whole", "--json").json["key"] == KEY.hex()
