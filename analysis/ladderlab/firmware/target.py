"""A board: the content of its target.toml, and what a capture keeps of one from outside the package."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.schema import Schema, must_be
from ladderlab.core.wording import choices, option
from ladderlab.firmware.cores import Core, all_cores
from ladderlab.firmware.folders import COMMON, TARGETS, find_file
from ladderlab.firmware.leakage import BUILT_IN_MODELS, CLASSIC, Leakage
from ladderlab.firmware.names import Name, check_name
from ladderlab.operations.catalog import DEFAULT_OPERATION, OPERATIONS

PORTABLE = "portable"
"""The field arithmetic in plain C, which every target has after its own."""
MAC = "mac"
"""The field arithmetic that uses the multiply-accumulate extension, which only the simulator has."""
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
        on_boards = [core.name for core in all_cores().values() if not core.boardless]
        _require_known(name, on_boards, "a core that a board can have")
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
    programmer: Literal["stm32", "xmega", "msp430", "mspdebug", "sam4s"] | None = None
    chip_id: Annotated[int, Field(ge=0, lt=1 << 32)] | None = None
    other_chip_ids: list[Annotated[int, Field(ge=0, lt=1 << 32)]] | None = None


class Build(Schema):
    flags: list[str]
    optimize: Literal["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og"] = "-O2"
    linker_script: str
    link_flags: list[str] = Field(default_factory=list)
    sources: list[str]


def _check_field_names(fields: dict[str, list[str]]) -> dict[str, list[str]]:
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


_Fields = Annotated[dict[str, Annotated[list[str], Field(min_length=1)]], AfterValidator(_check_field_names)]


class Family(Schema):
    """What a board has for one family of curves."""

    fields: _Fields = Field(default_factory=dict)
    sources: list[str] = Field(default_factory=list)
    """Files that are linked beside the board's own. One whose name is among those takes that one's place."""

    def over(self, inherited: "Family | None") -> "Family":
        """The first field is the default, and a target's own come before those that it inherits."""
        if inherited is None:
            return self
        fields = {**self.fields, **inherited.fields, **self.fields}
        return Family(fields=fields, sources=self.sources or inherited.sources)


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
    fields: _Fields = Field(default_factory=dict)
    """The field arithmetics of X25519."""
    families: dict[str, Family] = Field(default_factory=dict)

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        _require_known(name, BUILT_IN_MODELS, "a built-in power model (classic is the board's leakage.toml)")
        return name

    @field_validator("families")
    @classmethod
    def _check_families(cls, families: dict[str, Family]) -> dict[str, Family]:
        known = sorted({operation.sources.family for operation in OPERATIONS} - {""})
        for name in families:
            _require_known(name, known, "named after a family of curves")
        return families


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
    families: dict[Name, list[Name]] = Field(default_factory=dict)
    """The names of the fields of curves other than X25519."""


