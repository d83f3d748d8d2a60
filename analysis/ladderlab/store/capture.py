"""A capture, opened for reading."""

from __future__ import annotations

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core import files
from ladderlab.core.arguments import PathLike
from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError
from ladderlab.core.plotting import Drawable
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.wording import quoted
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.firmware.power_model import KeptReference, PowerModel
from ladderlab.signal.flaws import Flaw
from ladderlab.signal.screen import Screen
from ladderlab.store import libraries, shards
from ladderlab.store import manifest as manifests
from ladderlab.store.dirt import Dirt, find_dirt, simulated_noise
from ladderlab.store.drawing import TracePlot
from ladderlab.store.kept_model import read_model
from ladderlab.store.manifest import Manifest
from ladderlab.store.retries import read_retries
from ladderlab.store.traces import Traces

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ladderlab.firmware.image import Firmware


class Capture(Drawable):
    """Traces and what is public about them. Get one from `open_capture`.

    `origin` is simulated, measured or imported. An import may lack `points`, `groups`, `public_key`,
    `inputs_kind`, `window` and `firmware`, which are then None.
    """

    def __init__(self, path: Path, manifest: Manifest, found: list[shards.Shard]) -> None:
        self._manifest = manifest
        self._shards = found
        self.path = path
        self.origin: str = manifest.origin
        self.operation = manifest.operation
        self.traces = Traces(found, manifest.samples, manifest.shard_traces)
        self.public_key = manifest.public_key
        self.window = manifest.window
        self.settings = dict(manifest.settings)
        if manifest.origin == "simulated":
            named = str(self.settings.get("model", CLASSIC))
            self.settings["model"] = KeptReference.to(named, partial(restore_model, path, manifest))
        self.inputs_kind = manifest.inputs
        self.frozen_rng = manifest.frozen_rng
        self.planned_traces = manifest.traces
        self._screened: dict[tuple[int, int] | None, Dirt] = {}

    def __len__(self) -> int:
        return len(self.traces)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<{self.origin} capture of {len(self)} x {self.traces.shape[1]} samples at {self.path}>"

    @property
    def complete(self) -> bool:
        """Whether every planned trace is there, which is not so if the writer is at work or was stopped."""
        return len(self) == self.planned_traces

    @cached_property
    def points(self) -> NDArray[np.uint8] | None:
        """The input points, with a row of bytes for each trace."""
        return self._column("point") if self._manifest.has_points else None

    @cached_property
    def outputs(self) -> NDArray[np.uint8]:
        """What the target answered for each trace. A row is zero where `has_output` is false."""
        return self._column("output")

    @cached_property
    def has_output(self) -> NDArray[np.bool_]:
        """Whether each run gave an output. One that was stopped at the end of its window gave none."""
        return self._column("has_output")

    @cached_property
    def groups(self) -> NDArray[np.uint8] | None:
        """For each trace, 0 if its input was the fixed one and 1 if it was random."""
        return self._column("group") if self._manifest.has_groups else None

    @cached_property
    def firmware(self) -> Firmware | None:
        """The image that was run, from the capture's own copy."""
        if self._manifest.firmware is None:
            return None
        return restore_firmware(self.path, self._manifest)

    @cached_property
    def model(self) -> PowerModel | None:
        """The power model of simulated traces, from the capture's own copy. An import may have one too."""
        return restore_model(self.path, self._manifest)

    def flaws(self, progress: Progress | None = None) -> tuple[Flaw, ...]:
        """The traces that are flat, clipped, repeated or outlying. The first call reads every trace."""
        return self._dirt(None, progress or no_progress).flaws

    def _dirt(self, rails: tuple[int, int] | None, progress: Progress) -> Dirt:
        if rails not in self._screened:
            screen = Screen(rails, simulated_noise(self.settings))
            self._screened[rails] = find_dirt(self.traces, self.groups, screen, progress)
        return self._screened[rails]

    def verify(self, progress: Progress | None = None) -> None:
        """Compare every file with its checksum now, and not only when it is read."""
        if self._manifest.firmware is not None:
            _checked_elf(self.path, self._manifest)
        read_model(self.path, self._manifest)
        for shard in self._shards:
            shard.verify()
            if progress:
                progress("Verifying", shard.rows.stop, len(self))

    def to_scared(self) -> Any:
        """A `TraceHeaderSet` that reads from this capture. Its metadata: `point`, `output` and `group`."""
        return libraries.to_scared(self.traces, public_fields(self), self.origin, self.path.name)

    def to_lascar(self) -> Any:
        """A lascar container that reads from this capture. Its values have `point`, `output` and `group`."""
        return libraries.to_lascar(self.traces, public_fields(self))

    def to_json(self) -> dict[str, Any]:
        """What `cw info --json` prints."""
        stored = self._manifest.to_json()
        if self.origin == "simulated":
            stored["settings"].setdefault("model", CLASSIC)
        firmware = self._manifest.firmware or {}
        return {
            "path": str(self.path),
            "origin": self.origin,
            "traces": len(self),
            "samples": self.traces.shape[1],
            "planned_traces": self.planned_traces,
            "complete": self.complete,
            "bytes": self.traces.nbytes,
            "target": firmware.get("target"),
            "curve": self.operation.curve_name,
            **self.operation.naming,
            "variant": firmware.get("variant"),
            **{name: stored[name] for name in _SHOWN},
            **({"retries": read_retries(self.path)} if self.origin == "measured" else {}),
        }

    def figure(self) -> Figure:
        """The first traces, and a close view of them."""
        return TracePlot.of(self).figure()

    def _column(self, name: str) -> NDArray[Any]:
        column = np.empty(len(self), shards.run_dtype(self.operation)[name])
        for shard in self._shards:
            column[shard.rows.start : shard.rows.stop] = shard.read_runs()[name]
        column.flags.writeable = False
        return column


