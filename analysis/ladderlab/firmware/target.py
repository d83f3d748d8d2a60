"""A board: the content of its target.toml, and what a capture keeps of one from outside the package."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator

from ladderlab.core.errors import InputError
from ladderlab.core.schema import Schema, must_be
from ladderlab.core.wording import choices, option
from ladderlab.firmware.cores import Core, all_cores
from ladderlab.firmware.folders import COMMON, TARGETS, find_file
from ladderlab.firmware.leakage import BUILT_IN_MODELS, CLASSIC, Leakage
from ladderlab.firmware.names import Name, check_name

PORTABLE = "portable"
"""The field arithmetic in plain C, which every target has after its own."""
PORTABLE_SOURCES = ("../common/field_portable.c", "../common/invert.c")
FIELD_STEP = "field_step.S"
"""A field that lists this file supplies the ladder step, which a field_step.h beside it declares."""

# The engine keeps RAM in pages.
_PAGE, _MAX_RAM = 256, 4 << 20

_Memory = Annotated[
    list[Annotated[int, Field(ge=0, lt=1 << 32)]],
    Field(min_length=2, max_length=2),
    must_be("[start, size], in bytes"),
]


def _require_known(name: str, known: Iterable[str], what: str) -> None:
    if name not in known:
        raise ValueError(f"must be {what}, not {name!r}. {choices(name, known)}")


class Chip(Schema):
    core: str
    timings: Annotated[list[str], Field(min_length=1)]
    peripherals: str
    flash: _Memory
    ram: _Memory
    trigger_pin: Annotated[int, Field(ge=0)]
    clock_hz: Annotated[int, Field(gt=0)]

    @field_validator("core")
    @classmethod
    def _check_core(cls, name: str) -> str:
        _require_known(name, all_cores(), "a core that the simulator has")
        return name

    @field_validator("timings", "peripherals", "trigger_pin")
    @classmethod
    def _check_against_core(cls, value: Any, info: ValidationInfo) -> Any:
        if "core" not in info.data:
            return value
        core = all_cores()[info.data["core"]]
        if info.field_name == "timings":
            for name in value:
                _require_known(name, core.timings, f"among those of the {core.title}")
        elif info.field_name == "peripherals":
            _require_known(value, core.peripherals, f"those of a chip with the {core.title} core")
        elif value >= core.trigger_pins:
            raise ValueError(f"must be from 0 to {core.trigger_pins - 1}, not {value}")
        return value

    @field_validator("flash", "ram")
    @classmethod
    def _check_memory(cls, memory: list[int], info: ValidationInfo) -> list[int]:
        start, size = memory
        if not 0 < size < (1 << 32) - start:
            raise ValueError(f"must have a size above 0, and end below 2^32: not [{start:#x}, {size:#x}]")
        if info.field_name == "ram" and (start % 4 or size % _PAGE or size > _MAX_RAM):
            raise ValueError(
                f"must start at a multiple of 4, and its size be a multiple of {_PAGE} up to "
                f"{_MAX_RAM >> 20} MB: not [{start:#x}, {size:#x}]"
            )
        return memory


class Programming(Schema):
    programmer: Literal["stm32", "xmega", "mspdebug"] | None = None
    chip_id: Annotated[int, Field(ge=0, lt=1 << 24)] | None = None


class Build(Schema):
    flags: list[str]
    optimize: Literal["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og"] = "-O2"
    linker_script: str
    link_flags: list[str] = Field(default_factory=list)
    sources: list[str]


class TargetFile(Schema):
    """A target.toml. Its first three tables may be partial, so `Tables` checks them after the merge."""

    name: Name
    title: str | None = None
    aliases: list[str] = Field(default_factory=list)
    extends: str | None = None
    model: str | None = None
    chip: dict[str, Any] = Field(default_factory=dict)
    chipwhisperer: dict[str, Any] = Field(default_factory=dict)
    build: dict[str, Any] = Field(default_factory=dict)
    fields: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        _require_known(name, BUILT_IN_MODELS, "a built-in power model (classic is the board's leakage.toml)")
        return name

    @field_validator("fields")
    @classmethod
    def _check_field_names(cls, fields: dict[str, list[str]]) -> dict[str, list[str]]:
        for name in fields:
            if name == PORTABLE:
                raise ValueError(f"must not define {PORTABLE}, which every target has already")
            try:
                check_name(name)
            except ValueError as error:
                raise ValueError(f"has a name that {error}") from None
            if name != name.lower():
                raise ValueError(f"must have names in lower case, not {name!r}")
        return fields


class Tables(Schema):
    chip: Chip
    chipwhisperer: Programming
    build: Build


class BoardDescription(Schema):
    """What it takes to simulate or flash an image of an outside board.

    It names no folder and no compiler flag, so that a capture from a stranger cannot make us run a script.
    """

    title: str
    chip: Chip
    chipwhisperer: Programming
    fields: Annotated[list[Name], Field(min_length=1)]
    leakage: Leakage


@dataclass(frozen=True)
class Target:
    """A board. The four tables are those of its target.toml, merged over the one that it extends."""

    name: str
    title: str
    aliases: tuple[str, ...]
    folders: tuple[Path, ...]
    """Its own folder, then those of the targets that it extends. A board restored from a capture has none."""
    chip: Mapping[str, Any] = field(hash=False)
    chipwhisperer: Mapping[str, Any] = field(hash=False)
    build: Mapping[str, Any] = field(hash=False)
    fields: Mapping[str, list[str]] = field(hash=False)
    leakage: Leakage = field(hash=False, repr=False)
    """The numbers of its `classic` power model."""
    model: str = CLASSIC
    """The name of its default power model."""

    @property
    def core(self) -> Core:
        return all_cores()[self.chip["core"]]

    @property
    def folder(self) -> Path:
        self.require_sources()
        return self.folders[0]

    @property
    def is_built_in(self) -> bool:
        return bool(self.folders) and self.folder.parent == TARGETS

    @property
    def reference(self) -> str:
        """What `load_target` takes to get this target again: its name, or an outside board's folder.

        A board restored from a capture has no folder, so its name stands for the one that the user must give.
        """
        return self.name if self.is_built_in or not self.folders else str(self.folder)

    @property
    def signature(self) -> str:
        """What a build hash adds for an outside board, whose name says nothing of its chip and model."""
        return "" if self.is_built_in else json.dumps([self.chip, self.leakage.model_dump()], sort_keys=True)

    def require_sources(self) -> None:
        """Refuse to build for a board that was restored from a capture."""
        if not self.folders:
            raise InputError(
                f"this needs another image for the board {self.name}, and a capture does not keep a board's "
                f"sources: give the board's folder as {option('target')}"
            )

    def find(self, name: str) -> Path:
        """The file `name` of this target, of one that it extends, or of targets/common/."""
        return find_file(name, (*self.folders, COMMON), self.folder / "target.toml")

    def field_name(self, name: str | None) -> str:
        """The field arithmetic of this name. None picks the first."""
        if name is None:
            return next(iter(self.fields))
        if name.strip().lower() not in self.fields:
            raise InputError(f"{self.name} has no field arithmetic {name!r}. {choices(name, self.fields)}")
        return name.strip().lower()

    def describe(self) -> dict[str, Any]:
        """The target as the JSON of a `BoardDescription`."""
        return {
            "title": self.title,
            "chip": dict(self.chip),
            "chipwhisperer": dict(self.chipwhisperer),
            "fields": list(self.fields),
            "leakage": self.leakage.model_dump(),
        }

    @classmethod
    def restore(cls, name: str, board: BoardDescription) -> Self:
        """The outside board that `describe` described. It runs images, and builds none."""
        chip, programming = board.chip.model_dump(), board.chipwhisperer.model_dump(exclude_none=True)
        fields: dict[str, list[str]] = {each: [] for each in board.fields}
        return cls(name, board.title, (), (), chip, programming, {}, fields, board.leakage)
