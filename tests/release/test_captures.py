"""Captures that the release stored."""

import shutil

import pytest

import ladderlab
from release.contents import arrays, contents
from release.files import CAPTURES, TARGETS, expected, unpack
from support.cli import cw

CONTENTS = expected("captures")


def assert_whole(capture, name):
    found, released = contents(capture), dict(CONTENTS[name])
    assert released.pop("settings").items() <= found.pop("settings").items()
    assert found == released


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", CAPTURES)
def test_a_stored_capture_opens_whole_and_is_left_alone(name):
    folder = unpack(name)
    before = files_of(folder)
    capture = ladderlab.open_capture(folder)
    capture.verify()
    assert_whole(capture, name)
    facts = cw("info", folder, "--json").json
    assert (facts["verified"], facts["has_secrets"]) == (True, True)
    assert files_of(folder) == before


def test_a_window_is_a_tuple_of_three():
    window = ladderlab.open_capture(unpack("stm32f4")).window
    assert isinstance(window, tuple)
    assert window == (window.start, window.stop, window.unit) == (1, 2, "steps")


def test_damage_to_a_stored_capture_is_found():
    traces = unpack("stm32f4") / "shards/000000/traces.npy"
    content = bytearray(traces.read_bytes())
    content[-1] ^= 1
    traces.write_bytes(content)
    assert cw("info", "stm32f4").status == 2


@pytest.mark.parametrize("name", CAPTURES)
def test_resuming_restores_the_same_bytes(name):
    folder = unpack(name)
    before = {path: path.read_bytes() for path in folder.glob("shards/*/*.npy")}
    shutil.rmtree(folder / "shards/000000")
    assert not ladderlab.open_capture(folder).complete
    assert cw("capture", "--resume", "--out", folder).status == 0
    assert {path: path.read_bytes() for path in before} == before
    assert_whole(ladderlab.open_capture(folder), name)


@pytest.mark.parametrize("target", TARGETS)
def test_a_seed_gives_the_same_traces_under_the_stored_settings(target):
    stored = ladderlab.open_capture(unpack(target))
    new = ladderlab.capture(firmware=stored.firmware, traces=3, steps="1:2", seed=1, **stored.settings)
    assert arrays(new).items() <= CONTENTS[target].items()
    assert new.public_key == stored.public_key


@pytest.mark.parametrize(
    ("attack", "name"), [("template", "hardened-frozen"), ("low-order", "hardened-low-order")]
)
def test_an_attack_is_scored_against_the_scalar_that_the_stored_firmware_blinded(attack, name):
    """The attack reads nearly every swap, so a score against any other blinding falls to about a half."""
    result = ladderlab.attack(attack, unpack(name))
    assert result.verdict == "leaks"
    assert result.bits_scored >= 36
    assert result.bits_right >= 0.95
