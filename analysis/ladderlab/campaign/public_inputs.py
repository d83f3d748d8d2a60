"""What may be said in public about a campaign's inputs. Two setups are compared by this."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from ladderlab.campaign.plan import Plan, readable_plan
from ladderlab.store import Capture

_VARIED = "not fixed"


class FixedInput(NamedTuple):
    """The key or the point of the fixed group."""

    text: str | None
    """The point, or the key's public key, in hex. It is None where an import does not say."""
    drawn: bool | None
    """Whether it was drawn from a seed rather than chosen. It is None where that cannot be told."""

    def stands_for(self, other: FixedInput) -> bool:
        """Whether this input can stand for `other`: they are equal, or both were drawn at random."""
        if None in (self.text, other.text) or self.text == other.text:
            return True
        return bool(self.drawn) and other.drawn is not False


class PublicInputs(NamedTuple):
    """An import may know none of these, which are then None."""

    kind: str | None
    frozen_rng: bool | None
    key: FixedInput
    point: FixedInput

    @classmethod
    def of(cls, plan: Plan) -> PublicInputs:
        point = _VARIED if plan.kind == "random-point" else plan.point.hex()
        return cls(
            plan.kind,
            plan.frozen_rng,
            FixedInput(plan.public_key.hex(), "key" not in plan.chosen),
            FixedInput(point, "point" not in plan.chosen),
        )


def inputs_of(capture: Capture) -> tuple[PublicInputs, Plan]:
    """What is known of a capture's inputs, and a plan of inputs like them.

    That plan has the capture's fixed point. It has its own seed, and its own key unless one was chosen.
    """
    stored, kind = readable_plan(capture), capture.inputs_kind
    if stored is None:
        key = FixedInput(capture.public_key.hex() if capture.public_key else None, None)
        frozen = capture.frozen_rng if kind or capture.frozen_rng or capture.origin != "imported" else None
        known = PublicInputs(kind, frozen, key, FixedInput(_fixed_point(capture), False))
    else:
        known = PublicInputs.of(stored)
    seed = int.from_bytes(hashlib.sha256(capture.public_key or b"").digest(), "big")
    point = None if known.point.text == _VARIED else known.point.text
    chosen_key = stored.chosen.get("key") if stored else None
    return known, Plan(kind, seed, chosen_key, point, capture.frozen_rng, capture.operation)


def _fixed_point(capture: Capture) -> str | None:
    points, groups = capture.points, capture.groups
    if capture.inputs_kind == "random-point":
        return _VARIED
    if points is not None and groups is not None and capture.inputs_kind != "fixed-vs-random-key":
        points = points[groups == 0]
    if points is None or not len(points):
        return None
    return points[0].tobytes().hex() if (points == points[0]).all() else _VARIED
