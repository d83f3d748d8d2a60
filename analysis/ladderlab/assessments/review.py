"""Decides whether each result lets a firmware pass, given the waivers and the use of its key."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from ladderlab.assessments.assessment import Assessment
from ladderlab.assessments.cause import listed_at, place_of
from ladderlab.assessments.place import Cause, Frame, Place, Sighting
from ladderlab.assessments.result import WHOLE_RUN, Result
from ladderlab.assessments.waivers import Waiver
from ladderlab.core.arguments import one_of
from ladderlab.core.schema import Document, Named

KeyUse = Literal["static", "ephemeral"]

Standing = Literal["fails", "inconclusive", "not covered", "listed", "waived", "passes"]
"""What a result means for the exit status. Only the first two keep a firmware from passing.

A result is `listed` if it would count against a static key, and the key is used once.
"""


@dataclass(frozen=True)
class SourceFinding(Document):
    """All that one assessment found at one source line."""

    check: str
    """The assessment's name."""
    function: str | None
    file: str | None
    line: int | None
    """A leak in the field arithmetic or in another of our routines stands at the line that calls it."""
    kind: str
    text: str
    """The strongest of what was found there, in a few words."""
    models: tuple[str, ...]
    """The power models that show it."""
    fails: bool
    waived: str | None = None
    """The reason that a waiver gives."""
    harmless: str | None = None
    """Why it is no leak: "public" or "declassified"."""
    address: int | None = None
    instruction: str | None = None
    stack: tuple[Named[Frame], ...] = ()
    term: str | None = None
    explanation: str | None = None

    @property
    def place(self) -> Place:
        return Place(self.function, self.file, self.line)


@dataclass(frozen=True)
class Reviewed:
    """A result, with its findings and its standing."""

    assessment: Assessment
    result: Result
    findings: tuple[SourceFinding, ...]
    standing: Standing
    used: frozenset[Waiver]
    """The waivers that cover any of its findings."""


@dataclass(frozen=True)
class Review:
    """The rules of one run of `cw check` or `cw evaluate`."""

    waivers: Sequence[Waiver] = ()
    key_use: str = "static"
    is_narrowed: bool = False
    """Whether the user asked for one call only, so that a part of the run is enough to pass."""

    def __post_init__(self) -> None:
        one_of("key_use", self.key_use, get_args(KeyUse))

    def of(self, assessment: Assessment, result: Result) -> Reviewed:
        counts = self.key_use == "static" or not assessment.needs_static_key
        is_lost = result.outcome == "key recovered" or result.key_in_reach
        waivers = [it for it in self.waivers if it.is_for(assessment.name) and (it.covers_key or not is_lost)]
        lines: dict[tuple[Place, str | None, str | None], list[Sighting]] = {}
        used: set[Waiver] = set()
        for sighting in _sightings(result):
            own = listed_at(sighting)
            named = [own, sighting.place, *([place_of(sighting.cause, own.kind)] if sighting.cause else [])]
            covering = [] if sighting.harmless else [it for it in waivers if any(map(it.covers, named))]
            used.update(covering)
            key = (Place(*own[:3]), sighting.harmless, covering[0].reason if covering else None)
            lines.setdefault(key, []).append(sighting)
        findings = tuple(
            _finding(assessment.name, line, sightings, waived, counts=counts)
            for (line, _, waived), sightings in lines.items()
        )
        standing = _standing(assessment.wants_whole_run and not self.is_narrowed, result, findings)
        if not counts and standing in ("fails", "inconclusive"):
            standing = "listed"
        return Reviewed(assessment, result, findings, standing, frozenset(used))


def _sightings(result: Result) -> list[Sighting]:
    """A leak that has no place gets one that no waiver can name, so that it cannot pass unseen."""
    found = [sighting for sighting in result.places if result.leaks or sighting.harmless]
    if result.leaks and all(sighting.harmless for sighting in found):
        found.insert(0, Sighting(Place(None, None, None), result.detail or result.outcome))
    return found


def _finding(
    check: str, line: Place, sightings: list[Sighting], waived: str | None, *, counts: bool
) -> SourceFinding:
    first = sightings[0]
    causes = [sighting.cause for sighting in sightings if sighting.cause]
    cause: Cause | None = next((each for each in causes if each.term), next(iter(causes), None))
    return SourceFinding(
        check,
        *line[:3],
        first.place.kind,
        first.text,
        tuple(dict.fromkeys(model for sighting in sightings for model in sighting.models)),
        counts and not (waived or first.harmless),
        waived,
        first.harmless,
        **(vars(cause) if cause else {}),
    )


def _standing(wants_whole_run: bool, result: Result, findings: Iterable[SourceFinding]) -> Standing:
    if any(not (finding.waived or finding.harmless) for finding in findings):
        return "fails"
    if result.outcome == "counted":
        return "passes"
    if result.leaks is None:
        return "not covered" if result.no_control else "inconclusive"
    if (result.leaks and result.doubt) or (wants_whole_run and result.covered.window != WHOLE_RUN):
        return "inconclusive"
    return "waived" if result.leaks else "passes"


def unwaived_leaks(standings: Iterable[Standing]) -> bool | None:
    """What the exit status goes by. It is None if none fails, but one is open or none is covered."""
    found = set(standings)
    if "fails" in found:
        return True
    return None if "inconclusive" in found or found <= {"not covered"} else False
