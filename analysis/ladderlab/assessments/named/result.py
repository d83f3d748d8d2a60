"""What `ladderlab.tvla` gives for a named value."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import computed_field

from ladderlab.assessments.control import TWIN_WORDS
from ladderlab.assessments.named.evidence import NamedEvidence
from ladderlab.assessments.named.labels import RANDOM_KEYS
from ladderlab.assessments.named.pairs import PairTest
from ladderlab.assessments.named.values import NamedValue
from ladderlab.assessments.tvla.drawing import Wording
from ladderlab.assessments.tvla.result import TvlaResult
from ladderlab.campaign.setup import Setup


def subject_of(setup: Setup, value: NamedValue) -> str:
    """What a title calls the runs of `setup`, sorted by `value`."""
    return f"{setup.label.replace(RANDOM_KEYS, 'random keys')}, by {value.words}"


@dataclass(frozen=True, repr=False, eq=False)
class NamedResult(TvlaResult):
    """A t-test between the two groups that a named value makes. `t` is of group 0 against group 1.

    For the swap, `t` has the samples of one step, and `growth` and `control` count steps. For pairs, `t` has
    each sample's strongest pair, and each peak names its `partner`.
    """

    @property
    def _evidence(self) -> NamedEvidence:
        evidence = self._orders[self.order]
        assert isinstance(evidence, NamedEvidence)
        return evidence

    @computed_field
    @property
    def partition(self) -> str:
        """The name of the value."""
        return self._evidence.value.name

    @computed_field
    @property
    def bivariate(self) -> bool:
        return self.pairs is not None

    @computed_field
    @property
    def pairs(self) -> int | None:
        """How many pairs of samples were tested, if any."""
        test = self._evidence.test
        return test.pairs if isinstance(test, PairTest) else None

    @computed_field
    @property
    def traces(self) -> int:
        return self._evidence.runs

    @computed_field
    @property
    def steps(self) -> int | None:
        """How many steps the two groups have together, if steps were sorted."""
        return self._evidence.test.traces if self._evidence.value.by_step else None

    @property
    def subject(self) -> str:
        return subject_of(self._evidence.setup, self._evidence.value)

    @property
    def wording(self) -> Wording:
        value = self._evidence.value
        control = TWIN_WORDS[value.twin].lower()
        return Wording(
            f"TVLA: {self.subject}",
            control,
            control,
            "steps" if self._evidence.pools_steps else "traces",
            "sample of the step" if value.by_step else "sample",
            "|t| of the best pair" if self.bivariate else "t",
            marks_steps=not (value.by_step or self.aligned),
        )
