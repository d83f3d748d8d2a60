"""What the image of outside code shows of how its ladder starts.

That is public: it comes from running the image on the attacker's own key and seed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ladderlab.campaign.plan import Plan
from ladderlab.core.arrays import as_rows
from ladderlab.core.errors import LadderlabError
from ladderlab.core.ladder import LadderState, Predictor
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.preflight import run_cycles
from ladderlab.rigs.sim.simulator import Simulator

_SWAPS = "110"
"""The first swap bits of the key that is run. Code that scales its points in every step fails the last."""
_MOST_STEPS, _LOOKS_IN_A_STEP = 8, 6
"""The RAM is read 6 times in a step, for as long as 8 steps take. A step's results stay there for longer than
a sixth of the next, and a set-up may take 4 steps' time."""


@dataclass(frozen=True)
class _ImagePredictor:
    firmware: Firmware

    def start(self, point: bytes, seed: bytes) -> LadderState:
        """A point whose run cannot be recognized, as one of low order, is taken to start as in RFC 7748."""
        return _start(self.firmware, point, seed) or _plain(self.firmware).start(point, seed)


def image_predictor(firmware: Firmware) -> Predictor | None:
    """A predictor that takes each run's start from the image. It is None if the image does not show it."""
    run = Plan("fixed", 0, operation=firmware.operation).inputs(0, 1)[0]
    point, seed, plain = run.points[0].tobytes(), run.seeds[0].tobytes(), _plain(firmware)
    try:
        shown = _start(firmware, point, seed)
    except LadderlabError:  # a board can run code that the simulator cannot
        return None
    if shown is None:
        return None
    # Most code starts as the reference does, and then no further run of the image is needed.
    ours, theirs = (each.advance(1)[1].advance(0)[0] for each in (plain.start(point, seed), shown))
    return plain if ours == theirs else _ImagePredictor(firmware)


def _plain(firmware: Firmware) -> Predictor:
    assert firmware.ladder is not None
    return firmware.ladder.predictors(seed_is_known=False)[0]


@lru_cache(maxsize=64)
def _start(firmware: Firmware, point: bytes, seed: bytes) -> LadderState | None:
    ladder = firmware.ladder
    assert ladder is not None
    key = ladder.key_finder(point).starting_with(_SWAPS) or b""
    numbers: set[int] = set()
    for written in _written(firmware, Inputs(*(as_rows([each]) for each in (key, point, seed, seed)))):
        numbers |= written
        if run := ladder.run_among(numbers, point, _SWAPS[1:]):
            return run
    return None


def _written(firmware: Firmware, run: Inputs) -> Iterator[set[int]]:
    """For about each step of a run, the little-endian numbers of a value's size that were new in its RAM."""
    assert firmware.ladder is not None
    simulator, size = Simulator(firmware, jobs=1), firmware.ladder.value_bytes
    machine, ram = simulator.at_entry(run), simulator.ram
    between = run_cycles(firmware, None) // (firmware.ladder.steps * _LOOKS_IN_A_STEP)
    before = machine.read(ram.start, len(ram))
    for _ in range(_MOST_STEPS):
        numbers: set[int] = set()
        for _ in range(_LOOKS_IN_A_STEP):
            simulator.run_on(machine, between)
            held = machine.read(ram.start, len(ram))
            changed = np.flatnonzero(np.frombuffer(held, np.uint8) != np.frombuffer(before, np.uint8))
            starts = np.unique(changed[:, None] - np.arange(size)).clip(0).tolist()
            numbers.update(int.from_bytes(held[at : at + size], "little") for at in starts)
            before = held
        yield numbers
