"""The signal-to-noise ratio beside SCALib's, in millions of samples per CPU-second.

Run `python benchmarks/snr.py`; `rows()` gives the same as data. Both have one thread. Each figure is the best
of a few runs, from the traces in memory to the finished ratio.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scalib.config import Config
from scalib.metrics import SNR
from ttest import best_of_three

from ladderlab.signal import snr

SHAPES = ((51_200, 2_000), (10_240, 10_000), (2_560, 50_000))
"""Each has a multiple of 256 traces, since SCALib weighs classes by their size, and ours counts all alike."""
CLASSES = (2, 256)


class Row(NamedTuple):
    traces: int
    samples: int
    classes: int
    ours: float
    scalib: float


def _scalib(traces: NDArray[np.int16], labels: NDArray[np.uint16], classes: int) -> Any:
    with Config(n_threads=1, show_progress=False).activate():
        ratio = SNR(classes)
        ratio.fit_u(traces, labels[:, np.newaxis])
        return ratio.get_snr()[0]


def rows() -> list[Row]:
    random, found = np.random.default_rng(0), []
    for count, samples in SHAPES:
        traces = random.integers(-2048, 2048, (count, samples), np.int16)
        for classes in CLASSES:
            labels = (random.permutation(count) % classes).astype(np.uint16)
            our_seconds, _, ours = best_of_three(snr, traces, labels, jobs=1)
            their_seconds, _, theirs = best_of_three(_scalib, traces, labels, classes)
            if not np.allclose(ours, theirs, rtol=1e-6):
                raise AssertionError("SCALib gives another ratio")
            rates = (traces.size / seconds / 1e6 for seconds in (our_seconds, their_seconds))
            found.append(Row(count, samples, classes, *rates))
    return found


if __name__ == "__main__":
    for row in rows():
        print(
            f"{row.traces:,} x {row.samples:,}, {row.classes} classes: "
            f"{row.ours:,.0f} against {row.scalib:,.0f}, {row.ours / row.scalib:.2f} times"
        )
