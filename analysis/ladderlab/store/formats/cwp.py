"""ChipWhisperer projects: NAME.cwp lists segments, each a .cfg and some .npy files in NAME_data/traces/.

ChipWhisperer's own reader unpickles these files. This one never does, and stays inside the project's folder.
"""

from __future__ import annotations

import dataclasses
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.store.capture import Capture
from ladderlab.store.formats.about import ABOUT, About, about_text
from ladderlab.store.formats.numpy_files import pickled, short_text, write_samples
from ladderlab.store.formats.project_files import Archive, Folder
from ladderlab.store.formats.source import Array, Reading, Source, joined, reading

_SEGMENT_TRACES = 10_000
_FIELDS = ("textin", "textout", "keylist", "groups")


def data_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_data")


def _entries(files: Folder, path: Path) -> dict[str, str]:
    pairs = (line.partition("=") for line in files.text(path).splitlines())
    return {name.strip().lower(): value.strip().strip("\"'") for name, equals, value in pairs if equals}


def _find_config(files: Folder, project: Path, listed: str) -> Path:
    """The .cfg file that a project lists. One that was moved may still list the paths of its old home."""
    written = PurePosixPath(listed.replace("\\", "/"))
    home = project.parent
    places = (
        home / written,
        home.joinpath(*written.parts[-3:]),
        data_folder(project) / "traces" / written.name,
    )
    for place in (Path(os.path.normpath(place)) for place in places):
        if place.is_relative_to(home) and files.has(place):
            return place
    raise InputError(
        f"{project} lists {listed}, which is not in its folder: copy {data_folder(project).name} too"
    )


def _segment(files: Folder, config: Path) -> tuple[dict[str, Array], str]:
    entries = _entries(files, config)
    prefix, count = entries.get("prefix", ""), entries.get("numtraces", "")
    if not re.fullmatch("[0-9]{1,12}", count) or re.search(r"[/\\]", prefix):
        raise InputError(f"{config} is damaged: it needs numTraces and a plain prefix")
    paths = {name: config.with_name(f"{prefix}{name}.npy") for name in ("traces", *_FIELDS, ABOUT)}
    if not files.has(paths["traces"]):
        raise InputError(f"{paths['traces']} is missing")
    arrays = {name: files.array(path) for name, path in paths.items() if files.has(path)}
    text = short_text(arrays.pop(ABOUT, None))
    traces = arrays["traces"]
    if traces.dtype.hasobject:
        raise InputError(pickled(str(paths["traces"])))
    if len(traces.shape) != 2 or traces.shape[0] < int(count):
        raise InputError(
            f"{config} promises {int(count):,} traces, but their array has the shape {traces.shape}"
        )
    # ChipWhisperer saves the unused rows of its buffer too.
    arrays["traces"] = dataclasses.replace(traces, shape=(int(count), traces.shape[1]))
    return arrays, text


def read(path: Path, how: Reading) -> Source:
    return _read(Folder(), path.parent.resolve() / path.name)


def read_zip(path: Path, how: Reading) -> Source:
    with reading(path, "a zip archive"), zipfile.ZipFile(path) as archive:
        files = Archive(path.parent.resolve() / path.name, archive, how.scratch)
        if len(projects := files.projects()) != 1:
            raise InputError(
                f"{path} holds {len(projects)} ChipWhisperer projects, not one: unzip it and import its files"
            )
        return dataclasses.replace(_read(files, projects[0]), name=str(path))


def _read(files: Folder, path: Path) -> Source:
    with reading(path, "a ChipWhisperer project"):
        entries = _entries(files, path)
        numbers = [
            name.removeprefix("tracefile") for name in entries if re.fullmatch("tracefile[0-9]+", name)
        ]
        enabled = [
            n for n in sorted(numbers, key=int) if entries.get(f"enabled{n}", "true").lower() == "true"
        ]
        configs = [_find_config(files, path, entries[f"tracefile{number}"]) for number in enabled]
        if not configs:
            raise InputError(f"{path} lists no traces that are enabled")
        opened = {config: _segment(files, config) for config in dict.fromkeys(configs)}
    segments, texts = zip(*(opened[config] for config in configs), strict=True)
    names = [config.name for config in configs]
    traces = joined([part["traces"] for part in segments], names, "traces")
    source = Source(str(path), traces, about=About.read(texts[0]))
    if len(enabled) < len(numbers):
        source.notes.append(f"Left out {len(numbers) - len(enabled)} disabled segments.")
    for config, times in Counter(configs).items():
        if times > 1:
            source.notes.append(f"The project lists {config.name} {times} times, so its traces repeat.")
    for name in _FIELDS:
        parts = [segment[name] for segment in segments if name in segment]
        if any(part.dtype.hasobject for part in parts):
            source.notes.append(f"Left out {name}: it is pickled.")
        elif len(parts) == len(segments):
            source.fields[name] = joined(parts, names, f"the rows of {name}")
    return source


def write(capture: Capture, path: Path, batches: Iterable[NDArray[np.int16]]) -> None:
    count, samples = capture.traces.shape
    data = data_folder(path)
    for name in ("traces", "analysis", "glitchresults"):
        (data / name).mkdir(parents=True)
    no_points, no_keys = (
        np.broadcast_to(np.uint8(0), (count, capture.operation.size(role))) for role in ("public", "secret")
    )
    points = no_points if capture.points is None else capture.points
    fields = {"textin": points, "textout": capture.outputs, "keylist": no_keys, "groups": capture.groups}
    traces = chain.from_iterable(batches)
    listing = ["[Trace Management]"]
    for number, start in enumerate(range(0, count, _SEGMENT_TRACES)):
        stop, prefix = min(start + _SEGMENT_TRACES, count), f"segment_{number}"
        with (data / "traces" / f"{prefix}traces.npy").open("wb") as file:
            write_samples(file, (stop - start, samples), islice(traces, stop - start))
        arrays: dict[str, Any] = {name: rows[start:stop] for name, rows in fields.items() if rows is not None}
        for name, values in (arrays | {ABOUT: np.array(about_text(capture), "<U")}).items():
            np.save(data / "traces" / f"{prefix}{name}.npy", values, allow_pickle=False)
        config = {
            "format": "native",
            "numTraces": stop - start,
            "numPoints": samples,
            "date": "unknown",
            "prefix": prefix,
            "targetHW": "unknown",
            "targetSW": "unknown",
            "scopeName": f"ladderlab ({capture.origin})",
            "scopeSampleRate": 0,
            "scopeYUnits": 0,
            "scopeXUnits": 0,
            "notes": '""',
        }
        lines = ["[Trace Config]", *(f"{name} = {value}" for name, value in config.items()), ""]
        (data / "traces" / f"config_{prefix}.cfg").write_text("\n".join(lines), encoding="utf-8")
        listing += [f"tracefile{number} = {data.name}/traces/config_{prefix}.cfg", f"enabled{number} = True"]
    listing += [
        "[ChipWhisperer]",
        "[[General Settings]]",
        "Project Name = Untitled",
        "Project File Version = 1.00",
    ]
    listing += ["Project Author = Unknown", "Program Name = ladderlab", 'Program Version = ""', ""]
    path.write_text("\n".join(listing), encoding="utf-8")
