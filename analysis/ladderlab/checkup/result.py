"""What `cw doctor` found."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import computed_field

from ladderlab.core.schema import Document


@dataclass(frozen=True)
class Check:
    """One thing that was checked, what was found, and what the user can do about it."""

    name: str
    status: Literal["ok", "skipped", "warning", "failed"]
    found: str
    fix: str | None = None


@dataclass(frozen=True)
class DoctorResult(Document):
    """The checks in the order in which they were made. Those that need a failed one are left out."""

    checks: tuple[Check, ...]

    @computed_field
    @property
    def ok(self) -> bool:
        """Whether no check failed. What is only optional is skipped, or a warning."""
        return all(check.status != "failed" for check in self.checks)


@dataclass
class Figures:
    """What the acceptance test measured. A figure is None if its step did not get so far."""

    scope: str | None = None
    scope_firmware: str | None = None
    right_answers: int | None = None
    cycles_measured: list[int] | None = None
    cycles_simulated: list[int] | None = None
    gain: float | None = None
    signal: float | None = None
    noise: float | None = None
    max_t: float | None = None
    threshold: float | None = None
    traces: int | None = None


@dataclass(frozen=True)
class KitResult(DoctorResult):
    """What `cw doctor --report` found. `ok` tells whether the kit passed."""

    figures: Figures


class _Tested(Protocol):
    @property
    def leaks(self) -> bool | None: ...
    @property
    def max_t(self) -> float: ...
    @property
    def threshold(self) -> float: ...
    @property
    def traces(self) -> int: ...


TTest = Callable[..., _Tested]
"""`ladderlab.tvla`. It is handed in, since the checks and the assessments do not import each other."""
