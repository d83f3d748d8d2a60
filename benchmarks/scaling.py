"""How `cw tvla` grows with the traces and shrinks with the cores. Each run is a process."""

import time
from dataclasses import dataclass
from functools import partial

from footprint import in_new_process

import ladderlab

CASES = ((100_000, 1), (1_000_000, 1), (1_000_000, 2))


@dataclass(frozen=True)
class Row:
    traces: int
    jobs: int
    seconds: float
    megabytes: float


def _seconds(traces: int, jobs: int) -> float:
    test = partial(ladderlab.tvla, variant="rand", jobs=jobs, seed=1, scope="sim", model="classic")
    test(traces=500)
    began = time.perf_counter()
    test(traces=traces)
    return time.perf_counter() - began


def rows() -> list[Row]:
    found = {case: in_new_process(partial(_seconds, *case)) for case in CASES}
    return [Row(*case, each.value, each.megabytes) for case, each in found.items()]
