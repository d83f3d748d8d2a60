"""Says why one row has fewer runs than another in the same assessment."""

from collections.abc import Sequence

from ladderlab.assessments.assessment import Assessment
from ladderlab.report.conclusion import titles
from ladderlab.report.scorecard import Scorecard, effort_of, is_attack, runs_of

_BUDGET = (
    "A t-test has a budget of simulated cycles. So longer firmware gets fewer traces, and so does firmware "
    "whose runs differ in length, which is slower to simulate."
)
_REASONS = {
    "timing": "Every variant is sent the same inputs, but a run whose point it refuses is not counted.",
    "tvla-point": _BUDGET,
    "tvla-key": _BUDGET,
    "swap": _BUDGET,
    "fault": "Every variant gets the same number of random faults, and a skip for each instruction of the "
    "steps that are aimed at. Longer steps get more skips.",
}
_ATTACKS = (
    "A cell gives what the attack used. It may end early, when it has the key or when it gives up, and a "
    "longer ladder has more bits to go through."
)
_CAPTURES = "The captures that were given differ in size."


def why_runs_differ(cards: Sequence[Scorecard], *, from_captures: bool) -> list[str]:
    """For the rows of one target, a note on each kind of assessment in which their efforts differ."""
    groups: dict[str, list[Assessment]] = {}
    for each in cards[0].expected:
        cells = [card.cells[each.name] for card in cards if card.state(each) not in ("not run", "left out")]
        cells = [cell for cell in cells if effort_of(cell) and (cell.verdict != "refused" or cell.detail)]
        if len({effort_of(cell) if each.name == "fault" else runs_of(cell) for cell in cells}) < 2:
            continue
        why = _ATTACKS if is_attack(each) else _REASONS.get(each.name, "Its evidence gives each effort.")
        if from_captures and len({cell.settings.get("traces") for cell in cells}) > 1:
            why = _CAPTURES
        groups.setdefault(why, []).append(each)
    return [f"In {titles(some)}: {why[0].lower()}{why[1:]}" for why, some in groups.items()]
