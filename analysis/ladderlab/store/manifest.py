"""capture.json: what a capture is. It is written once, before the first trace."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ladderlab.core.errors import InputError
from ladderlab.core.files import read_json
from ladderlab.core.operation import Operation
from ladderlab.core.window import Window
from ladderlab.operations.x25519 import X25519

NAME = "capture.json"
ELF = "firmware.elf"
FORMAT = 1
ORIGINS = ("simulated", "measured", "imported")
INPUT_KINDS = ("fixed-vs-random-point", "fixed-vs-random-key", "random-point", "fixed")
MAX_TRACES = 10**10
MAX_SAMPLES = 250_000_000
MAX_SHARD_TRACES = 4096

_SHARD_BYTES = 32 << 20


@dataclass(frozen=True)
class Manifest:
    """docs/captures.md explains each field."""

    origin: str
    traces: int
    samples: int
    shard_traces: int
    has_points: bool = True
    has_groups: bool = True
    inputs: str | None = None
    frozen_rng: bool = False
    window: Window | None = None
    public_key: bytes | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    firmware: dict[str, Any] | None = None
    elf_checksum: str | None = None
    id: str = ""
    """Each shard repeats it, so that a shard of another capture is noticed."""

    @property
    def operation(self) -> Operation:
        """Format 1 names no operation: its captures are all of X25519."""
        return X25519

    @property
    def shards(self) -> int:
        return -(-self.traces // self.shard_traces)

    def rows(self, shard: int) -> range:
        """The numbers of the traces in a shard."""
        return range(shard * self.shard_traces, min((shard + 1) * self.shard_traces, self.traces))

    def to_json(self) -> dict[str, Any]:
        fields = {"format": FORMAT, **dataclasses.asdict(self)}
        fields["window"] = self.window and self.window._asdict()
        fields["public_key"] = self.public_key and self.public_key.hex()
        return fields

    def sealed(self, elf_checksum: str | None) -> Manifest:
        """With its `id`, which holds no time and no secret: equal campaigns give equal bytes."""
        known = dataclasses.replace(self, elf_checksum=elf_checksum)
        digest = hashlib.sha256(json.dumps(known.to_json(), sort_keys=True).encode())
        return dataclasses.replace(known, id=digest.hexdigest()[:16])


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


def _whole(value: Any, low: int, high: int) -> bool:
    return type(value) is int and low <= value <= high


def is_window(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.get("unit") in ("steps", "cycles")
        and _whole(value.get("start"), 0, 2**48)
        and _whole(value.get("stop"), value["start"] + 1, 2**48)
    )


def are_settings(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    names = ("samples_per_cycle", "noise", "jitter", "scale", "offset", "max_error")
    numbers = (value.get(name, 1) for name in names)
    in_range = all(type(number) in (int, float) and abs(number) < 1e300 for number in numbers)
    return in_range and value.get("samples_per_cycle", 1) > 0


def read_manifest(folder: Path) -> Manifest:
    path = folder / NAME
    fields = read_json(path)

    def take(name: str, wanted: str, test: Callable[[Any], bool], *, optional: bool = False) -> Any:
        value = fields.get(name)
        if not (test(value) or (optional and value is None)):
            found = f"not {reprlib.repr(value)}" if name in fields else "but is missing"
            raise InputError(f'{path}: "{name}" must be {wanted}, {found}')
        return value

    def count(name: str, high: int) -> int:
        return take(name, f"a whole number from 1 to {high:,}", lambda value: _whole(value, 1, high))

    def switch(name: str) -> bool:
        return take(name, "true or false", lambda value: isinstance(value, bool))

    def text(name: str, *, optional: bool = True) -> Any:
        return take(name, "text", lambda value: isinstance(value, str), optional=optional)

    version = count("format", 10**9)
    if version > FORMAT:
        raise InputError(
            f"{path} has format version {version}, newer than this ladderlab reads ({FORMAT}): "
            "upgrade ladderlab"
        )
    window = take("window", "a start, a later stop and a unit", is_window, optional=True)
    public_key = text("public_key")
    return Manifest(
        origin=take("origin", " or ".join(ORIGINS), lambda value: value in ORIGINS),
        traces=count("traces", MAX_TRACES),
        samples=count("samples", MAX_SAMPLES),
        shard_traces=count("shard_traces", MAX_SHARD_TRACES),
        has_points=switch("has_points"),
        has_groups=switch("has_groups"),
        inputs=take("inputs", " or ".join(INPUT_KINDS), lambda value: value in INPUT_KINDS, optional=True),
        frozen_rng=switch("frozen_rng"),
        window=window and Window(window["start"], window["stop"], window["unit"]),
        public_key=None
        if public_key is None
        else X25519.parse("public", public_key, f'{path}: "public_key"'),
        settings=take("settings", "an object with numbers for its rates and levels", are_settings),
        firmware=take("firmware", "an object", lambda value: isinstance(value, dict), optional=True),
        elf_checksum=text("elf_checksum"),
        id=text("id", optional=False),
    )
