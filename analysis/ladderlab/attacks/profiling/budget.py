"""Shares the clone's time out among the parts of a profile."""

from __future__ import annotations

import numpy as np

from ladderlab.attacks.common.view import View
from ladderlab.attacks.profiling.clone import open_clone_of
from ladderlab.attacks.profiling.runs import LANES, Dealer, Runs

_SAMPLES = 200_000_000
"""At full effort, the runs that are searched together have about this many samples, and take 400 MB."""
_MOST_IN_MEMORY = 400_000_000
"""To have enough runs, those that are searched together may have up to this many samples."""
FEWEST = 16
"""In fewer runs, a step's own offset cannot be told from its leak."""


class Budget:
    def __init__(self, view: View) -> None:
        clone = open_clone_of(view)
        self.samples = _SAMPLES * clone.effort
        self.spent = 0
        """The runs that were dealt so far."""
        self.fills_lanes = True
        """Whether runs are so cheap together that a small budget should still get the usual fewest."""
        self.dealer, self._most = Dealer(view), clone.most_runs

    def runs(
        self, share: float, each: int, fewest: int, most: int, *, group: int = 1, one_seed: bool = False
    ) -> Runs:
        """As many runs of `each` samples as this share of the budget buys, if it can in sets of lanes."""
        count = max(share * self.samples // each, min(fewest, _MOST_IN_MEMORY // each))
        if not self.fills_lanes and fewest <= LANES:
            count = share * self.samples // each
        count = int(np.clip(count, FEWEST, max(FEWEST, min(most, self._most))))
        count = count // LANES * LANES or FEWEST
        self.spent += count
        return self.dealer.runs(count, group=group, one_seed=one_seed)
