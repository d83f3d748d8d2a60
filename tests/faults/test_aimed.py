"""The aimed skips find what random faults miss, and say how far they went."""

from collections import Counter

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.cause import own_place
from ladderlab.assessments.faults import aiming
from ladderlab.assessments.faults.rounds import find_rounds
from ladderlab.campaign.plan import Plan
from ladderlab.core.progress import no_progress
from ladderlab.core.window import Window
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.sim.simulator import Simulator
from support.cli import cw
from support.own import FOLDER, written
from support.planted import plant

SLOW = pytest.mark.slow


def swaps_of(key):
    scalar = int.from_bytes(key, "little") & (1 << 254) - 8 | 1 << 254
    return [(scalar >> bit ^ scalar >> bit + 1) & 1 for bit in range(254, -1, -1)]


@pytest.fixture
def unguarded(tmp_path):
    """`base` with a swap of its own. Validation guards only the built-in swaps."""
    return plant(tmp_path, "")


@pytest.mark.parametrize(
    ("target", "extends", "seeds"),
    [
        ("stm32f4", "base", [1, 4]),
        ("stm32f4", "rand", [4, 6]),
        *(pytest.param("stm32f4", name, range(10, 18), marks=SLOW) for name in ("base", "rand")),
        *(pytest.param(name, "rand", [1], marks=SLOW) for name in ("stm32f0", "xmega", "msp430")),
    ],
)
def test_a_swap_that_is_not_guarded_never_reads_nothing_found(tmp_path, target, extends, seeds):
    firmware = ladderlab.build(target=target, variant=plant(tmp_path, "", extends=extends), validate=True)
    for seed in seeds:
        result = ladderlab.fault(firmware=firmware, faults=2, seed=seed)
        assert (result.outcome, result.faults) == ("leaks", 2)
        assert result.aimed.wrong_output > 0
        assert all(sighting.cause.stack[-1].function == "x25519" for sighting in result._result.places)


@pytest.mark.parametrize("key", ["00" * 32, "55" * 32, "10" + "00" * 31])
def test_keys_with_few_swaps_or_nothing_else_are_no_shelter(unguarded, key):
    assert ladderlab.fault(variant=unguarded, validate=True, faults=1, key=key, seed=1).aimed.wrong_output > 0


@SLOW
def test_a_quick_campaign_skips_every_instruction_of_two_steps(tmp_path):
    result = ladderlab.fault(variant=plant(tmp_path, "", extends="rand"), validate=True, faults=500, seed=4)
    aimed, run = result.aimed, Plan("fixed", 4).inputs(0, 1)[0]
    assert (result.wrong_output, result.outcome, result._result.doubt) == (0, "leaks", None)
    assert "an aimed skip released one" in result.verdict.split(". ")[0]
    assert sorted(swaps_of(run.keys[0].tobytes())[step] for step in aimed.steps) == [0, 1]

    simulator, executed = Simulator(result.firmware), []
    for step in aimed.steps:
        counters = simulator.program_counters(simulator.job(run, Window(step, step + 1)), 0, 10_000)
        executed += counters[np.flatnonzero(np.diff(counters, prepend=0))].tolist()
    assert [trial.address for trial in sorted(aimed.trials)] == executed
    assert aimed.reach == "every instruction"

    # A ladder that misses a swap gives the right result for the complement of the bits that are left.
    key, step = (
        int.from_bytes(run.keys[0].tobytes(), "little"),
        next(step for step in aimed.steps if swaps_of(run.keys[0].tobytes())[step]),
    )
    other = (key ^ (1 << 255 - step) - 1) + 1
    assert curve.x25519(other.to_bytes(32, "little"), run.points[0].tobytes()) in {
        it.output for it in aimed.trials
    }


@SLOW
@pytest.mark.parametrize("variant", ["rand", "hardened"])
def test_firmware_that_guards_its_swap_passes_only_after_every_skip(variant):
    result = ladderlab.fault(variant=variant, validate=True, faults=6, seed=1)
    assert [own_place(cause) for cause in result.aimed.causes] == []
    assert (result.outcome, result.aimed.reach) == ("nothing found", "every instruction")
    assert result.aimed.skips == result.aimed.executed > 3000


@SLOW
def test_where_every_execution_costs_too_much_each_instruction_of_each_call_is_skipped(
    unguarded, monkeypatch
):
    monkeypatch.setattr(aiming, "_AFFORDABLE", 1)
    monkeypatch.setattr(aiming, "_USUAL", 2)
    result = ladderlab.fault(variant=unguarded, validate=True, faults=2, seed=1)
    aimed, simulator, run = result.aimed, Simulator(result.firmware), Plan("fixed", 1).inputs(0, 1)[0]
    assert aimed.reach == "each instruction of each call"
    assert aimed.reach in result.verdict
    counters = simulator.program_counters(simulator.job(run, Window(250, 251)), 0, 10_000)
    # No call of this step has a loop, so each execution is another instruction or another call.
    executed = Counter(counters[np.flatnonzero(np.diff(counters, prepend=0))].tolist())
    assert executed <= Counter(trial.address for trial in aimed.trials)
    assert aimed.skips < aimed.executed


def test_the_command_says_what_was_skipped(unguarded):
    arguments = ("fault", "--variant", unguarded, "--validate", "--faults", 3, "--seed", 1)
    found = cw(*arguments, "--json").json
    assert found["covered"]["extent"].startswith("some instructions of steps")
    assert found["verdict"].split(". ")[0].endswith("of the random faults)")
    assert found["aimed"]["escapes"][0]["cause"]["instruction"].startswith("bl ")
    assert "variants/ladder.c" in cw(*arguments).out
    without = cw(*arguments, "--kind", "register", "--json").json
    assert (without["aimed"], without["covered"]["extent"]) == (None, "no instruction skipped")


@SLOW
def test_a_round_of_outside_code_is_one_of_its_ladder_and_not_of_its_inversion():
    simulator = Simulator(ladderlab.build(source=FOLDER.parent / "zoo" / "own" / "x.c", function="ladder"))
    run = Plan("fixed", 1).inputs(0, 1)[0]
    rounds = find_rounds(simulator, run, int(simulator.run(simulator.job(run)).cycles[0]), no_progress)
    assert [swaps_of(run.keys[0].tobytes())[number] for number in rounds.chosen] == [1, 0]
    for cycles in rounds.chosen.values():
        counters = simulator.program_counters(simulator.job(run), cycles.start, len(cycles))
        entries = counters[np.flatnonzero(np.diff(counters, prepend=0))].tolist()
        assert [entries.count(simulator.firmware.program.symbol(name)) for name in ("cswap", "mul")] == [
            2,
            10,
        ]


def test_code_without_a_main_loop_has_no_rounds(tmp_path):
    source = written(
        tmp_path, "void x25519(char *out, const char *key, const char *point) { *out = *key ^ *point; }"
    )
    simulator = Simulator(ladderlab.build(source=source))
    assert find_rounds(simulator, Plan("fixed", 1).inputs(0, 1)[0], 1000, no_progress).chosen == {}
