""".npy and .npz, read a few rows at a time and never unpickled."""

from __future__ import annotations

import math
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.core.files import JSON_LIMIT
from ladderlab.core.wording import option
from ladderlab.store.capture import Capture, public_fields
from ladderlab.store.formats.about import ABOUT, About, about_text
from ladderlab.store.formats.named_arrays import choose_traces, members
from ladderlab.store.formats.source import Array, Reading, Source, reading
from ladderlab.store.shards import SAMPLE, as_bytes, npy_header
from ladderlab.store.writer import check_space

_MAX_MEMBERS = 1000
_KIND = "a NumPy array"

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


def _stored_array(opener: Opener, size: int, name: str, on_disk: Callable[[], Path]) -> Array:
    """The array in the `size` bytes that `opener` gives. One in column order is mapped from `on_disk()`."""
    with reading(name, _KIND), opener() as file, warnings.catch_warnings(action="ignore"):
        major, _ = npy.read_magic(file)
        shape, fortran, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(file)
        offset = file.tell()
    shape = tuple(shape) or (1,)
    if min(shape) < 0 or max(shape) >= 2**62 or dtype.subdtype:
        raise InputError(f"{name} is damaged: its header gives the shape {shape}")
    row_bytes = math.prod(shape[1:]) * dtype.itemsize
    if not dtype.hasobject and size < offset + shape[0] * row_bytes:
        raise InputError(f"{name} is truncated: it has {size:,} bytes of {offset + shape[0] * row_bytes:,}")
    # Seeking in a compressed member means unpacking it again, so it stays open until its last row is read.
    held = ExitStack()
    streams: list[IO[bytes]] = []

    def read(start: int, stop: int) -> NDArray[Any]:
        if dtype.hasobject:
            raise InputError(pickled(name))
        with reading(name, _KIND):
            if fortran and len(shape) > 1:
                return np.array(np.memmap(on_disk(), dtype, "r", offset, shape, "F")[start:stop], order="C")
            with held.pop_all() as closing:
                stream = streams.pop() if streams else closing.enter_context(opener())
                stream.seek(offset + start * row_bytes)
                rows = np.frombuffer(stream.read((stop - start) * row_bytes), dtype)
                if stop < shape[0] and isinstance(stream, zipfile.ZipExtFile):
                    streams.append(stream)
                    held.push(closing.pop_all())
            return rows.reshape(stop - start, *shape[1:])

    def read_columns(start: int, stop: int) -> NDArray[Any]:
        with reading(name, _KIND):
            return np.array(
                np.memmap(on_disk(), dtype, "r", offset, shape, "F" if fortran else "C")[:, start:stop]
            )

    return Array(shape, dtype, read, read_columns if len(shape) == 2 and not dtype.hasobject else None)


def pickled(name: str) -> str:
    return (
        f"{name} holds pickled Python objects, which are never loaded, since they can run code. "
        "NumPy saves ragged rows that way: cut them to one length and save an array of numbers"
    )


def open_npy(path: Path) -> Array:
    with reading(path, _KIND):
        return _stored_array(lambda: path.open("rb"), path.stat().st_size, str(path), lambda: path)


def open_member(path: Path, member: zipfile.ZipInfo, scratch: Path) -> Array:
    unpacked: list[Path] = []

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(path) as archive, archive.open(member.filename) as file:
            yield file

    def on_disk() -> Path:
        if not unpacked:
            check_space(scratch, member.file_size)
            with opener() as file, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
                shutil.copyfileobj(file, copy)
            unpacked.append(Path(copy.name))
        return unpacked[0]

    return _stored_array(
        opener, member.file_size, f"{member.filename.removesuffix('.npy')!r} in {path}", on_disk
    )


def short_text(array: Array | None) -> str:
    """The one string in an array, or nothing."""
    if array is None or array.shape != (1,) or array.dtype.kind != "U" or array.dtype.itemsize > JSON_LIMIT:
        return ""
    return array.load().tobytes().decode("utf-32-le", "replace").rstrip("\0")


def read_npy(path: Path, how: Reading) -> Source:
    array = open_npy(path)
    if array.dtype.names and not array.dtype.hasobject:
        return Source(str(path), *choose_traces(members("", array), how.array, path))
    if how.array is not None:
        raise InputError(f"{option('array')} does not apply to {path}, which holds one plain array")
    return Source(str(path), array)


def read_npz(path: Path, how: Reading) -> Source:
    with reading(path, "a .npz file"), zipfile.ZipFile(path) as archive:
        stored = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if len(stored) > _MAX_MEMBERS:
        raise InputError(f"{path} has {len(stored):,} arrays, past the limit of {_MAX_MEMBERS:,}")
    arrays = {
        member.filename.removesuffix(".npy"): open_member(path, member, how.scratch) for member in stored
    }
    text = short_text(arrays.pop(ABOUT, None))
    if len(arrays) == 1 and (only := next(iter(arrays.values()))).dtype.names:
        arrays = {"": only}
    named = {place: inner for name, array in arrays.items() for place, inner in members(name, array).items()}
    return Source(str(path), *choose_traces(named, how.array, path), About.read(text))


def write_samples(file: IO[bytes], shape: tuple[int, int], batches: Iterable[NDArray[np.int16]]) -> None:
    """Write the batches as one int16 array in .npy form."""
    file.write(npy_header(SAMPLE, shape))
    for batch in batches:
        file.write(as_bytes(batch))


def write_npy(capture: Capture, path: Path, batches: Iterable[NDArray[np.int16]]) -> None:
    with path.open("wb") as file:
        write_samples(file, capture.traces.shape, batches)


def write_npz(capture: Capture, path: Path, batches: Iterable[NDArray[np.int16]]) -> None:
    arrays: dict[str, NDArray[Any]] = {f"{name}s": values for name, values in public_fields(capture).items()}
    if capture.public_key:
        arrays["public_key"] = np.frombuffer(capture.public_key, np.uint8)
    arrays[ABOUT] = np.array(about_text(capture), "<U")
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("traces.npy", "w", force_zip64=True) as file:
            write_samples(file, capture.traces.shape, batches)
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, values, allow_pickle=False)
