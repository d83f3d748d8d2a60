"""How much of the code the tracing has covered."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ladderlab.assessments.timing.forcing import Explorer
from ladderlab.assessments.timing.paths import Path
from ladderlab.core.schema import Document
from ladderlab.core.wording import counted, listed
from ladderlab.rigs.sim.walk import Walker

_FUNCTIONS_NAMED = 3


@dataclass(frozen=True)
class Reach(Document):
    """Counts of instructions, of which the first is the sum of the next three, and of forced paths."""

    reachable: int = 0
    """The instructions to which the function's branches and calls can lead."""
    run: int = 0
    """Those that a traced input ran."""
    forced: int = 0
    """Those that only a forced path ran."""
    left: int = 0
    left_in: tuple[str, ...] = ()
    """The functions that hold those left over, the one with the most first."""
    paths: int = 0
    paths_cut_short: int = 0
    """Those that crashed or did not end, which is no error of the firmware."""
    paths_omitted: int = 0
    """Those that were not walked because exploration had reached a limit."""
    never_forced: int = 0
    """The sides of branches that a limit kept from being forced even once."""

    @classmethod
    def of(cls, walker: Walker, runs: list[Path], explorer: Explorer) -> Reach:
        def instructions(blocks: Iterable[tuple[int, int]]) -> set[int]:
            return {address for block in blocks for address in walker.chart.between(*block)}

        blocks = {(site.start, end) for path in runs for (_, end), site in path.sites.items()}
        run = instructions(blocks)
        forced = instructions(explorer.blocks - blocks) - run
        left = walker.chart.reachable(run | forced) - run - forced
        functions = Counter(walker.simulator.firmware.program.locate(it).function for it in sorted(left))
        return cls(
            len(run) + len(forced) + len(left),
            len(run),
            len(forced),
            len(left),
            tuple(name for name, _ in functions.most_common()),
            explorer.walked,
            explorer.cut_short,
            explorer.omitted,
            len(explorer.wanted - explorer.forced),
        )

    @property
    def problem(self) -> str | None:
        """Why finding nothing would not be enough."""
        if not self.never_forced:
            return None
        return f"exploration reached its limit with {counted(self.never_forced, 'branch side')} never forced"

    @property
    def summary(self) -> str:
        """The coverage as a sentence, without its full stop."""
        text = (
            f"Of {counted(self.reachable, 'reachable instruction')}, inputs ran {self.run:,}, "
            f"forced branches reached {self.forced:,} more, and "
        )
        if self.left:
            names = list(self.left_in[:_FUNCTIONS_NAMED])
            if others := len(self.left_in) - len(names):
                names.append(counted(others, "other function"))
            text += f"{self.left:,} in {listed(names)} went unchecked"
        else:
            text += "none was left over"
        if self.paths_omitted:
            text += f"; exploration reached its limit, and left out {counted(self.paths_omitted, 'path')}"
        return text
