"""Which branches the peer's point, or a variable's earlier value, can send another way."""

from __future__ import annotations

from ladderlab.assessments.timing.paths import Path
from ladderlab.rigs.sim.walk import FOR_EVER, Spot, Walker


class Steering:
    """Learns it by marking these public values in place of the secrets.

    Marks do not follow what is assigned under a branch, as in `if (p[i]) count++`. So once such a value has
    decided a branch, every branch of that call, and of the calls that led to it, counts as steered.
    """

    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._stacks: set[tuple[int, ...]] = set()
        self.by_point: set[Spot] = set()
        """The choices that the point itself makes."""

    def learn(self, run: Path) -> None:
        for context, _ in (marked := self._marked(run, "point", "state")):
            stack = self._walker.stacks[context]
            self._stacks.update(stack[depth:] for depth in range(len(stack) + 1))
        if marked:
            self.by_point |= self._marked(run, "point")

    def steers(self, spot: Spot) -> bool:
        return self._walker.stacks[spot[0]] in self._stacks

    def _marked(self, run: Path, *marks: str) -> set[Spot]:
        """A choice in which a secret takes part is not the peer's to make, such as a carry in an IT block."""
        sites = self._walker.sites(self._walker.follow(run.route, marks, FOR_EVER))
        return {spot for spot, site in sites.items() if site.marked and not run.sites[spot].marked}
