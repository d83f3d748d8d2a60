"""From what the paths met to findings by source line, each with the secret that decides it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from ladderlab.assessments.cause import cause_of, own_place
from ladderlab.assessments.place import Cause, Frame, Place, Sighting
from ladderlab.assessments.timing.paths import Path
from ladderlab.core.schema import Document, Hidden, Named
from ladderlab.rigs.sim.generator import outside_generator
from ladderlab.rigs.sim.walk import Hit, Spot, Walker

MEANINGS = {
    "branch": "a secret decides a branch",
    "skip": "a secret decides whether an instruction runs",
    "address": "a secret is part of an address",
    "cache": "a secret changes the time, through the cache, with an address in FRAM",
    "variable-time": "a secret sets how long an instruction takes",
    "peripheral": "a secret sets a peripheral",
    "cycles": "the cycle count depends on a secret, and no traced branch explains it",
}
NO_INPUT = "on a path that no input took"

_PATHS_A_FINDING = 4
"""On so many of its paths a finding is tried with each secret alone. A mask of zero can hide one on some."""

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Finding(Document):
    """A source line that depends on a secret, or that declares a value public."""

    kind: str
    function: str | None
    file: str | None = None
    line: int | None = None
    addresses: tuple[int, ...] = ()
    """The addresses of its instructions."""
    times: int = 0
    """The most executions in one run, or on one forced path."""
    waived: str | None = None
    """The waiver's reason."""
    secrets: tuple[str, ...] = ()
    """Which of "key" and "seed" decide it. Counting cycles cannot tell."""
    forced: bool = False
    """Whether it lies only on a path that no input took."""
    forced_at: Named[Frame] | None = None
    """If so, the branch at which that path leaves those of the inputs."""
    made_at: Named[Frame] | None = None
    """For a secret address, the line that made it."""
    cause: Cause | None = None
    """One of its instructions, with the calls that led there."""
    _sightings: Hidden[tuple[Sighting, ...]] = field(default=(), kw_only=True, repr=False, compare=False)
    """One for each chain of calls."""

    @property
    def _where(self) -> Place:
        return Place(self.function, self.file, self.line, self.kind)

    @property
    def place(self) -> str:
        """Its line, or its address in an image without debug information."""
        if self.file:
            return f"{self.file}:{self.line}"
        return f"{self.addresses[0]:#x}" if self.addresses else ""

    @property
    def meaning(self) -> str:
        """What happens there, such as "the seed, not the key, decides a branch"."""
        text = MEANINGS.get(self.kind, self.kind)
        if self.secrets == ("seed",):
            text = text.replace("a secret", "the seed, not the key,")
        elif self.secrets:
            text = text.replace("a secret", " with ".join(f"the {name}" for name in self.secrets))
        if self.made_at and self.made_at != Frame(self.function, self.file, self.line):
            text += f" that was made in {_named(self.made_at)}"
        if self.forced_at:
            text += f", {NO_INPUT} (forced in {_named(self.forced_at)})"
        return text


class _Met(NamedTuple):
    path: Path
    hit: Hit

    @property
    def key(self) -> tuple[Spot, str]:
        return self.hit.spot, self.hit.kind


