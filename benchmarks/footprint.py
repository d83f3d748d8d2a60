"""The time and memory that a call takes in a process of its own, on Linux."""

import os
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from ladderlab import _engine

T = TypeVar("T")


class Footprint(NamedTuple, Generic[T]):
    value: T
    cpu_seconds: float
    megabytes: float
    """The peak of resident memory."""


def _measured(work: Callable[[], T]) -> Footprint[T]:
    value = work()
    # Unlike getrusage's figure, this one does not include the parent's peak.
    (peak,) = re.findall(r"VmHWM:(.*)kB", Path("/proc/self/status").read_text(encoding="utf-8"))
    return Footprint(value, time.process_time(), int(peak) * 1024 / 1e6)


def in_new_process(work: Callable[[], T]) -> Footprint[T]:
    """The figures include Python's start and its imports."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, work).result()


def machine() -> str:
    """The sentence that stands under a table of times, without its full stop."""
    name = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return (
        f"Measured on {os.cpu_count()} logical cores ({name[0] if name else platform.machine()}, "
        f"{_engine.simd()}), {platform.system()}, Python {platform.python_version()}"
    )