@dataclass(frozen=True)
class Target:
    """A board. The tables are those of its target.toml, merged over the one that it extends."""

    name: str
    title: str
    aliases: tuple[str, ...]
    folders: tuple[Path, ...]
    """Its own folder, then those of the targets that it extends. A board restored from a capture has none."""
    chip: Mapping[str, Any] = field(hash=False)
    chipwhisperer: Mapping[str, Any] = field(hash=False)
    build: Mapping[str, Any] = field(hash=False)
    families: Mapping[str, Family] = field(hash=False)
    """By the name of each family of curves. That of X25519 is empty."""
    leakage: Leakage = field(hash=False, repr=False)
    """The numbers of its `classic` power model."""
    model: str = CLASSIC
    """The name of its default power model."""
    stand_in: "Target | None" = field(default=None, compare=False, repr=False)
    """For a core that no board of ours has: the board on which our own firmware runs in its place."""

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

    @property
    def fields(self) -> dict[str, list[str]]:
        """The files of each of X25519's field arithmetics."""
        return self.fields_of(DEFAULT_OPERATION)

    def fields_of(self, operation: Operation) -> dict[str, list[str]]:
        """The files of each of an operation's field arithmetics, the default first."""
        portable = [f"../common/{name}" for name in operation.sources.portable]
        return {**self._family(operation).fields, PORTABLE: portable}

    def sources_of(self, operation: Operation) -> list[Path]:
        """The board's start-up code, HAL and helpers, in an image of this operation."""
        own, added = (
            [*map(self.find, names)] for names in (self.build["sources"], self._family(operation).sources)
        )
        by_name = {file.name: file for file in added}
        return list(dict.fromkeys([*(by_name.get(file.name, file) for file in own), *added]))

    def _family(self, operation: Operation) -> Family:
        return self.families.get(operation.sources.family, Family())

    def field_name(self, name: str | None, operation: Operation = DEFAULT_OPERATION) -> str:
        """The field arithmetic of this name. None picks the first."""
        fields = self.fields_of(operation)
        if name is None:
            return next(iter(fields))
        if name.strip().lower() not in fields:
            curves = [each.name for each in OPERATIONS if name.strip().lower() in self.fields_of(each)]
            where = f" for {operation.title}, only with a {option('curve')} of {', '.join(curves)}"
            lack = f"{self.name} has no field arithmetic {name!r}{where if curves else ''}"
            raise InputError(f"{lack}. {choices(name, fields)}")
        return name.strip().lower()

    def needs_extension(self, field: str) -> bool:
        """Whether an image with this field arithmetic runs only on the core's `mac_timing`."""
        return field == MAC and self.core.mac_timing is not None

    def timings_for(self, field: str) -> list[str]:
        """The timings for an image with this field arithmetic, the default first."""
        extended = self.core.mac_timing
        if extended and self.needs_extension(field):
            return [extended]
        return [name for name in self.chip["timings"] if name != extended] or [self.core.timings[0]]

    def timing_name(self, name: str | None, field: str) -> str:
        """The timing of this name, for an image with this field arithmetic. None picks the first.

        Outside code has no field arithmetic of ours. It may use the extension or not, so it can have either.
        """
        timings, mac = self.timings_for(field), option("field", MAC)
        wanted = timings[0] if name is None else name.strip().lower()
        is_extended = wanted == self.core.mac_timing
        if wanted in timings or (is_extended and not field):
            return wanted
        if self.needs_extension(field):
            raise InputError(
                f"{mac} uses the multiply-accumulate extension, which only the timing {timings[0]} has: "
                f"leave {option('timing', name)} out"
            )
        lack = f"this target has no {option('timing')} {name!r}"
        if is_extended:
            lack = f"{option('timing', name)} is for an image that was built with {mac}"
        raise InputError(f"{lack}: choose from {', '.join(timings)}")

    @property
    def chip_ids(self) -> list[int]:
        """The IDs of the chips with which this board is made."""
        found = [self.chipwhisperer.get("chip_id"), *(self.chipwhisperer.get("other_chip_ids") or ())]
        return [each for each in found if each is not None]

    def clock_hz(self, timing: str) -> int:
        """The rate at which this timing's cycles pass."""
        rate: int = self.chip["clock_hz"]
        return self.core.clock_rates.get(timing, rate)

    def describe(self, operation: Operation = DEFAULT_OPERATION) -> dict[str, Any]:
        """The target as the JSON of a `BoardDescription`."""
        family = operation.sources.family
        return {
            "title": self.title,
            "chip": dict(self.chip),
            "chipwhisperer": dict(self.chipwhisperer),
            "fields": list(self.fields),
            "leakage": self.leakage.model_dump(),
            **({"families": {family: list(self.fields_of(operation))}} if family else {}),
        }

    @classmethod
    def restore(cls, name: str, board: BoardDescription) -> Self:
        """The outside board that `describe` described. It runs images, and builds none."""
        chip, programming = board.chip.model_dump(), board.chipwhisperer.model_dump(exclude_none=True)
        families = {
            family: Family.model_construct(fields={each: [] for each in fields})
            for family, fields in {**board.families, "": board.fields}.items()
        }
        return cls(name, board.title, (), (), chip, programming, {}, families, board.leakage)
