"""Says what a rank means, so that a low one cannot be read as comfort."""

from __future__ import annotations

from ladderlab.assessments.key_recovery.ranking.ranks import Ranks
from ladderlab.attacks.profiling.beliefs import Beliefs
from ladderlab.core.wording import counted, sentences

BROKEN = 80
"""A search of up to 2^80 candidates is within an attacker's means, the more so as meeting in the middle can
bring it down to the square root."""


def rank_text(ranks: Ranks | None, beliefs: Beliefs, *, has_public_key: bool) -> str:
    """The rank of a key that was not recovered, and what follows from it."""
    tried = (
        "Our own short search did not reach it" if has_public_key else "There is no public key to try it on"
    )
    if ranks is None:
        chains = [
            *map(beliefs.key_by_bytes, beliefs.key_priors),
            *([beliefs.scalar()] if beliefs.scalar_prior else []),
        ]
        doubt = min(chain.least_doubt for chain in chains)
        return sentences(
            "Without secret/ the key cannot be ranked.",
            f"The attack gives its best guess one chance in 2^{doubt:.0f}.",
            f"Treat the key as lost. {tried}." if doubt < BROKEN else None,
        )
    rank = f"The true key ranks about 2^{ranks.key:.0f} among 2^{beliefs.candidates:.0f}"
    if ranks.key < BROKEN:
        rank = f"{rank}, which an attacker can search: treat the key as lost. {tried}"
    return sentences(f"{rank}.", _blinding(ranks, beliefs), _more_traces(ranks, beliefs))


def _blinding(ranks: Ranks, beliefs: Beliefs) -> str | None:
    if not beliefs.is_blinded:
        return None
    if ranks.scalar is None or beliefs.scalar_prior is None:
        return "That is by the key's bytes alone: the blinded scalars are not known, so it may well be lower."
    count = len(beliefs.scalars)
    which = "the blinded scalar" if count == 1 else f"the luckiest of {counted(count, 'blinded scalar')}"
    return sentences(
        f"Its bytes alone rank it 2^{ranks.by_bytes:.0f}, and {which}, which is as good as the key, ranks "
        f"2^{ranks.scalar:.0f} among 2^{beliefs.scalar_prior.free_bits:.0f}.",
        "Evidence about different scalars is not added up." if count > 1 else None,
        f"A blinding factor alone ranks 2^{ranks.factor:.0f}, and once the factors are found, traces add up."
        if ranks.factor is not None and ranks.factor < BROKEN
        else None,
    )


def _more_traces(ranks: Ranks, beliefs: Beliefs) -> str | None:
    profile = beliefs.profile
    in_steps = not beliefs.is_blinded and any(model.parts for model in profile.models)
    if beliefs.total.traces == 1 and ranks.key >= BROKEN and (in_steps or profile.byte_trial("key").runs):
        return "More traces of one key lower the rank."
    return None
