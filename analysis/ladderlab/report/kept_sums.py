"""A simulated t-test has too many traces to keep. What they were made from is kept instead."""

from pathlib import Path
from typing import Any, NamedTuple

from ladderlab.campaign.setup import Setup
from ladderlab.core import files
from ladderlab.core.arguments import given
from ladderlab.core.errors import InputError
from ladderlab.core.schema import Schema
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.firmware.power_model import ModelDescription
from ladderlab.store.manifest import MODEL

NAME = "sums.json"
CHECKPOINT = "sums.checkpoint"
_ELF = "firmware.elf"


class _SumsFile(Schema):
    firmware: dict[str, Any]
    options: dict[str, str | int | float | bool]
    assessment: str | None = None
    """Release 0.1.0 leaves this out. Its sums are those of the t-test of their inputs."""
    model: ModelDescription | None = None
    """Release 0.1.0 leaves this out too. Its sums are of `classic`."""


class KeptSums(NamedTuple):
    path: Path
    assessment: str
    setup: Setup


def keep_sums(path: Path, assessment: str, setup: Setup) -> Path | None:
    """Describe `setup` in the folder `path`, and give the file there that is to hold its sums, if any is."""
    options = {name: it.hex() if isinstance(it, bytes) else it for name, it in given(setup.options()).items()}
    del options["model"]
    model = setup.model
    assert model is not None
    description = _SumsFile(
        firmware=setup.image.describe(), options=options, assessment=assessment, model=model.describe()
    )
    # The command that repeats the test may name this file.
    files.write_whole(path / MODEL, model.file_content())
    files.write_whole(path / _ELF, setup.image.elf.read_bytes())
    files.write_whole(path / NAME, files.json_bytes(description.model_dump()))
    return checkpoint_in(path, setup)


def checkpoint_in(path: Path, setup: Setup) -> Path | None:
    """The sums of a whole run take a hundred megabytes or more, so they are made again and not kept."""
    return None if setup.spans_run or setup.during else path / CHECKPOINT


def open_sums(path: Path) -> KeptSums:
    found = _SumsFile.parse(files.read_json(path / NAME), path / NAME)
    if "inputs" not in found.options:
        raise InputError(f"{path / NAME} does not say how its traces were made")
    firmware = Firmware.restore(found.firmware, path / _ELF)
    model = found.model.restore(path / MODEL) if found.model else CLASSIC
    setup = Setup.choose(
        {"steps": None, **found.options, "firmware": firmware, "scope": "sim", "model": model}
    )
    return KeptSums(path, found.assessment or setup.plan.kind.replace("fixed-vs-random", "tvla"), setup)
