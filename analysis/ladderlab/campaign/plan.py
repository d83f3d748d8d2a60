"""What each run of a campaign is given.

The inputs of trace i depend on the seed and on i alone, so any range can be made anywhere, in any order.
Stored captures are resumed and scored by these rules: they belong to the capture format and never change.
"""

from __future__ import annotations

import hashlib
import secrets
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arguments import one_of
from ladderlab.core.arrays import Rows, as_rows
from ladderlab.core.errors import InputError
from ladderlab.core.operation import SEED_BYTES, Operation, Role, Value
from ladderlab.core.wording import option
from ladderlab.operations.x25519 import X25519
from ladderlab.rigs.base import Inputs
from ladderlab.store import Capture
from ladderlab.store.manifest import INPUT_KINDS as KINDS
from ladderlab.store.manifest import InputKind, Manifest
from ladderlab.store.secrets import Secrets, load_secrets

DEFAULT_KIND = KINDS[0]
FROZEN_SEED = bytes(range(SEED_BYTES))
"""What a frozen generator is given on every run."""

_BLOCK = 256
"""How many traces share one call of the hash function."""
_ROLES: dict[str, Role] = {"key": "secret", "point": "public"}


class Plan:
    """The inputs of a campaign. A seed, key or point that is None is drawn at random."""

    def __init__(
        self,
        kind: str | None = None,
        seed: int | None = None,
        key: Value | None = None,
        point: Value | None = None,
        frozen_rng: bool = False,
        operation: Operation = X25519,
    ) -> None:
        if kind is None:
            kind = DEFAULT_KIND if operation.size("public") else "fixed-vs-random-key"
        self.kind = cast(InputKind, one_of("inputs", kind, KINDS))
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**256):
            raise InputError(f"{option('seed')} must be a whole number from 0 to 2^256 - 1")
        if point is not None and kind == "random-point":
            raise InputError(
                f"{option('inputs', kind)} has no fixed point: "
                f"drop {option('point')}, or use {option('inputs', 'fixed')}"
            )
        if kind == DEFAULT_KIND and not operation.size("public"):
            raise InputError(
                f"the function has no public input to vary: use {option('inputs', 'fixed-vs-random-key')}"
            )
        self.seed = secrets.randbits(256) if seed is None else int(seed)
        self.frozen_rng = bool(frozen_rng)
        self.operation = operation
        self.chosen: dict[str, bytes] = {}
        """The fixed key and point by their keywords, where they are not those that the seed gives."""
        self.key, self.point = self._fixed("key", key), self._fixed("point", point)

    def options(self) -> dict[str, Any]:
        """The keywords that choose this plan. Whoever has them has its key."""
        return {"inputs": self.kind, "seed": self.seed, **self.chosen, "frozen_rng": self.frozen_rng}

    def frozen(self) -> Plan:
        """The same inputs, with the target's randomness held constant."""
        return Plan(self.kind, self.seed, self.key, self.chosen.get("point"), True, self.operation)

    def reseeded(self) -> Plan:
        """A plan like this one, with a new random seed and a key drawn from that."""
        return Plan(self.kind, None, None, self.chosen.get("point"), self.frozen_rng, self.operation)

    def fixed_only(self) -> Plan:
        """A plan whose every run has this one's fixed key and point."""
        return Plan("fixed", self.seed, self.key, self.point, self.frozen_rng, self.operation)

    @property
    def has_two_groups(self) -> bool:
        return self.kind.startswith("fixed-vs-random")

    @property
    def public_key(self) -> bytes:
        """The public key of the fixed key."""
        return self.operation.public_key(self.key)

    @property
    def secrets(self) -> Secrets:
        """What a capture keeps in order to be resumed and scored."""
        return Secrets(key=self.key, seed=self.seed, point=self.point)

    @property
    def label(self) -> str:
        """A name that tells campaigns with one key apart, and gives no more away than the points do."""
        return self.random("label", 0, 1).tobytes().hex()

    def inputs(self, start: int, stop: int) -> tuple[Inputs, NDArray[np.uint8]]:
        """The inputs of traces `start` to `stop` (excluded), and their groups: 0 fixed, 1 random."""
        count = stop - start
        if self.has_two_groups:
            groups = self.random("group", start, stop, width=1)[:, 0] & np.uint8(1)
        else:
            groups = np.full(count, self.kind == "random-point", np.uint8)
        tables = {name: np.tile(as_rows([getattr(self, name)]), (count, 1)) for name in _ROLES}
        if self.kind != "fixed":
            varied = self.kind.rpartition("-")[2]
            role, is_random = _ROLES[varied], groups == 1
            drawn = self.random(varied, start, stop, self.operation.size(role))[is_random]
            tables[varied][is_random] = self.operation.draw(role, drawn)
        if self.frozen_rng:
            seeds = np.tile(as_rows([FROZEN_SEED]), (count, 1))
        else:
            seeds = self.random("seed", start, stop)
        return Inputs(tables["key"], tables["point"], seeds, self.random("noise", start, stop)), groups

    def random(self, label: str, start: int, stop: int, width: int = SEED_BYTES) -> Rows:
        """Rows `start` to `stop` of an endless table of random bytes, one table for each label."""
        prefix = b"ladderlab " + label.encode() + self.seed.to_bytes(32, "little")
        blocks = bytearray().join(
            hashlib.shake_128(prefix + block.to_bytes(8, "little")).digest(_BLOCK * width)
            for block in range(start // _BLOCK, -(-stop // _BLOCK))
        )
        if not width:
            return np.empty((stop - start, 0), np.uint8)
        return np.frombuffer(blocks, np.uint8).reshape(-1, width)[start % _BLOCK :][: stop - start]

    def _fixed(self, name: str, given: Value | None) -> bytes:
        role = _ROLES[name]
        random = self.random(f"fixed {name}", 0, 1, self.operation.size(role))
        drawn = self.operation.draw(role, random).tobytes()
        if given is not None and (value := self.operation.parse(role, given, option(name))) != drawn:
            self.chosen[name] = value
        return self.chosen.get(name, drawn)


def stored_plan(folder: Path, manifest: Manifest) -> Plan | None:
    """The plan that made a capture, from the `secret/` in `folder`.

    It is None for an import, or without that.
    """
    found, kind = load_secrets(folder, manifest.operation), manifest.inputs
    if found is None or found.seed is None or kind is None:
        return None
    point = None if kind == "random-point" else found.point
    plan = Plan(kind, found.seed, found.key, point, manifest.frozen_rng, manifest.operation)
    if plan.public_key != manifest.public_key:
        raise InputError(f"{folder / 'secret'} belongs to another capture: its key is not this one's")
    return plan


def plan_of(capture: Capture) -> Plan | None:
    """The plan that made a capture, if it has its `secret/`."""
    return stored_plan(capture.path, capture._manifest)


def readable_plan(capture: Capture) -> Plan | None:
    """`plan_of`, for a job that can do without it: damaged secrets stop only the jobs that need them."""
    with suppress(InputError):
        return plan_of(capture)
    return None
