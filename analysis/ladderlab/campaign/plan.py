"""What each run of a campaign is given.

The inputs of trace i depend on the seed and on i alone, so any range can be made anywhere, in any order.
Stored captures are resumed and scored by these rules: they belong to the capture format and never change.
"""

from __future__ import annotations

import hashlib
import secrets
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Value
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.base import Inputs
from ladderlab.store.manifest import INPUT_KINDS as KINDS
from ladderlab.store.secrets import load_secrets

if TYPE_CHECKING:
    from ladderlab.store import Capture

DEFAULT_KIND = KINDS[0]

FROZEN_SEED = bytes(range(32))
"""What `--frozen-rng` gives the target's generator on every run."""

# Traces that share one call of the hash function.
_BLOCK = 256


class Plan:
    """The inputs of a campaign. A seed, key or point that is None is drawn at random."""

    def __init__(
        self,
        kind: str = DEFAULT_KIND,
        seed: int | None = None,
        key: Value | None = None,
        point: Value | None = None,
        frozen_rng: bool = False,
    ) -> None:
        if kind not in KINDS:
            raise InputError(f"unknown --inputs {kind!r}: choose from {', '.join(KINDS)}")
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**256):
            raise InputError("--seed must be a whole number from 0 to 2^256 - 1")
        if point is not None and kind == "random-point":
            raise InputError("--inputs random-point has no fixed point: drop --point, or use --inputs fixed")
        self.kind = kind
        self.seed = secrets.randbits(256) if seed is None else int(seed)
        self.frozen_rng = bool(frozen_rng)
        drawn_key = curve.clamp(self._stream("fixed key", 0, 1).tobytes())
        drawn_point = curve.random_points(self._stream("fixed point", 0, 1)).tobytes()
        self.key = drawn_key if key is None else curve.X25519.parse("public", key, "--key")
        self.point = drawn_point if point is None else curve.X25519.parse("public", point, "--point")

    @property
    def public_key(self) -> bytes:
        """Of the fixed key."""
        return curve.x25519_many(_row(self.key), _row(curve.BASE_POINT)).tobytes()

    @property
    def label(self) -> str:
        """Tells campaigns with one key apart, and gives no more away than the points do."""
        return self._stream("label", 0, 1).tobytes().hex()

    def inputs(self, start: int, stop: int) -> tuple[Inputs, NDArray[np.uint8]]:
        """The inputs of traces `start` to `stop` (excluded), and their groups: 0 fixed, 1 random."""
        count = stop - start
        if self.kind.startswith("fixed-vs-random"):
            groups = self._stream("group", start, stop, width=1)[:, 0] & np.uint8(1)
        else:
            groups = np.full(count, self.kind == "random-point", np.uint8)
        random = groups == 1
        keys, points = np.tile(_row(self.key), (count, 1)), np.tile(_row(self.point), (count, 1))
        if self.kind == "fixed-vs-random-key":
            drawn = self._stream("key", start, stop)[random]
            drawn[:, 0] &= 248
            drawn[:, 31] = drawn[:, 31] & 127 | 64
            keys[random] = drawn
        elif self.kind != "fixed":
            points[random] = curve.random_points(self._stream("point", start, stop)[random])
        seeds = (
            np.tile(_row(FROZEN_SEED), (count, 1)) if self.frozen_rng else self._stream("seed", start, stop)
        )
        return Inputs(keys, points, seeds, self._stream("noise", start, stop)), groups

    def _stream(self, label: str, start: int, stop: int, width: int = 32) -> Rows:
        """Rows `start` to `stop` of an endless table of random bytes, one table for each label."""
        prefix = b"ladderlab " + label.encode() + curve.encode(self.seed)
        blocks = bytearray().join(
            hashlib.shake_128(prefix + block.to_bytes(8, "little")).digest(_BLOCK * width)
            for block in range(start // _BLOCK, -(-stop // _BLOCK))
        )
        return np.frombuffer(blocks, np.uint8).reshape(-1, width)[start % _BLOCK :][: stop - start]


def stored_plan(folder: Path, kind: str | None, frozen_rng: bool, public_key: bytes | None) -> Plan | None:
    """The plan whose secrets are in `folder`, if there are any."""
    found = load_secrets(folder)
    if found is None or found.seed is None or kind is None:
        return None
    plan = Plan(kind, found.seed, found.key, None if kind == "random-point" else found.point, frozen_rng)
    if plan.public_key != public_key:
        raise InputError(f"{folder / 'secret'} belongs to another capture: its key is not this one's")
    return plan


def plan_of(capture: Capture) -> Plan | None:
    """The plan that made a capture, for scoring only. None for an import, or without `secret/`."""
    return stored_plan(capture.path, capture.inputs_kind, capture.frozen_rng, capture.public_key)


def _row(value: bytes) -> Rows:
    return np.frombuffer(value, np.uint8)
