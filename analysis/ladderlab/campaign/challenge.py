"""A capture for each student of a class, each with its own key. The keys are kept in another folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, computed_field

from ladderlab.campaign import capturing
from ladderlab.campaign.choose import SHORTCUTS
from ladderlab.campaign.recording import Campaign
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core import files
from ladderlab.core.arguments import given, whole_number
from ladderlab.core.errors import InputError
from ladderlab.core.progress import no_progress
from ladderlab.core.schema import Document, Opaque
from ladderlab.core.window import WINDOW_KEYWORDS
from ladderlab.core.wording import option
from ladderlab.store import Capture, open_capture
from ladderlab.store import manifest as manifests
from ladderlab.store.secrets import load_secrets, write_secrets
from ladderlab.store.writer import Writer, check_space, check_unused, stored_bytes

MAX_STUDENTS = 1000
TABLE = "answers.csv"


@dataclass(frozen=True)
class Challenge(Document):
    """`path` holds the `captures`, to hand out. `answers` is the table of their keys, to keep."""

    path: Path
    answers: Path
    captures: tuple[Annotated[Opaque[Capture], PlainSerializer(lambda capture: str(capture.path))], ...]

    @computed_field
    @property
    def origin(self) -> str:
        return self.captures[0].origin

    @computed_field
    @property
    def students(self) -> int:
        return len(self.captures)

    @computed_field
    @property
    def traces(self) -> int:
        """How many traces each student has."""
        return len(self.captures[0])

    @computed_field
    @property
    def samples(self) -> int:
        return self.captures[0].traces.shape[1]


def make_challenge(
    students: int, out: Path | None, answers: Path | None, options: Mapping[str, Any], workers: Workers
) -> Challenge:
    """Record or resume the challenge that the keywords of `ladderlab.challenge` ask for."""
    students, resume = whole_number("students", students, 1, MAX_STUDENTS), options["resume"]
    if resume and out is None:
        raise InputError(f"say with {option('out')} which challenge to resume")
    options = _with_defaults(options)
    setup = Setup.choose(options)
    firmware = setup.image
    if not resume:
        with setup.open_rig(workers.threads) as rig:
            manifest = Campaign.tried(rig, setup).manifest(setup.traces)
        needed = students * (stored_bytes(manifest, manifest.traces) + firmware.elf.stat().st_size)
        check_space(out or capturing.CAPTURES, needed, capturing.FEWER)
    out = out or capturing.new_folder(f"challenge-{firmware.variant.name}")
    answers = _answers_folder(out, answers, resume)
    again = f"the same command with {option('resume', True)} {option('out', str(out))}"
    folders = [out / f"student-{number:03d}" for number in range(1, students + 1)]
    started = [folder for folder in folders if (folder / manifests.NAME).exists()]
    same = options | dict.fromkeys(SHORTCUTS) | {"firmware": firmware}
    for folder in started:
        with Writer.reopen(folder) as writer:
            writer.resume_command = again
            capturing.finish(writer, same, workers, answers / folder.name)
    if started:
        setup = setup.under(open_capture(started[0]).model)
    with setup.open_rig(workers.threads) as rig:
        for done, folder in enumerate(folders):
            workers.progress("Students", done, students)
            if folder in started:
                continue
            campaign = Campaign.tried(rig, replace(setup, plan=setup.plan.reseeded()))
            with files.writing(answers):
                answers.mkdir(mode=0o700, parents=True, exist_ok=True)
                (answers / folder.name).mkdir(exist_ok=True)
                write_secrets(answers / folder.name, campaign.plan.secrets)
            manifest = campaign.manifest(setup.traces)
            with Writer.create(folder, manifest, elf=firmware.elf, model=rig.model) as writer:
                writer.resume_command = again
                campaign.fill(writer, replace(workers, progress=no_progress))
    captures = tuple(map(open_capture, folders))
    return Challenge(out, _write_table(captures, answers), captures)


def _with_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with defaults from which a whole key can be recovered."""
    asked = given(options)
    defaults: dict[str, Any] = {"inputs": "fixed" if "point" in asked else "random-point"}
    if not (asked.keys() & WINDOW_KEYWORDS or str(asked.get("inputs")).startswith("fixed-vs-random")):
        defaults |= {"steps": "all", "traces": 1}
    return {**options, **defaults, **asked}


def _answers_folder(out: Path, answers: Path | None, resume: bool) -> Path:
    named = out if out.name not in ("", "..") else out.resolve()
    answers = answers or named.with_name(f"{named.name}-answers")
    if answers.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(answers.resolve()):
        raise InputError(
            f"{option('answers')} and {option('out')} must be apart, neither inside the other, "
            "so that no key is handed out"
        )
    if resume and not answers.is_dir():
        raise InputError(f"there is no challenge to resume: {answers} does not exist")
    if not resume:
        with files.writing(out):
            check_unused(out)
            check_unused(answers)
    return answers


def _write_table(captures: tuple[Capture, ...], answers: Path) -> Path:
    lines = ["student,key,public_key"]
    for capture in captures:
        secrets = load_secrets(answers / capture.path.name, capture.operation)
        if secrets is None or capture.public_key is None:
            raise InputError(f"the key of {capture.path} is missing from {answers}")
        lines.append(f"{capture.path.name},{secrets.key.hex()},{capture.public_key.hex()}")
    files.write_whole(answers / TABLE, "\n".join([*lines, ""]).encode(), private=True)
    return answers / TABLE
