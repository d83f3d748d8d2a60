"""Tries the likeliest keys against the public key. It is as blind as the attack."""

from __future__ import annotations

import numpy as np

from ladderlab.attacks.common import search
from ladderlab.attacks.common.attack import Guess
from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.view import View
from ladderlab.attacks.profiling.beliefs import Beliefs
from ladderlab.core.ladder import Ladder

LISTED = 1 << 13
"""This many candidates are tried one by one, which takes some seconds at most."""
_HOPEFUL_BITS = 48
"""Nothing is tried while even the likeliest candidate has less than one chance in 2^48."""
_MOST_SCALARS = 3
"""Of many blinded scalars, this many of the clearest are searched."""


def find_key(view: View, beliefs: Beliefs) -> bytes | None:
    """The key, if it or a scalar that ran is within reach."""
    if view.public_key is None:
        return None
    chains: list[tuple[Chain, Ladder, int, int]] = []
    if beliefs.scalar_prior is not None:
        doubts = [beliefs.scalar(index).least_doubt for index in range(len(beliefs.scalars))]
        clearest = np.argsort(doubts)[:_MOST_SCALARS].tolist()
        chains = [(beliefs.scalar(at), view.ladder, at, 0) for at in clearest]
        if any(stretch.models for stretch in beliefs.profile.stretches):
            # Bytes that a clone shows otherwise than the capture does must not spoil what the steps give.
            chains.append((beliefs.by_steps(clearest[0]), view.ladder, clearest[0], 0))
    if not view.ladder.runs_key:
        plain = (view.operation.ladder or view.ladder).for_outside_code()
        keys = [(beliefs.key_by_bytes(form), plain, 0, low) for form, low in view.ladder.key_forms.items()]
        chains = [*keys, *chains] if beliefs.is_blinded else [*chains, *keys]
    for chain, ladder, index, low in chains:
        point = None if view.points is None else view.points[index].tobytes()
        if chain.least_doubt < _HOPEFUL_BITS and (key := _search(view, chain, ladder, point, low)):
            return key
    return None


def _search(view: View, chain: Chain, ladder: Ladder, point: bytes | None, low: int) -> bytes | None:
    """The chain's `low` last bits are no part of the scalar that `ladder` works through."""
    assert view.public_key is not None

    def among(count: int, public_key: bytes = view.public_key) -> bytes | None:
        fits = (ladder.keys_near(each >> low, [], point, public_key) for each in chain.likeliest(count))
        return next((key for found in fits for _, key in found), None)

    if key := among(1):
        return key
    # The search reads a guess as swap bits, and on a ladder of outside code as the scalar's bits too.
    swaps, bits = (each[: chain.length - low] for each in chain.log_odds())
    guess = Guess(swaps, alternatives=[bits] if ladder.variant is None else [])
    found = search.find_key(
        guess,
        ladder,
        view.public_key,
        first_step=ladder.steps - len(swaps),
        point=point,
        progress=view.progress,
    )
    return found.key if found else among(LISTED)
