"""The phase at which a scope samples is the same for all the traces that are compared."""

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError, LadderlabWarning, RigError
from ladderlab.core.window import Window
from support.cli import cw
from support.runs import built, open_rig, random_inputs

# Each is a level and a gain. The first clips, the second is the best, and the third has its level.
PHASES = [(0.9, 1.5), (0.1, 0.8), (0.1, 0.4), (-0.3, 0.2)]
SMALL = {"traces": 2, "steps": "0:1", "seed": 1}


@pytest.fixture
def nano(attach):
    scope = attach("Nano", "cwnano")
    scope.device.phases = PHASES
    return scope


def test_a_nano_s_phase_is_chosen_recorded_and_found_again(nano):
    recorded = set()
    for number, variant in enumerate(["base", "base", "rand"]):
        recorded.add(ladderlab.capture(out=f"c{number}", variant=variant, **SMALL).settings["phase"])
        assert nano.device.phase == 1
    (phase,) = recorded
    assert float(phase.split("/")[0]) == pytest.approx(128 * 1.1, abs=6)


@pytest.mark.slow
def test_a_resumed_capture_has_its_own_phase_or_stops(nano, tmp_path):
    options = SMALL | {"traces": 70, "out": "cut"}
    nano.device.phases = PHASES[2:]
    with pytest.raises(KeyboardInterrupt):
        ladderlab.capture(**options, progress=stop_after_a_shard)
    for remembered in (tmp_path / "cache" / "phase").iterdir():
        remembered.unlink()
    nano.device.phases, nano.device.phase = PHASES[1:2], 0
    with pytest.raises(RigError, match="no phase of this Nano gives"):
        ladderlab.capture(out="cut", resume=True)
    nano.device.phases = PHASES
    assert len(ladderlab.capture(out="cut", resume=True)) == 70
    assert nano.device.phase == 2


def stop_after_a_shard(label, done, total):
    if total == 70 and done >= 64:
        raise KeyboardInterrupt


@pytest.mark.slow
def test_a_nano_whose_signal_has_changed_or_always_clips(nano):
    ladderlab.capture(out="first", **SMALL)
    nano.device.phases, nano.device.phase = PHASES[3:], 0
    with pytest.warns(LadderlabWarning, match="does not come again"):
        ladderlab.capture(out="second", **SMALL)
    nano.device.phases = PHASES[:1]
    with pytest.raises(RigError, match="clips at every phase"):
        ladderlab.capture(out="third", **SMALL)


def test_a_lite_s_phase_is_set_recorded_and_not_inherited(attach):
    registers = attach().device.registers
    done = cw("capture", "--out", "c", "--traces", 2, "--steps", "0:1", "--phase", -100, "--json")
    assert (done.json["settings"]["phase"], registers["PHASE"] & 0x1FF) == (-100, 512 - 100)
    assert "--phase differs" in cw("capture", "--out", "c", "--resume", "--phase", 3).err
    assert cw("capture", "--out", "c", "--resume", "--phase", -100).status == 0
    assert "phase" not in ladderlab.capture(out="plain", **SMALL).settings
    assert registers["PHASE"] & 0x1FF == 0


def test_a_husky_s_phase_is_the_same_time_in_a_buffer_and_in_a_stream(attach):
    pll, shares = attach("Husky").device.pll, []
    with open_rig(built("stm32f4", "base"), phase=25) as board:
        for window in (Window(0, 1), Window(0, 60)):
            board.record(random_inputs(1), window)
            delay, target_period = pll[50] >> 11, pll[37] & 0x3FFF
            shares.append(delay / target_period)
    assert np.allclose(shares, 0.25, atol=0.01)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("Lite", {"phase": 2.5}, "a whole `phase` from -255 to 255"),
        ("Lite", {"phase": "late"}, "`phase` must be a number"),
        ("Pro", {"phase": "130/12"}, "takes a number"),
        ("Husky", {"phase": 90}, "from -\\d+ to \\d+ percent"),
        ("Nano", {"phase": 0}, "cannot be set to a number"),
        ("Lite", {"phase": 0, "scope": "sim"}, "`phase` is for a scope"),
    ],
)
def test_a_phase_that_the_scope_does_not_have(attach, model, options, message):
    attach(model)
    with pytest.raises(InputError, match=message):
        open_rig(built("stm32f4", "base"), **options)