_SHOWN = ("format", "inputs", "frozen_rng", "window", "public_key", "settings", "firmware")


def public_fields(capture: Capture) -> dict[str, Rows]:
    """What an export or another library is given for each trace. It is never a secret."""
    outputs = capture.outputs if capture.has_output.any() else None
    fields = {"point": capture.points, "output": outputs, "group": capture.groups}
    return {name: values for name, values in fields.items() if values is not None}


def _checked_elf(path: Path, manifest: Manifest) -> Path:
    return files.checked(path / manifests.ELF, manifest.elf_checksum)


def restore_firmware(path: Path, manifest: Manifest) -> Firmware:
    _checked_elf(path, manifest)
    return _described_firmware(path, manifest)


def _described_firmware(path: Path, manifest: Manifest) -> Firmware:
    from ladderlab.firmware.image import Firmware

    try:
        return Firmware.restore(manifest.firmware or {}, path / manifests.ELF)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f'{path / manifests.NAME}: "firmware" is damaged ({error!r})') from error


def restore_model(path: Path, manifest: Manifest) -> PowerModel | None:
    """The capture's power model. A simulated capture that names none was made under `classic`."""
    model = read_model(path, manifest)
    if model is None and manifest.origin == "simulated" and manifest.firmware is not None:
        return PowerModel(CLASSIC, _described_firmware(path, manifest).target.leakage)
    return model


def capture_folder(path: PathLike) -> Path:
    """The folder of the capture at `path`, which may also name its capture.json."""
    folder = Path(path).expanduser()
    if folder.name == manifests.NAME and folder.is_file():
        return folder.parent
    if folder.is_file():
        raise InputError(
            f"{folder} is a file, and a capture is a folder: `cw import {quoted(folder)} --out DIR` makes one"
        )
    if not folder.is_dir():
        raise InputError(f"there is no capture at {folder}: no such folder")
    if not (folder / manifests.NAME).exists():
        inner = sorted(found.parent for found in folder.glob(f"*/{manifests.NAME}"))
        hint = f" Did you mean {inner[-1]}?" if inner else ""
        raise InputError(f"{folder} is not a capture: it has no {manifests.NAME}.{hint}")
    return folder


def open_capture(path: PathLike | Capture) -> Capture:
    """Open the capture in a folder. Of an unfinished one, the finished shards open."""
    if isinstance(path, Capture):
        return path
    try:
        folder = capture_folder(path)
        manifest = manifests.read_manifest(folder)
        found = []
        for expected, index in enumerate(shards.committed(folder)):
            shard = shards.Shard(folder, manifest, expected)
            # A listing made while a writer is at work may miss a shard that is there by now.
            if index != expected and not shard.path.exists():
                raise shard.damaged("is missing")
            shard.inspect()
            found.append(shard)
    except OSError as error:
        raise InputError(f"cannot read the capture at {path}: {error.strerror or error}") from error
    return Capture(folder, manifest, found)
