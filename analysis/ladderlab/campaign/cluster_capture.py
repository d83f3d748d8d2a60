"""Records a capture on a cluster. Workers write shards into a shared folder, so no trace crosses Dask.

Each attempt at a piece writes to a folder of its own, and only the capture's one writer moves shards into
place, in order. So a worker that dies, or lives on after the job was stopped, cannot harm the capture.
"""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.cluster_rig import PackedRig
from ladderlab.core import files
from ladderlab.core.errors import RigError
from ladderlab.core.files import writing
from ladderlab.rigs.base import Rig
from ladderlab.store import shards
from ladderlab.store.manifest import Manifest
from ladderlab.store.writer import Writer

Record = Callable[[Rig, range], tuple[NDArray[np.int16], NDArray[np.void]]]

_STAGING = "workers" + files.PARTIAL


def _record_piece(
    record: Record, packed: PackedRig, manifest: Manifest, staging: Path, rows: range
) -> tuple[Path, range]:
    traces, runs = record(packed.open(), rows)
    attempt, size = staging / uuid.uuid4().hex, manifest.shard_traces
    with writing(staging.parent):
        try:
            attempt.mkdir()
        except FileNotFoundError:
            raise RigError(
                f"a worker does not see {staging.parent}: it must be on a shared file system"
            ) from None
        for at in range(0, len(rows), size):
            shard = shards.Shard(attempt, manifest, (rows.start + at) // size)
            shard.write(traces[at : at + size], runs[at : at + size])
    return attempt, rows


def clear_staging(capture: Path) -> None:
    """Remove what the workers of a stopped job left."""
    shutil.rmtree(capture / _STAGING, ignore_errors=True)


def record_on_cluster(
    cluster: Cluster, record: Record, packed: PackedRig, writer: Writer, batches: Iterable[range]
) -> Generator[int, None, None]:
    """Commit these batches of whole shards, and yield how many traces each had."""
    path, manifest = writer.path.absolute(), writer.manifest
    staging = path / _STAGING
    pieces = ((record, packed, manifest, staging, rows) for rows in batches)
    try:
        with writing(writer.path), closing(cluster.map(_record_piece, pieces)) as results:
            staging.mkdir(exist_ok=True)
            (path / shards.FOLDER).mkdir(exist_ok=True)
            for attempt, rows in results:
                for first in rows[:: manifest.shard_traces]:
                    index = first // manifest.shard_traces
                    files.rename(*(shards.Shard(folder, manifest, index).path for folder in (attempt, path)))
                files.sync_folder(path / shards.FOLDER)
                shutil.rmtree(attempt, ignore_errors=True)
                yield len(rows)
    finally:
        clear_staging(path)
