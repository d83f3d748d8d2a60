"""Records a plan's traces into a capture, from the start or from where an earlier writer stopped."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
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
from ladderlab.core.errors import LadderlabError
from ladderlab.core.window import Window
from ladderlab.rigs.base import Rig
from ladderlab.store import manifest as manifests
from ladderlab.store.manifest import Manifest
from ladderlab.store.retries import add_retries
from ladderlab.store.shards import RUN
from ladderlab.store.writer import Writer, stored_bytes

DEFAULT_TRACES = 2000
_DEFAULT_BYTES = 198_000_000

# Two batches are in memory at once: one is recorded while the other is written.
_BATCH_BYTES = 32 << 20
_MAX_BATCH_BYTES = 256 << 20
_MAX_BATCH_TRACES = 1 << 14
_LANES = 32

# For each origin: out of how many traces the first how many are also run whole. The simulator runs 32
# for the price of one.
_WHOLE_RUNS = {"simulated": (8192, _LANES), "measured": (256, 2)}

# A board is slow, so it commits more often.
_SHARD_TRACES = {"simulated": manifests.MAX_SHARD_TRACES, "measured": 64}


@dataclass(frozen=True)
class Campaign:
    """A rig, what it is given, and which part of each run it records."""

    rig: Rig
    plan: Plan
    window: Window

    @property
    def _finishes(self) -> bool:
        return self.window.unit == "steps" and self.window.stop == self.rig.firmware.variant.steps

    def manifest(self, traces: int | None) -> Manifest:
        """None is the default count: 2,000, or as many as stay under 200 MB."""
        samples = self.rig.samples(self.window)

        def describe(count: int) -> Manifest:
            return Manifest(
                origin=self.rig.origin,
                traces=count,
                samples=samples,
                shard_traces=manifests.shard_traces_for(samples, _SHARD_TRACES[self.rig.origin]),
                inputs=self.plan.kind,
                frozen_rng=self.plan.frozen_rng,
                window=Window(self.window.start, self.window.stop, self.window.unit),
                public_key=self.plan.public_key,
                settings=self.rig.settings_for(self.window),
                firmware=self.rig.firmware.describe(),
                id=self.plan.label,
            )

        if traces is None:
            each = stored_bytes(describe(DEFAULT_TRACES), DEFAULT_TRACES) / DEFAULT_TRACES
            traces = max(1, min(DEFAULT_TRACES, int(_DEFAULT_BYTES / each)))
        manifests.check_shape(traces, samples)
        return describe(traces)

    def check_fixed_inputs(self) -> None:
        """One whole run, so that a refusal or a wrong result comes before anything is written."""
        fixed = Plan("fixed", self.plan.seed, self.plan.key, self.plan.point, self.plan.frozen_rng)
        checks.check_whole_runs(self.rig, fixed.inputs(0, 1)[0])

    def record(self, rows: range, total: int) -> tuple[NDArray[np.int16], NDArray[np.void]]:
        """The checked traces and public data of `rows`, in a capture of `total` traces."""
        inputs, groups = self.plan.inputs(rows.start, rows.stop)
        finish = self._finishes
        traces, replies = self.rig.record(inputs, self.window, finish=finish)
        runs = np.zeros(len(rows), RUN)
        runs["point"], runs["group"] = inputs.points, groups
        if finish:
            checks.check_finished(inputs, replies)
            runs["output"], runs["has_output"] = replies.outputs, True
            return traces, runs
        checks.require_accepted(inputs, replies)
        interval, burst = _WHOLE_RUNS[self.rig.origin]
        numbers = np.arange(rows.start, rows.stop)
        whole = np.flatnonzero((numbers % interval < burst) | (numbers == total - 1))
        if len(whole):
            runs["output"][whole] = checks.check_whole_runs(self.rig, inputs[whole]).outputs
            runs["has_output"][whole] = True
        return traces, runs

    def fill(
        self,
        writer: Writer,
        progress: Callable[[str, int, int], None],
        jobs: int | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        """Record every shard that the writer's capture lacks."""
        manifest, done = writer.manifest, writer.stored_traces()
        clear_staging(writer.path)
        batches = self._record_here(writer, jobs) if cluster is None else self._record_on(cluster, writer)
        try:
            with closing(batches):
                self.rig.announce(self.window, manifest.traces - done, finish=self._finishes)
                progress("Capturing", done, manifest.traces)
                for count in batches:
                    done += count
                    if done < manifest.traces:
                        progress("Capturing", done, manifest.traces)
        except (KeyboardInterrupt, LadderlabError) as error:
            advice = (
                f"{writer.stored_traces():,} of {manifest.traces:,} traces are saved. "
                f"To go on: {writer.resume_command}"
            )
            if isinstance(error, LadderlabError):
                error.args = (f"{str(error).rstrip('.')}. {advice}",)
            else:
                error.add_note(advice)
            raise
        finally:
            add_retries(writer.path, self.rig.retries)
        progress("Capturing", done, manifest.traces)

    def _record_here(self, writer: Writer, jobs: int | None) -> Generator[int, None, None]:
        """Yields the size of each batch. One is written while the next is recorded."""
        manifest = writer.manifest
        pending: Future[None] | None = None
        with ThreadPoolExecutor(1) as disk:
            for rows in _batches(manifest, writer.missing(), jobs):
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
        batches = _batches(writer.manifest, writer.missing(), 1)
        yield from record_on_cluster(cluster, record, PackedRig.pack(self.rig, self.window), writer, batches)


def _record_with(
    plan: Plan, window: Window, total: int, rig: Rig, rows: range
) -> tuple[NDArray[np.int16], NDArray[np.void]]:
    return Campaign(rig, plan, window).record(rows, total)


def _batches(manifest: Manifest, missing: Iterable[int], jobs: int | None) -> Iterator[range]:
    """Runs of neighbouring shards: on the simulator, enough to fill every thread's lanes if memory allows."""
    size = 2 * manifest.samples
    wanted = max(_BATCH_BYTES // size, 2 * _LANES * (jobs or os.cpu_count() or 1))
    most = min(wanted, _MAX_BATCH_BYTES // size, _MAX_BATCH_TRACES) if manifest.origin == "simulated" else 0
    batch = range(0)
    for rows in map(manifest.rows, missing):
        if batch and (rows.start != batch.stop or len(batch) + len(rows) > most):
            yield batch
            batch = range(0)
        batch = range(batch.start if batch else rows.start, rows.stop)
    if batch:
        yield batch
