"""Keeps the sums of a long run in one file, so that the run can go on after a stop.

The file is `_MAGIC`, a line of JSON, the engine's sums, and an XXH3 checksum of all that. It holds the
seed, from which the key is drawn, so only its owner may read it.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import Field, Strict, field_validator

from ladderlab import __version__
from ladderlab.assessments.tvla.screening import Screened
from ladderlab.assessments.tvla.sums import RunningSums, Snapshot
from ladderlab.campaign.setup import Setup, condition_name
from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.schema import Schema
from ladderlab.core.wording import option
from ladderlab.firmware.power_model import ModelDescription
from ladderlab.rigs.sim.models import ModelChoice, load_model
from ladderlab.signal.flaws import Flaw, merged
from ladderlab.store.kept_model import unnamed_model

_MAGIC = b"ladderlab tvla checkpoint 1\n"

SECONDS = 10.0
"""The time between saves. It is longer where saving would take over a twentieth of the time."""


class _Header(Schema):
    job: dict[str, Any]
    """Everything but the seed that shapes the sums."""
    seed: int
    done: int
    growth: dict[str, list[Annotated[tuple[int, float, float], Strict(False)]]]
    model: ModelDescription | None = None
    """A board has none. Neither has release 0.1.0, which simulates under `classic`."""
    aligned: bool = False
    """Whether the sums are of runs that were lined up. Those of release 0.1.0 never are."""
    passed: dict[str, Annotated[tuple[int, float, float], Strict(False)]] = Field(default_factory=dict)
    flaws: list[dict[str, Any]] = Field(default_factory=list)
    left_out: int = 0
    """So many of the `done` traces were dirty, and are not in the sums."""

    @field_validator("job")
    @classmethod
    def _by_keyword(cls, job: dict[str, Any]) -> dict[str, Any]:
        """Release 0.1.0 names the options by their flags."""
        return {name.removeprefix("--").replace("-", "_"): value for name, value in job.items()}


class Checkpoint:
    """Reads the file if there is one. Call `resume` before `save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.traces = 0
        """How many traces are safely in the file."""
        self._saved: tuple[_Header, NDArray[np.uint8]] | None = None
        self._job: dict[str, Any] = {}
        self._seed, self._aligned = 0, False
        self._model: dict[str, Any] | None = None
        self._flaws: Callable[[], tuple[Flaw, ...]] = tuple
        self._due = time.monotonic() + SECONDS
        try:
            if path.exists() and not (path.is_file() and path.stat().st_size == 0):
                self._saved = self._read()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from error

    @property
    def seed(self) -> int | None:
        """The seed of the saved run, if there is one."""
        return self._saved[0].seed if self._saved else None

    @property
    def model(self) -> ModelChoice | None:
        """The power model of the saved run, if there is one and it was simulated."""
        if self._saved is None:
            return None
        saved = self._saved[0]
        return saved.model.restore() if saved.model else unnamed_model(saved.job.get("origin"))

    @property
    def is_unaligned(self) -> bool:
        """Whether there is a saved run, and its traces were summed as they came."""
        return self._saved is not None and not self._saved[0].aligned

    def advice(self) -> str:
        return f"{self.traces:,} traces are in {self.path}. The same command goes on from there."

    def resume(self, sums: RunningSums, setup: Setup, source: Screened, *, aligned: bool = False) -> None:
        """Give the empty `sums` the saved traces, if they were taken under `setup`. `source` has the rest."""
        self._flaws = source.flaws_so_far
        job = {"version of ladderlab": __version__, **setup.conditions(), "order": sums.moments.order}
        self._job, self._seed, self._aligned = json.loads(json.dumps(job)), setup.plan.seed, aligned
        self._model = setup.model.describe().model_dump(exclude_defaults=True) if setup.model else None
        if self._saved is None:
            return self.save(sums)
        header, content = self._saved
        model = self.model and load_model(self.model, setup.image.target).hash
        saved = {"seed": header.seed, **header.job, "model": model}
        for name, value in {"seed": self._seed, **self._job}.items():
            if saved.get(name) != value:
                raise InputError(
                    f"{self.path} is the checkpoint of a run with another {condition_name(name)}: "
                    "repeat that run's options, or name a new file"
                )
        if header.done > (setup.traces or 0):
            raise InputError(
                f"{self.path} already holds {header.done:,} traces: "
                f"ask for {option('traces', header.done)} or more"
            )
        try:
            sums.moments.merge_bytes(content)
            sums.growth = {
                order: [Snapshot(*each) for each in header.growth[str(order)]] for order in sums.growth
            }
            sums.passed = {int(order): Snapshot(*look) for order, look in header.passed.items()}
            sums.flaws = tuple(Flaw.from_stored(json.dumps(flaw).encode()) for flaw in header.flaws)
        except (LookupError, ValueError) as error:
            raise self._damaged() from error
        if sum(sums.sizes) != header.done - header.left_out:
            raise self._damaged()
        sums.note_look()
        sums.done = self.traces = header.done
        self._saved = None
        files.remove_partial(self.path)

    def save_if_due(self, sums: RunningSums) -> None:
        if time.monotonic() >= self._due:
            self.save(sums)

    def save(self, sums: RunningSums) -> None:
        began, digest = time.monotonic(), xxhash.xxh3_64()
        header = {"job": self._job, "seed": self._seed, "done": sums.done, "growth": sums.growth}
        flaws = [flaw.to_json() for flaw in merged([*sums.flaws, *self._flaws()])]
        header |= {"passed": sums.passed, "flaws": flaws, "left_out": sums.done - sum(sums.sizes)}
        with files.replacing(self.path, private=True) as file:

            def write(data: bytes) -> None:
                digest.update(data)
                file.write(data)

            write(
                _MAGIC
                + json.dumps(header | {"model": self._model, "aligned": self._aligned}).encode()
                + b"\n"
            )
            sums.moments.write(write)
            file.write(digest.digest())
        self.traces = sums.done
        self._due = time.monotonic() + max(SECONDS, 20 * (time.monotonic() - began))

    def _read(self) -> tuple[_Header, NDArray[np.uint8]]:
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
            return _Header.model_validate(json.loads(line)), content[len(_MAGIC) + len(line) : -8]
        except (RecursionError, ValueError) as error:
            raise self._damaged() from error

    def _damaged(self) -> InputError:
        return InputError(f"the checkpoint {self.path} is damaged: remove it to start again")
