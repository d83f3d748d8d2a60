"""The lab's victim, and fresh ones on which an answer that only fits the first must fail."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ladderlab.api.capture import capture
from ladderlab.labs.checks.frame import CheckFailed, bits_of, function, random, require_bits
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.sim.models import PowerModel
from ladderlab.store import Capture

_MEASURED_SHARE = 0.95
_QUIET = 0.5
"""The noise of a fresh simulated victim. It is low, so that a right answer is never unlucky."""


@dataclass(frozen=True)
class Victim:
    key: bytes
    target: str
    model: PowerModel | None
    """The power model of its traces. Measured ones have none."""

    @property
    def share(self) -> float:
        """The share of bits that one trace must give. On a real board it seldom gives all."""
        return 1.0 if self.model else _MEASURED_SHARE

    def swaps(self, count: int = curve.STEPS) -> str:
        return curve.swap_bits(self.key)[:count]

    def strangers(self, count: int = curve.STEPS) -> list[str]:
        """The first swap bits of three other keys. Some swap more often than not, and some less often."""
        found: list[str] = []
        for share in (0.3, 0.5, 0.7):
            ones = random().permutation(curve.STEPS - 1) < share * curve.STEPS
            # The fewest steps leave no choice of other bits.
            known = (self.swaps(count), "1" * count) if count > 2 else ()
            while (bits := curve.swap_bits(curve.key_from_swap_bits([1, *ones]))[:count]) in known:
                ones = random().permutation(ones)
            found.append(bits)
        return found

    @contextmanager
    def simulated(self, swaps: str, traces: int) -> Iterator[Capture]:
        """These first steps of `base` on random points, simulated on the victim's chip."""
        key = curve.key_from_swap_bits(swaps.ljust(curve.STEPS, "0"))
        rig: dict[str, Any] = {"target": self.target, "model": self.model, "noise": _QUIET, "scope": "sim"}
        plan: dict[str, Any] = {"inputs": "random-point", "traces": traces, "steps": (0, len(swaps))}
        with TemporaryDirectory(prefix="ladderlab-", ignore_cleanup_errors=True) as folder:
            yield capture(variant="base", key=key, out=Path(folder, "victim"), **rig, **plan)


@contextmanager
def on_a_stranger() -> Iterator[None]:
    """Says of a failure that it was not on the victim whose bits the student has seen."""
    try:
        yield
    except CheckFailed as failure:
        raise CheckFailed(f"on a victim with another key, {failure} Use only the arguments.") from None


def require_reader(victim: Victim, read: Callable[..., Any], values: Any, hint: str, share: float) -> str:
    """Require a function that turns one value for each step into the swap bits.

    A fresh victim gets the lab's own values, dealt out anew to fit its key. So they have the scale and the
    noise of the lab's rig, and a threshold that was read from a plot still holds.
    """
    right = victim.swaps(len(values))
    bits = bits_of(function(read)(values.copy()))
    remark = require_bits(bits, right, hint, share)
    clear = {bit: [at for at in range(1, len(right)) if bits[at] == right[at] == bit] or [0] for bit in "01"}
    for swaps in victim.strangers(len(right)):
        dealt = values[[0, *(random().choice(clear[bit]) for bit in swaps[1:])]]
        with on_a_stranger():
            require_bits(read(dealt), swaps, hint, share)
    return remark


def require_bits_as_given(victim: Victim, bits: Any, rest: tuple[Any, ...], hint: str, share: float) -> str:
    """Notebooks of the first release hand in the bits and their count, where today's hand in a function."""
    if len(rest) != 1 or not isinstance(rest[0], int):
        function(bits)
    return require_bits(bits, victim.swaps(rest[0]), hint, share)
