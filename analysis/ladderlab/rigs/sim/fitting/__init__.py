"""Fits a power model to samples and to what the buses carried. docs/fitted-model.md explains the method."""

from ladderlab.rigs.sim.fitting.fit import fit_counts, fit_words
from ladderlab.rigs.sim.fitting.result import LeakageFit

__all__ = ["LeakageFit", "fit_counts", "fit_words"]
