"""Records a plan's traces into a capture, from the start or from where an earlier writer stopped."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ladderlab.campaign import checks
from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.cluster_capture import clear_staging, record_on_cluster
from ladderlab.campaign.cluster_rig import PackedRig
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.errors import advising
from ladderlab.core.window import Window
from ladderlab.rigs.base import Abilities, Rig
from ladderlab.store import manifest as manifests
from ladderlab.store.manifest import Manifest
from ladderlab.store.retries import add_retries
from ladderlab.store.shards import run_dtype
from ladderlab.store.writer import Writer, stored_bytes

DEFAULT_TRACES = 2000
_DEFAULT_BYTES = 198_000_000

# Two batches are in memory at once: one is recorded while the other is written.
_BATCH_BYTES = 32 << 20
_MAX_BATCH_BYTES = 256 << 20
_MAX_BATCH_TRACES = 1 << 14


@dataclass(frozen=True)
class Campaign:
    """A rig, what it is given, and which part of each run it records."""

    rig: Rig
    plan: Plan
    window: Window

    @classmethod
    def tried(cls, rig: Rig, setup: Setup) -> Campaign:
        """The campaign of `setup`, after one whole run: a refusal must come before any file is written."""
        assert setup.window is not None
        checks.check_whole_runs(rig, setup.plan.fixed_only().inputs(0, 1)[0])
        return cls(rig, setup.plan, setup.window)

    @property
    def _finishes(self) -> bool:
        return self.window.unit == "steps" and self.window.stop == self.rig.firmware.variant.steps

    def manifest(self, traces: int | None) -> Manifest:
        """The description of a capture of so many traces.

        The default is 2,000, or as many as stay under 200 MB.
        """
        samples = self.rig.samples(self.window)
        manifests.check_shape(traces or DEFAULT_TRACES, samples)

        def describe(count: int) -> Manifest:
            return Manifest(
                **self.plan.operation.naming,
                origin=self.rig.abilities.origin,
                traces=count,
                samples=samples,
                shard_traces=manifests.shard_traces_for(samples, self.rig.abilities.shard_traces),
                inputs=self.plan.kind,
                frozen_rng=self.plan.frozen_rng,
                window=self.window,
                public_key=self.plan.public_key,
                settings=self.rig.settings_for(self.window),
                firmware=self.rig.firmware.describe(),
                id=self.plan.label,
            )

        if traces is None:
            each = stored_bytes(describe(DEFAULT_TRACES), DEFAULT_TRACES) / DEFAULT_TRACES
            traces = max(1, min(DEFAULT_TRACES, int(_DEFAULT_BYTES / each)))
        return describe(traces)

    def record(self, rows: range, total: int) -> tuple[NDArray[np.int16], NDArray[np.void]]:
        """The checked traces and public data of `rows`, in a capture of `total` traces."""
        inputs, groups = self.plan.inputs(rows.start, rows.stop)
        finish = self._finishes
        traces, replies = self.rig.record(inputs, self.window, finish=finish)
        runs = np.zeros(len(rows), run_dtype(self.plan.operation))
        runs["point"], runs["group"] = inputs.points, groups
        if finish:
            checks.check_finished(self.plan.operation, inputs, replies)
            runs["output"], runs["has_output"] = replies.outputs, True
            return traces, runs
        checks.require_accepted(inputs, replies)
        is_last = np.arange(rows.start, rows.stop) == total - 1
        whole = np.flatnonzero(self.rig.abilities.stored_whole_runs.among(rows) | is_last)
        if len(whole):
            runs["output"][whole] = checks.check_whole_runs(self.rig, inputs[whole]).outputs
            runs["has_output"][whole] = True
        return traces, runs

    def fill(self, writer: Writer, workers: Workers) -> None:
        """Record every shard that the writer's capture lacks."""
        total, done, cluster = writer.manifest.traces, writer.stored_traces(), workers.cluster
        clear_staging(writer.path)
        batches = self._record_on(cluster, writer) if cluster else self._record_here(writer, workers.threads)

        def advice() -> str:
            saved = f"{writer.stored_traces():,} of {total:,} traces are saved"
            if self.rig.settings().get("keep_ram"):
                return f"{saved}. A capture that keeps its RAM cannot be resumed."
            return f"{saved}. To go on: {writer.resume_command}"

        try:
            with advising(advice), closing(batches):
                self.rig.announce(self.window, total - done, finish=self._finishes)
                workers.progress("Capturing", done, total)
                for count in batches:
                    done += count
                    if done < total:
                        workers.progress("Capturing", done, total)
        finally:
            add_retries(writer.path, self.rig.retries)
        workers.progress("Capturing", done, total)

    def _record_here(self, writer: Writer, threads: int) -> Generator[int, None, None]:
        """Yields the size of each batch. One is written while the next is recorded."""
        manifest = writer.manifest
        pending: Future[None] | None = None
        with ThreadPoolExecutor(1) as disk:
            for rows in _batches(manifest, writer.missing(), self.rig.abilities, threads):
                if pending and 2 * manifest.samples > _MAX_BATCH_BYTES:
                    pending.result()
                recorded = self.record(rows, manifest.traces)
                if pending:
                    pending.result()
                pending = disk.submit(writer.write, rows.start, *recorded)
                del recorded
                yield len(rows)
        if pending:
            pending.result()

    def _record_on(self, cluster: Cluster, writer: Writer) -> Generator[int, None, None]:
        record = partial(_record_with, self.plan, self.window, writer.manifest.traces)
        batches = _batches(writer.manifest, writer.missing(), self.rig.abilities, 1)
        yield from record_on_cluster(cluster, record, PackedRig.pack(self.rig, self.window), writer, batches)


def _record_with(
    plan: Plan, window: Window, total: int, rig: Rig, rows: range
) -> tuple[NDArray[np.int16], NDArray[np.void]]:
    return Campaign(rig, plan, window).record(rows, total)


def _batches(manifest: Manifest, missing: Iterable[int], rig: Abilities, threads: int) -> Iterator[range]:
    """Runs of neighbouring shards: enough to fill every thread's lanes if memory allows."""
    size = 2 * manifest.samples
    wanted = max(_BATCH_BYTES // size, 2 * rig.lanes * threads)
    # Traces that cannot be made again are committed shard by shard.
    most = min(wanted, _MAX_BATCH_BYTES // size, _MAX_BATCH_TRACES) if rig.repeatable else 0
    batch = range(0)
    for rows in map(manifest.rows, missing):
        if batch and (rows.start != batch.stop or len(batch) + len(rows) > most):
            yield batch
            batch = range(0)
        batch = range(batch.start if batch else rows.start, rows.stop)
    if batch:
        yield batch
