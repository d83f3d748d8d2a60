"""One comparison decides whether a control counts, and "nothing found" has no other source."""

import shlex
import shutil
from dataclasses import replace

import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.assessments.control import mismatch
from ladderlab.assessments.result import Result
from ladderlab.campaign.setup import Setup
from support.cli import cw
from support.reports import only_attacks

ONE, NINE, KEY = "01" + "00" * 31, "09" + "00" * 31, "11" * 32
TEST = {"variant": "rand", "steps": "0:1", "traces": 300, "seed": 1}


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    def make(**options):
        return ladderlab.capture(out=tmp_path_factory.mktemp("capture"), **TEST | options)

    return make


@pytest.fixture(scope="module")
def tested(capture):
    return capture()


def without_secrets(capture):
    shutil.rmtree(capture.path / "secret")
    return capture


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"variant": "rand-lite"}, "its firmware"),
        ({"validate": True}, "its firmware"),
        ({"inputs": "fixed-vs-random-key"}, "its --inputs"),
        ({"steps": "1:2"}, "its --steps"),
        ({"steps": None, "cycles": "0:2000"}, "its --steps"),
        ({"noise": 0.5}, "its rig settings"),
        ({"jitter": 1}, "its rig settings"),
        ({"samples_per_cycle": 2}, "its rig settings"),
        ({"point": ONE}, "its --point"),
        ({"key": KEY}, "another key"),
        ({"frozen_rng": False}, "not captured with --frozen-rng"),
    ],
)
def test_every_condition_is_compared_alike_for_tests_and_attacks(tested, capture, change, named):
    control = capture(**{"frozen_rng": True, "traces": 4} | change)
    for job in (["tvla"], ["attack", "horizontal"]):
        done = cw(*job, tested.path, "--control", control.path)
        assert (done.status, named in done.err) == (2, True), done.err


@pytest.mark.parametrize("chosen", [{}, {"point": NINE}, {"key": KEY}, {"noise": 2, "samples_per_cycle": 2}])
def test_the_command_in_a_refusal_records_a_control_that_counts(capture, tmp_path, chosen):
    tested = capture(**chosen)
    refused = cw("tvla", tested.path, "--control", capture(frozen_rng=True, steps="1:2", traces=4).path)
    assert KEY not in refused.err
    words = shlex.split(refused.err.partition("This records one: cw ")[2].replace("KEY", KEY))
    assert cw(*words, "--out", tmp_path).status == 0
    assert ladderlab.tvla(tested, control=tmp_path).outcome == "nothing found"


def test_drawn_inputs_stand_for_each_other_and_chosen_ones_only_for_themselves(tested, capture):
    def why(test, control):
        return mismatch(Setup.of(test), Setup.of(control))

    drawn, few = capture(frozen_rng=True, seed=2, traces=4), {"traces": 4}
    assert why(tested, drawn) is None
    assert "point" in why(capture(point=NINE, **few), drawn)
    assert "key" in why(capture(key=KEY, **few), drawn)
    # Without secret/ nothing shows that an input was drawn.
    assert "point" in why(without_secrets(capture()), drawn)
    assert "point" in why(tested, without_secrets(capture(frozen_rng=True, seed=2)))
    assert why(without_secrets(capture()), without_secrets(capture(frozen_rng=True))) is None


@pytest.mark.parametrize("chosen", [{}, {"key": KEY, "point": NINE}])
@pytest.mark.parametrize("strip", [False, True])
def test_the_simulator_makes_the_control_of_its_own_capture(capture, chosen, strip):
    tested = capture(**chosen)
    assert ladderlab.tvla(without_secrets(tested) if strip else tested).outcome == "nothing found"


@pytest.mark.slow
def test_a_frozen_capture_of_a_low_order_point_does_not_vouch_for_hardened(tmp_path, monkeypatch):
    options = {"variant": "hardened", "inputs": "fixed", "traces": 1, "steps": "140:204", "seed": 1}
    tested = ladderlab.capture(out=tmp_path / "in" / "tested", **options)
    special = ladderlab.capture(out=tmp_path / "in" / "special", frozen_rng=True, point=ONE, **options)
    assert ladderlab.attack("horizontal", special).leaks
    with pytest.raises(InputError, match="its `point` is 01000"):
        ladderlab.attack("horizontal", tested, control=special)
    only_attacks(monkeypatch, "horizontal")
    report = ladderlab.evaluate(from_folder=tmp_path / "in", only="attacks", out=tmp_path / "out")
    assert [cell.outcome for cell in report.cells if cell.assessment == "horizontal"] == ["inconclusive"]


@pytest.mark.slow
def test_a_report_passes_over_a_frozen_capture_of_other_inputs(tmp_path, monkeypatch):
    options = {"variant": "rand", "inputs": "fixed", "traces": 1, "steps": "0:40", "seed": 1}
    only_attacks(monkeypatch, "template")
    ladderlab.capture(out=tmp_path / "in" / "tested", **options)
    outcomes = []
    for name, change in (("other", {"point": NINE}), ("twin", {})):
        ladderlab.capture(out=tmp_path / "in" / name, frozen_rng=True, **options | change)
        report = ladderlab.evaluate(from_folder=tmp_path / "in", only="attacks", out=tmp_path / name)
        outcomes += [cell.outcome for cell in report.cells if cell.assessment == "template"]
    assert outcomes == ["inconclusive", "nothing found"]


def test_nothing_found_follows_only_from_a_matching_control_that_leaks():
    setup = Setup.choose(TEST)
    quiet, fired = Result(setup, None, ""), Result(setup.frozen(), "leaks", "")
    assert replace(quiet, control=fired).outcome == "nothing found"
    assert quiet.outcome == "inconclusive"
    assert replace(quiet, control=replace(fired, finding=None)).outcome == "inconclusive"
    assert replace(quiet, control=replace(fired, finding="refused")).outcome == "inconclusive"
    assert replace(quiet, control=fired, doubt="the probe was off").outcome == "inconclusive"
    for moot in (setup.frozen(), Setup.choose(TEST | {"variant": "base"})):
        assert Result(moot, None, "", control=Result(moot.frozen(), "leaks", "")).outcome == "inconclusive"
    with pytest.raises(ValueError, match="follows from a control"):
        Result(setup, "nothing found", "")
    for other in (setup, setup.changed(point=ONE).frozen(), setup.changed(noise=3).frozen()):
        with pytest.raises(InputError, match="cannot vouch"):
            replace(quiet, control=Result(other, "leaks", ""))
    with pytest.raises(InputError, match="its firmware"):
        replace(quiet, control=Result(setup, "leaks", ""), twin="unprotected")


def test_a_setup_s_command_and_options_choose_it_again(tmp_path):
    setup = Setup.choose(
        TEST | {"point": NINE, "noise": 2, "validate": True, "inputs": "fixed-vs-random-key"}
    )
    assert setup.changed().conditions() == setup.conditions()
    assert [each.name for each in setup.differences(setup.frozen())] == ["frozen_rng"]
    assert cw(*shlex.split(setup.command("capture"))[1:], "--out", tmp_path).status == 0
    with setup.open_rig() as rig:
        assert Setup.of(ladderlab.open_capture(tmp_path)).conditions() == setup.on(rig).conditions()
    assert setup.label == "rand with validation on stm32f4, fixed-vs-random-key, steps 0:1"
