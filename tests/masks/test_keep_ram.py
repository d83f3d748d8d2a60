"""The simulator that keeps its RAM from run to run."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import ladderlab
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.rigs.settings import RigSettings
from support import masks
from support.cli import cw
from support.own import TARGETS

ONCE = masks.ZOO / "variants/once.toml"
SMALL = {"steps": "0:1", "seed": 1, "jobs": 1}


def distinct_traces(firmware, window, keep_ram):
    """How many of four runs differ, where only the seed does. Two earlier ones have filled the stack."""
    with RigSettings(noise=0, keep_ram=keep_ram).open(firmware, 1) as rig:
        traces, _ = rig.record(Plan("fixed", 1).inputs(0, 6)[0], window)
    return len(np.unique(traces[2:], axis=0))


@pytest.mark.parametrize(
    "target", [TARGETS[0], *(pytest.param(each, marks=pytest.mark.slow) for each in TARGETS[1:])]
)
def test_masks_drawn_once_repeat_only_where_ram_is_kept(target):
    firmware = ladderlab.build(target=target, variant=ONCE)
    assert [distinct_traces(firmware, Window(1, 2), kept) for kept in (False, True)] == [4, 1]


def test_outside_code_keeps_its_variables(tmp_path):
    source = ladderlab.build(
        **masks.outside(tmp_path, "if (!s) { s = 1; rng(kept, n); } memcpy(r, kept, n);")
    )
    image = ladderlab.build(elf=source.elf, function="ladder", rng_function="rng")
    window = Window(100_000, 101_000, "cycles")
    for firmware in (source, image):
        assert [distinct_traces(firmware, window, kept) for kept in (False, True)] == [4, 1]


def test_firmware_without_state_gives_the_traces_of_the_ordinary_simulator():
    firmware, inputs = ladderlab.build(variant="rand"), Plan(seed=1).inputs(0, 5)[0]
    settings = RigSettings.choose({"scope": "sim", "model": "classic"}, firmware)
    usual, kept = (
        replace(settings, keep_ram=keep).open(firmware, 1).record(inputs, Window(2, 3), finish=True)
        for keep in (False, True)
    )
    assert np.array_equal(usual[0], kept[0])
    assert np.array_equal(usual[1].outputs, kept[1].outputs)


def test_the_t_test_sees_masks_that_are_drawn_once():
    assert ladderlab.tvla(variant=ONCE, keep_ram=True, traces=200, **SMALL).outcome == "leaks"
    assert ladderlab.tvla(variant="rand", keep_ram=True, traces=200, **SMALL).outcome == "nothing found"


@pytest.mark.slow
def test_calls_of_unequal_length_leave_the_t_test_in_doubt(tmp_path):
    part = masks.start("draw(lambda); draw(mu); if (calls++ % 4 == 0) draw(mu);")
    options = {
        "variant": masks.variant(tmp_path, "rand", part),
        "cycles": "20000:21000",
        "seed": 1,
        "jobs": 1,
    }
    assert ladderlab.tvla(keep_ram=True, traces=200, **options).outcome == "inconclusive"


def test_a_capture_says_that_it_kept_its_ram_and_is_not_resumed(tmp_path):
    kept = ladderlab.capture(out=tmp_path / "kept", variant="rand", traces=300, keep_ram=True, **SMALL)
    usual = ladderlab.capture(out=tmp_path / "usual", variant="rand", traces=300, frozen_rng=True, **SMALL)
    assert kept.settings["keep_ram"] is True
    assert "keep_ram" not in usual.settings
    with pytest.raises(InputError, match="cannot be the control"):
        ladderlab.tvla(kept, control=usual)
    with pytest.raises(InputError, match=r"keep_ram.* differs"):
        ladderlab.capture(out=usual.path, resume=True, keep_ram=True)
    shutil.rmtree(max((kept.path / "shards").iterdir()))
    with pytest.raises(InputError, match="the RAM that its last run left is gone"):
        ladderlab.capture(out=kept.path, resume=True)


def test_a_checkpoint_is_refused_before_it_is_written(tmp_path):
    done = cw("tvla", "--variant", "rand", "--keep-ram", "--checkpoint", tmp_path / "sums")
    assert "holds sums and no RAM" in done.err
    assert not (tmp_path / "sums").exists()


def test_a_cluster_is_refused():
    with pytest.raises(InputError, match="each run needs the RAM"):
        Setup.choose({"variant": "rand", "keep_ram": True, "cluster": "local"})
