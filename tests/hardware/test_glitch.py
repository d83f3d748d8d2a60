"""`cw fault --scope hardware`, on the package's own scope classes."""

from dataclasses import replace

import pytest

import ladderlab
from support.cli import cw
from support.glitches import EVERY_GLITCH, is_on, working

ON_BOARD = ("fault", "--scope", "hardware", "--target", "stm32f4", "--seed", 1)


def glitch(model="Lite", kind="clock", **more):
    options = {"scope": "hardware", "target": "stm32f4", "seed": 1, **working(model, kind), **more}
    return ladderlab.fault(**options)


def weaken(scope, **changes):
    scope.device.weakness = replace(scope.device.weakness, **changes)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "kind"), EVERY_GLITCH)
def test_each_scope_turns_a_glitch_into_a_skip(attach, model, kind):
    scope = attach(model)
    weaken(scope, crashes=0.2, latency=7)
    found = glitch(model, kind, faults=30)
    assert (found.outcome, found.origin, found.sweep, found.detected) == ("leaks", "measured", (), 0)
    assert min(found.wrong_output, found.crashed, found.harmless) > 0
    # One run for each glitch, and one that shows the board to be healthy.
    assert scope.log.count("capture") == 30 + (model != "Nano")
    assert abs(found.placing.delay - 7) <= (model == "Nano")
    assert sum(it.wrong_output for it in found.escapes if it.line) == found.wrong_output
    assert not is_on(scope.device)


@pytest.mark.slow
def test_reliable_glitches_are_the_simulators_skips(attach):
    weaken(attach(), skips=1, crashes=0, latency=0)
    found = glitch(faults=12)
    simulated = ladderlab.fault(target="stm32f4", seed=1, faults=12, kind="skip")
    assert [(it.cycle, it.address, it.outcome, it.output) for it in found.trials] == [
        (it.cycle, it.address, it.outcome, it.output) for it in simulated.trials
    ]
    assert found.escapes == simulated.escapes != ()


@pytest.mark.slow
@pytest.mark.parametrize(("model", "kind"), [("Lite", "clock"), ("Husky", "voltage"), ("Nano", "voltage")])
def test_a_sweep_finds_the_setting(attach, model, kind, tmp_path):
    attach(model)
    done = cw(*ON_BOARD, "--glitch", kind, "--faults", 20, "--json", "--plot", "sweep.png")
    found, cycle = done.json, {"Lite": 100, "Husky": 4592, "Nano": 16}[model]
    assert (done.status, found["outcome"]) == (0, "leaks")
    assert found["wrong_output"] > 0
    assert 0.14 <= found["glitch"]["width"] / cycle <= 0.30
    narrow, wide = (
        [it for it in found["sweep"] if test(it["width"] / cycle)] for test in ((0.13).__gt__, (0.31).__lt__)
    )
    assert sum(it["crashed"] + it["wrong_output"] for it in narrow) == 0
    assert sum(it["wrong_output"] for it in wide) == 0 < sum(it["crashed"] for it in wide)
    assert (tmp_path / "sweep.png").stat().st_size


@pytest.mark.slow
def test_nothing_found_has_a_control_on_the_same_board(attach):
    scope = attach()
    found = glitch(variant="rand", validate=True, faults=60)
    assert (found.outcome, found.wrong_output) == ("nothing found", 0)
    assert found.to_json()["control"]["wrong_output"] >= 10
    assert scope.erasures == 2


@pytest.mark.slow
def test_a_control_that_the_glitches_miss_is_inconclusive(attach):
    scope = attach()

    def progress(label, done, total):
        if label.startswith("Glitching") and done == total:
            weaken(scope, skips=0)

    found = glitch(variant="rand", validate=True, faults=60, progress=progress)
    assert (found.outcome, found.detected >= 10) == ("inconclusive", True)
    assert "0 wrong outputs on base" in found.verdict


@pytest.mark.parametrize(("width", "outcome"), [(5, "harmless"), (45, "crashed")])
def test_glitches_that_make_no_fault_are_inconclusive(attach, width, outcome):
    attach()
    found = glitch(glitch_width=width, faults=5)
    assert (found.outcome, found.counts()[outcome]) == ("inconclusive", 5)


@pytest.mark.slow
def test_a_sweep_without_a_fault_runs_no_campaign(attach):
    weaken(attach("Nano"), widths=(9, 9))
    done = cw(*ON_BOARD, "--plot", "sweep.png")
    assert done.status == 0
    assert "inconclusive" in done.out
    assert "glitch cable" in " ".join(done.out.split())


@pytest.mark.slow
def test_a_missed_trigger_is_not_a_harmless_glitch(attach):
    scope = attach()
    scope.faults.extend([None, None, "missed trigger"])
    with pytest.warns(ladderlab.LadderlabWarning, match="missed trigger: 1"):
        assert glitch(glitch_width=5, faults=3).harmless == 3


@pytest.mark.slow
def test_a_board_with_another_timing_gets_no_lines(attach):
    attach(waits={"load": 1})
    found = glitch(faults=20)
    assert found.run_cycles > found.simulated_cycles
    assert (found.outcome, found.placing.are_known, found.escapes) == ("leaks", False, ())
    assert {it["line"] for it in found.to_json()["wrong_outputs"]} == {None}


@pytest.mark.parametrize("scope", [(), ("--scope", "auto")])
def test_an_attached_scope_is_not_glitched_unasked(attach, monkeypatch, scope):
    attached = attach()
    monkeypatch.setenv("LADDERLAB_SCOPE", "hardware")
    found = cw("fault", "--faults", 3, "--kind", "register", "--seed", 1, "--json", *scope).json
    assert (found["origin"], attached.log) == ("simulated", [])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("Lite", "--glitch laser", "choose from clock, voltage"),
        ("Lite", "--glitch voltage --glitch-repeat 11", "from 1 to 10"),
        ("Lite", "--crowbar high", "goes with --glitch voltage"),
        ("Lite", "--kind skip", "for the simulator"),
        ("Lite", "--cluster local", "runs the simulator"),
        ("Lite", "--glitch-width 50", "-49.8 to 49.8, not 50.0 (the Lite counts in percent"),
        ("Nano", "--glitch clock", "use --glitch voltage"),
        ("Nano", "--glitch-width 61", "from 1 to 60"),
        ("Nano", "--glitch-repeat 2", "use --glitch-width"),
        pytest.param("Pro", "--glitch-offset nan", "from -49.8 to 49.8", marks=pytest.mark.slow),
        pytest.param("Husky", "--glitch-width 10.5", "whole number from -4,592", marks=pytest.mark.slow),
    ],
)
def test_a_bad_setting_is_refused(attach, model, options, message):
    scope = attach(model)
    done = cw(*ON_BOARD, *options.split())
    assert done.status == 2
    assert message in " ".join(done.err.split())
    assert not is_on(scope.device)


@pytest.mark.parametrize("command", ["fault", "attack dfa"])
def test_a_setting_needs_the_hardware_named(attach, command):
    attach()
    assert "add --scope hardware" in " ".join(cw(*command.split(), "--glitch-width", 20).err.split())
