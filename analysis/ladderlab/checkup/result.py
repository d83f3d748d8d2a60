"""What `cw doctor` found."""

from dataclasses import dataclass
from typing import Literal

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
