"""Runs of the clone on keys and seeds of the attacker's own, and what the attacker knows of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.view import View
from ladderlab.attacks.profiling.clone import OpenClone, open_clone_of
from ladderlab.core.arrays import Mask, Rows, as_rows
from ladderlab.core.ladder import KeyForm, Ladder
from ladderlab.core.operation import SEED_BYTES

Samples = NDArray[np.int16]
Secret = KeyForm | Literal["scalar"]
"""A form of the key, or the scalar that a ladder works through, if that is not the key itself."""

_EXAMPLES = 64
"""The bits that this many keys or scalars share are taken for fixed. Chance does that once in 2^63 times."""
LANES = 32
"""The simulator makes this many runs for the price of one."""
_BATCH_SAMPLES, _LONGEST_BATCH = 32_000_000, 256_000_000
"""A batch of runs has about the first number of samples. To fill the lanes it may have the second."""


@dataclass(frozen=True)
class Runs:
    """The inputs of some runs. Each `group` of neighbours shares a key, as the traces under attack do."""

    view: View
    keys: Rows
    points: Rows
    seeds: Rows
    group: int = 1

    def __len__(self) -> int:
        return len(self.keys)

    def first(self, count: int) -> Runs:
        return replace(self, keys=self.keys[:count], points=self.points[:count], seeds=self.seeds[:count])

    @property
    def clone(self) -> OpenClone:
        return open_clone_of(self.view)

    @cached_property
    def key_bits(self) -> Mask:
        return self.view.ladder.bits_of_keys(self.keys)

    @cached_property
    def scalar_bits(self) -> Mask | None:
        """The bits of the scalar that each run's ladder works through. None if the firmware hides them."""
        if not self.view.ladder.blinded:
            return plain_scalar_bits(self.view.ladder, self.keys)
        swaps = self.clone.swaps(self.keys, self.points, self.seeds)
        return None if swaps is None else np.logical_xor.accumulate(swaps, axis=1)

    @cached_property
    def secrets(self) -> dict[Secret, Mask]:
        """The bits of each secret whose bytes are sought."""
        ladder = self.view.ladder
        bits: dict[Secret, Mask] = {form: ladder.bits_of_keys(self.keys, form) for form in ladder.key_forms}
        if not ladder.runs_key and self.scalar_bits is not None:
            bits["scalar"] = self.scalar_bits
        return bits

    def step_bits(self, *, key_bits: bool) -> Mask:
        """For each run and step, its swap bit or else its bit of the scalar."""
        bits = self.scalar_bits
        assert bits is not None
        return bits if key_bits else np.diff(bits, axis=1, prepend=False)

    def record(self, part: slice, keep: Callable[[Samples], Samples] = lambda traces: traces) -> Samples:
        """What `keep` makes of the samples `part` of each run. Only a batch of them is in memory at once."""
        kept = None
        for rows in self._batches(part.stop - part.start):
            self.view.progress("Profiling the clone", rows.start, len(self))
            batch = keep(self.clone.alike(self.keys[rows], self.points[rows], self.seeds[rows], part))
            if len(batch) == len(self):
                return batch
            if kept is None:
                kept = np.empty((len(self), *batch.shape[1:]), np.int16)
            kept[rows] = batch
        assert kept is not None
        return kept

    def _batches(self, samples: int) -> Iterator[slice]:
        size = max(_BATCH_SAMPLES // samples // LANES * LANES, min(LANES, _LONGEST_BATCH // samples), 1)
        return (slice(start, start + size) for start in range(0, len(self), size))


class Dealer:
    """Deals out inputs. They are the same in every attack, so a firmware's profile is too."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._random = np.random.default_rng(int.from_bytes(b"profile", "big"))

    def runs(self, count: int, *, group: int = 1, one_seed: bool = False) -> Runs:
        view = self.view
        keys = view.operation.draw("secret", self._bytes(count, view.operation.size("secret"), group))
        points = self._bytes(count, view.operation.size("public"), group if repeats_point(view) else 1)
        seeds = self._bytes(count, SEED_BYTES, count if one_seed else group if view.public_seed else 1)
        return Runs(view, keys, view.operation.draw("public", points), seeds, group)

    def prior(self, secret: Secret, points: Rows | None = None, *, any_key: bool = False) -> Chain:
        """What is known of a secret without any trace. The `points` may decide that of a blinded scalar.

        It rules out the rare keys whose first bits are unusual, unless `any_key` is set.
        """
        examples = self.runs(_EXAMPLES)
        if any_key:
            edges = as_rows(self.view.operation.edge_cases("secret").values())
            examples = replace(examples, keys=np.vstack([edges, examples.keys[len(edges) :]]))
        if points is not None:
            examples = replace(examples, points=np.resize(points, examples.points.shape))
        return Chain.like(
            examples.step_bits(key_bits=True)
            if secret == "scalar"
            else self.view.ladder.bits_of_keys(examples.keys, secret)
        )

    def _bytes(self, count: int, width: int, group: int) -> Rows:
        drawn = self._random.integers(0, 256, (-(-count // group), width), np.uint8)
        return np.repeat(drawn, group, axis=0)[:count]


def plain_scalar_bits(ladder: Ladder, keys: Rows) -> Mask:
    """The bits that a ladder without blinding works through, for each key."""
    texts = [ladder.executed_swaps(key.tobytes(), b"", b"") for key in keys]
    swaps = np.frombuffer("".join(texts).encode(), np.uint8).reshape(len(keys), -1) == ord("1")
    return np.logical_xor.accumulate(swaps, axis=1)


def repeats_point(view: View) -> bool:
    """Whether the traces under attack may share a point, whose values then do not average away."""
    return len(view) > 1 and (view.points is None or bool((view.points == view.points[0]).all()))
