"""Turns other tools' files into a capture."""

from __future__ import annotations

import dataclasses
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arguments import PathLike
from ladderlab.core.arrays import as_rows
from ladderlab.core.errors import InputError, warn
from ladderlab.core.files import JSON_LIMIT, json_bytes, writing
from ladderlab.core.operation import Operation
from ladderlab.core.progress import Progress
from ladderlab.core.scratch import scratch_folder
from ladderlab.core.window import Span, Window, parse_span
from ladderlab.core.wording import flag, option
from ladderlab.operations.catalog import load_operation
from ladderlab.operations.stored import named_operation
from ladderlab.store import manifest as manifests
from ladderlab.store.capture import Capture, open_capture
from ladderlab.store.formats.about import RENEWED, window_of_import
from ladderlab.store.formats.columns import Columns, Given, groups_from_points
from ladderlab.store.formats.joining import joined_source, listed_files
from ladderlab.store.formats.readers import read_source
from ladderlab.store.formats.scaling import Scaling, find_scaling
from ladderlab.store.formats.source import Reading, Source
from ladderlab.store.manifest import Manifest
from ladderlab.store.secrets import Secrets
from ladderlab.store.shards import run_dtype
from ladderlab.store.writer import Writer, check_space, check_unused, discard_unfinished_import, stored_bytes

# Samples that are held as floats at a time.
_BATCH_SAMPLES = 1 << 21
# Outside code may take more steps than the plain ladder.
_MAX_STEPS = 65535


@dataclass(frozen=True)
class Known:
    """What the user says about the traces. It goes before what the file says."""

    points: Given | None = None
    outputs: Given | None = None
    groups: Given | None = None
    public_key: Given | None = None
    key: Given | None = None
    steps: Span | None = None
    samples_per_cycle: float | None = None
    curve: str | Operation | None = None

    @property
    def operation(self) -> Operation:
        return load_operation(self.curve)

    @property
    def names(self) -> tuple[str, ...]:
        """What was given as text, which may name a field."""
        given = (self.points, self.outputs, self.groups, self.public_key, self.key)
        return tuple(each for each in given if isinstance(each, str))

    @property
    def is_counted(self) -> bool:
        """Whether groups, outputs or points come from outside the file, with a value for each trace."""
        given = (self.groups, self.outputs, self.points)
        return any(
            os.path.isfile(each) if isinstance(each, str) else not isinstance(each, bytes | None)
            for each in given
        )

    def beside(self, sources: Sequence[Source]) -> Known:
        """This, with the curve of any export of ours among the sources."""
        for source in (each for each in sources if each.about.origin):
            theirs = named_operation(source.about.curve, source.about.sizes)
            if self.curve is not None and theirs.name != self.operation.name:
                raise InputError(
                    f"{source.name} is of {theirs.curve_name or 'no curve'}: leave {option('curve')} out"
                )
            return dataclasses.replace(self, curve=theirs)
        return self

    def window(self) -> Window | None:
        ladder = self.operation.ladder
        if self.steps is None:
            return None
        open_ended = isinstance(self.steps, str) and not self.steps.strip()[-1:].isdigit()
        span = parse_span(self.steps, ladder.steps if ladder and open_ended else _MAX_STEPS, "steps")
        return Window(span.start, span.stop)

    def settings(self) -> dict[str, float]:
        if (rate := self.samples_per_cycle) is None:
            return {}
        if not 0 < rate < 1e9:
            raise InputError(f"{option('samples_per_cycle')} must be a positive number, not {rate}")
        return {"samples_per_cycle": int(rate) if rate % 1 == 0 else float(rate)}


def _describe(source: Source, known: Known) -> tuple[dict[str, Any], NDArray[np.void], Secrets | None]:
    """What a source's fields give: some fields of the manifest, the runs, and the key if there is one."""
    count = source.traces.shape[0]
    columns = Columns(source.fields, count, known.operation)
    points, outputs = columns.take("points", known.points), columns.take("outputs", known.outputs)
    if known.points is None and points is not None and not points.any() and "textin" in source.fields:
        points = None  # a project must have them, so it has zeros
    groups = columns.take("groups", known.groups)
    if groups is None and points is not None and (groups := groups_from_points(points)) is not None:
        source.notes.append("Took the traces of the one recurring point as the fixed group.")
    public_key = columns.take_one("public_key", known.public_key) or source.about.public_key
    key = columns.take_one("key", known.key) if known.key is not None or points is not None else None
    if key is not None:
        key = known.operation.parse("secret", key, "the key")
    if public_key is not None:
        public_key = known.operation.parse_public_key(public_key, "the public key")
        if known.operation.is_checked and not known.operation.has_reference(as_rows([public_key]))[0]:
            raise InputError(f"the public key does not lie on {known.operation.title}")
    if key is not None and public_key not in (None, derived := known.operation.public_key(key)):
        if known.key is not None:
            raise InputError(f"{option('key')} does not belong to the public key")
        source.notes.append("Left out the file's key: it does not belong to the public key.")
        key = None
    elif key is not None:
        public_key = derived
    if columns.unused:
        listed = ", ".join(f"{name} {array.shape}" for name, array in columns.unused.items())
        flags = f"{flag('points')}, {flag('outputs')} and {flag('groups')}"
        source.notes.append(f"Not used: {listed}. {flags} take a field's name.")
    runs = np.zeros(count, run_dtype(known.operation))
    for name, values in (("point", points), ("output", outputs), ("group", groups)):
        if values is not None:
            runs[name] = values.reshape(runs[name].shape)
    runs["has_output"] = runs["output"].any(axis=1)
    found = {"has_points": points is not None, "has_groups": groups is not None, "public_key": public_key}
    return found, runs, None if key is None else Secrets(key=key)


