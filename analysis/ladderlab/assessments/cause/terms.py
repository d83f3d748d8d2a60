"""Finds the term of the power model that drives a leak, and the instruction that drives that term."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ladderlab.assessments.cause.listing import Samples, causes_at
from ladderlab.assessments.place import Cause
from ladderlab.campaign.setup import Setup
from ladderlab.rigs.base import Inputs


def explain(setup: Setup, inputs: Inputs, groups: ArrayLike, samples: Samples, order: int = 1) -> list[Cause]:
    """The cause of what differs between two groups of runs, at each of these samples of the first run."""
    return causes_at(setup, inputs[:1], samples)
