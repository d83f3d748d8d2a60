"""The file of reviewed findings that do not fail a check, in any command that takes `--waivers`.

A waived finding is still found and still shown. A waiver names a place and gives a reason, so that no
entry can silence a whole check:

    [[waiver]]
    check = "tvla"
    function = "fe_mul"
    reason = "Multiplies by the public x."
"""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from ladderlab.assessments.assessment import judging_assessments
from ladderlab.assessments.place import Place
from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.errors import warn
from ladderlab.core.schema import Schema
from ladderlab.core.wording import choices
from ladderlab.firmware.elf import demangled
from ladderlab.firmware.tomlfile import read_toml

_RELEASED = ("tvla", "timing")
"""These are known without loading every assessment. `tvla` stands for both `tvla-point` and `tvla-key`."""


def _is_tail(wanted: str, path: str | None) -> bool:
    """Whether `path` ends in the whole components of `wanted`, with either kind of slash."""
    tail, whole = (text.replace("\\", "/").removeprefix("./") for text in (wanted, path or ""))
    return f"/{whole}".endswith(f"/{tail}")


def _stripped(text: str) -> str:
    if text.strip() in ("", "?"):
        raise ValueError("says nothing")
    return text.strip()


_Text = Annotated[str, AfterValidator(_stripped)]


class Waiver(Schema):
    """A waiver covers the findings that agree with each of its fields that is not None."""

    check: _Text | None = None
    reason: _Text | None = None
    function: _Text | None = None
    file: _Text | None = None
    line: int | None = None
    kind: _Text | None = None
    caller: _Text | None = None
    covers_key: bool = True
    """If false, it covers nothing of an attack that gets the key."""

    @field_validator("check")
    @classmethod
    def _check_name(cls, check: str) -> str:
        name = check.lower().replace("_", "-")
        if name not in _RELEASED:
            known = list(dict.fromkeys([*_RELEASED, *(each.name for each in judging_assessments())]))
            if name not in known:
                raise ValueError(f"{check!r} is unknown. {choices(check, known)}")
        return name

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        if self.check is None:
            raise ValueError('needs check, the name of an assessment, such as check = "timing"')
        if self.reason is None:
            raise ValueError("needs a reason: say why the finding is harmless")
        if not (self.function or self.file or self.caller):
            raise ValueError("needs a function, a file or a caller: a whole check cannot be waived")
        if self.line is not None and (self.file is None or self.line < 1):
            raise ValueError("has a line, which counts from 1 and needs its file")
        return self

    def is_for(self, check: str) -> bool:
        """Whether it applies to the assessment of this name."""
        return self.check == check or (self.check == "tvla" and check.startswith("tvla-"))

    def covers(self, place: Place) -> bool:
        return (
            (self.function is None or place.function in (self.function, demangled(self.function)))
            and self.line in (None, place.line)
            and self.kind in (None, place.kind)
            and (self.file is None or _is_tail(self.file, place.file))
            and (self.caller is None or _is_tail(self.caller, place.caller))
        )

    def __str__(self) -> str:
        names = ("function", "file", "line", "kind", "caller")
        return ", ".join(f"{name} {getattr(self, name)}" for name in names if getattr(self, name))


class _WaiverFile(Schema):
    waiver: list[Waiver] = Field(default_factory=list)

    @field_validator("waiver", mode="before")
    @classmethod
    def _check_brackets(cls, given: Any) -> Any:
        if isinstance(given, dict):
            raise ValueError("must be written [[waiver]], with two pairs of brackets, above each waiver")
        return given


def load_waivers(path: PathLike | None, check: str | None = None) -> list[Waiver]:
    """The file's waivers, or those for one check; none without a file. Call it before long work."""
    if path is None:
        return []
    file = user_path(path)
    return [
        waiver for waiver in _WaiverFile.parse(read_toml(file), file).waiver if check in (None, waiver.check)
    ]


def reasons(waivers: list[Waiver], places: Iterable[Place]) -> list[str | None]:
    """For each finding, the reason why it is waived, or None. Warns of waivers that cover nothing."""
    covering = [[waiver for waiver in waivers if waiver.covers(place)] for place in places]
    warn_of_unused(waivers, {waiver for found in covering for waiver in found})
    return [found[0].reason if found else None for found in covering]


def warn_of_unused(waivers: Iterable[Waiver], used: set[Waiver]) -> None:
    for waiver in waivers:
        if waiver not in used:
            warn(f"the waiver for {waiver} matches no finding")
