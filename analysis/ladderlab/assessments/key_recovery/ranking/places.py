"""Maps what a profile reads to the code. The places come from the clone alone, so no seed changes them."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.cause import Listing, cause_of, own_place, place_of
from ladderlab.assessments.place import Place, Sighting
from ladderlab.attacks.common.words import Cut
from ladderlab.attacks.profiling.profile import Profile
from ladderlab.attacks.profiling.runs import Secret
from ladderlab.attacks.profiling.stretch import Stretch
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.errors import LadderlabError
from ladderlab.firmware.image import Firmware

_MOST_SAMPLES, _MOST_PLACES = 256, 3
"""Of each value, this many of the strongest samples are looked up, and this many of their lines are named."""
_LEAST_SHARE = 0.5
"""A sample counts if it is at least half as strong as the strongest of its value."""
_STEP = 6
"""A column of the steps is looked up in this one: past the small first ones, and quick to reach."""


class Source(NamedTuple):
    """The samples of a trace that show one kind of value, each in standard deviations of chance."""

    value: str
    samples: Indices
    sigmas: Doubles


def secrets_of(profile: Profile) -> dict[Secret, str]:
    """Each secret whose bytes a profile may read, and what it is called."""
    scalar = "the blinded scalar" if profile.ladder.blinded else "the scalar"
    return {"key": "the key", "folded": "the folded key", "scalar": scalar}


def step_sources(profile: Profile) -> list[Source]:
    """What the steps show. Here the samples are the columns of the grid."""
    sources = []
    for model in profile.models:
        bit = "the scalar's bit" if model.key_bits else "the swap bit"
        names = [bit] if model.plain else []
        names += [f"one share of {bit}", f"the other share of {bit}"] if model.shares else []
        for name, part in zip(names, model.parts, strict=True):
            sources.append(Source(name, np.arange(len(part.sigmas)), np.abs(part.sigmas).astype(np.float64)))
    return sources


def byte_sources(profile: Profile) -> list[Source]:
    sources = []
    for stretch in profile.stretches:
        for secret, name in secrets_of(profile).items():
            if hits := _hits(stretch, secret):
                samples, sigmas = np.array(hits).T
                sources.append(Source(f"a byte of {name} {stretch.name}", samples.astype(np.intp), sigmas))
    return sources


def _hits(stretch: Stretch, secret: Secret) -> list[tuple[int, float]]:
    """The samples of a secret's bytes, if any model of them or of its words held in fresh runs."""
    if not any(secret == ("key" if isinstance(subject, Cut) else subject) for subject, _ in stretch.models):
        return []
    return [hit for (subject, _), hits in stretch.hits.items() if subject == secret for hit in hits]


def sightings_of(profile: Profile, setup: Setup, firmware: Firmware) -> list[Sighting]:
    """The lines at which each value shows most. There is at least one place."""
    sources, found = byte_sources(profile), dict[Place, Sighting]()
    if profile.steps is not None:
        grid = profile.steps.grid
        start = int(grid.starts[min(_STEP, len(grid.starts) // 2)])
        sources[:0] = [each._replace(samples=each.samples + start) for each in step_sources(profile)]
    sources = [_strongest(each, profile.layout.samples) for each in sources]
    if sources and setup.firmware is not None:
        with suppress(LadderlabError):  # a board can run code that the simulator cannot
            listing = Listing.of(setup, Plan("fixed", 0, operation=firmware.operation).inputs(0, 1)[0])
            for value, samples, sigmas in sources:
                causes = listing.causes(samples, None if setup.sees_inside else profile.layout.samples)
                lines = [own_place(cause) for cause in causes]
                for line in list(dict.fromkeys(lines))[:_MOST_PLACES]:
                    at = lines.index(line)
                    text = f"{value}: {sigmas[at]:.0f} σ on the clone, at sample {samples[at]:,}"
                    found.setdefault(line, Sighting(place_of(causes[at]), text, causes[at]))
    if found:
        return list(found.values())
    entry = cause_of(firmware, firmware.program.symbol(firmware.function))
    return [Sighting(place_of(entry), "somewhere in this function: the samples cannot be placed", entry)]


def _strongest(source: Source, length: int) -> Source:
    order = np.argsort(-source.sigmas, kind="stable")[:_MOST_SAMPLES]
    order = order[source.sigmas[order] >= _LEAST_SHARE * source.sigmas.max()]
    return Source(source.value, source.samples[order].clip(0, length - 1), source.sigmas[order])