class Findings:
    """Replays the paths on which something was met, to learn what the first walk could not tell."""

    def __init__(self, walker: Walker, paths: list[Path]) -> None:
        """The paths of inputs come before the forced ones."""
        self._walker, self._firmware = walker, walker.simulator.firmware
        self._met = [_Met(path, hit) for path in paths for hit in path.hits]
        self._secrets = self._deciding()
        self._made = self._origins()

    def by_line(self) -> list[Finding]:
        """Those on the inputs' paths come first, and then the most frequent."""
        found = []
        for met in _grouped(self._met, self._line).values():
            by_context = _grouped(met, lambda each: each.hit.spot[0]).values()
            sightings = tuple(map(self._sighting, by_context))
            found.append(replace(self._finding(met), _sightings=sightings))
        return sorted(found, key=lambda finding: (finding.forced, -finding.times))

    def _line(self, met: _Met) -> Place:
        return Place.at(self._firmware.program.locate(self._chain(met.hit.spot)[0]), met.hit.kind)

    def _finding(self, met: list[_Met]) -> Finding:
        first, keys = met[0], {each.key for each in met}
        place, forced_at, made = self._line(first), first.path.first_forced_at, self._made.get(first.key)
        times: Counter[Path] = Counter()
        for path, hit in met:
            times[path] += hit.times
        return Finding(
            place.kind,
            place.function,
            place.file,
            place.line,
            tuple(sorted({self._chain(spot)[0] for spot, _ in keys})),
            max(times.values()),
            secrets=tuple(sorted({name for key in keys for name in self._secrets.get(key, ())})),
            forced=forced_at is not None,
            forced_at=forced_at and self._frame(forced_at),
            made_at=made and self._frame(made),
            cause=self._cause(first.hit.spot),
        )

    def _sighting(self, met: list[_Met]) -> Sighting:
        """It stands where the flaw is: where its address was made, and outside ladderlab's library."""
        finding = self._finding(met)
        place = own_place(self._cause(self._made.get(met[0].key, met[0].hit.spot)), finding.kind)
        return Sighting(
            place,
            finding.meaning,
            finding.cause,
            None if finding.kind in MEANINGS else finding.kind,
            is_blamed=True,
        )

    def _cause(self, spot: Spot) -> Cause:
        address, *calls = self._chain(spot)
        return cause_of(self._firmware, address, calls)

    def _chain(self, spot: Spot) -> Sequence[int]:
        """An instruction and its calls. A secret length or buffer is the doing of our generator's caller."""
        return outside_generator(self._firmware, (spot[1], *self._walker.stacks[spot[0]]))

    def _frame(self, spot: Spot) -> Frame:
        return Frame(*Place.at(self._firmware.program.locate(self._chain(spot)[0]))[:3])

    def _deciding(self) -> dict[tuple[Spot, str], set[str]]:
        """The secrets that decide each hit, when each is marked alone. If neither does, both do together."""
        names = list(self._walker.simulator.secrets)
        leaks = [met for met in self._met if met.hit.kind in MEANINGS]
        deciding: dict[tuple[Spot, str], set[str]] = {met.key: set() for met in leaks}
        for name in names if len(names) > 1 else ():
            tries: Counter[tuple[Spot, str]] = Counter()
            for path, met in _grouped(leaks, lambda each: each.path).items():
                keys = {
                    it.key for it in met if name not in deciding[it.key] and tries[it.key] < _PATHS_A_FINDING
                }
                if keys:
                    tries.update(keys)
                    for key in self._met_again(path, name, keys):
                        deciding[key].add(name)
        return {key: found or set(names) for key, found in deciding.items()}

    def _met_again(self, path: Path, secret: str, keys: set[tuple[Spot, str]]) -> set[tuple[Spot, str]]:
        """Which of these hits a path has with one secret marked. Most show where they first did with all."""
        first = max(hit.cycle for hit in path.hits if (hit.spot, hit.kind) in keys)
        for until in (first, path.end):
            hits = self._walker.hits(self._walker.follow(path.route, [secret], until + 1))
            found = keys.intersection((hit.spot, hit.kind) for hit in hits)
            if found == keys:
                break
        return found

    def _origins(self) -> dict[tuple[Spot, str], Spot]:
        """Where the first secret address of each access was made."""
        by_key = _grouped(self._met, lambda it: it.key)
        firsts = [met[0] for (_, kind), met in by_key.items() if kind in ("address", "cache")]
        origins: dict[tuple[Spot, str], Spot] = {}
        for path, met in _grouped(firsts, lambda each: each.path).items():
            until = max(each.hit.cycle for each in met) + 1
            made = self._walker.follow(
                path.route, self._walker.simulator.secrets, until, pointers=True
            ).made()
            origins |= {each.key: made.get(each.hit.spot, each.hit.spot) for each in met}
        return origins


def _named(frame: Frame) -> str:
    return str(Place(frame.function, frame.file, frame.line))


def _grouped(met: Iterable[_Met], key: Callable[[_Met], _Key]) -> dict[_Key, list[_Met]]:
    groups = defaultdict(list)
    for each in met:
        groups[key(each)].append(each)
    return groups
