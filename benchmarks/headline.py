"""The long t-tests: a whole ladder with 100,000 traces, and eight steps with a million."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import ladderlab
from ladderlab.assessments.tvla.result import TvlaResult

TESTS = (("rand", "fixed-vs-random-point", (("all", 100_000), ("0:8", 1_000_000))),)


@dataclass(frozen=True)
class Row:
    variant: str
    inputs: str
    steps: str
    result: TvlaResult
    """Of both orders."""
    seconds: float
    """CPU time of all threads, with the control."""


def rows() -> Iterator[Row]:
    for variant, inputs, sizes in TESTS:
        firmware = ladderlab.build(target="stm32f4", variant=variant)
        for steps, traces in sizes:
            began = time.process_time()
            result = ladderlab.tvla(
                firmware=firmware, inputs=inputs, steps=steps, traces=traces, order=2, seed=1, scope="sim"
            )
            yield Row(variant, inputs, steps, result, time.process_time() - began)
