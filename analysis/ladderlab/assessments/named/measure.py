"""The three ways to test the rows of a source: pooled, by pairs of samples, and step by step."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.named.pair_samples import MOST_SAMPLES, choose_samples
from ladderlab.assessments.named.pairs import PairSums
from ladderlab.assessments.named.rows import Part, RowSource
from ladderlab.assessments.named.stepwise import EachStep, Strongest
from ladderlab.assessments.tvla.sums import RunningSums, TTest
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.window import Window

_FIRST_LOOK = 2048
"""The pairs' t is noted at this many rows, and at each doubling."""
_CONTROL_STEPS = 16
"""A control that goes step by step takes so many steps at a time, since it may stop at its first leak."""


class Kind(NamedTuple):
    """One of the tests that a pass over the traces gives."""

    order: int
    by_step: bool = False


class Measured(NamedTuple):
    runs: int
    tests: dict[Kind, TTest]
    """The one that tells most about a leak comes first."""
    limit: str | None = None
    """What the tests at order 2 leave out of the window."""

    def of(self, source: RowSource) -> Measured:
        """The same tests, with the flaws of the traces that `source` gave."""
        flaws = source.flaws()
        return self._replace(tests={kind: replace(test, flaws=flaws) for kind, test in self.tests.items()})


Enough = Callable[[Measured], bool]
"""Whether a control may stop."""


class Method(ABC):
    @abstractmethod
    def measure(
        self, setup: Setup, source: RowSource, runs: int, workers: Workers, enough: Enough | None = None
    ) -> Measured:
        """Test the first `runs` runs of `source`. With `enough` it is a control, which may take fewer."""


def _activity(source: RowSource, enough: Enough | None) -> str:
    return "Control" if enough else source.activity


def _pooled(sums: RunningSums) -> dict[Kind, TTest]:
    return {Kind(order): sums.test(order) for order in sums.growth}


def _add(sums: RunningSums, source: RowSource, part: Part) -> None:
    sums.moments.update(part.rows, source.value.groups(part.values) + part.halves)


@dataclass(frozen=True)
class Pooled(Method):
    """All rows in one test of each sample, up to an order."""

    order: int

    def measure(
        self, setup: Setup, source: RowSource, runs: int, workers: Workers, enough: Enough | None = None
    ) -> Measured:
        sums = RunningSums(source.samples, self.order, workers.threads, ours=source.ours)
        for done in sums.advance(source, runs, workers.cluster):
            workers.progress(_activity(source, enough), done, runs)
            if enough and enough(Measured(done, _pooled(sums))):
                break
        return Measured(sums.done, _pooled(sums))


@dataclass(frozen=True)
class Bivariate(Method):
    """All rows in one test of each sample at order 1, and of each pair of samples at order 2."""

    most_samples: int = MOST_SAMPLES

    def measure(
        self, setup: Setup, source: RowSource, runs: int, workers: Workers, enough: Enough | None = None
    ) -> Measured:
        chosen = choose_samples(setup, source, self.most_samples)
        sums = RunningSums(source.samples, 1, workers.threads, ours=source.ours)
        look, start = _FIRST_LOOK, 0

        def pulse() -> None:
            workers.progress(_activity(source, enough), start, runs)

        pairs = PairSums(source.samples, chosen, int(setup.reported.get("samples_per_cycle", 1)), pulse)

        def so_far(done: int) -> Measured:
            return Measured(done, _pooled(sums) | {Kind(2): pairs.test()}, chosen.limit)

        for batch, part in _parts(source, runs, workers):
            start, stop = batch
            pulse()
            _add(sums, source, part)
            pairs.add(part.rows, source.value.groups(part.values))
            if sum(pairs.sizes) >= look:
                look, found = 2 * sum(pairs.sizes), so_far(stop)
                if enough and enough(found):
                    return found
        workers.progress(_activity(source, enough), runs, runs)
        return so_far(runs)


def _parts(source: RowSource, runs: int, workers: Workers) -> Iterator[tuple[tuple[int, int], Part]]:
    """Each part, after its batch. A cluster sends the rows, which are far smaller than sums over pairs."""
    work = [(batch, piece) for batch in source.batches(runs) for piece in source.pieces]
    if workers.cluster is None:
        yield from ((batch, part) for batch, piece in work for part in source.parts(*batch, piece))
        return
    opener = source.for_workers()
    results = workers.cluster.map(_read_parts, ((opener, *batch, piece) for batch, piece in work))
    yield from ((batch, part) for (batch, _), parts in zip(work, results, strict=True) for part in parts)


def _read_parts(open_source: Callable[[], RowSource], start: int, stop: int, piece: Window) -> list[Part]:
    return list(open_source().parts(start, stop, piece))


class StepByStep(Method):
    """Both orders, pooled and also in each step by itself. The sums of one piece are held at a time."""

    def measure(
        self, setup: Setup, source: RowSource, runs: int, workers: Workers, enough: Enough | None = None
    ) -> Measured:
        pooled, strongest = RunningSums(source.samples, 2, workers.threads), Strongest()
        pieces, done = source.pieces, 0
        if enough:
            window = source.window
            starts = range(window.start, window.stop, _CONTROL_STEPS)
            pieces = [Window(start, min(start + _CONTROL_STEPS, window.stop)) for start in starts]

        def advance(more: int) -> None:
            workers.progress(_activity(source, enough), done + more, runs * len(pieces))

        def so_far() -> Measured:
            tests: dict[Kind, TTest] = {}
            for kind, test in _pooled(pooled).items():
                both = [(kind, test)]
                if alone := strongest.tests().get(kind.order):
                    both.insert(0 if alone.outweighs(test) else 1, (kind._replace(by_step=True), alone))
                tests.update(both)
            return Measured(runs, tests)

        if workers.cluster is None or enough:
            results = (_test_piece(source, runs, piece, advance) for piece in pieces)
        else:
            opener = source.for_workers()
            results = workers.cluster.map(_test_piece_there, ((opener, runs, piece) for piece in pieces))
        for state, found in results:
            pooled.moments.merge_bytes(state)
            strongest.merge(found)
            done += runs
            advance(0)
            if enough and enough(so_far()):
                break
        return so_far()


def _test_piece(
    source: RowSource, runs: int, piece: Window, advance: Callable[[int], None]
) -> tuple[NDArray[np.uint8], Strongest]:
    """The pooled sums of one piece as bytes, and what its steps show by themselves."""
    pooled, steps = RunningSums(source.samples, 2, 1), EachStep(source.samples, source.window)
    for start, stop in source.batches(runs):
        for part in source.parts(start, stop, piece):
            _add(pooled, source, part)
            steps.add(part)
        advance(stop)
    state = bytearray()
    pooled.moments.write(state.extend)
    return np.frombuffer(state, np.uint8), steps.strongest()


def _test_piece_there(
    open_source: Callable[[], RowSource], runs: int, piece: Window
) -> tuple[NDArray[np.uint8], Strongest]:
    return _test_piece(open_source(), runs, piece, lambda _: None)
