"""alignment.json: where `cw calibrate` found simulated cycles in the traces. No trace depends on it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from ladderlab.core import files
from ladderlab.core.errors import InputError, warn
from ladderlab.firmware.leakage import Cycles
from ladderlab.store.capture import Capture
from ladderlab.store.manifest import Stored

NAME = "alignment.json"

_Cycles = list[Annotated[int, Field(ge=-(2**48), le=2**48)]]


class Alignment(Stored):
    """Some simulated cycles with their places in the traces, and the rule for all the others."""

    cycles: Cycles
    predicted: _Cycles = Field(default_factory=list)
    """Simulated cycles, from the trigger's rise."""
    measured: _Cycles = Field(default_factory=list)
    """The cycle of the traces in which each of those shows."""
    capture: str = ""
    """The id of the capture."""

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if len(self.predicted) != len(self.measured) or self.predicted != sorted(self.predicted):
            raise ValueError("must have rising predicted cycles, and a measured one for each")
        return self


def write_alignment(capture: Capture, alignment: Alignment) -> Path:
    named = alignment.model_copy(update={"capture": capture._manifest.id})
    files.write_whole(capture.path / NAME, files.json_bytes(named.model_dump()))
    return capture.path / NAME


def read_alignment(capture: Capture) -> Alignment | None:
    """The capture's alignment, if it has one. One that cannot be used gets a warning."""
    path = capture.path / NAME
    if not path.exists():
        return None
    try:
        alignment = Alignment.parse(files.read_json(path), path)
        if alignment.capture != capture._manifest.id:
            raise InputError(f"{path} belongs to another capture")
    except InputError as error:
        warn(f"{error}. Source lines are found without it: `cw calibrate` writes it again")
        return None
    return alignment
