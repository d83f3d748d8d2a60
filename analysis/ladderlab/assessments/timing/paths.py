"""A path through the code, with what was met on it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ladderlab import _engine
from ladderlab.rigs.sim.walk import Hit, Route, Site, Spot


@dataclass(eq=False)
class Path:
    """The run of an input, or what followed when one choice on another path was forced."""

    route: Route
    copies: list[_engine.Walk]
    """Walks with every secret marked that stand at its start, and perhaps at later cycles."""
    end: int
    """Its last cycle."""
    sites: dict[Spot, Site]
    hits: list[Hit]
    """Where a secret steered it."""
    forced_at: Spot | None = None
    parent: Path | None = field(default=None, repr=False)

    @property
    def first_forced_at(self) -> Spot | None:
        """Where its route left the paths of the inputs."""
        return (self.parent and self.parent.first_forced_at) or self.forced_at
