"""The files of a ChipWhisperer project, in a folder or in a zip archive. An archive is never unpacked."""

from __future__ import annotations

import zipfile
from pathlib import Path, PurePosixPath

from ladderlab.core.errors import InputError
from ladderlab.core.files import JSON_LIMIT
from ladderlab.core.text import read_small_text
from ladderlab.store.formats.numpy_files import open_member, open_npy
from ladderlab.store.formats.source import Array

_MAX_MEMBERS = 100_000
# Noisy samples pack to a twentieth at best. Members that are small together may be all zeros.
_MAX_PACKING, _SMALL_BYTES = 200, 1 << 26
_BLOCK = 1 << 20


class Folder:
    def has(self, path: Path) -> bool:
        return path.is_file()

    def text(self, path: Path) -> str:
        return read_small_text(path)

    def array(self, path: Path) -> Array:
        return open_npy(path)


class Archive(Folder):
    """An open archive, whose members go by paths such as project.zip/project.cwp."""

    def __init__(self, path: Path, archive: zipfile.ZipFile, scratch: Path) -> None:
        self._path, self._archive, self._scratch = path, archive, scratch
        listed = [member for member in archive.infolist() if not member.is_dir()]
        if len(listed) > _MAX_MEMBERS:
            raise InputError(f"{path} has {len(listed):,} files, past the limit of {_MAX_MEMBERS:,}")
        unpacked = sum(member.file_size for member in listed)
        if unpacked > max(_SMALL_BYTES, _MAX_PACKING * path.stat().st_size):
            raise InputError(
                f"{path} unpacks to {unpacked:,} bytes, past the limit of {_MAX_PACKING} times its size. "
                "If you trust it, unzip it and import its .cwp file"
            )
        self._members = {}
        for member in listed:
            name = PurePosixPath(member.filename.replace("\\", "/"))
            if name.is_absolute() or ".." in name.parts or ":" in name.parts[0]:
                raise InputError(f"{path} has a file whose path leads out of it: {member.filename[:200]!r}")
            # Python unpacks the other methods without any bound on memory.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
                raise InputError(
                    f"{path} is encrypted or not packed with deflate: unzip it and import its .cwp file"
                )
            self._members[path / name] = member

    def projects(self) -> list[Path]:
        """The .cwp files, without the shadows that macOS adds."""
        return [
            path for path in self._members if path.suffix.lower() == ".cwp" and not path.name.startswith("._")
        ]

    def has(self, path: Path) -> bool:
        return path in self._members

    def text(self, path: Path) -> str:
        if self._members[path].file_size > JSON_LIMIT:
            raise InputError(f"{path} is larger than the limit of {JSON_LIMIT:,} bytes")
        with self._archive.open(self._members[path]) as file:
            return file.read(JSON_LIMIT).decode("utf-8-sig", "replace")

    def array(self, path: Path) -> Array:
        # A checksum is tested only at a member's end, and the traces stop before that, at the unused rows.
        with self._archive.open(self._members[path]) as file:
            while file.read(_BLOCK):
                pass
        return open_member(self._path, self._members[path], self._scratch)
