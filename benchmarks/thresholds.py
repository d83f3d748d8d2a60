"""The |t| above which a sample leaks, for two groups of equal size."""

from pages import table

from ladderlab.assessments.tvla.threshold import threshold

TRACES = (100, 2_000, 1_000_000)


def of_t() -> str:
    rows = [
        [f"{samples:,}", *(f"{threshold(samples, (traces // 2, traces // 2)):.2f}" for traces in TRACES)]
        for samples in (10_000, 1_000_000)
    ]
    return table(["Samples", *(f"{traces:,} traces" for traces in TRACES)], rows, 0)
