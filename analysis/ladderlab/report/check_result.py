"""What `ladderlab.check` gives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from pydantic import computed_field

from ladderlab.assessments.assessment import judging_assessments
from ladderlab.assessments.result import T_TEST_UNIT, WHOLE_RUN, Coverage, Outcome
from ladderlab.assessments.review import Reviewed, SourceFinding, Standing, unwaived_leaks
from ladderlab.core.schema import Document, Hidden, LongNumber
from ladderlab.core.wording import counted, listed, sentences
from ladderlab.firmware.documents import AboutFirmware
from ladderlab.firmware.image import Firmware
from ladderlab.report.cell import control_text


@dataclass(frozen=True)
class Checked(Document):
    """How one assessment ended, under all the power models."""

    check: str
    """The assessment's name."""
    outcome: Outcome
    standing: Standing
    reason: str
    covered: Coverage
    effort: str
    control: str
    """What its control found, if one was needed."""
    doubt: str | None
    """Why it leaves something open, or is not covered."""
    command: str
    """The command that repeats it, under the model that gave its outcome."""

    @classmethod
    def of(cls, reviewed: Reviewed) -> Checked:
        result = reviewed.result
        return cls(
            reviewed.assessment.name,
            result.outcome,
            reviewed.standing,
            result.reason,
            result.covered,
            result.effort,
            control_text(result),
            (result.leaks is None and result.no_control) or result.doubt,
            result.command,
        )


@dataclass(frozen=True, repr=False)
class CheckResult(AboutFirmware):
    """What `ladderlab.check` found."""

    firmware: Hidden[Firmware]
    key_use: str
    seed: LongNumber
    quick: bool
    _reviewed: Hidden[tuple[Reviewed, ...]]
    origin: str = "simulated"
    during: str | None = None
    """The call that the t-tests and the faults were kept to, if they were."""

    @property
    def _firmware(self) -> Firmware:
        return self.firmware

    @computed_field
    @cached_property
    def results(self) -> tuple[Checked, ...]:
        """Each assessment's outcome."""
        return tuple(map(Checked.of, self._reviewed))

    @computed_field
    @cached_property
    def findings(self) -> tuple[SourceFinding, ...]:
        """Every leak by its source line, waived ones too. The worst comes first.

        What fails comes before what does not, and a recovered key before a leak. Then the assessments take
        turns, each with its strongest finding first, so that a long list from one cannot bury another's.
        """
        ranked = [
            ((not finding.fails, rank, each.result.outcome != "key recovered"), finding)
            for each in self._reviewed
            for rank, finding in enumerate(sorted(each.findings, key=lambda it: not it.fails))
            if not finding.harmless
        ]
        return tuple(finding for _, finding in sorted(ranked, key=lambda pair: pair[0]))

    @computed_field
    @property
    def public(self) -> tuple[SourceFinding, ...]:
        """The lines that show only the public point, and those that declare a value public."""
        return tuple(finding for each in self._reviewed for finding in each.findings if finding.harmless)

    @computed_field
    @property
    def not_covered(self) -> list[str]:
        """The assessments that do not apply to this firmware, or can have no control on it."""
        return self._named("not covered")

    @computed_field
    @property
    def left_out(self) -> list[str]:
        """The assessments that `only` did not name."""
        ran = {each.check for each in self.results}
        meant = [each.name for each in judging_assessments() if each.concerns(self.firmware.operation)]
        return [name for name in meant if name not in ran]

    @computed_field
    @property
    def unwaived_leaks(self) -> bool | None:
        """True if a finding fails the firmware, and None if that is open. It decides the exit status."""
        return unwaived_leaks(each.standing for each in self.results)

    @computed_field
    @property
    def passed(self) -> bool:
        return self.unwaived_leaks is False

    @computed_field
    @property
    def outcome(self) -> Outcome:
        """The worst outcome. A waived leak is still a leak, and so is one that is only listed."""
        outcomes = {each.outcome for each in self.results}
        if "key recovered" in outcomes:
            return "key recovered"
        if "leaks" in outcomes:
            return "leaks"
        is_clear = self.passed and not self._named("listed")
        return "nothing found" if is_clear else "inconclusive"

    @computed_field
    @property
    def covered(self) -> Coverage:
        """The inputs and models of all the assessments that count, and the widest of their windows."""
        parts = [
            each.covered
            for each in self.results
            if each.standing != "not covered" and each.outcome not in ("refused", "not run")
        ]
        widest = [part for part in parts if part.window == WHOLE_RUN] or parts
        # Where the user narrowed some assessments, the whole run is not what was covered.
        widest = [part for part in parts if self.during and part.window.startswith("call ")] or widest
        return Coverage(
            "; ".join(dict.fromkeys(part.window for part in widest)) or "nothing",
            tuple(dict.fromkeys(name for part in parts for name in part.varied)),
            tuple(dict.fromkeys(name for part in parts for name in part.models)),
            *_weakest_t_test(widest),
        )

    @computed_field
    @property
    def verdict(self) -> str:
        """Whether the firmware passes, and what that leaves out."""
        fails, still_open, covered = self._named("fails"), self._named("inconclusive"), self.covered.phrase
        if fails:
            count = counted(sum(finding.fails for finding in self.findings), "finding")
            first = f"Fails: {count} by {listed(fails)} {covered}."
        elif still_open:
            first = f"Inconclusive: {listed(still_open)} could not rule a leak out {covered}."
        elif not self.passed:
            first = "Inconclusive: no assessment that was run covers this firmware."
        else:
            key = "a static key" if self.key_use == "static" else "a key that is used once"
            first = f"Passes for {key} {covered}."
        notes = {
            "Inconclusive": still_open if fails else [],
            "Waived": self._named("waived"),
            "Counted only against a static key": self._named("listed"),
            "Not covered": self.not_covered,
            "Not asked for": self.left_out,
            f"Kept to {self.during}": [
                it.assessment.name for it in self._reviewed if self.during and it.assessment.takes_call
            ],
        }
        return sentences(first, *(f"{title}: {listed(names)}." for title, names in notes.items() if names))

    def _named(self, standing: Standing) -> list[str]:
        return [each.check for each in self.results if each.standing == standing]

    def __repr__(self) -> str:
        return f"<Check of {self.firmware.subject}. {self.verdict}>"


def _weakest_t_test(parts: list[Coverage]) -> tuple[float | None, str]:
    """The largest of the smallest effects that share a unit: that of the t-tests, if there are any."""
    known = [part for part in parts if part.smallest_effect is not None]
    alike = [part for part in known if part.effect_unit == T_TEST_UNIT] or [
        part for part in known if part.effect_unit == known[0].effect_unit
    ]
    return max(((part.smallest_effect, part.effect_unit) for part in alike), default=(None, ""))
