"""The hardware rig on each scope, against the simulated rig's traces of the same inputs."""

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError, LadderlabWarning, RigError
from ladderlab.core.window import Window
from ladderlab.firmware.protocol import Status
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.chipwhisperer.gain import find_gain
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.rigs.chipwhisperer.rig import duration_text
from ladderlab.rigs.settings import RigSettings
from support.boards import agreement
from support.runs import built, open_rig, random_inputs, rig

STITCHED, STREAMED = "stitched", "streamed"


@pytest.mark.parametrize(
    ("model", "target", "per_cycle", "window", "how"),
    [
        ("Lite", "stm32f4", 1, Window(0, 8), {"bits": 10}),
        ("Lite", "stm32f4", 1, Window(3, 28), {"bits": 10, STITCHED: 3}),
        ("Lite", "cwlitearm", 4, Window(0, 3), {"bits": 10, STITCHED: 2}),
        ("Lite", "stm32f4", 1, Window(1001, 25_401, "cycles"), {"bits": 10}),
        ("Lite", "stm32f4", 1, Window(1001, 25_402, "cycles"), {"bits": 10, STITCHED: 2}),
        ("Lite", "xmega", 1, Window(0, 1), {"bits": 10, STITCHED: 2}),
        ("Pro", "stm32f4", 1, Window(0, 50), {"bits": 10, STREAMED: True}),
        ("Pro", "stm32f4", 4, Window(0, 12), {"bits": 10, STITCHED: 2}),
        ("Husky", "stm32f4", 3, Window(2, 5), {"bits": 12}),
        ("Husky", "stm32f4", 1, Window(0, 60), {"bits": 8, STREAMED: True}),
        ("Husky", "stm32f4", 1, Window(501, 140_000, "cycles"), {"bits": 8, STREAMED: True}),
        ("Husky", "stm32f4", 2, Window(0, 30), {"bits": 8, STREAMED: True}),
        ("Husky", "stm32f4", 4, Window(0, 15), {"bits": 12, STITCHED: 2}),
        ("HuskyPlus", "stm32f4", 1, Window(0, 60), {"bits": 12}),
        ("Nano", "cwnano", 1, Window(1, 4), {"bits": 8}),
        ("Nano", "cwnano", 1, Window(0, 9), {"bits": 8, STITCHED: 3}),
        ("Nano", "cwnano", 2, Window(0, 2000, "cycles"), {"bits": 8}),
    ],
)
def test_every_sample_is_in_its_place(attach, model, target, per_cycle, window, how):
    # A board's RAM holds what its last run left. Before the ladder, a model of whole RAM words shows that.
    power = "classic" if window.unit == "cycles" else None
    attach(model, target, "rand", noise=0, power_model=power)
    inputs = random_inputs(2)
    with open_rig(built(target, "rand"), samples_per_cycle=per_cycle) as board:
        traces, replies = board.record(inputs, window)
        assert board.settings_for(window) == board.settings() | how
        assert board.samples(window) == traces.shape[1]
        whole = board.run(inputs[:1])
        again, _ = board.record(inputs[:1], window)
    twin = rig(target, "rand", model=power, noise=0, samples_per_cycle=per_cycle)
    expected, _ = twin.record(inputs, window)
    if (model, per_cycle, STREAMED in how) == ("Husky", 1, True):
        twin = rig(target, "rand", model=power, noise=0, samples_per_cycle=2)
        expected = twin.record(inputs, window)[0][:, ::2]
    step = 2 ** (MODELS[model].bits - how["bits"])
    # A Nano's parts each have a window of their own, whose bounds the ladder's loop handles.
    assert agreement(traces, expected, step) >= (0.995 if model == "Nano" and STITCHED in how else 1)
    assert agreement(traces, expected[::-1], step) < 0.9
    assert np.array_equal(again[0], traces[0])
    assert set(replies.status) <= {Status.OK, Status.STOPPED}
    assert np.array_equal(whole.outputs, curve.x25519_many(inputs.keys[:1], inputs.points[:1]))
    assert whole.cycles[0] == (0 if model == "Nano" else twin.run(inputs[:1]).cycles[0])


def test_a_stream_has_the_scale_of_a_buffer(attach):
    attach("Husky", noise=0)
    with open_rig(built("stm32f4", "base"), samples_per_cycle=2) as board:
        short, long = (board.record(random_inputs(1), Window(0, stop))[0][0] for stop in (2, 40))
    assert np.mean(np.abs(long[: len(short)] - short) <= 8) > 0.98


def test_what_an_earlier_program_left_set_is_undone(attach, chipwhisperer):
    attach("Husky", noise=0)
    with chipwhisperer.scope() as earlier:
        earlier.adc.decimate, earlier.adc.stream_mode, earlier.adc.bits_per_sample = 3, True, 8
    inputs, window = random_inputs(1), Window(0, 1)
    with open_rig(built("stm32f4", "base")) as board:
        traces, _ = board.record(inputs, window)
    assert agreement(traces, rig("stm32f4", "base", noise=0).record(inputs, window)[0]) == 1


def test_a_smaller_buffer_than_the_table_s_is_believed(attach):
    attach("Lite").device.buffer = 1000
    with open_rig(built("stm32f4", "base")) as board:
        assert board.settings_for(Window(0, 1))[STITCHED] == 3


