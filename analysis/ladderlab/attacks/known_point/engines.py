"""Pearson's correlation of predictions with samples: by BLAS, or by scared or lascar for a second opinion.

The libraries have these traps:
- Both subtract large sums of squares, and scared does so in float32 by default. They get centred float64.
- A constant sample or prediction gives NaN in scared, and NaN or 1e308 in lascar. They get none.
- lascar compiles a selection function to unsigned integers, whose squares wrap. It is not allowed to compile.
- lascar prints the errors of its threads and goes on, so it gets no threads.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ladderlab.core.arrays import Doubles, Floats
from ladderlab.core.libraries import import_library, quiet_lascar

_COLUMNS = 1 << 14
"""A library gets this many samples at once, which bounds the memory of its float64 copies."""


def correlate(predictions: Floats, samples: Floats, engine: str = "native") -> Floats:
    """The correlations, as predictions x samples, of arrays with a row for each trace. A constant gives 0."""
    if engine == "native":
        return _unit_columns(predictions).T @ _unit_columns(samples)
    found = np.zeros((predictions.shape[1], samples.shape[1]), np.float32)
    rows, columns = (np.flatnonzero(np.ptp(each, axis=0)) for each in (predictions, samples))
    by_library = {"scared": _by_scared, "lascar": _by_lascar}[engine]
    for at in range(0, len(columns) if len(rows) else 0, _COLUMNS):
        part = columns[at : at + _COLUMNS]
        found[np.ix_(rows, part)] = by_library(_centred(predictions[:, rows]), _centred(samples[:, part]))
    return found


def _unit_columns(values: Floats) -> Floats:
    # Less the first row, a constant column is exactly zero, whatever rounding does to a mean.
    centred = np.subtract(values, values[0], dtype=np.float32)
    centred -= centred.mean(axis=0)
    norms = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    centred /= np.where(norms > 0, norms, np.float32(np.inf))
    return centred


def _centred(values: Floats) -> Doubles:
    return values - values.mean(axis=0, dtype=np.float64)


def _by_scared(predictions: Doubles, samples: Doubles) -> Any:
    distinguisher = import_library("scared").CPADistinguisher(precision="float64")
    distinguisher.update(samples, predictions)
    return distinguisher.compute()


def _by_lascar(predictions: Doubles, samples: Doubles) -> Any:
    lascar = import_library("lascar")
    engine = lascar.CpaEngine("cpa", lambda row, index: row[index], range(predictions.shape[1]), jit=False)
    with quiet_lascar():
        container, silent = lascar.TraceBatchContainer(samples, predictions), lascar.NullOutputMethod()
        session = lascar.Session(container, engine=engine, output_method=silent, progressbar=False)
        session.run(len(samples), thread_on_update=False)
    return engine.finalize()
