"""What the hardened swap shows of the swaps that it executes.

Blinding alone quiets a fixed-vs-random-key test, so these sort traces by the swap bit itself.
"""

import numpy as np
import pytest
from scipy import stats

from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.operations import x25519 as curve
from ladderlab.operations.generator import stream
from ladderlab.rigs.sim.rig import SimulatedRig
from support.runs import built, random_inputs

STEP = 5
# The blinding factor and two masks of the scalar are drawn before the second shares. The first steps' shares
# are in the last of their bytes.
SHARES_AT = 20 + 2 * 52 + 51
THRESHOLD = 6.5


def record(firmware, count):
    """The swap's part of one step, the swap bits and their second shares."""
    inputs = random_inputs(count, points=[curve.BASE_POINT] * count)
    device, window = SimulatedRig(firmware), Window(STEP, STEP + 1)
    swap_part = device.samples(window) * 6 // 10
    batches = (device.record(inputs[i : i + 512], window)[0] for i in range(0, count, 512))
    traces = np.concatenate([batch[:, :swap_part].copy() for batch in batches])
    runs = zip(inputs.keys, inputs.points, inputs.seeds, strict=True)
    swapped = np.array([firmware.ladder.executed_swaps(*map(bytes, run))[STEP] == "1" for run in runs])
    shares = np.array([stream(bytes(seed), 256)[SHARES_AT] >> (7 - STEP) & 1 for seed in inputs.seeds], bool)
    return traces, swapped, shares


def welch(traces, labels, order=1):
    found = []
    for start in range(0, traces.shape[1], 2000):
        groups = [traces[labels == label, start : start + 2000].astype(float) for label in (False, True)]
        if order == 2:
            groups = [(group - group.mean(axis=0)) ** 2 for group in groups]
        found.append(stats.ttest_ind(*groups, equal_var=False).statistic)
    return np.abs(np.concatenate(found))


def profiled_guesses(traces, labels, learn):
    """Fits the samples around each peak on the first traces, and guesses the labels of the others."""
    peaks = np.argsort(-welch(traces[:learn], labels[:learn]))[:8]
    near = np.unique((peaks[:, np.newaxis] + np.arange(-8, 9)).clip(0, traces.shape[1] - 1))
    samples = traces[:, near] - traces[:learn, near].mean(axis=0)
    weights = np.linalg.lstsq(samples[:learn], labels[:learn] - 0.5, rcond=None)[0]
    return samples[learn:] @ weights > 0


def test_with_the_usual_swap_one_blinded_trace_shows_every_bit(tmp_path):
    (tmp_path / "blinded.toml").write_text('extends = "hardened"\nparts.swap = "swap_mask.c"')
    traces, swapped, _ = record(build_firmware("stm32f4", tmp_path / "blinded.toml"), 600)
    assert welch(traces, swapped).max() > 10 * THRESHOLD
    assert np.array_equal(profiled_guesses(traces, swapped, 400), swapped[400:])


@pytest.mark.slow
def test_only_the_shares_show():
    traces, swapped, second = record(built("stm32f4", "hardened"), 6000)
    peaks = [welch(traces, swapped, order).max() for order in (1, 2)]
    assert max(peaks) < THRESHOLD < welch(traces, second).max()

    guesses = [profiled_guesses(traces, share, 4000) for share in (swapped ^ second, second)]
    assert np.mean(guesses[0] ^ guesses[1] == swapped[4000:]) < 0.55
