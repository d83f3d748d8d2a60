"""The power that a virtual board draws. It can hide wait cycles and a delay that the simulator lacks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arguments import one_of, whole_number
from ladderlab.core.arrays import Doubles, Rows
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.firmware.cores import Core
from ladderlab.firmware.leakage import CLASSES, MAX_OFFSET, MAX_SAMPLE, MAX_WAIT, Leakage, largest_sample
from ladderlab.rigs.sim.engine import Recording
from ladderlab.rigs.sim.probe import CLASS_PROBE, FULL_PULSE, Probe, probe_for
from ladderlab.rigs.virtual.board import Board

_MAX_DELAY = 10_000
_MEAN_LEVELS = 3
"""The least swing, in mean levels."""
_HEADROOM = 1.01
"""A bus with all its bits set must not touch the end of the range, which would count as clipping."""
_NOISE_SIGMAS = 6
"""The room that the swing leaves for the model's own noise."""


class Watched(NamedTuple):
    """One request to a board."""

    reply: bytes
    high: int
    """For how many cycles the trigger was high. If that is 0, `power` holds nothing."""
    power: NDArray[np.int16]


class Supply:
    """A power model, with `waits` before each cycle of a class, seen `delay` cycles late."""

    def __init__(
        self, leakage: Leakage, core: Core, noise: float, waits: Mapping[str, int] | None, delay: int
    ) -> None:
        if not isinstance(waits, Mapping | None):
            raise InputError(f"{option('waits')} must give cycles by class, such as {{'load': 1}}")
        self._waits = np.zeros(len(CLASSES), np.intp)
        for name, count in (waits or {}).items():
            self._waits[CLASSES.index(one_of("waits", name, CLASSES))] = whole_number(
                "waits", count, 0, MAX_WAIT
            )
        self._delay = whole_number("delay", delay, -_MAX_DELAY, _MAX_DELAY)
        self._leakage, self._noise = leakage, noise
        self._probes: dict[int, Probe] = {}

        plain = probe_for(leakage)
        levels = np.array(plain.levels)
        self._level = float(levels.mean()) * sum(plain.taps)
        data = 8 * core.word_bytes * sum(abs(term.weight) for term in plain.terms)
        widest = (np.abs(levels - levels.mean()).max() + data) * np.abs(plain.taps).sum()
        self.swing = max(
            _MEAN_LEVELS * abs(self._level), _HEADROOM * float(widest) + _NOISE_SIGMAS * plain.sigma
        )
        """How far from its mean the power goes at most."""

    def mean(self, per_cycle: int) -> float:
        """The power that an AC-coupled input takes for zero."""
        return self._level * float(np.mean(self._probe(per_cycle).pulse or [FULL_PULSE])) / FULL_PULSE

    def watch(self, board: Board, data: bytes, cycles: range, per_cycle: int, seed: Rows) -> Watched:
        """Send `data` to the board, and record these cycles after its trigger."""
        probe = self._probe(per_cycle)
        if not (self._delay or self._waits.any()):
            return _record(board, data, probe, cycles, seed)
        before = board.copy()
        if board.glitch and self._waits.any():
            # The scope counts the wait cycles too, and the engine does not.
            effect, cycle = board.glitch
            passed = _record(before.copy(), data, CLASS_PROBE, range(cycle + 1), seed).power
            board.glitch = effect, int(np.searchsorted(np.cumsum(1 + self._waits[passed]), cycle + 1))
        reply, high = board.exchange(data, None)
        if not high:
            return Watched(reply, 0, np.zeros(0, np.int16))
        # The engine has no wait cycles. Copies of the board give the bare levels, and those are spread out.
        shown = np.arange(cycles.start - len(probe.taps) + 1, cycles.stop) - self._delay
        needed = range(max(int(shown[-1]), 0) + MAX_OFFSET + 1)
        classes = _record(before.copy(), data, CLASS_PROBE, range(max(high, len(needed))), seed).power
        places = np.cumsum(1 + self._waits[classes]) - 1
        levels = np.full(len(shown), probe.levels[CLASSES.index("stall")], np.float64)

        def add(values: Doubles, offset: int) -> None:
            at = places[: len(values)] + offset - shown[0]
            inside = (at >= 0) & (at < len(levels))
            levels[at[inside]] += values[inside]

        add(np.array(probe.levels)[classes[: len(needed)]] - levels[0], 0)
        for offset in {term.offset for term in probe.terms}:
            terms = [term._replace(offset=0) for term in probe.terms if term.offset == offset]
            scale = MAX_SAMPLE / largest_sample([0], terms, [1])
            add(_record(before.copy(), data, Probe(terms, taps=[scale]), needed, seed).power / scale, offset)
        return Watched(reply, int(places[high - 1]) + 1, _analogue(levels, probe, seed))

    def _probe(self, per_cycle: int) -> Probe:
        if per_cycle not in self._probes:
            self._probes[per_cycle] = probe_for(self._leakage, self._noise, per_cycle)
        return self._probes[per_cycle]


def _record(board: Board, data: bytes, probe: Probe, cycles: range, seed: Rows) -> Watched:
    sink = np.empty((1, len(cycles) * max(len(probe.pulse), 1)), np.int16)
    return Watched(
        *board.exchange(data, Recording(probe, cycles.start, len(cycles), seed, True, sink)), sink[0]
    )


def _analogue(levels: Doubles, probe: Probe, seed: Rows) -> NDArray[np.int16]:
    """The samples of these levels, the first of which only lead up to the first sample."""
    from scipy.signal import lfilter

    pulse = np.array(probe.pulse or [FULL_PULSE]) / FULL_PULSE
    power = np.outer(np.convolve(levels, probe.taps, "valid"), pulse).ravel()
    white = np.random.default_rng(seed[0].tolist()).normal(0, probe.sigma, len(power))
    white[1:] *= np.sqrt(1 - probe.correlation**2)
    noisy = power + lfilter([1], [1, -probe.correlation], white)
    return np.asarray(np.rint(noisy).clip(-MAX_SAMPLE, MAX_SAMPLE), np.int16)
