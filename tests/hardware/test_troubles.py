"""Whatever goes wrong in a run, the run is made again and counted, and nothing of it is kept."""

import random

import numpy as np
import pytest

import ladderlab
from ladderlab import LadderlabWarning, RigError
from ladderlab.campaign.checks import check_whole_runs
from ladderlab.core.window import Window
from ladderlab.operations import x25519 as curve
from support.cli import cw
from support.frames import ack, damage
from support.runs import built, open_rig, random_inputs

pytestmark = pytest.mark.filterwarnings("ignore:some runs were thrown away")

COUNTED_AS = {
    "hang": "time-out",
    "cut short": "time-out",
    "bad CRC": "bad CRC",
    "bad request": "bad CRC",
    "stale ack": "stale reply",
    "only a stale ack": "stale reply",
    "stale output": "stale reply",
    "wrong output": "wrong output",
    "false refusal": "wrong output",
    "reset": "wrong output",
    "missed trigger": "missed trigger",
    "short read": "missed trigger",
}
WINDOW = Window(254, 255)


@pytest.fixture
def board(attach):
    attach(variant="rand", noise=0)
    with open_rig(built("stm32f4", "rand"), gain=25) as opened:
        opened.samples(WINDOW)
        yield opened


@pytest.mark.parametrize(("fault", "counted_as"), COUNTED_AS.items())
def test_a_run_that_went_wrong_is_made_again(board, scopes, fault, counted_as):
    inputs = random_inputs(3)
    clean, _ = board.record(inputs, WINDOW, finish=True)
    scopes[0].faults += [None, fault, fault, None, fault]
    traces, replies = board.record(inputs, WINDOW, finish=True)
    assert np.array_equal(traces, clean)
    assert np.array_equal(replies.outputs, curve.x25519_many(inputs.keys, inputs.points))
    assert board.retries == {counted_as: 3}


@pytest.mark.parametrize(("model", "target"), [("Nano", "cwnano"), ("Pro", "stm32f4"), ("Husky", "stm32f4")])
def test_mixed_faults_in_long_windows(attach, model, target):
    scope, inputs = attach(model, target, noise=0), random_inputs(4)
    window = Window(0, 6 if model == "Nano" else 60)
    with open_rig(built(target, "base")) as board:
        clean, _ = board.record(inputs, window)
        for fault in sorted(COUNTED_AS.keys() - {"wrong output"})[::2]:
            scope.faults += [fault, None] if len(scope.faults) % 3 == 0 else [fault]
        failures = sum(fault is not None for fault in scope.faults)
        assert np.array_equal(board.record(inputs, window)[0], clean)
        assert sum(board.retries.values()) == failures


def test_random_damage_to_any_reply_changes_no_trace(board, scopes):
    inputs, scope, chance = random_inputs(60), scopes[0], random.Random(1)
    clean, expected = board.record(inputs, WINDOW, finish=True)
    scope._spoil = lambda reply, _: damage(reply, chance) if reply and chance.random() < 0.08 else reply
    traces, replies = board.record(inputs, WINDOW, finish=True)
    assert np.array_equal(traces, clean)
    assert np.array_equal(replies.outputs, expected.outputs)
    assert sum(board.retries.values()) > 10


def test_a_reply_that_waits_in_the_buffer_is_not_taken(board, scopes):
    scopes[0].device.received += ack()
    check_whole_runs(board, random_inputs(1))
    assert board.retries == {"stale reply": 1}


def test_parts_that_took_different_times_are_not_stitched(board, scopes):
    inputs, window = random_inputs(1), Window(0, 20)
    clean, _ = board.record(inputs, window)
    scopes[0].faults += ["long trigger"]
    assert np.array_equal(board.record(inputs, window)[0], clean)
    assert board.retries == {"uneven trigger count": 1}


def test_a_trigger_count_that_accumulated_does_not_size_the_window(board, scopes):
    step = board.samples(Window(1, 2))
    scopes[0].faults += ["long trigger"]
    assert board.samples(Window(2, 3)) == step


@pytest.mark.parametrize(
    ("fault", "message"), [("hang", "time-out.*power"), ("missed trigger", "TIO4"), ("bad CRC", "cable")]
)
def test_a_lasting_fault_ends_with_what_to_check(board, scopes, fault, message):
    scopes[0].faults += [fault] * 100
    with pytest.raises(RigError, match=f"6 times in a row.*{message}"):
        board.record(random_inputs(1), WINDOW)


def test_an_output_that_is_always_wrong_is_the_firmware_s(board, scopes):
    scopes[0].faults += ["wrong output"] * 100
    with pytest.raises(RigError, match="wrong X25519 result"):
        check_whole_runs(board, random_inputs(1))
    assert not board.retries


def test_an_unplugged_scope_leaves_a_capture_that_resumes(attach):
    scope = attach(target="cwlitearm", noise=0)
    options = {"traces": 150, "steps": "0:1", "seed": 5, "gain": 21}
    whole = ladderlab.capture(out="whole", **options)
    scope.faults += [None] * 30 + ["hang"] + [None] * 70 + ["unplug"]
    with pytest.warns(LadderlabWarning), pytest.raises(RigError, match=r"lost .*64 of 150 .* --resume"):
        ladderlab.capture(out="cut", **options)

    absent = cw("capture", "--resume", "--out", "cut")
    assert (absent.status, "no ChipWhisperer is attached" in absent.err) == (3, True)
    scope.device.is_plugged_in = True
    changed = cw("capture", "--resume", "--out", "cut", "--gain", 30)
    assert (changed.status, "--gain differs" in changed.err) == (2, True)

    ladderlab.flash(variant="naive")
    scope.faults += [None] * 20 + ["bad CRC"]
    resumed = cw(
        "capture", "--resume", "--out", "cut", "--variant", "base", "--serial", scope.sn[-4:], "--json"
    )
    assert "86 traces will take about" in resumed.err
    assert resumed.json["retries"] == {"time-out": 1, "bad CRC": 1}
    assert np.array_equal(ladderlab.open_capture("cut").traces[:], whole.traces[:])
    assert "time-out: 1, bad CRC: 1" in cw("info", "cut").out


def test_another_scope_does_not_finish_a_capture(attach):
    first = attach()
    first.faults += [None] * 25 + ["unplug"]
    with pytest.raises(RigError, match="lost"):
        ladderlab.capture(out="cut", target="stm32f4", traces=70, steps="0:1", gain=20)
    attach(serial="777")
    with pytest.raises(RigError, match=f"no scope has the serial number '{first.sn}'"):
        ladderlab.capture(out="cut", resume=True)
