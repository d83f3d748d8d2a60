"""From a leak to its cause: the instruction, its call stack, and the term of the power model."""

from ladderlab.assessments.cause.frames import cause_of, listed_at, own_place, place_of
from ladderlab.assessments.cause.listing import Listing, causes_at
from ladderlab.assessments.cause.terms import explain

__all__ = ["Listing", "cause_of", "causes_at", "explain", "listed_at", "own_place", "place_of"]
