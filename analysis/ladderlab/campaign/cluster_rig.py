"""A simulated rig in a form that travels to a cluster's workers, which need no compiler and no files."""

from __future__ import annotations

import hashlib
import json
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError, RigError
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.power_model import PowerModel
from ladderlab.rigs.base import Rig
from ladderlab.rigs.settings import RigSettings

_opened = threading.local()


def _fingerprint(rig: Rig, window: Window) -> str:
    """The hash of one short trace. It tells apart installs whose engines differ."""
    short = Window(0, min(window.stop, 1 if window.unit == "steps" else 4096), window.unit)
    traces, _ = rig.record(Plan(seed=0, operation=rig.firmware.operation).inputs(0, 1)[0], short)
    return hashlib.sha256(traces.astype("<i2").tobytes()).hexdigest()


@dataclass(frozen=True)
class PackedRig:
    """Make it with `pack`, pass it in each piece of a job, and `open` it on the worker."""

    description: str
    """The firmware's description and the rig's settings, as JSON."""
    elf: bytes
    model: PowerModel | None
    window: Window | None
    fingerprint: str | None

    @classmethod
    def pack(cls, rig: Rig, window: Window | None = None) -> PackedRig:
        """Give the `window` if traces will be recorded: a worker must then reproduce one of ours."""
        if rig.abilities.sees_inside and not rig.abilities.repeatable:
            raise InputError(f"{option('cluster')} cannot share out runs that keep their RAM: leave it out")
        if not rig.abilities.repeatable:
            raise InputError(
                f"{option('cluster')} runs the simulator, and this rig is a board: "
                f"add {option('scope', 'sim')}"
            )
        description = json.dumps([rig.firmware.describe(), rig.settings()])
        fingerprint = None if window is None else _fingerprint(rig, window)
        return cls(description, rig.firmware.elf.read_bytes(), rig.model, window, fingerprint)

    def open(self) -> Rig:
        """A rig of one thread. Each of the worker's threads keeps its latest."""
        if getattr(_opened, "packed", None) != self:
            description, settings = json.loads(self.description)
            folder = tempfile.TemporaryDirectory(prefix="ladderlab-", dir=_worker_folder())
            elf = Path(folder.name, "firmware.elf")
            elf.write_bytes(self.elf)
            settings = RigSettings.among(settings | {"model": self.model})
            rig = RigSettings(**settings).simulator(Firmware.restore(description, elf))
            if self.window and _fingerprint(rig, self.window) != self.fingerprint:
                raise RigError(
                    "a worker simulates other traces than this machine: install the same ladderlab"
                )
            _opened.packed, _opened.rig, _opened.folder = self, rig, folder
        return _opened.rig


def _worker_folder() -> str:
    """Dask clears it even after a worker was killed."""
    from distributed import get_worker

    return get_worker().local_directory
