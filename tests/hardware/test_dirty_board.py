"""A board's traces are screened and aligned as they stream in."""

import pytest

import ladderlab
from ladderlab.core.errors import LadderlabWarning
from ladderlab.rigs.chipwhisperer.rig import HardwareRig
from support.boards import FaultyScope
from support.zoo import flawed


@pytest.mark.slow
def test_a_boards_dirty_traces_are_named_and_a_checkpoint_remembers_them(tmp_path, monkeypatch, attach):
    options = {"variant": "rand", "steps": "4:5", "seed": 1, "scope": "hardware", "traces": 200}
    attach("Husky", variant="rand")
    clean = ladderlab.tvla(**options)
    assert (clean.outcome, clean.flaws, clean.aligned) == ("nothing found", (), None)

    record, seen = HardwareRig.record, []

    def spoiling(rig, inputs, window, **more):
        traces, replies = record(rig, inputs, window, **more)
        seen.append(len(traces))
        if len(seen) == 2:
            traces[1], traces[5] = 7, traces[4]
        return traces, replies

    monkeypatch.setattr(HardwareRig, "record", spoiling)
    ladderlab.tvla(**options | {"traces": 70}, checkpoint=tmp_path / "sums")
    resumed = ladderlab.tvla(**options, checkpoint=tmp_path / "sums")
    assert (resumed.outcome, resumed.traces) == ("inconclusive", 198)
    assert [(flaw.kind, flaw.rows) for flaw in resumed.flaws] == [("flat", (33,)), ("repeated", (37,))]


@pytest.mark.slow
def test_one_clipped_sample_is_named(attach):
    scope = attach("Husky", variant="rand")
    options = {"variant": "rand", "steps": "4:5", "seed": 1, "scope": "hardware", "traces": 50, "gain": 20}
    scope.faults.extend([None] * 40 + ["spike"])
    with pytest.warns(LadderlabWarning, match="clipped"):
        result = ladderlab.tvla(**options)
    assert result.outcome == "inconclusive"
    assert [flaw.count for flaw in result.flaws if flaw.kind == "clipped"] == [1]


@pytest.mark.slow
def test_random_pauses_hide_no_leak(scopes):
    firmware = ladderlab.build(variant=flawed("delay"))
    scopes.append(FaultyScope(firmware, "Husky"))
    result = ladderlab.tvla(firmware=firmware, scope="hardware", steps="4:6", traces=100, seed=1)
    assert (result.leaks, result.aligned) == (True, "samples")
