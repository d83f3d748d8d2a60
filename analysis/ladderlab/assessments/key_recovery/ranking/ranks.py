"""Ranks the true key among the attacker's candidates, and measures what the traces told of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ladderlab.assessments.key_recovery.blinding import swaps_of
from ladderlab.attacks.common.view import View
from ladderlab.attacks.common.words import CUTS
from ladderlab.attacks.profiling.beliefs import Beliefs
from ladderlab.attacks.profiling.runs import plain_scalar_bits
from ladderlab.campaign.plan import plan_of
from ladderlab.core.arrays import Indices, Mask, as_rows
from ladderlab.core.errors import InputError
from ladderlab.core.ladder import KeyForm
from ladderlab.store import Capture
from ladderlab.store.secrets import load_secrets

_MOST_RANKED = 4
"""Of many blinded scalars, this many of those that the evidence favours most are ranked."""


@dataclass(frozen=True)
class Truth:
    """The bits of the key, and of each scalar that the attack has a reading of, if those are known."""

    forms: Mapping[KeyForm, Mask]
    scalars: Mask | None

    @property
    def key(self) -> Mask:
        return self.forms["key"]

    def is_ruled_out_by(self, beliefs: Beliefs) -> bool:
        pairs = [(beliefs.key_priors[form], bits) for form, bits in self.forms.items()]
        if beliefs.scalar_prior is not None and self.scalars is not None:
            pairs.append((beliefs.scalar_prior, self.scalars[0]))
        return any(prior.information(bits) == -np.inf for prior, bits in pairs)


def truth_of(capture: Capture, chosen: Indices, view: View, found: bytes | None) -> Truth | None:
    """What ran in the traces `chosen`. It is None without `secret/`, unless the key was `found`."""
    secrets = load_secrets(capture.path, capture.operation)
    if secrets and capture.public_key not in (None, capture.operation.public_key(secrets.key)):
        raise InputError(f"{capture.path / 'secret'} belongs to another capture: its key does not match")
    if (key := secrets.key if secrets else found) is None:
        return None
    ladder, keys = view.ladder, as_rows([key])
    forms = {form: ladder.bits_of_keys(keys, form)[0] for form in ladder.key_forms}
    if not ladder.blinded:
        return Truth(forms, plain_scalar_bits(ladder, keys))
    swaps, plan = None, plan_of(capture)
    if plan is not None and capture.firmware is not None:
        swaps = swaps_of(capture.firmware, plan.inputs(0, int(chosen[-1]) + 1)[0][chosen])
    return Truth(forms, None if swaps is None else np.logical_xor.accumulate(swaps, axis=1))


@dataclass(frozen=True)
class Ranks:
    """Each rank is a binary logarithm."""

    key: float
    """The least work that any use of the evidence leaves."""
    by_bytes: float
    """The rank of the key by its own bytes or words alone."""
    scalar: float | None
    """The rank of the scalar that ran by its own evidence: of several, the lowest."""
    factor: float | None
    """The same for the top of a blinded scalar, which spells its random factor."""
    key_information: float
    """The bits by which the key's bytes made the true key likelier than guessing does."""
    step_information: float | None
    """The same for the steps and their scalar, as the mean over the scalars."""
    scalar_information: float | None
    """The same for all the evidence about a scalar, as the sum over the scalars."""

    @classmethod
    def of(cls, beliefs: Beliefs, truth: Truth) -> Ranks:
        key, forms = (
            beliefs.key_by_bytes(),
            [(beliefs.key_by_bytes(form), bits) for form, bits in truth.forms.items()],
        )
        words = [beliefs.key_by_words(cut) for cut in CUTS]
        told = max(
            *(chain.information(bits) for chain, bits in forms),
            *(each.information(truth.key) for each in words),
        )
        # The attacker is granted that the weights of the key's words and of their swap bits are independent.
        gains = [(each.cut.width, max(0.0, each.gain(truth.key))) for each in words]
        by_words = max(sum(gain for width, gain in gains if width == cut.width) for cut in CUTS)
        by_bytes = min(*(chain.log2_rank(bits) for chain, bits in forms), key.free_bits - 1 - by_words)
        if truth.scalars is None or beliefs.scalar_prior is None:
            return cls(by_bytes, by_bytes, None, None, told, None, None)
        scalars = list(enumerate(truth.scalars))
        by_steps = float(np.mean([beliefs.by_steps(at).information(bits) for at, bits in scalars]))
        each = np.array([beliefs.scalar(at).information(bits) for at, bits in scalars])
        best = [scalars[at] for at in np.argsort(-each)[:_MOST_RANKED]]
        # An attacker can try several ways to weigh the evidence, so the best of them counts.
        chains = [(read(at), bits) for at, bits in best for read in (beliefs.scalar, beliefs.by_steps)]
        scalar = min(chain.log2_rank(bits) for chain, bits in chains)
        if beliefs.profile.ladder.runs_key:
            with_words = max(0.0, beliefs.by_steps().log2_rank(truth.key) - by_words)
            return cls(
                min(scalar, by_bytes, with_words), by_bytes, scalar, None, told, by_steps, float(each.sum())
            )
        tops = [(chain.top(chain.length - key.length), bits) for chain, bits in chains if beliefs.is_blinded]
        factor = min(
            (top.log2_rank(bits[: top.length]) for top, bits in tops if top.length > 0), default=None
        )
        # A scalar stands for one key. The attacker is granted that scalars whose keys rank below the true one
        # can be passed over for nothing.
        joint = max(0.0, scalar + min(0.0, by_bytes - (key.free_bits - 1)))
        return cls(min(by_bytes, joint), by_bytes, scalar, factor, told, by_steps, float(each.sum()))
