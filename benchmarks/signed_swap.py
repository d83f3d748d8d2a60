"""What one signed swap shows of its swap bit to a profiled attacker, on each core.

It calls `point_swap_signed` of `lean` on random points and share words, fits a linear discriminant for each
share, and scores their xor on other calls.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pages import table
from scipy.special import expit

from attacks import TARGETS
from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.engine import Call, Job, Recording
from ladderlab.rigs.sim.models import load_model
from ladderlab.rigs.sim.probe import Probe, probe_for
from ladderlab.rigs.sim.simulator import Simulator

NOISE = 0.5
PROFILED, HELD_OUT, BATCH = 30_000, 10_000, 2_000
ARGUMENTS = (0, 64, 128, 132)
"""Where the two points and the two share words lie in a row of operands."""
FEATURES = 400
"""For each share, the discriminant takes this many features: the most telling, and their neighbours."""
NEIGHBOURS = 4
"""The analogue tail carries a sample into about this many others, which help to cancel its noise."""

Floats = NDArray[np.float32]


def _features(simulator: Simulator, operands: NDArray[np.uint8], probe: Probe) -> Iterator[Floats]:
    """Batches of traces. The samples of an instruction that a loop repeats within one call are summed."""
    start, program = simulator.scratch, simulator.firmware.program
    arguments, memory = [start + offset for offset in ARGUMENTS], [(start, operands)]
    call = Call(program.symbol("point_swap_signed"), arguments, simulator.stack_top, memory, (0, 0))
    job = Job(call, len(operands), simulator.limit, 1)
    cycles = int(simulator.run(job.part(slice(1))).cycles[0])
    counters = simulator.program_counters(job.part(slice(1)), 0, cycles).astype(np.int64)
    starts = np.flatnonzero(np.diff(counters, prepend=0))
    phases = np.arange(cycles) - np.repeat(starts, np.diff(starts, append=cycles))
    half = program.symbol("point_scale_signed") if program.has("point_scale_signed") else 0
    places = np.stack([np.cumsum((counters == half) & (phases == 0)), counters, phases], axis=1)
    groups = np.unique(places, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(groups, kind="stable")
    bounds = np.flatnonzero(np.diff(groups[order], prepend=-1))

    random, traces = np.random.default_rng(1), np.empty((BATCH, cycles), np.int16)
    for first in range(0, len(operands), BATCH):
        seeds = random.integers(0, 256, (BATCH, 16), np.uint8)
        simulator.run(
            job.part(slice(first, first + BATCH)), Recording(probe, 0, cycles, seeds, False, traces)
        )
        yield np.add.reduceat(traces.T[order], bounds, dtype=np.float32).T


def _log_odds(features: Floats, shares: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each held-out call, the log odds that its share is 1."""
    known, signs = features[:PROFILED], np.where(shares[:PROFILED], 1, -1).astype(np.float32)
    strength = abs(signs @ known) / np.sqrt(np.einsum("ij,ij->j", known, known))
    nearby = np.convolve(strength**2, np.ones(2 * NEIGHBOURS + 1), "same")
    chosen = features[:, np.argsort(-nearby)[:FEATURES]].astype(np.float64)
    fitted = chosen[:PROFILED]
    scores = chosen @ np.linalg.solve(fitted.T @ fitted, fitted.T @ signs)
    ones, zeros = scores[:PROFILED][signs > 0], scores[:PROFILED][signs < 0]
    return np.asarray(scores[PROFILED:] * (ones.mean() - zeros.mean()) / ones.var())


def _measure(simulator: Simulator, model: str) -> tuple[float, float, float]:
    """The accuracy for a share and for the swap bit, and the perceived information of that bit."""
    board = simulator.firmware.target
    operands = np.random.default_rng(0).integers(0, 256, (PROFILED + HELD_OUT, 136), np.uint8)
    operands[:, 31:128:32] &= 0x7F
    probe = probe_for(load_model(model, board).leakage, NOISE)
    features = np.concatenate(list(_features(simulator, operands, probe)))
    features -= features[:PROFILED].mean(axis=0, dtype=np.float64).astype(np.float32)

    shares = [operands[:, word + board.core.word_bytes - 1] >= 0x80 for word in ARGUMENTS[2:]]
    a, b = (expit(_log_odds(features, share) * np.where(share[PROFILED:], 1, -1)) for share in shares)
    right = a * b + (1 - a) * (1 - b)
    return float(np.mean([a > 0.5, b > 0.5])), float(np.mean(right > 0.5)), float(1 + np.log2(right).mean())


def leakage() -> str:
    def row(target: str) -> list[str]:
        simulator = Simulator(build_firmware(target, "lean"), jobs=1)
        _, cycles = simulator.call("point_swap_signed", [simulator.scratch + offset for offset in ARGUMENTS])
        found = (_measure(simulator, model) for model in ("classic", "fitted"))
        share, swap, bits = map(max, zip(*found, strict=True))
        core = simulator.firmware.target.core.title
        return [core, f"{cycles[0]:,}", f"{share:.0%}", f"{swap:.0%}", f"{bits:.4f}"]

    header = ["Core", "Cycles", "Accuracy for a share", "For the swap bit", "Bits of information in a swap"]
    return table(header, map(row, TARGETS))
