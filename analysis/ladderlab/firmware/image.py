"""A built image, and the description of it that a capture keeps."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from ladderlab.core.errors import InputError
from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import Operation
from ladderlab.core.schema import Schema
from ladderlab.core.wording import as_flags, option
from ladderlab.firmware.calling import PREFIX, External, ExternalDescription
from ladderlab.firmware.catalog import built_in_target, variant_names
from ladderlab.firmware.code import Code
from ladderlab.firmware.elf import Program
from ladderlab.firmware.foreign import ForeignProgram
from ladderlab.firmware.names import Name
from ladderlab.firmware.provenance import timing_of
from ladderlab.firmware.signature import Signature
from ladderlab.firmware.target import MAC, BoardDescription, Target
from ladderlab.firmware.variant import KeyForm, Scalar, Variant, check_variant
from ladderlab.operations.catalog import DEFAULT_OPERATION, load_operation
from ladderlab.operations.stored import Curve, StoredSizes, named_operation

_DESCRIPTION = "the firmware's description"
_OTHER = "other"


class _Description(Schema):
    """What `Firmware.describe` writes. A later release may add keys."""

    model_config = ConfigDict(extra="ignore")

    target: Name
    variant: str
    title: str
    steps: int
    randomized: bool
    scalar: Scalar
    key: KeyForm = "copy"
    indexed: bool = False
    curve: Curve | None = None
    sizes: StoredSizes | None = None
    validates: bool = Field(alias="validate")
    field: str
    function: str
    compiler: str
    build_hash: str
    own: ExternalDescription | None = None
    board: BoardDescription | None = None


@dataclass(frozen=True)
class Firmware:
    """One image: the one that is flashed is the one that is simulated."""

    target: Target
    variant: Variant
    validate: bool
    field: str
    elf: Path
    build_hash: str
    function: str = DEFAULT_OPERATION.function
    compiler: str = ""
    objects: tuple[Path, ...] = dataclasses.field(default=(), compare=False, repr=False)
    """The object files that were linked. A firmware restored from a capture has none."""
    own: External | None = None
    """How outside code is called. None for one of our variants."""

    @property
    def operation(self) -> Operation:
        return self.variant.operation

    @property
    def curve(self) -> str | None:
        """The curve's name, as `ladderlab.build` takes it. A function without a reference has none."""
        return self.operation.curve_name

    @property
    def named_curve(self) -> str | None:
        """That name, unless it is X25519, which titles and commands leave out."""
        return self.operation.naming.get("curve")

    @property
    def ladder(self) -> Ladder | None:
        """What is public about the ladder that this image runs, if its operation has one."""
        plain, variant = self.operation.ladder, self.variant
        if plain is None or self.own:
            return plain and dataclasses.replace(plain.for_outside_code(), randomized=variant.randomized)
        return dataclasses.replace(
            plain,
            steps=variant.steps,
            variant=variant.name,
            randomized=variant.randomized,
            blinded=variant.scalar == "blinded",
            key_form=variant.key,
            indexed=variant.indexed,
        )

    @property
    def has_harness(self) -> bool:
        """Whether our harness is linked into it. Another toolchain's image has none to talk through."""
        return self.own is None or self.own.kind == "source"

    @property
    def flashable(self) -> bool:
        """Whether a board can run it."""
        return self.has_harness and not self.target.needs_extension(self.field)

    def require_flashable(self) -> None:
        if self.target.stand_in:
            raise InputError(
                f"none of our boards has the {self.target.core.title}, so this {option('elf')} image runs on "
                f"the simulator only: for a board, give its code as {option('source')} with that board's "
                f"{option('target')}"
            )
        if not self.has_harness:
            raise InputError(
                f"an {option('elf')} image runs on the simulator only: "
                f"for a board, give its code as {option('source')}"
            )
        if not self.flashable:
            raise InputError(only_simulated())

    def timing_name(self, name: str | None) -> str:
        """The simulator's timing of this name, if the image can run on it. None picks its default."""
        return self.target.timing_name(self._own_timing[0] if name is None else name, self.field)

    @property
    def timing_note(self) -> str | None:
        """What to tell a user who names no timing, if the image's core comes in several kinds."""
        return self._own_timing[1]

    @cached_property
    def _own_timing(self) -> tuple[str | None, str | None]:
        return (None, None) if self.has_harness else timing_of(self.program, self.function, self.target)

    @property
    def borrowed(self) -> str | None:
        """What its core's model takes from another core's. Titles and descriptions all carry this."""
        return boardless.borrowed if (boardless := self.target.core.boardless) else None

    @property
    def toolchain_note(self) -> str:
        """Outside code may be safe with one core and compiler only, so its verdicts end in this."""
        borrowed = f"; {self.borrowed}" if self.borrowed else ""
        unchecked = "" if self.operation.is_checked else "; no reference checks its output"
        return f" ({self.target.core.title}, {self.compiler}{borrowed}{unchecked})" if self.own else ""

    @property
    def label(self) -> str:
        """The firmware's name without its target, such as "rand with validation"."""
        return label_text(self.variant.name, self.validate)

    @property
    def subject(self) -> str:
        """What a title calls this firmware."""
        curve = f"{self.named_curve} " if self.named_curve else ""
        return f"{curve}{self.label} on {self.target.name}{self.toolchain_note}"

    @property
    def flags(self) -> list[str]:
        """The options that choose this firmware, for a command that a message suggests."""
        if self.own:
            return [*as_flags({"target": self.target.reference}), *self.own.flags]
        name, path = self.variant.name, self.variant.path
        is_ours = name in variant_names(self.operation) if path is None else self.variant.is_built_in
        options = {
            "target": self.target.reference,
            "curve": self.named_curve,
            "variant": name if is_ours else path or f"{name}.toml",
            "field": None if self.field in ("", self.target.field_name(None, self.operation)) else self.field,
            "validate": bool(self.validate),
        }
        return as_flags(options)

    def harness_symbol(self, name: str) -> str:
        """What this image calls a symbol of the harness."""
        return PREFIX + name if self.own else name

    @property
    def hex(self) -> Path:
        """The Intel HEX file beside the ELF. A capture keeps only the ELF."""
        return self.elf.with_suffix(".hex")

    @property
    def identity(self) -> str:
        """What a board that runs this image answers to the command `i`."""
        return identity_text(self.target, self.variant, self.validate, self.field, self.build_hash)

    @cached_property
    def signature(self) -> Signature:
        """The arguments of the function under test."""
        return (self.own or External("source")).signature(self.operation)

    @cached_property
    def program(self) -> Program:
        if self.own and self.own.kind == "elf":
            return ForeignProgram(self.elf, self.target, self.function, self.own, self.operation)
        return Program(self.elf)

    @cached_property
    def uneven_instructions(self) -> list[int]:
        """The addresses at which an instruction's operands may decide how long it takes."""
        program = self.program
        in_ram = program.ram_segments if isinstance(program, ForeignProgram) else []
        stretches = (Code(*segment) for segment in (*program.segments, *in_ram))
        return [address for code in stretches for address in self.target.core.uneven_instructions(code)]

    def describe(self) -> dict[str, Any]:
        """Everything about the firmware but its ELF, as JSON."""
        own = {"core": self.target.core.title, "own": self.own.to_json()} if self.own else {}
        board = {} if self.target.is_built_in else {"board": self.target.describe(self.operation)}
        return {
            "target": self.target.name,
            "variant": self.variant.name,
            "title": self.variant.title,
            "steps": self.variant.steps,
            "randomized": self.variant.randomized,
            "scalar": self.variant.scalar,
            **({} if self.variant.key == "copy" else {"key": self.variant.key}),
            **({"indexed": True} if self.variant.indexed else {}),
            **self.operation.naming,
            "validate": self.validate,
            "field": self.field,
            "function": self.function,
            "compiler": self.compiler,
            "build_hash": self.build_hash,
            **own,
            **({"borrowed": self.borrowed} if self.borrowed else {}),
            **board,
        }

    @classmethod
    def restore(cls, description: Mapping[str, Any], elf_path: str | Path) -> Firmware:
        """The firmware that `describe` described. It needs none of the variant's or the board's files."""
        known = _Description.parse(
            dict(description) if isinstance(description, Mapping) else description, _DESCRIPTION
        )
        own = known.own.restore() if known.own else None
        operation = named_operation(known.curve, known.sizes)
        if own:
            variant = own.variant(known.function, operation)
        else:
            facts = (known.variant, known.title, known.steps, known.randomized, known.scalar)
            variant = Variant(*facts, key=known.key, indexed=known.indexed, operation=operation)
            check_variant(variant, _DESCRIPTION)
        return cls(
            target=Target.restore(known.target, known.board)
            if known.board
            else built_in_target(known.target),
            variant=variant,
            validate=known.validates,
            field=known.field,
            elf=Path(elf_path),
            build_hash=known.build_hash,
            function=known.function,
            compiler=known.compiler,
            own=own,
        )


def only_simulated() -> str:
    """Why an image that needs the multiply-accumulate extension is refused for a board."""
    return (
        f"no chip has the multiply-accumulate extension, so {option('field', MAC)} runs on the simulator "
        "only: for a board, choose another field arithmetic"
    )


def label_text(variant: str, validate: bool) -> str:
    """What `Firmware.label` is for the variant of this name."""
    return f"{variant} with validation" if validate else variant


def identity_text(target: Target, variant: Variant, validate: bool, field: str, build_hash: str) -> str:
    """An image in four words: target, variant, field arithmetic and build hash.

    The variant is followed by +validate, and by @ and the curve unless that is X25519.
    """
    name = f"{variant.name}+validate" if validate else variant.name
    operation = variant.operation
    curve = f"@{operation.name if operation.is_standard else _OTHER}" if operation.naming else ""
    return f"{target.name} {name}{curve} {field or '-'} {build_hash}"


def operation_in(identity: str) -> Operation | None:
    """The operation of the image that `identity_text` named, unless it has buffers of its own."""
    curve = re.search(r"@(\S+)", identity)
    return None if curve and curve[1] == _OTHER else load_operation(curve and curve[1])
