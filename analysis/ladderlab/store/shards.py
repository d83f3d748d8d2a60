"""A shard: a folder of consecutive traces, their public data and checksums, committed by one rename."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import Field

from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import quoted
from ladderlab.operations.x25519 import X25519
from ladderlab.store.manifest import Manifest, Stored

FOLDER = "shards"
SAMPLE = np.dtype("<i2")

_TRACES, _RUNS, _RECORD = "traces.npy", "runs.npy", "shard.json"


def run_dtype(operation: Operation) -> np.dtype[np.void]:
    """The record of what is public about one run."""
    point, output = (operation.size("public"),), (operation.size("output"),)
    return np.dtype([("point", "u1", point), ("output", "u1", output), ("has_output", "?"), ("group", "u1")])


RUN = run_dtype(X25519)
"""The record of a run in format 1."""


class _Record(Stored):
    """shard.json: the id of the shard's capture, the number of its first trace, and its files' checksums."""

    capture: str
    first: int
    traces: str = Field(alias="traces.npy")
    runs: str = Field(alias="runs.npy")


def npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """The header of a version 1.0 .npy file. NumPy's own differs in padding from release to release."""
    text = repr({"descr": dtype.descr if dtype.names else dtype.str, "fortran_order": False, "shape": shape})
    padded = (text + " " * (-(len(text) + 11) % 64) + "\n").encode()
    return b"\x93NUMPY\x01\x00" + len(padded).to_bytes(2, "little") + padded


def as_bytes(array: NDArray[Any]) -> memoryview:
    """The memory of a contiguous array."""
    return array.reshape(-1).view(np.uint8).data


def resume_command(capture: Path) -> str:
    return f"cw capture --resume --out {quoted(capture)}"


def committed(capture: Path) -> list[int]:
    """The numbers of the shards that are there, in order."""
    folder = capture / FOLDER
    names = [path.name for path in folder.iterdir()] if folder.is_dir() else []
    return sorted(int(name) for name in names if re.fullmatch("[0-9]{6}|[1-9][0-9]{6,10}", name))


class Shard:
    """One shard of a capture, written or still to be. Nothing is read from it unchecked."""

    def __init__(self, capture: Path, manifest: Manifest, index: int) -> None:
        self.path = capture / FOLDER / f"{index:06d}"
        self.rows = manifest.rows(index)
        self._manifest = manifest
        self._layouts: dict[str, tuple[np.dtype[Any], tuple[int, ...]]] = {
            _TRACES: (SAMPLE, (len(self.rows), manifest.samples)),
            _RUNS: (run_dtype(manifest.operation), (len(self.rows),)),
        }
        self._checksums: dict[str, str] = {}
        self._verified_at: int | None = None

    def write(self, traces: NDArray[np.int16], runs: NDArray[np.void]) -> None:
        partial = self.path.with_name(self.path.name + files.PARTIAL)
        record: dict[str, Any] = {"capture": self._manifest.id, "first": self.rows.start}
        try:
            partial.mkdir(parents=True, exist_ok=True)
            for name, array in ((_TRACES, traces), (_RUNS, runs)):
                dtype, shape = self._layouts[name]
                if array.shape != shape:
                    raise ValueError(f"{name} of {self.path} needs shape {shape}, not {array.shape}")
                content = as_bytes(np.ascontiguousarray(array, dtype))
                record[name] = files.write_synced(partial / name, npy_header(dtype, shape), content)
            files.write_synced(partial / _RECORD, files.json_bytes(record))
            files.sync_folder(partial)
            files.commit(partial)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def inspect(self) -> None:
        """Check that the shard belongs here and that its files have their lengths, which is quick."""
        try:
            record = _Record.parse(files.read_json(self.path / _RECORD), _RECORD)
        except InputError as error:
            raise self.damaged(f"is damaged: {error}") from error
        if record.capture != self._manifest.id:
            raise self.damaged("belongs to another capture")
        if record.first != self.rows.start or not self.rows:
            raise self.damaged("is out of place")
        self._checksums = {_TRACES: record.traces, _RUNS: record.runs}
        for name in self._layouts:
            self._stamp(name)

    def verify(self) -> None:
        """Compare every byte with its checksum."""
        self.read_runs()
        self._verified_at = None
        self._verify_traces()

    def read_runs(self) -> NDArray[np.void]:
        self._stamp(_RUNS)
        raw = (self.path / _RUNS).read_bytes()
        self._compare(_RUNS, xxhash.xxh3_64_hexdigest(raw))
        return np.frombuffer(raw, self._layouts[_RUNS][0], offset=len(self._header(_RUNS)))

    def read_into(self, first: int, out: NDArray[np.int16]) -> None:
        """Fill the contiguous `out` with whole traces, from this shard's row `first`."""
        stamp = self._stamp(_TRACES)
        check_in_passing = len(out) == len(self.rows) and stamp != self._verified_at
        if not check_in_passing:
            self._verify_traces()
        with (self.path / _TRACES).open("rb") as file:
            header = file.read(len(self._header(_TRACES)))
            file.seek(len(header) + first * out[0].nbytes)
            if file.readinto(as_bytes(out)) != out.nbytes:
                raise self.damaged("is truncated")
        if check_in_passing:
            digest = xxhash.xxh3_64(header)
            digest.update(as_bytes(out))
            self._compare(_TRACES, digest.hexdigest())
            self._verified_at = stamp

    def mapped(self) -> NDArray[np.int16]:
        """The traces as a memory map. Drop it after use: its pages count as the process's memory."""
        self._verify_traces()
        shape = self._layouts[_TRACES][1]
        return np.memmap(self.path / _TRACES, SAMPLE, "r", len(self._header(_TRACES)), shape).view(np.ndarray)

    def damaged(self, how: str) -> InputError:
        capture = self.path.parents[1]
        if self._manifest.origin == "imported":
            remedy = "Import the file again."
        else:
            first = "Remove that folder, then" if self.path.exists() else "Run"
            remedy = f"{first} `{resume_command(capture)}` to record it again."
        return InputError(f"shard {self.path} {how}. {remedy}")

    def _header(self, name: str) -> bytes:
        return npy_header(*self._layouts[name])

    def _stamp(self, name: str) -> int:
        """When a file of the right length was last changed."""
        dtype, shape = self._layouts[name]
        wanted = len(self._header(name)) + dtype.itemsize * int(np.prod(shape, dtype=np.int64))
        if not (self.path / name).is_file():
            raise self.damaged(f"is damaged: {name} is missing")
        found = (self.path / name).stat()
        if found.st_size != wanted:
            how = "is truncated" if found.st_size < wanted else "was altered"
            raise self.damaged(f"{how}: {name} has {found.st_size:,} bytes, not {wanted:,}")
        return found.st_mtime_ns

    def _verify_traces(self) -> None:
        stamp = self._stamp(_TRACES)
        if stamp != self._verified_at:
            self._compare(_TRACES, files.checksum(self.path / _TRACES))
            self._verified_at = stamp

    def _compare(self, name: str, found: str) -> None:
        if found != self._checksums.get(name):
            raise self.damaged(f"was altered: {name} does not match its checksum")
