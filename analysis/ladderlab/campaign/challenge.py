"""A capture for each student of a class, each with its own key. The keys are kept in another folder."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladderlab.campaign import request as requests
from ladderlab.campaign.request import Progress, Request
from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.wording import quoted
from ladderlab.store import Capture, open_capture
from ladderlab.store import manifest as manifests
from ladderlab.store.secrets import load_secrets, write_secrets
from ladderlab.store.writer import Writer, check_space, check_unused, stored_bytes

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

MAX_STUDENTS = 1000
_TABLE = "answers.csv"


@dataclass(frozen=True)
class Challenge:
    """`path` holds the `captures`, to hand out. `answers` is the table of their keys, to keep."""

    path: Path
    answers: Path
    captures: tuple[Capture, ...]

    @property
    def origin(self) -> str:
        return self.captures[0].origin

    def to_json(self) -> dict[str, Any]:
        traces, samples = self.captures[0].traces.shape
        return {
            "path": str(self.path),
            "origin": self.origin,
            "traces": traces,
            "samples": samples,
            "students": len(self.captures),
            "captures": [str(capture.path) for capture in self.captures],
            "answers": str(self.answers),
        }


def _checked(students: int, request: Request) -> Request:
    """With defaults from which a whole key can be recovered."""
    if not (isinstance(students, Integral | int) and 1 <= students <= MAX_STUDENTS):
        raise InputError(f"--challenge takes from 1 to {MAX_STUDENTS:,} students, not {students}")
    kind = request.inputs or ("random-point" if request.point is None else "fixed")
    if kind.startswith("fixed-vs-random"):
        return request
    return dataclasses.replace(
        request,
        inputs=kind,
        steps="all" if request.steps is None and request.cycles is None else request.steps,
        traces=1 if request.traces is None and request.steps is request.cycles is None else request.traces,
    )


def _write_table(captures: tuple[Capture, ...], answers: Path) -> Path:
    lines = ["student,key,public_key"]
    for capture in captures:
        secrets = load_secrets(answers / capture.path.name)
        if secrets is None or capture.public_key is None:
            raise InputError(f"the key of {capture.path} is missing from {answers}")
        lines.append(f"{capture.path.name},{secrets.key.hex()},{capture.public_key.hex()}")
    partial = answers / (_TABLE + files.PARTIAL)
    with writing(answers):
        files.write_synced(partial, "\n".join([*lines, ""]).encode(), private=True)
        files.commit(partial)
    return answers / _TABLE


def _answers_folder(out: Path, answers: Path | None, resume: bool) -> Path:
    named = out if out.name not in ("", "..") else out.resolve()
    answers = answers or named.with_name(f"{named.name}-answers")
    if answers.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(answers.resolve()):
        raise InputError(
            "--answers and --out must be apart, neither inside the other, so that no key is handed out"
        )
    if resume and not answers.is_dir():
        raise InputError(f"there is no challenge to resume: {answers} does not exist")
    if not resume:
        with writing(out):
            check_unused(out)
            check_unused(answers)
    return answers


def make_challenge(
    firmware: Firmware,
    request: Request,
    students: int,
    out: Path | None,
    answers: Path | None,
    resume: bool,
    progress: Progress,
) -> Challenge:
    request = _checked(students, request)
    if resume and out is None:
        raise InputError("say with --out DIR which challenge to resume")
    again = "the same command with --resume"
    with request.open_rig(firmware) as rig:
        _, manifest = request.campaign(rig)
        if not resume:
            needed = students * (stored_bytes(manifest, manifest.traces) + firmware.elf.stat().st_size)
            check_space(out or requests.CAPTURES, needed, "Take fewer traces or steps.")
        out = out or requests.new_folder(f"challenge-{firmware.variant.name}")
        answers = _answers_folder(out, answers, resume)
        folders = [out / f"student-{number:03d}" for number in range(1, students + 1)]
        started = [folder for folder in folders if (folder / manifests.NAME).exists()]
        for folder in started:
            requests.check_same_firmware(folder, firmware.describe())
    for folder in started:
        with Writer.reopen(folder) as writer:
            writer.resume_command = f"{again} --out {quoted(out)}"
            requests.resume(writer, request, progress, answers / folder.name)
    with request.open_rig(firmware) as rig:
        for done, folder in enumerate(folders):
            progress("Students", done, students)
            if folder in started:
                continue
            campaign, manifest = request.campaign(rig)
            with writing(answers):
                answers.mkdir(mode=0o700, parents=True, exist_ok=True)
                (answers / folder.name).mkdir(exist_ok=True)
                write_secrets(answers / folder.name, requests.secrets_of(campaign.plan))
            with Writer.create(folder, manifest, elf=firmware.elf) as writer:
                writer.resume_command = f"{again} --out {quoted(out)}"
                campaign.fill(writer, lambda *_: None, request.jobs)
    captures = tuple(map(open_capture, folders))
    return Challenge(out, _write_table(captures, answers), captures)
