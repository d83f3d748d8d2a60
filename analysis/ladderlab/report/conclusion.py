"""The sentences that open a report. Each is computed from the cells, and claims no more than they show."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ladderlab.assessments.assessment import Assessment
from ladderlab.assessments.review import KeyUse
from ladderlab.core.schema import Document
from ladderlab.core.wording import listed, sentences
from ladderlab.firmware.catalog import variant_names
from ladderlab.report.cell import Cell
from ladderlab.report.glossary import countermeasure
from ladderlab.report.matrix import models_of
from ladderlab.report.scorecard import Scorecard, State, is_attack
from ladderlab.store.kept_model import unnamed_model

_USES: dict[KeyUse, str] = {
    "ephemeral": "an ephemeral key (one that is used once)",
    "static": "a static key (one that is used many times)",
}
_GAPS: dict[State, str] = {
    "leaks": "a leak shows in {}",
    "inconclusive": "nothing is settled by {}",
    "partly": "only a part was covered by {}",
    "not run": "{} did not run",
    "left out": "the report leaves out {}",
}
_MOST_NAMED = 6
"""A longer list of what did not run is only counted."""


@dataclass(frozen=True)
class TargetConclusion(Document):
    target: str
    ephemeral: str | None
    """The label of the cheapest row that held for a key that is used once, if any did."""
    static: str | None
    verdicts: tuple[str, ...]
    """Those two answers in words."""
    variants: tuple[str, ...]
    """For each row, what it costs, what it stops and what breaks it."""


@dataclass(frozen=True)
class Conclusion(Document):
    targets: tuple[TargetConclusion, ...]
    limits: tuple[str, ...]
    """What the report leaves out, and what its words do not mean."""


def conclude(cards: Mapping[str, Sequence[Scorecard]], *, quick: bool = False) -> Conclusion:
    every = [card for group in cards.values() for card in group]
    return Conclusion(tuple(map(_of_target, cards, cards.values())), tuple(_limits(every, quick)))


def titles(assessments: Iterable[Assessment]) -> str:
    """Their titles as a sentence lists them, such as "CPA, online template and TVLA (key)"."""
    words = []
    for each in assessments:
        name, _, kind = each.title.partition(", ")
        words.append((name if name.isupper() else name.lower()) + (f" ({kind})" if kind else ""))
    return listed(words)


def _of_target(target: str, cards: Sequence[Scorecard]) -> TargetConclusion:
    by_cost = sorted(cards, key=lambda card: math.inf if card.cycles is None else card.cycles)
    held = {use: next((card for card in by_cost if card.held(use)), None) for use in _USES}
    if all(card.having("key", among=card.concerning("ephemeral")) for card in cards):
        whose = "the key of each" if len(cards) > 1 else "the key"
        verdicts = [f"Nothing here held, for {' or for '.join(_USES.values())}: an attack took {whose}."]
    else:
        verdicts = [_verdict(use, held[use], by_cost) for use in _USES]
    ephemeral, static = (card.row.label if card else None for card in held.values())
    variants = tuple(_of_row(card, cards) for card in cards)
    return TargetConclusion(target, ephemeral, static, tuple(verdicts), variants)


def _priced(card: Scorecard) -> str:
    return card.row.label if card.overhead is None else f"{card.row.label} ({card.overhead:+.1f}%)"


def _verdict(use: KeyUse, held: Scorecard | None, by_cost: Sequence[Scorecard]) -> str:
    if held:
        waived = held.having("waived", among=held.concerning(use))
        but = f", apart from its waived leaks in {titles(waived)}" if waived else ""
        return f"For {_USES[use]}, the cheapest here that held is {_priced(held)}{but}."
    none = f"For {_USES[use]}, nothing here was shown to hold."
    first = by_cost[0]
    # Without all the attacks, the cheapest row whose key is left would be no more than the cheapest row.
    is_attacked = not first.having("left out", among=filter(is_attack, first.concerning(use)))
    if is_attacked and (nearest := next((card for card in by_cost if card.kept_key(use)), None)):
        gaps = _gaps(nearest, nearest.concerning(use))
        return f"{none} The cheapest whose key no attack took is {_priced(nearest)}, but {gaps}."
    if all(card.having("key", among=card.concerning(use)) for card in by_cost):
        return f"{none} An attack took the key{' of each' if len(by_cost) > 1 else ''}."
    return none if is_attacked else f"{none} The report leaves out attacks that would decide it."


def _some(assessments: Sequence[Assessment]) -> str:
    return titles(assessments) if len(assessments) <= _MOST_NAMED else f"{len(assessments)} assessments"


def _gaps(card: Scorecard, among: Sequence[Assessment]) -> str:
    found = ((state, card.having(state, among=among)) for state in _GAPS)
    return "; ".join(
        _GAPS[state].format(_some(some) if state in ("not run", "left out") else titles(some))
        for state, some in found
        if some
    )


def _reference(card: Scorecard, cards: Sequence[Scorecard]) -> Scorecard | None:
    """The row that shows what this one adds: itself without validation, or else `base`."""
    if card.row.firmware and card.row.firmware.own:
        return None
    names = [card.row.variant, "base"] if card.row.validate else ["base"]
    plain = {it.row.variant: it for it in cards if not it.row.validate and it is not card and it.cycles}
    return next((plain[name] for name in names if name in plain), None)


def _of_row(card: Scorecard, cards: Sequence[Scorecard]) -> str:
    if card.row.problem:
        return f"{card.row.label} does not build for this target."
    before = _reference(card, cards)
    quiet = card.having("held", "partly", among=card.attacks)
    # An attack is only "stopped" if it worked without the countermeasure, under the same conditions.
    stopped = [
        each
        for each in quiet
        if before
        and before.state(each) in ("key", "leaks", "waived")
        and _is_comparable(before.cells[each.name], card.cells[each.name])
    ]
    wholly, partly = (card.having(state, among=stopped) for state in ("held", "partly"))
    told = before.having("held") if before and before.row.variant == card.row.variant else []
    failed = [each for each in card.having("held", among=quiet) if each not in (*stopped, *told)]
    return sentences(
        _cost(card, before) + (f", and stops {titles(wholly)}." if wholly else "."),
        f"On the steps that were tried, it stops {titles(partly)}." if partly else None,
        f"It holds against {titles(failed)}." if failed else None,
        _breaks(card, is_still=before is not None),
    )


def _is_comparable(before: Cell, cell: Cell) -> bool:
    """A refusal does not depend on how the traces would have been taken."""
    return cell.verdict == "refused" or cell.settings == before.settings


def _cost(card: Scorecard, before: Scorecard | None) -> str:
    subject, cycles, overhead = countermeasure(card.row), card.cycles, card.overhead
    if cycles is None:
        return f"The cost of {card.row.label} is not known"
    if before and before.cycles and before.row.variant == card.row.variant:
        in_all = f" ({overhead:+.1f}% in all)" if overhead is not None and before.overhead else ""
        return f"Validation adds {100 * (cycles / before.cycles - 1):.1f}% to {card.row.variant}{in_all}"
    if not overhead:
        return f"{subject} takes {cycles:,.0f} cycles"
    return f"{subject} takes {abs(overhead):.1f}% {'more' if overhead > 0 else 'fewer'} cycles than base"


def _breaks(card: Scorecard, *, is_still: bool) -> str:
    cut = card.cut_short()
    partial = f"Given only some of the steps, {titles(cut)} read bits of them." if cut else None
    if breaks := card.breaks():
        ways = [sentences("to", titles(some), effort and f"with {effort}") for effort, some in breaks.items()]
        return sentences(f"The key {'still ' if is_still else ''}falls {'; '.join(ways)}.", partial)
    leaks = [each for each in card.having("leaks", "waived") if each not in cut]
    unsettled = card.having("inconclusive", "partly", "not run")
    if len(card.having("not run", "left out", among=card.attacks)) == len(card.attacks):
        attacked = "No attack was run on it."
    else:
        attacked = partial or "No attack that was run took the key."
    return sentences(
        attacked,
        f"A leak shows in {titles(leaks)}." if leaks else None,
        f"That leaves {_some(unsettled)} open." if unsettled else None,
    )


def _limits(cards: Sequence[Scorecard], quick: bool) -> Iterable[str]:
    if not cards:
        return
    expected = cards[0].expected

    def anywhere(*states: State) -> list[Assessment]:
        return [each for each in expected if any(card.state(each) in states for card in cards)]

    if left_out := anywhere("left out"):
        yield f"These assessments were left out: {titles(left_out)}."
    if absent := _absent_variants(cards):
        yield f"This report does not assess {listed(absent)}."
    reasons: dict[str, list[Assessment]] = {}
    for each in expected:
        cells = (card.cells[each.name] for card in cards if card.state(each) == "not run")
        for why in dict.fromkeys(cell.detail or "see the evidence" for cell in cells):
            reasons.setdefault(why, []).append(each)
    if reasons:
        which = "; ".join(f"{titles(some)} ({why})" for why, some in reasons.items())
        yield f"Not run on one variant or more: {which}."
    cut = [each for card in cards for each in card.cut_short()]
    if partly := [each for each in expected if each in cut or each in anywhere("partly")]:
        yield f"Only a part of the run was covered by {titles(partly)}, on one variant or more."
    if inconclusive := anywhere("inconclusive"):
        yield f"Inconclusive on one variant or more: {titles(inconclusive)}."
    if quick:
        yield "This was a quick run, which sees only larger leaks."
    every = [cell for card in cards for cell in card.cells.values()]
    if models := models_of(cell for cell in every if unnamed_model(cell.origin)):
        yield f"The power is simulated, under {listed(models)}, and a chip may leak more."
    yield "Where nothing was found, a better attack or more traces may still find something."


def _absent_variants(cards: Sequence[Scorecard]) -> list[str]:
    """Our variants for the report's curve that it has no row of."""
    firmwares = [card.row.firmware for card in cards if card.row.firmware]
    ours = dict.fromkeys(name for it in firmwares if it.curve for name in variant_names(it.operation))
    present = {it.variant.name for it in firmwares if not it.own}
    present |= {card.row.variant for card in cards if card.row.problem}
    return [name for name in ours if name not in present]
