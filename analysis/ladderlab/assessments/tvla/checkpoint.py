"""Keeps the sums of a long run in one file, so that the run can go on after a stop.

The file is `_MAGIC`, a line of JSON, the engine's sums, and an XXH3 checksum of all that. It holds the
seed, from which the key is drawn, so only its owner may read it.
"""

from __future__ import annotations

import glob
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from ladderlab.assessments.tvla.sums import RunningSums, Snapshot
from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing

_MAGIC = b"ladderlab tvla checkpoint 1\n"

SECONDS = 10.0
"""Between saves; longer where saving would take over a twentieth of the time."""


class Checkpoint:
    """Reads the file if there is one. `resume` before `save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.traces = 0
        """How many are safely in the file."""
        self._header: dict[str, Any] = {}
        self._job: dict[str, Any] = {}
        self._seed = 0
        self._sums: NDArray[np.uint8] | None = None
        self._due = time.monotonic() + SECONDS
        try:
            if path.exists() and not (path.is_file() and path.stat().st_size == 0):
                self._read()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from error

    @property
    def seed(self) -> int | None:
        """That of the saved run."""
        return self._header.get("seed")

    def resume(self, tally: RunningSums, job: dict[str, Any], seed: int, total: int) -> None:
        """Give an empty `tally` the saved traces. `job` is everything else that shapes them, by its flag."""
        self._job, self._seed = json.loads(json.dumps(job)), seed
        if self._sums is None:
            return self.save(tally)
        saved = {"--seed": self.seed, **self._header["job"]}
        if other := [
            name for name, value in {"--seed": seed, **self._job}.items() if saved.get(name) != value
        ]:
            raise InputError(
                f"{self.path} is the checkpoint of a run with another {other[0]}: "
                "repeat that run's options, or name a new file"
            )
        if (done := self._header["done"]) > total:
            raise InputError(f"{self.path} already holds {done:,} traces: ask for --traces {done} or more")
        try:
            tally.moments.merge_bytes(self._sums)
            tally.growth = {
                order: [
                    Snapshot(int(n), float(t), float(bar)) for n, t, bar in self._header["growth"][str(order)]
                ]
                for order in tally.growth
            }
        except (LookupError, TypeError, ValueError) as error:
            raise self._damaged() from error
        if sum(tally.sizes) != done:
            raise self._damaged()
        tally.done = self.traces = done
        self._sums = None
        for left_by_a_crash in self.path.parent.glob(
            f"{glob.escape(self.path.name)}.????????{files.PARTIAL}"
        ):
            with suppress(OSError):
                left_by_a_crash.unlink()

    def save_if_due(self, tally: RunningSums) -> None:
        if time.monotonic() >= self._due:
            self.save(tally)

    def save(self, tally: RunningSums) -> None:
        """Replace the file in one step: a crash leaves the old one or the new one."""
        began = time.monotonic()
        header = {"job": self._job, "seed": self._seed, "done": tally.done, "growth": tally.growth}
        digest = xxhash.xxh3_64()
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(files.PARTIAL, f"{self.path.name}.", self.path.parent)
            try:
                with open(descriptor, "wb") as file:

                    def write(data: bytes) -> None:
                        digest.update(data)
                        file.write(data)

                    write(_MAGIC + json.dumps(header).encode() + b"\n")
                    tally.moments.write(write)
                    file.write(digest.digest())
                    file.flush()
                    os.fsync(descriptor)
                os.replace(partial, self.path)
            finally:
                Path(partial).unlink(missing_ok=True)
        files.sync_folder(self.path.parent)
        self.traces = tally.done
        self._due = time.monotonic() + max(SECONDS, 20 * (time.monotonic() - began))

    def _read(self) -> None:
        refusal = InputError(
            f"{self.path} is not a checkpoint of this ladderlab, and is left alone: name a new file"
        )
        if not self.path.is_file():
            raise refusal
        with self.path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise refusal
            line = file.readline(files.JSON_LIMIT)
        content = np.memmap(self.path, np.uint8, "r")
        if xxhash.xxh3_64_digest(content[:-8].data) != content[-8:].tobytes():
            raise self._damaged()
        try:
            self._header = json.loads(line)
            kinds = [type(self._header[name]) for name in ("job", "seed", "done")]
        except (LookupError, RecursionError, TypeError, ValueError) as error:
            raise self._damaged() from error
        if kinds != [dict, int, int]:
            raise self._damaged()
        self._sums = content[len(_MAGIC) + len(line) : -8]

    def _damaged(self) -> InputError:
        return InputError(f"the checkpoint {self.path} is damaged: remove it to start again")
