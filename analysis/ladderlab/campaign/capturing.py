"""Starts a capture in a folder, or resumes the one that is there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ladderlab.campaign.choose import built, named_firmware
from ladderlab.campaign.cluster import scope_for
from ladderlab.campaign.plan import stored_plan
from ladderlab.campaign.recording import Campaign
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import given
from ladderlab.core.errors import InputError, advising
from ladderlab.core.files import writing
from ladderlab.core.window import WINDOW_KEYWORDS
from ladderlab.core.wording import option
from ladderlab.firmware.recipe import Recipe
from ladderlab.rigs.scopes import chosen_scope
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.models import load_model
from ladderlab.store import Capture, open_capture, shards
from ladderlab.store import manifest as manifests
from ladderlab.store.capture import restore_firmware, restore_model
from ladderlab.store.writer import Writer, check_space, check_unused, stored_bytes

CAPTURES = Path("captures")
FEWER = "Take fewer traces or steps."
_SECRET = ("seed", "key", "point")


def capture_into(out: Path | None, options: Mapping[str, Any], workers: Workers, *, resume: bool) -> Capture:
    """Record the capture that the keywords of `ladderlab.capture` ask for, or finish the one in `out`."""
    if resume:
        out = out or _only_unfinished()
        if not out.is_dir():
            raise InputError(
                f"there is nothing to resume at {out}: start the capture without {option('resume')}"
            )
        if (out / manifests.NAME).exists():
            with Writer.reopen(out) as writer:
                finish(writer, options, workers)
            return open_capture(out)
        if not given(options).keys() & {"firmware", "target", "variant", "traces", "seed", *WINDOW_KEYWORDS}:
            raise InputError(
                f"{out} has no {manifests.NAME} to resume from: repeat the whole command that started it"
            )
    return start(Setup.choose(options), out, workers)


def start(setup: Setup, out: Path | None, workers: Workers) -> Capture:
    """Record a new capture in `out`, or in a new folder in captures/."""
    firmware = setup.image
    if out is not None:
        with writing(out):
            check_unused(out)
    if workers.cluster:
        workers.cluster.require_shared(out or CAPTURES)
    with setup.open_rig(workers.threads) as rig:
        campaign = Campaign.tried(rig, setup)
        manifest = campaign.manifest(setup.traces)
        check_space(out or CAPTURES, stored_bytes(manifest, manifest.traces), FEWER)
        out = out or new_folder(f"{firmware.variant.name}-{firmware.target.name}")
        with Writer.create(
            out, manifest, elf=firmware.elf, secrets=setup.plan.secrets, model=rig.model
        ) as writer:
            campaign.fill(writer, workers)
    return open_capture(out)


@contextmanager
def temporary_capture(setup: Setup, workers: Workers) -> Iterator[Capture]:
    """A capture that is removed at the end of the `with`."""
    with TemporaryDirectory(prefix="ladderlab-", ignore_cleanup_errors=True) as folder:
        yield start(setup, Path(folder) / "capture", workers)


def new_folder(name: str) -> Path:
    """An empty folder in captures/, numbered one past the last of that name."""
    stem = re.sub(r"[^A-Za-z0-9_.+-]", "_", name)
    with writing(CAPTURES, f"Choose a folder with {option('out')}."):
        CAPTURES.mkdir(exist_ok=True)
        taken = (re.fullmatch(rf"{re.escape(stem)}-([0-9]+)", path.name) for path in CAPTURES.iterdir())
        for number in count(max((int(match[1]) for match in taken if match), default=0) + 1):
            with suppress(FileExistsError):
                (folder := CAPTURES / f"{stem}-{number}").mkdir()
                break
    return folder


def finish(
    writer: Writer, options: Mapping[str, Any], workers: Workers, secrets_in: Path | None = None
) -> None:
    """Finish the writer's capture, with the firmware and the power model that it keeps.

    Options may be repeated, but not changed.
    """
    path, manifest = writer.path, writer.manifest
    rig = RigSettings.recorded(manifest.origin, manifest.settings, restore_model(path, manifest))
    if rig is None or manifest.window is None or manifest.firmware is None:
        raise InputError(f"{path} was imported, so it cannot be resumed")
    if (plan := stored_plan(secrets_in or path, manifest)) is None:
        raise InputError(
            f"cannot resume {path}: its key and seed are gone from {(secrets_in or path) / 'secret'}"
        )
    firmware = restore_firmware(path, manifest)
    setup = Setup(firmware, rig, plan, manifest.window, manifest.traces, manifest.samples, manifest.settings)
    _check_same_firmware(writer, setup, options)
    _check_same_options(path, setup, rig, options)
    there = [shards.Shard(path, manifest, index) for index in shards.committed(path)]
    for number, shard in enumerate(there):
        workers.progress("Verifying", number, len(there))
        shard.inspect()
        shard.verify()
    if left := manifest.traces - writer.stored_traces():
        if setup.keeps_ram and there:
            raise InputError(
                f"cannot resume {path}: it was made with {option('keep_ram')}, and the RAM that its last "
                "run left is gone. Its finished traces are still good"
            )
        check_space(path, stored_bytes(manifest, left), "Make room, or move the capture.")
        if workers.cluster:
            workers.cluster.require_shared(path)
        with setup.open_rig(workers.threads) as opened:
            campaign = Campaign.tried(opened, setup)
            if setup.differences(setup.on(opened)) or not _repeats(campaign, there):
                # Traces of two rigs in one capture would look like leakage, or hide it.
                raise InputError(
                    f"cannot resume {path}: this rig no longer records as the one that started it did "
                    "(another version of ladderlab, or other settings). Its finished traces are still good"
                )
            campaign.fill(writer, workers)


def _repeats(campaign: Campaign, there: list[shards.Shard]) -> bool:
    """Whether a rig that can repeat a trace gives the first stored one again."""
    if not (there and campaign.rig.abilities.repeatable):
        return True
    first = there[0].rows.start
    again, _ = campaign.rig.record(campaign.plan.inputs(first, first + 1)[0], campaign.window)
    return np.array_equal(again[0], there[0].mapped()[0])


def _only_unfinished() -> Path:
    """The capture to resume where no folder is named."""
    found = []
    for path in sorted(CAPTURES.glob(f"*/{manifests.NAME}")):
        with suppress(InputError):
            manifest = manifests.read_manifest(path.parent)
            if manifest.firmware is not None and len(shards.committed(path.parent)) < manifest.shards:
                found.append(path.parent)
    if len(found) != 1:
        listed = f"{', '.join(map(str, found))} are" if found else f"nothing in {CAPTURES}/ is"
        raise InputError(f"say with {option('out')} which capture to resume: {listed} unfinished")
    return found[0]


def _check_same_firmware(writer: Writer, setup: Setup, options: Mapping[str, Any]) -> None:
    asked = named_firmware(options)
    if isinstance(asked, Recipe):
        # A board's target may have been named by its firmware, and so be missing from the options.
        if asked.target is None and not setup.repeatable:
            asked = replace(asked, target=setup.image.target)
        asked = built(asked)
    stored = setup.image.describe()
    for name, value in asked.describe().items() if asked else ():
        if stored.get(name) != value:
            raise InputError(
                f"{writer.path} has other firmware ({name} {stored.get(name)}, not {value}). "
                f"It keeps its own copy, so this resumes it: {writer.resume_command}"
            )


def _check_same_options(path: Path, setup: Setup, rig: RigSettings, options: Mapping[str, Any]) -> None:
    def changed(name: str, stored: object) -> InputError:
        was = "" if name in _SECRET else f" ({stored})"
        return InputError(
            f"{option(name)} differs from what {path} was started with{was}: leave it out to resume"
        )

    def values(of: Setup) -> dict[str, object]:
        return of.options() | {
            "key": of.plan.key,
            "point": of.plan.point,
            **dict.fromkeys([*WINDOW_KEYWORDS, "slice"], of.window),
        }

    scope = scope_for(options.get("cluster"), options.get("scope", "auto"))
    if scope != "auto" and chosen_scope(scope) != rig.scope:
        raise changed("scope", rig.scope)
    settings = RigSettings.among(options)
    if rig.model and "model" in settings:
        with advising(lambda: f"{path} keeps its own copy: leave {option('model')} out to resume"):
            model = load_model(settings["model"], setup.image.target)
        if model.hash != rig.model.hash:
            raise changed("model", rig.model.reference)
        settings["model"] = rig.model
    for name, value in settings.items():
        if not rig.is_same(name, value):
            raise changed(name, getattr(rig, name))
    stored = values(setup)
    asked = {name: value for name, value in given(options).items() if name in stored.keys() - settings.keys()}
    asked.pop("scope", None)
    wanted = values(setup.changed(**asked | settings))
    for name in asked:
        if wanted[name] != stored[name]:
            raise changed(name, stored[name])
