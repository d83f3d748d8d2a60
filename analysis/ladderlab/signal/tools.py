"""The public tools that need no labels. Each checks and scales its arguments, and calls a submodule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab.core.arguments import whole_number
from ladderlab.core.arrays import Doubles, Indices, Mask
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.signal import clusters, mixture
from ladderlab.signal.inputs import checked, scaled
from ladderlab.signal.period import SHORTEST_STEP
from ladderlab.signal.segment import MOST_STEPS, locate_steps, step_length
from ladderlab.signal.steps import FAR_PARTS, match, outline

_FEWEST_SAMPLES = 64
"""In much fewer samples, even a perfect repeat is not beyond what chance gives."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """Stretches of samples that line up, as `find_steps` and `align` give them."""

    rows: NDArray[Any]
    """A row for each step or trace, in the unit of the input. A column is the same moment in every row."""
    starts: Indices
    """The sample of its trace at which each row starts. It is negative if the row starts before the trace."""
    confidence: float | None = None
    """From `find_steps`, the probability that each row is one step, lined up with the others."""


@dataclass(frozen=True, eq=False)
class Clustering:
    """One way to sort rows into two groups, as `find_clusters` gives it."""

    labels: Mask
    """The group of each row. Which group is called True is arbitrary."""
    log_odds: Doubles
    """For each row, the natural log of the odds that it belongs to the group called True."""


def _optional(keyword: str, value: int | None, low: int, high: int | None = None) -> int | None:
    return None if value is None else whole_number(keyword, value, low, high)


def find_period(trace: ArrayLike, *, expected_steps: int | None = None) -> int | None:
    """About how many samples one step takes, or None if nothing in `trace` repeats at least three times.

    A step is one pass of a loop, such as a ladder step or a round of a cipher. The peaks of the
    autocorrelation propose shifts p. Each is scored on 300 short pieces x[i : i + w], which may slip by a few
    samples s:

        score(p) = mean over i of max over s of correlation(x[i : i + w], x[i + p + s : i + p + s + w])

    The result is the shortest whole fraction of the best shift that scores about as well, if that score is
    beyond chance. A shift that gives about `expected_steps` steps is preferred to its multiples, even if it
    scores a little worse. The trace is then cut as `find_steps` does it, and the result is the usual length
    of those steps.

    Without `expected_steps`, the result may be a multiple of the period if steps alternate or if every few
    have a pause. So it may if the period is not a whole number of samples, or if there are more than 2,048
    steps. A loop that fills only a small part of the trace may be missed, and a clock or a hum repeats too.

    >>> import numpy as np
    >>> from ladderlab.signal import find_period
    >>> random = np.random.default_rng(0)
    >>> find_period(np.tile(random.normal(0, 3, 250), 40) + random.normal(0, 1, 10_000))
    250
    >>> print(find_period(random.normal(0, 1, 10_000)))
    None
    """
    samples = scaled(checked("trace", trace, sample=_FEWEST_SAMPLES)).samples
    return step_length(samples, _optional("expected_steps", expected_steps, 1))


def find_steps(
    trace: ArrayLike,
    *,
    count: int | None = None,
    step_samples: int | None = None,
    expected_steps: int | None = None,
) -> Alignment:
    """Find the steps of a loop in `trace`, and cut them out as float64 rows that line up.

    Give `count` if the trace spans exactly that many steps, or `step_samples` if it starts with a step of
    about that length. With neither, `find_period` finds the length, given `expected_steps`, and other code
    may come before and after the loop.

    Each step starts where its product with the average step m is largest, near the end of the step before:

        start = argmax over s of sum over j of x[s + j] m[j]

    The average is then taken again. If jitter inside the steps is left, each block of four samples gets a
    shift of its own, by Viterbi's algorithm, so a row may repeat or skip samples. The average step fills in
    any part of a row that lies outside the trace.

    If such rows do not fit their average, or are far fewer than expected, the steps are found by a stretch
    that comes back once in each. They may then branch and pause. Each is put onto the samples of a short
    step, and what it has beyond those is left out of its row.

    Do not trust the first and the last row without a look, nor the point of the loop at which rows start if
    no option says it. Steps of under 64 samples are not searched for: they must be equally long and start
    with the trace. `count` and `step_samples` give rows even of noise, so read `confidence`.

    >>> import numpy as np
    >>> from ladderlab.signal import find_steps
    >>> random = np.random.default_rng(0)
    >>> step = random.normal(0, 3, 500)
    >>> trace = np.concatenate([np.append(step, np.zeros(pause)) for pause in [0, 7, 0, 3, 0, 0]])
    >>> found = find_steps(trace + random.normal(0, 1, len(trace)), count=6)
    >>> found.starts.tolist(), found.rows.shape
    ([0, 500, 1007, 1507, 2010, 2510], (6, 500))
    """
    samples, unit, offset = scaled(checked("trace", trace, sample=SHORTEST_STEP))
    count = _optional("count", count, 1, MOST_STEPS)
    step_samples = _optional("step_samples", step_samples, SHORTEST_STEP)
    expected_steps = _optional("expected_steps", expected_steps, 1)
    if count and count * (length := step_samples or SHORTEST_STEP) > len(samples):
        raise InputError(
            f"{option('trace')} has {len(samples):,} samples, "
            f"which is too few for {option('count', count)} with steps of {length:,}"
        )
    steps = locate_steps(
        samples, count=count, step_samples=step_samples, expected_steps=expected_steps, beyond_chance=True
    )
    return Alignment(steps.cut(samples).astype(np.float64) * unit + offset, steps.starts, steps.confidence)


def align(
    traces: ArrayLike, reference: ArrayLike | None = None, *, max_shift: int | None = None
) -> Alignment:
    """Shift each of `traces` (traces x samples) by whole samples, so that it lines up with `reference`.

    The reference has the length of a trace, and is by default the first. With r the reference less its moving
    average over up to 128 samples, and x a trace less its mean,

        start = argmax over |s| <= max_shift of sum over j of x[s + j] r[j]

    `max_shift` is by default an eighth of a trace. Row i is trace i from `starts[i]` on, in the type of
    `traces`. Its first or last sample is repeated where the trace has none. This is static alignment.

    Do not trust a start that is near `max_shift`, or traces that repeat themselves within that distance. Some
    shift always fits best, even if a trace is unlike the reference or inverted. One shift cannot undo delays
    inside a trace, and features much wider than 128 samples are ignored.

    >>> import numpy as np
    >>> from ladderlab.signal import align
    >>> pattern = np.random.default_rng(0).normal(0, 1, 400)
    >>> found = align([pattern, np.roll(pattern, 5), np.roll(pattern, -12)])
    >>> found.starts.tolist()
    [0, 5, -12]
    >>> bool((found.rows[:, 20:380] == pattern[20:380]).all())
    True
    """
    table = checked("traces", traces, trace=1, sample=FAR_PARTS)
    length = table.shape[1]
    model = table[0] if reference is None else checked("reference", reference, sample=0)
    if len(model) != length:
        raise InputError(f"{option('reference')} has {len(model):,} samples, and each trace has {length:,}")
    if model.min() == model.max():
        which = "the first trace" if reference is None else option("reference")
        raise InputError(f"{which} is flat, so nothing can be aligned to it")
    reach = length // FAR_PARTS if max_shift is None else whole_number("max_shift", max_shift, 0, length - 1)
    shape = outline(scaled(model).samples)
    starts = np.array([match(scaled(trace).samples, shape, 0, reach)[0] for trace in table], np.intp)
    rows = np.empty_like(table)
    for row, trace, start in zip(rows, table, starts, strict=True):
        row[:] = trace.take(start + np.arange(length), mode="clip")
    return Alignment(rows, starts)


def find_clusters(rows: ArrayLike) -> list[Clustering]:
    """The ways in which `rows` (rows x samples, lined up) fall into two distinct groups. There may be none.

    Single columns and principal components are each split in two. From each such start, the columns that
    differ most between the groups are chosen, and every row is scored by Fisher's discriminant, fitted to
    other rows:

        score(x) = (m1 - m0)' S^-1 (x - (m1 + m0) / 2)

    m0 and m1 are the groups' means, and S is their shrunk covariance. The scores are split again, until the
    labels settle. A clustering is kept if two normal distributions fit its scores better than one does, by
    more than chance explains. The method follows Nascimento and Chmielewski (2017).

    The first clustering is the most like a secret bit: it has two clear values, shows in many columns, and is
    unpredictable from row to row. So keep the rows in the order of time. There may be 4 to 4,096 of them.

    Do not take a clustering for a secret: a carry, a counter, drift, a few odd rows or noise that is not
    normal make groups too, and so does chance among few rows. Do not take an empty list for the absence of a
    leak: labels and `snr` show far weaker ones. Take out each row's own offset and gain first, if they vary.

    >>> import numpy as np
    >>> from ladderlab.signal import find_clusters
    >>> random = np.random.default_rng(0)
    >>> bits = random.random(200) < 0.5
    >>> rows = random.normal(0, 1, (200, 100))
    >>> rows[bits, 40:50] += 3
    >>> labels = find_clusters(rows)[0].labels
    >>> bool((labels == bits).all() or (labels != bits).all())
    True
    """
    table = checked("rows", rows, row=clusters.FEWEST_STEPS, sample=1)
    if len(table) > MOST_STEPS:
        raise InputError(f"{option('rows')} may have up to {MOST_STEPS:,} rows, and has {len(table):,}")
    splits = clusters.find_splits(clusters.standardized(scaled(table).samples))
    return [Clustering(split.labels, mixture.belief(split.scores)) for split in splits if split.is_distinct]
