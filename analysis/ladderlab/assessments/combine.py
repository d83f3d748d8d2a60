"""Makes one result of several: of both orders of a t-test, or of one assessment under each power model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from ladderlab.assessments.cause import listed_at
from ladderlab.assessments.place import Place, Sighting
from ladderlab.assessments.result import Result, worst
from ladderlab.core.wording import listed, sentences


def combined(results: Sequence[Result]) -> Result:
    """The worst of `results`, with the sightings of all. It covers only what each of them covers.

    If one leaks and another is inconclusive, the whole keeps that doubt: waiving the leak must not pass it.
    """
    chosen = worst(sorted(results, key=lambda result: result.outcome != "key recovered"))
    doubts = [
        result.doubt or result.reason for result in results if result.leaks is None and not result.no_control
    ]
    doubts += [result.doubt for result in results if result.leaks and result.doubt]
    effects = [result.covered.smallest_effect for result in results]
    covered = replace(
        chosen.covered,
        models=tuple(dict.fromkeys(model for result in results for model in result.covered.models)),
        smallest_effect=max(filter(None, effects), default=None) if all(effects) or chosen.leaks else None,
    )
    return replace(
        chosen,
        reason=chosen.reason.replace(chosen.covered.phrase, covered.phrase),
        covered=covered,
        doubt=chosen.doubt or (next(iter(doubts), None) if chosen.leaks else None),
        places=_interleaved(results),
        no_control=None if doubts else chosen.no_control,
        key_in_reach=any(result.key_in_reach for result in results),
    )


def under_each_model(results: Sequence[Result]) -> Result:
    """One assessment's results under several power models as one, which says how it ended under each."""
    if len(results) == 1:
        return replace(results[0], places=_interleaved(results))
    whole = combined(results)
    endings = [f"{listed(each.setup.models)}: {each.outcome}" for each in results]
    return replace(whole, reason=sentences(whole.reason, f"Under {'; under '.join(endings)}."))


def _interleaved(results: Sequence[Result]) -> list[Sighting]:
    """Each place once, with the models that show it. The worst of each result come first."""
    found: dict[tuple[Place, Place, str | None], Sighting] = {}
    for row in zip_longest(*(result.places for result in results)):
        for result, sighting in zip(results, row, strict=True):
            if sighting is not None:
                key = (sighting.place, listed_at(sighting), sighting.harmless)
                known = found.setdefault(key, sighting)
                models = dict.fromkeys([*known.models, *(sighting.models or result.covered.models)])
                found[key] = replace(known, models=tuple(models))
    return sorted(found.values(), key=lambda sighting: sighting.harmless is not None)
