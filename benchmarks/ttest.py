"""The t-test kernel beside SCALib, scared, lascar and a plain sum, in millions of samples per CPU-second.

Run `python benchmarks/ttest.py [--quick]`; `rows()` gives the same as data. A peer that is not installed is
left out. Each figure is the best of a few runs, from the traces in memory to the finished t.
"""

from __future__ import annotations

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

import ladderlab
from ladderlab._engine import simd
from ladderlab.core.libraries import import_library

SHAPES = ((10_000, 50_000), (500, 2_000_000))
QUICK_SHAPES = ((2_000, 20_000),)
PATHS = ("avx512-vnni", "avx512", "avx2", "baseline")

# The slower peers get the first columns only, up to this many samples in all.
_SLOW_PEER_SAMPLES = {"scared": 100_000_000, "lascar": 5_000_000}

Traces = NDArray[np.int16]
Groups = NDArray[np.uint8]


def _scalib(traces: Traces, groups: Groups, order: int) -> Any:
    from scalib.metrics import Ttest

    test = Ttest(d=order)
    test.fit_u(traces, groups.astype(np.uint16))
    return test.get_ttest()[order - 1]


def _scared(traces: Traces, groups: Groups, order: int) -> Any:
    scared = import_library("scared")
    means, errors = [], []
    # The groups alternate, so each is a view.
    for side in (traces[0::2], traces[1::2]):
        centre = side.mean(axis=0) if order == 2 else None
        sums = scared.ttest.TTestThreadAccumulator(precision=np.dtype("float64"))
        for start in range(0, len(side), 250):
            batch = side[start : start + 250]
            sums.update(batch if centre is None else (batch - centre) ** 2)
        sums.compute()
        means.append(sums.mean)
        errors.append(sums.var / len(side))
    return (means[0] - means[1]) / np.sqrt(errors[0] + errors[1])


@cache
def _lascar_engine(samples: int, order: int) -> Any:
    """lascar compiles its loop anew for each session, so one engine is warmed up and used again."""
    lascar = import_library("lascar")
    logging.getLogger("lascar").setLevel(logging.WARNING)
    engine = lascar.TTestEngine("t", lambda value: value[0], analysis_order=order)
    traces = np.random.default_rng(0).integers(0, 100, (8, samples), np.int16)
    container = lascar.TraceBatchContainer(traces, np.arange(8, dtype=np.uint8)[:, None] % 2)
    lascar.Session(container, engine=engine, progressbar=False).run(thread_on_update=False)
    return engine


def _lascar(traces: Traces, groups: Groups, order: int) -> Any:
    engine = _lascar_engine(traces.shape[1], order)
    for name in ("_partition_count", "_acc_x_by_partition", "_central_sums", "_estimated_means"):
        getattr(engine, name, np.empty(0)).fill(0)
    container = import_library("lascar").TraceBatchContainer(traces, groups[:, None])
    for start in range(0, len(traces), 250):
        engine.update(container[start : start + 250])
    return engine.finalize()


PEERS = {"scalib": _scalib, "scared": _scared, "lascar": _lascar}


def best_of_three(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, float, Any]:
    """The least CPU time and the least wall time of three runs, and the result."""
    times = []
    for _ in range(3):
        cpu, wall = time.process_time(), time.perf_counter()
        result = work(*arguments, **options)
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    return min(cpu for cpu, _ in times), min(wall for _, wall in times), result


def available_paths() -> tuple[str, ...]:
    """Asking for a path that the processor lacks would time a narrower one under its name."""
    with patch.dict(os.environ, LADDERLAB_SIMD=""):
        return PATHS[PATHS.index(simd()) :]


def _measure(traces: Traces, groups: Groups, order: int) -> Iterator[tuple[str, int, float, float]]:
    """Who, how many samples, CPU seconds and wall seconds."""
    ours = ladderlab.ttest(traces, groups, order)
    for path in available_paths():
        with patch.dict(os.environ, LADDERLAB_SIMD=path):
            cpu, wall, t = best_of_three(ladderlab.ttest, traces, groups, order, jobs=1)
        if not np.array_equal(t, ours):
            raise AssertionError(f"the {path} path gives another t")
        yield f"ladderlab ({path})", traces.size, cpu, wall
    yield (
        "ladderlab (2 threads)",
        traces.size,
        *best_of_three(ladderlab.ttest, traces, groups, order, jobs=2)[:2],
    )
    for name, peer in PEERS.items():
        if find_spec(name) is not None:
            part = np.ascontiguousarray(traces[:, : _SLOW_PEER_SAMPLES.get(name, traces.size) // len(traces)])
            cpu, wall, t = best_of_three(peer, part, groups, order)
            if not np.allclose(t, ours[: len(t)], rtol=0.01, atol=1e-6):
                raise AssertionError(f"{name} gives another t")
            yield name, part.size, cpu, wall
    if order == 1:
        yield "plain sum", traces.size, *best_of_three(traces.sum, axis=0, dtype=np.int32)[:2]


def rows(quick: bool = False) -> list[dict[str, Any]]:
    """One for each shape, order and implementation. Rates are in millions of samples a second."""
    found = []
    for count, samples in QUICK_SHAPES if quick else SHAPES:
        traces = np.random.default_rng(0).integers(-2048, 2048, (count, samples), np.int16)
        groups = (np.arange(count) % 2).astype(np.uint8)
        for order in (1, 2):
            measured = list(_measure(traces, groups, order))
            scalib = next((size / cpu for name, size, cpu, _ in measured if name == "scalib"), None)
            found += [
                {
                    "traces": count,
                    "samples": samples,
                    "order": order,
                    "implementation": name,
                    "per_cpu_second": size / cpu / 1e6,
                    "per_second": size / wall / 1e6,
                    "times_scalib": scalib and size / cpu / scalib,
                }
                for name, size, cpu, wall in measured
            ]
    return found


if __name__ == "__main__":
    print(f"{'traces x samples':>20}  order  {'':24}{'M/CPU-s':>8}{'M/s':>8}{'x SCALib':>10}")
    for row in rows("--quick" in sys.argv):
        shape, ratio = f"{row['traces']:,} x {row['samples']:,}", row["times_scalib"]
        print(
            f"{shape:>20}  {row['order']:5}  {row['implementation']:24}{row['per_cpu_second']:8,.0f}"
            f"{row['per_second']:8,.0f}{'' if ratio is None else f'{ratio:10.2f}'}"
        )
