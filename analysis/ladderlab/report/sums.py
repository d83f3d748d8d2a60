"""A simulated t-test has too many traces to keep. Its exact sums are kept, with what they were made from."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ladderlab.api.tvla import tvla
from ladderlab.campaign.cluster import Cluster
from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.firmware.image import Firmware
from ladderlab.report import cells
from ladderlab.report.cells import Fields
from ladderlab.report.folder import write_file

NAME = "sums.json"
_ELF, _CHECKPOINT = "firmware.elf", "sums.checkpoint"
_OPTIONS = ("inputs", "traces", "steps", "cycles", "seed", "noise", "jitter", "samples_per_cycle")


class Sums(NamedTuple):
    path: Path
    firmware: Firmware
    options: dict[str, Any]


def describe_sums(path: Path, firmware: Firmware, options: dict[str, Any]) -> Sums:
    write_file(path / _ELF, firmware.elf.read_bytes())
    write_file(path / NAME, files.json_bytes({"firmware": firmware.describe(), "options": options}))
    return open_sums(path)


def open_sums(path: Path) -> Sums:
    fields = files.read_json(path / NAME)
    options = fields.get("options")
    if not isinstance(options, dict) or "inputs" not in options:
        raise InputError(f"{path / NAME} does not say how its traces were made")
    known = {name: options[name] for name in _OPTIONS if name in options}
    return Sums(path, Firmware.restore(fields.get("firmware", {}), path / _ELF), known | {"scope": "sim"})


def assess_sums(sums: Sums, jobs: int | None, cluster: Cluster | None) -> Fields:
    """Traces that the sums still lack are simulated first."""
    checkpoint = sums.path / _CHECKPOINT
    result = tvla(
        firmware=sums.firmware, order=2, checkpoint=checkpoint, jobs=jobs, cluster=cluster, **sums.options
    )
    facts = result.to_json()
    window = "{unit} {start}:{stop}".format(**facts["window"])
    settings = {"origin": result.origin, "traces": result.traces, "window": window, **facts["settings"]}
    return cells.of_tvla(result) | {"settings": settings}