def test_both_groups_get_the_same_sequence(attach):
    scope = attach()
    fixed = random_inputs(1)
    sequences = []
    with open_rig(built("stm32f4", "base")) as board:
        board.record(fixed, Window(0, 1))
        for inputs in (fixed, fixed, random_inputs(1, seed=1)):
            scope.log.clear()
            board.record(inputs, Window(0, 1))
            sequences.append(list(scope.log))
    assert sequences == [[11, 38, 38, "arm", 38, "capture"]] * 3


def test_a_refusal_is_an_answer_and_no_retry(attach, scopes):
    attach()
    with open_rig(built("stm32f4", "base", True)) as board:
        traces, replies = board.record(random_inputs(1, points=[bytes(32)]), Window(0, 1))
        assert (replies.status[0], replies.has_output[0], board.retries) == (Status.LOW_ORDER, False, {})
    assert not traces.any()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("Lite", {"samples_per_cycle": 2}, "takes `samples_per_cycle` 1 or 4"),
        ("Lite", {"gain": 60}, "from -6.5 to 56 dB"),
        ("Husky", {"gain": float("nan")}, "`gain` must be"),
        ("Nano", {"gain": 20}, "fixed gain: leave out `gain`"),
        ("Lite", {"noise": 2}, "`noise` is for the simulator"),
        ("Lite", {"jitter": 2}, "`jitter` is for the simulator"),
        ("Lite", {"timing": "m4"}, "`timing` is for the simulator"),
        ("Lite", {"scope": "sim", "gain": 20}, "`gain` is for a scope"),
    ],
)
def test_options_that_the_rig_cannot_honour(attach, model, options, message):
    attach(model)
    with pytest.raises(InputError, match=message):
        open_rig(built("stm32f4", "base"), **options)


@pytest.mark.parametrize(
    ("model", "per_cycle", "window", "message"),
    [
        ("Nano", 1, Window(10, 2000, "cycles"), "only the first 50,000 samples"),
        ("Nano", 2, Window(0, 1), "one step has more"),
        ("Lite", 1, Window(10**8, 10**9, "cycles"), "X25519 takes only"),
    ],
)
def test_windows_that_cannot_be_taken(attach, model, per_cycle, window, message):
    attach(model, "xmega", "base")
    with (
        open_rig(built("xmega", "base"), samples_per_cycle=per_cycle) as board,
        pytest.raises(InputError, match=message),
    ):
        board.samples(window)


@pytest.mark.parametrize("level", np.geomspace(0.02, 20, 13))
def test_the_gain_finds_any_level(level):
    def peak_at(gain):
        return min(1, level * 10 ** ((gain - 25) / 20))

    assert 0.45 < peak_at(find_gain(peak_at, (-6.5, 56), None)) < 0.75


@pytest.mark.parametrize(("peak", "message"), [(0, "flat line"), (1, "clips even at -6 dB")])
def test_no_gain_suits_a_dead_or_swamped_input(peak, message):
    with pytest.raises(RigError, match=message):
        find_gain(lambda _: peak, (-6.5, 56), None)


def test_the_gain_stays_while_it_fits(attach, monkeypatch):
    adc = attach().device.adc
    digitize = adc.digitize

    def gain_with_signal(factor):
        def scaled(power, probe):
            return (512 + factor * (digitize(power, probe) - 512.0)).clip(0, 1023).astype(np.uint16)

        monkeypatch.setattr(adc, "digitize", scaled)
        with open_rig(built("stm32f4", "base")) as board:
            return board.settings()["gain"]

    first = gain_with_signal(1)
    assert gain_with_signal(0.7) == first
    with pytest.warns(LadderlabWarning, match="no longer fits"):
        assert gain_with_signal(2) == pytest.approx(first - 6, abs=1)


def test_variants_share_one_gain_at_which_none_clips(attach):
    scope = attach()
    firmwares = [built("stm32f4", variant) for variant in ("base", "hardened")]
    shared = RigSettings("hardware").shared_by(firmwares).options()
    assert shared == {"scope": "hardware", "serial": scope.sn, "gain": round(scope.device.decibels())}
    for firmware in firmwares:
        with open_rig(firmware, **shared) as board:
            assert 200 < np.abs(board.record(random_inputs(4), Window(0, 3))[0]).max() < 450


def test_clipping_stops_a_capture_before_a_trace_is_kept(attach):
    attach()
    with (
        pytest.warns(LadderlabWarning, match="clipped samples"),
        pytest.raises(RigError, match=r"clips.*`gain=39`. 0 of 4 traces are saved"),
    ):
        ladderlab.capture(target="stm32f4", gain=45, traces=4, steps="0:1")


def test_a_rare_spike_is_reported_and_a_usual_one_stops_the_run(attach):
    scope = attach()
    board, window = open_rig(built("stm32f4", "base")), Window(0, 1)
    board.record(random_inputs(1), window)
    scope.faults += ["spike"] * 6
    board.record(random_inputs(5), window)
    with pytest.raises(RigError, match="clips"):
        board.record(random_inputs(1), window)
    with pytest.warns(LadderlabWarning, match="6 of 7 traces have clipped"):
        board.close()


def test_durations():
    texts = [
        "1 second",
        "1 minute and 59 seconds",
        "18 minutes",
        "1 hour and 28 minutes",
        "1 day and 23 hours",
    ]
    assert [duration_text(seconds) for seconds in (0.1, 119, 1085, 5300, 169_200)] == texts
