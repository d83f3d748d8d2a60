"""capture.json: what a capture is. It is written once, before the first trace."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from ladderlab.core.errors import InputError
from ladderlab.core.files import read_json
from ladderlab.core.operation import Operation
from ladderlab.core.schema import Schema
from ladderlab.core.slices import STEP_CYCLES, SliceWindow
from ladderlab.core.window import CallWindow, During, Window
from ladderlab.operations.stored import Curve, StoredSizes, named_operation

InputKind = Literal["fixed-vs-random-point", "fixed-vs-random-key", "random-point", "fixed"]

NAME = "capture.json"
ELF = "firmware.elf"
MODEL = "model.toml"
FORMAT = 1
NEWEST_FORMAT = 2
"""The format of a capture that a reader of format 1 would misread."""
INPUT_KINDS: tuple[str, ...] = get_args(InputKind)
MAX_TRACES = 10**10
MAX_SAMPLES = 250_000_000
MAX_SHARD_TRACES = 4096

_SHARD_BYTES = 32 << 20
_NUMERIC_SETTINGS = ("samples_per_cycle", "noise", "jitter", "scale", "offset", "max_error")


class Stored(Schema):
    """The content of one of a capture's JSON files. Fields that a later version added are ignored."""

    model_config = ConfigDict(extra="ignore")


class _SliceFields(Stored):
    start: int = Field(ge=0)
    stop: int = Field(le=2**48)
    swap: bool = False


class _WindowFields(Stored):
    start: int = Field(ge=0)
    stop: int = Field(le=2**48)
    unit: Literal["steps", "cycles"]
    during: str | None = None
    moves: bool = False
    slice: _SliceFields | None = None


def _window(value: object) -> Window:
    fields = _WindowFields.model_validate(value.to_json() if isinstance(value, Window) else value)
    if fields.stop <= fields.start:
        raise ValueError("must stop after it starts")
    if (part := fields.slice) is not None:
        if fields.unit != "steps" or part.stop <= part.start:
            raise ValueError("must have steps for its unit, and a slice that stops after it starts")
        return SliceWindow.of(
            range(fields.start, fields.stop), range(part.start, part.stop), is_swap=part.swap
        )
    if fields.during is not None:
        try:
            return CallWindow.of(fields.start, fields.stop, During.parse(fields.during), fields.moves)
        except InputError:
            raise ValueError("must have NAME or NAME:N for during") from None
    return Window(fields.start, fields.stop, fields.unit)


def check_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """`settings`, if the rates and levels among them are numbers. Otherwise it raises `ValueError`."""
    for name in _NUMERIC_SETTINGS:
        number = settings.get(name, 1)
        if not (type(number) in (int, float) and abs(number) < 1e300):
            raise ValueError(f"must have a number below 1e300 for {name}")
    if settings.get("samples_per_cycle", 1) <= 0:
        raise ValueError("must have a positive number for samples_per_cycle")
    return settings


def _public_key(value: Any, earlier: ValidationInfo) -> bytes:
    try:
        return named_operation(earlier.data.get("curve"), earlier.data.get("sizes")).parse_public_key(
            value, ""
        )
    except InputError as error:
        raise ValueError(str(error).strip()) from None


StoredWindow = Annotated[Window, PlainValidator(_window), PlainSerializer(lambda window: window.to_json())]
Settings = Annotated[dict[str, Any], AfterValidator(check_settings)]
PublicKey = Annotated[bytes, PlainValidator(_public_key), PlainSerializer(bytes.hex)]
"""The fields `curve` and `sizes` must come before one of this type."""


class _Version(Stored):
    format: int = Field(ge=1)


class ModelFile(Stored):
    checksum: str
    carried_over: bool


class Manifest(Stored):
    """The fields of capture.json, in their order there. docs/captures.md explains each."""

    format: int = FORMAT
    curve: Curve | None = None
    sizes: StoredSizes | None = None
    origin: Literal["simulated", "measured", "imported"]
    traces: int = Field(ge=1, le=MAX_TRACES)
    samples: int = Field(ge=1, le=MAX_SAMPLES)
    shard_traces: int = Field(ge=1, le=MAX_SHARD_TRACES)
    has_points: bool = True
    has_groups: bool = True
    inputs: InputKind | None = None
    frozen_rng: bool = False
    window: StoredWindow | None = None
    public_key: PublicKey | None = None
    settings: Settings = Field(default_factory=dict)
    firmware: dict[str, Any] | None = None
    elf_checksum: str | None = None
    model_file: ModelFile | None = None
    id: str = ""
    """Each shard repeats the id, so that a shard of another capture is noticed."""

    @model_validator(mode="after")
    def _check_operation(self) -> Self:
        theirs = self.firmware and {
            name: self.firmware[name] for name in self.firmware.keys() & {"curve", "sizes"}
        }
        if theirs not in (None, self.operation.naming):
            raise ValueError("names another operation than its firmware does")
        return self

    @model_validator(mode="after")
    def _check_slices(self) -> Self:
        if isinstance(window := self.window, SliceWindow):
            if self.samples % window.samples(1):
                raise ValueError(f"has {self.samples:,} samples, which cannot be {window}")
            step = self.settings.get(STEP_CYCLES)
            if self.origin != "imported" and not (type(step) is int and window.slice.stop <= step < 2**32):
                raise ValueError(f"must have the length of a step for {STEP_CYCLES} in its settings")
        return self

    @property
    def operation(self) -> Operation:
        return named_operation(self.curve, self.sizes)

    @property
    def shards(self) -> int:
        return -(-self.traces // self.shard_traces)

    def rows(self, shard: int) -> range:
        """The numbers of the traces in a shard."""
        return range(shard * self.shard_traces, min((shard + 1) * self.shard_traces, self.traces))

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(
            exclude={name for name in ("curve", "sizes", "model_file") if not getattr(self, name)}
        )

    def sealed(self, elf_checksum: str | None) -> Self:
        """A copy with its `id`, which holds no time and no secret: equal campaigns give equal bytes."""
        known = self.model_copy(update={"elf_checksum": elf_checksum})
        digest = hashlib.sha256(json.dumps(known.to_json(), sort_keys=True).encode())
        return known.model_copy(update={"id": digest.hexdigest()[:16]})


def shard_traces_for(samples: int, at_most: int = MAX_SHARD_TRACES) -> int:
    """The largest power of two of traces that fits a shard, or one."""
    fitting = min(at_most, _SHARD_BYTES // (2 * samples))
    return 1 << max(fitting.bit_length() - 1, 0)


def check_shape(traces: int, samples: int) -> None:
    """Refuse what the format cannot hold."""
    if not 1 <= traces <= MAX_TRACES:
        raise InputError(f"a capture holds from 1 to {MAX_TRACES:,} traces, not {traces:,}")
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"a trace holds from 1 to {MAX_SAMPLES:,} samples, not {samples:,}")


def read_manifest(folder: Path) -> Manifest:
    path = folder / NAME
    fields = read_json(path)
    if (version := _Version.parse(fields, path).format) > NEWEST_FORMAT:
        raise InputError(
            f"{path} has format version {version}, newer than this ladderlab reads ({NEWEST_FORMAT}): "
            "upgrade ladderlab"
        )
    manifest = Manifest.parse(fields, path)
    # The model's defaults are for writers. A file may leave out only what can be null.
    for name, value in manifest:
        if value is not None and name not in fields:
            raise InputError(f"{path}: {name} is missing")
    return manifest
