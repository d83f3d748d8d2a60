"""Starts or resumes the capture that a user asked for."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.plan import DEFAULT_KIND, Plan, stored_plan
from ladderlab.campaign.recording import Campaign
from ladderlab.campaign.windows import choose_window
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.operation import Value
from ladderlab.core.window import Span, Window
from ladderlab.core.wording import quoted
from ladderlab.operations.x25519 import X25519
from ladderlab.rigs import chosen_scope, open_rig, reopen_rig
from ladderlab.rigs.base import Rig
from ladderlab.rigs.chipwhisperer.usb import is_short_for
from ladderlab.store import manifest as manifests
from ladderlab.store import shards
from ladderlab.store.capture import restore_firmware
from ladderlab.store.manifest import Manifest
from ladderlab.store.secrets import Secrets
from ladderlab.store.writer import Writer, check_space, check_unused, stored_bytes

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

CAPTURES = Path("captures")

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, repr=False)
class Request:
    """The capture options. None is an option that was not given."""

    traces: int | None = None
    inputs: str | None = None
    steps: Span | None = None
    key: Value | None = None
    point: Value | None = None
    seed: int | None = None
    frozen_rng: bool = False
    scope: str = "auto"
    jobs: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """The other arguments of `open_rig` that were given."""
    cluster: Cluster | None = field(default=None, compare=False)
    cycles: Span | None = None

    def __post_init__(self) -> None:
        if self.traces is not None and not (
            isinstance(self.traces, Integral | int) and 1 <= self.traces <= manifests.MAX_TRACES
        ):
            raise InputError(
                f"--traces must be a whole number from 1 to {manifests.MAX_TRACES:,}, not {self.traces}"
            )

    def plan(self) -> Plan:
        return Plan(
            DEFAULT_KIND if self.inputs is None else self.inputs,
            self.seed,
            self.key,
            self.point,
            self.frozen_rng,
        )

    def open_rig(self, firmware: Firmware) -> Rig:
        return open_rig(firmware, self.scope, jobs=self.jobs, **self.settings)

    def window(self, firmware: Firmware, timing: str | None) -> Window:
        return choose_window(firmware, self.steps, self.cycles, timing)

    def campaign(self, rig: Rig) -> tuple[Campaign, Manifest]:
        """With its fixed inputs tried."""
        campaign = Campaign(rig, self.plan(), self.window(rig.firmware, self.settings.get("timing")))
        campaign.check_fixed_inputs()
        return campaign, campaign.manifest(None if self.traces is None else int(self.traces))


def secrets_of(plan: Plan) -> Secrets:
    return Secrets(key=plan.key, seed=plan.seed, point=plan.point)


def new_folder(name: str) -> Path:
    """An empty folder in captures/, numbered one past the last of that name."""
    stem = re.sub(r"[^A-Za-z0-9_.+-]", "_", name)
    with writing(CAPTURES, "Choose a folder with --out."):
        CAPTURES.mkdir(exist_ok=True)
        taken = (re.fullmatch(rf"{re.escape(stem)}-([0-9]+)", path.name) for path in CAPTURES.iterdir())
        for number in count(max((int(match[1]) for match in taken if match), default=0) + 1):
            with suppress(FileExistsError):
                (folder := CAPTURES / f"{stem}-{number}").mkdir()
                break
    return folder


def start(firmware: Firmware, request: Request, out: Path | None, progress: Progress) -> Path:
    """Record a new capture in `out`, or in a new folder in captures/."""
    if out is not None:
        with writing(out):
            check_unused(out)
    with request.open_rig(firmware) as rig:
        campaign, manifest = request.campaign(rig)
        check_space(out or CAPTURES, stored_bytes(manifest, manifest.traces), "Take fewer traces or steps.")
        out = out or new_folder(f"{firmware.variant.name}-{firmware.target.name}")
        with Writer.create(out, manifest, elf=firmware.elf, secrets=secrets_of(campaign.plan)) as writer:
            campaign.fill(writer, progress, request.jobs, request.cluster)
    return out


def only_unfinished() -> Path:
    """What `--resume` means without `--out`."""
    found = []
    for path in sorted(CAPTURES.glob(f"*/{manifests.NAME}")):
        with suppress(InputError):
            manifest = manifests.read_manifest(path.parent)
            if manifest.origin != "imported" and len(shards.committed(path.parent)) < manifest.shards:
                found.append(path.parent)
    if len(found) != 1:
        listed = f"{', '.join(map(str, found))} are" if found else f"nothing in {CAPTURES}/ is"
        raise InputError(f"say with --out DIR which capture to resume: {listed} unfinished")
    return found[0]


def _check_agrees(request: Request, manifest: Manifest, plan: Plan, firmware: Firmware, path: Path) -> None:
    """Options may be repeated on resuming, but not changed."""
    window = None
    if request.steps is not None or request.cycles is not None:
        window = request.window(firmware, manifest.settings.get("timing"))
    scope = {"simulated": "sim", "measured": "hardware"}[manifest.origin]
    asked_and_stored: dict[str, tuple[Any, Any]] = {
        "traces": (request.traces, manifest.traces),
        "inputs": (request.inputs, manifest.inputs),
        "steps" if request.cycles is None else "cycles": (
            window and f"{window.unit} {window.start}:{window.stop}",
            str(manifest.window),
        ),
        "frozen-rng": (request.frozen_rng or None, manifest.frozen_rng),
        "scope": (None if request.scope == "auto" else chosen_scope(request.scope), scope),
        "seed": (request.seed, plan.seed),
        "key": (None if request.key is None else X25519.parse("public", request.key, "--key"), plan.key),
        "point": (
            None if request.point is None else X25519.parse("public", request.point, "--point"),
            plan.point,
        ),
    }
    for name, value in request.settings.items():
        kept = manifest.settings.get(name, value)
        if not (name == "serial" and is_short_for(value, str(kept))):
            asked_and_stored[name.replace("_", "-")] = (value, kept)
    for name, (asked, stored) in asked_and_stored.items():
        if asked is not None and asked != stored:
            was = "" if name in ("seed", "key", "point") else f" ({stored})"
            raise InputError(
                f"--{name} differs from what {path} was started with{was}: leave it out to resume"
            )


def _check_same_rig(campaign: Campaign, writer: Writer, there: list[shards.Shard]) -> None:
    """Traces of two rigs in one capture would look like leakage, or hide it."""
    manifest, rig = writer.manifest, campaign.rig
    same = (rig.origin, rig.settings_for(campaign.window), rig.samples(campaign.window)) == (
        manifest.origin,
        manifest.settings,
        manifest.samples,
    )
    if same and there and manifest.origin == "simulated":
        first = there[0].rows.start
        again, _ = rig.record(campaign.plan.inputs(first, first + 1)[0], campaign.window)
        same = np.array_equal(again[0], there[0].mapped()[0])
    if not same:
        raise InputError(
            f"cannot resume {writer.path}: this rig no longer records as the one that started it did "
            "(another version of ladderlab, or other settings). Its finished traces are still good"
        )


def resume(writer: Writer, request: Request, progress: Progress, secrets_in: Path | None = None) -> None:
    """Finish the writer's capture, with the firmware that it keeps."""
    path, manifest = writer.path, writer.manifest
    if manifest.origin == "imported" or manifest.window is None or manifest.firmware is None:
        raise InputError(f"{path} was imported, so it cannot be resumed")
    plan = stored_plan(secrets_in or path, manifest.inputs, manifest.frozen_rng, manifest.public_key)
    if plan is None:
        raise InputError(
            f"cannot resume {path}: its key and seed are gone from {(secrets_in or path) / 'secret'}"
        )
    firmware = restore_firmware(path, manifest)
    _check_agrees(request, manifest, plan, firmware, path)
    there = [shards.Shard(path, manifest, index) for index in shards.committed(path)]
    for number, shard in enumerate(there):
        progress("Verifying", number, len(there))
        shard.inspect()
        shard.verify()
    if left := manifest.traces - writer.stored_traces():
        check_space(path, stored_bytes(manifest, left), "Make room, or move the capture.")
        with reopen_rig(firmware, manifest.origin, request.settings | manifest.settings, request.jobs) as rig:
            campaign = Campaign(rig, plan, Window(*manifest.window))
            campaign.check_fixed_inputs()
            _check_same_rig(campaign, writer, there)
            campaign.fill(writer, progress, request.jobs, request.cluster)


def stored_target(path: Path) -> str | None:
    """The target of a measured capture, which its chip's ID may have picked."""
    manifest = manifests.read_manifest(path)
    return (manifest.firmware or {}).get("target") if manifest.origin == "measured" else None


def check_same_firmware(path: Path, asked: dict[str, Any]) -> None:
    """`asked` is some of `Firmware.describe()`."""
    stored = manifests.read_manifest(path).firmware or asked
    for name, value in asked.items():
        if stored.get(name) != value:
            raise InputError(
                f"{path} has other firmware ({name} {stored.get(name)}, not {value}). "
                f"It keeps its own copy, so this resumes it: cw capture --resume --out {quoted(path)}"
            )
