"""Who does a job's work. None of this changes a result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ladderlab.campaign.cluster import Cluster, open_cluster
from ladderlab.core.arguments import thread_count
from ladderlab.core.progress import Progress, no_progress


@dataclass(frozen=True)
class Workers:
    threads: int = field(default_factory=lambda: thread_count(None))
    cluster: Cluster | None = None
    progress: Progress = no_progress
    shared: dict[object, Any] = field(default_factory=dict)
    """What one assessment of a job has measured, and another may use."""


@contextmanager
def open_workers(
    jobs: int | None = None, cluster: str | Cluster | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """The workers that the keywords of these names ask for."""
    threads = thread_count(jobs)
    with open_cluster(cluster, jobs) as connected:
        yield Workers(threads, connected, progress or no_progress)
