"""Tells the samples that can carry a secret from those that show only the public point."""

import numpy as np

from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.operation import Role
from ladderlab.rigs.base import Rig
from ladderlab.rigs.sim.aligned import AlignedRig
from ladderlab.rigs.sim.marks import OTHERS, changed_by
from ladderlab.rigs.sim.rig import SimulatedRig

_CONTEXTS = 2
"""Other inputs are tried on the first run of the fixed group, and on that of the random one."""


def _drawn(plan: Plan, role: Role, context: int) -> Rows:
    rows = context * OTHERS, (context + 1) * OTHERS
    return plan.operation.draw(role, plan.random(f"other {role}", *rows, plan.operation.size(role)))


def public_samples(rig: Rig, setup: Setup) -> Mask | None:
    """The samples of a whole run or call in which a test of the point sees nothing that the key marked.

    A cycle is marked if another key changes what it draws. The shared secret is therefore marked too.
    A sample is public unless the model's response carries into it a marked cycle that also depends on the
    point. The result is None for a test or a rig in which that cannot be told.
    """
    plan, window = setup.plan, setup.window
    is_plain = (
        isinstance(rig, SimulatedRig | AlignedRig) and setup.repeatable and not setup.reported.get("jitter")
    )
    if not (
        is_plain and window and (setup.spans_run or window.during) and plan.kind == "fixed-vs-random-point"
    ):
        return None
    assert isinstance(rig, SimulatedRig | AlignedRig)
    bare, (inputs, groups) = rig.bare(), plan.inputs(0, 64)
    by_key, by_point = np.zeros((2, rig.samples(window)), np.bool_)
    for context in range(_CONTEXTS):
        run = inputs[np.flatnonzero(groups == context % 2)[:1]]
        by_key |= changed_by(bare, window, run, "key", _drawn(plan, "secret", context))
        by_point |= changed_by(bare, window, run, "point", _drawn(plan, "public", context))
    if isinstance(rig, AlignedRig):
        # Nothing is known of the columns that those runs lack, so they count from the key's first use on.
        unseen = np.repeat(rig.lineup.columns.probes >= _CONTEXTS, rig.settings()["samples_per_cycle"])
        unseen &= np.logical_or.accumulate(by_key)
        by_key, by_point = by_key | unseen, by_point | unseen
    assert rig.model is not None
    tail = len(rig.model.leakage.analogue.taps) * rig.settings()["samples_per_cycle"]
    marked = np.cumsum(by_key & by_point)
    return np.asarray(marked == np.concatenate([np.zeros(tail, int), marked])[: len(marked)])