def _settings(source: Source, name: str, scaling: Scaling, given: dict[str, float]) -> dict[str, Any]:
    """An import's settings. Those of an earlier capture stay, and its rounding and notes add to ours."""
    before = source.about.settings
    unit, earlier_error = before.get("scale", source.unit), before.get("max_error", 0)
    notes = list(dict.fromkeys(source.notes + source.about.notes))
    settings = {key: value for key, value in before.items() if key not in RENEWED} | given
    settings.update(
        source=Path(name).name,
        scale=scaling.scale * unit,
        offset=scaling.offset * unit + before.get("offset", source.zero),
        exact=not (scaling.max_error or earlier_error),
        max_error=scaling.max_error * abs(unit) + earlier_error,
        notes=[note[:2000] for note in notes[:20]],
    )
    try:
        manifests.check_settings(settings)
    except ValueError:
        raise InputError(f"{source.name} gives a scale that is out of range") from None
    if len(json_bytes(settings)) > JSON_LIMIT // 2:
        raise InputError(f"{source.name} states more settings than a capture can hold")
    return settings


@contextmanager
def _scratch(out: Path) -> Iterator[Path]:
    """A temporary folder on the capture's disk, as the system's may be small or in memory."""
    with ExitStack() as stack:
        with writing(out):
            discard_unfinished_import(out)
            check_unused(out)
            out.absolute().parent.mkdir(parents=True, exist_ok=True)
            try:
                folder = stack.enter_context(scratch_folder(out.absolute().parent))
            except PermissionError:
                folder = stack.enter_context(scratch_folder(Path(tempfile.gettempdir())))
        yield folder


def import_files(
    files: PathLike | Sequence[PathLike] | NDArray[Any],
    out: Path,
    known: Known,
    progress: Progress,
    **how: Any,
) -> Capture:
    """Make the capture `out`. A failed import leaves nothing there. `how` holds the options of `Reading`."""
    given = known.settings()
    known.window()  # refuses bad steps or an unknown curve before any file is read
    inputs = [files] if isinstance(files, np.ndarray) else listed_files(files)
    with _scratch(out) as scratch:
        sources: list[Source] = []
        for file in inputs:
            progress("Opening", len(sources), len(inputs))
            sources.append(
                read_source(file, Reading(scratch, fields=known.names, counted=known.is_counted, **how))
            )
        known = known.beside(sources)
        source = joined_source(sources, known.operation)
        count, samples = source.traces.shape
        manifests.check_shape(count, samples)
        manifest = Manifest(
            **known.operation.naming,
            origin="imported",
            traces=count,
            samples=samples,
            shard_traces=manifests.shard_traces_for(samples),
            inputs=source.about.inputs,
            frozen_rng=source.about.frozen_rng,
            window=window_of_import(known.window(), source.about.window, samples),
        )
        check_space(out, stored_bytes(manifest, count))
        found, runs, secrets = _describe(source, known)
        if samples == 1 < count:
            warn(
                f"{source.name} gives {count:,} traces of one sample. "
                f"For one long trace, add {option('layout', 'columns')}"
            )

        def batches(label: str, rows: range) -> Iterator[NDArray[Any]]:
            step = max(1, _BATCH_SAMPLES // samples)
            for start in rows[::step]:
                progress(label, start, count)
                yield source.traces.read(start, min(start + step, rows.stop))

        scaling = find_scaling(batches("Scanning", range(count)), source.traces.dtype, source.name)
        found["settings"] = _settings(source, sources[0].name, scaling, given)
        manifest = manifest.model_copy(update=found)
        existed = out.exists()
        writer = Writer.create(out, manifest, secrets=secrets, model=source.about.power_model)
        try:
            with writer:
                for rows in map(manifest.rows, range(manifest.shards)):
                    traces = np.concatenate([scaling.apply(batch) for batch in batches("Importing", rows)])
                    writer.write(rows.start, traces, runs[rows.start : rows.stop])
        except BaseException:
            writer.discard(keep_folder=existed)
            raise
        progress("Importing", count, count)
    return open_capture(out)
