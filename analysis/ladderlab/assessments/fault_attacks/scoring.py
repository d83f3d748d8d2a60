"""Lets a fault attack loose on a victim, searches for the key, and only then scores its bits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ladderlab.assessments.cause import place_of
from ladderlab.assessments.fault_attacks.devices import Glitcher, PlannedVictim, Strike
from ladderlab.assessments.fault_attacks.drawing import Picture
from ladderlab.assessments.fault_attacks.result import FaultAttackResult, noun_for
from ladderlab.assessments.key_recovery.blinding import varying_steps
from ladderlab.assessments.key_recovery.pool import Pool
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Score, Tally, score
from ladderlab.assessments.key_recovery.sightings import Evidence
from ladderlab.assessments.place import Sighting
from ladderlab.assessments.result import Coverage, Finding
from ladderlab.attacks.common.attack import Guess
from ladderlab.attacks.common.search import DEPTH, Found, as_text, find_key
from ladderlab.attacks.glitch.bench import QUICK_BITS, Bench, Bit, Haul, Victim
from ladderlab.attacks.glitch.rehearsal import Aim, Effect, effect_of
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Indices
from ladderlab.core.wording import counted, listed, sentences
from ladderlab.rigs.base import Inputs

_ENOUGH_BITS, _MOST_VICTIMS = 24, 5
"""A skip that tells few bits of a key is tried on further keys, until so many bits can be scored."""
_WORDS: dict[Effect, str] = {
    "wrong output": "gave a wrong output",
    "refused": "refused",
    "harmless": "harmless",
    "silent": "left the device silent",
}


class Scene(NamedTuple):
    """One attack on one firmware, once the clone has taught it where to strike."""

    name: str
    setup: Setup
    glitcher: Glitcher
    bench: Bench
    aim: Aim
    attack: Callable[[Victim, bytes], Haul]


class _Attempt(NamedTuple):
    haul: Haul
    strikes: list[Strike]
    public_key: bytes


def judged(scene: Scene) -> FaultAttackResult:
    """The result of the attack, with no control."""
    setup, ladder = scene.setup, scene.bench.ladder
    attempts = _attempts(scene)
    first = attempts[0]
    found = None
    if np.sum(first.haul.log_odds == 0) <= DEPTH:
        guess = Guess(first.haul.log_odds)
        found = find_key(guess, ladder, first.public_key, progress=scene.glitcher.progress)
    bits, scored = _scored(scene, attempts)
    effects = [effect_of(strike.reply, each.public_key) for each in attempts for strike in each.strikes]
    counts = Counter(effects)
    finding, grounds = _finding(found, scored, first.haul, counts, "aimed " + noun_for(setup))
    pool = Pool().plus(Tally(scored.scored - len(scored.wrong), scored.scored) if scored else None)
    cycles = [strike.cycle for each in attempts for strike in each.strikes]
    steps = _steps_at(scene, attempts, cycles)
    sighting = _sighting(scene, first)
    shown, swap_bits = _shown(first.haul, found)
    wrong = {bits[place] for place in scored.wrong} & set(first.haul.bits) if scored else set()
    return FaultAttackResult(
        scene.name,
        setup,
        finding,
        grounds,
        setup.image.subject,
        key=found.key if found else None,
        swap_bits=swap_bits,
        first_step=shown.start if shown else None,
        confidence=tuple(special.expit(np.abs(first.haul.log_odds[shown])).tolist()),
        bits_right=scored.share if scored else None,
        bits_scored=scored.scored if scored else 0,
        p_value=scored.p_value if scored else None,
        wrong_steps=tuple(sorted({shown.index(bit.step) for bit in wrong if bit.step in shown})),
        attempts=len(attempts),
        faults=len(effects),
        harmless=counts["harmless"],
        refusals=counts["refused"],
        wrong_outputs=counts["wrong output"],
        silences=counts["silent"],
        clone_faults=scene.glitcher.faults,
        offset=first.haul.offset,
        skipped=Evidence.of(sighting),
        _places=(sighting,) if finding else (),
        _covered=_coverage(scene, steps, pool, len(attempts)),
        _picture=Picture(
            ladder.steps, list(zip(steps, effects, strict=True)), bits, scored.wrong if scored else ()
        ),
    )


def _attempts(scene: Scene) -> list[_Attempt]:
    """The attack on the key of the setup, and on further keys if that gives some bits but too few."""
    like, attempts = scene.setup.plan, list[_Attempt]()
    seeds = [int.from_bytes(row.tobytes(), "big") for row in like.random("further victims", 1, _MOST_VICTIMS)]
    for plan in (like, *(Plan("fixed", seed, None, None, like.frozen_rng, like.operation) for seed in seeds)):
        victim = PlannedVictim(
            scene.glitcher, plan, QUICK_BITS if scene.bench.quick else scene.bench.ladder.steps
        )
        haul = scene.attack(victim, plan.public_key)
        attempts.append(_Attempt(haul, victim.strikes, plan.public_key))
        if haul.proven or not haul.bits or sum(len(each.haul.bits) for each in attempts) >= _ENOUGH_BITS:
            break
    return attempts


def _shown(haul: Haul, found: Found | None) -> tuple[range, str]:
    """The steps from the first guess to the last, and their bits. With a key, those are all, corrected."""
    if found:
        return range(len(found.bits)), as_text(found.bits)
    guessed = np.flatnonzero(haul.log_odds).tolist()
    steps = range(guessed[0], guessed[-1] + 1) if guessed else range(0)
    return steps, "".join("0?1"[int(np.sign(haul.log_odds[step])) + 1] for step in steps)


def _joined(runs: list[Inputs]) -> Inputs:
    return Inputs(*map(np.concatenate, zip(*(vars(run).values() for run in runs), strict=True)))


def _scored(scene: Scene, attempts: list[_Attempt]) -> tuple[list[Bit], Score | None]:
    """Each bit against the swap that its own run executed. A step of one scalar counts once."""
    varying = varying_steps(scene.setup.image, scene.bench.ladder)
    pairs = [
        (bit, each.strikes[bit.run].run) for each in attempts for bit in each.haul.bits if varying[bit.step]
    ]
    if not pairs:
        return [], None
    swaps = scene.glitcher.executed(_joined([run for _, run in pairs]))
    distinct = {
        (row.tobytes(), bit.step): (bit, row[bit.step]) for (bit, _), row in zip(pairs, swaps, strict=True)
    }
    bits, truth = zip(*distinct.values(), strict=True)
    return list(bits), score(
        np.array([bit.log_odds for bit in bits]), np.array(truth), 0, either_polarity=False
    )


def _finding(
    found: Found | None, scored: Score | None, haul: Haul, counts: Counter[Effect], noun: str
) -> tuple[Finding | None, str]:
    parts = [
        f"{counts[effect]:,} {'' if ' ' in words else 'was ' if counts[effect] == 1 else 'were '}{words}"
        for effect, words in _WORDS.items()
        if counts[effect]
    ]
    skips = f"Of {counted(counts.total(), noun)}, {listed(parts)}."
    if found:
        return "key recovered", f"The key matches the public key. {skips}"
    changes = (
        "Each run has a scalar of its own, so the bits do not add up to a key."
        if haul.scalar_changes
        else None
    )
    if scored is None:
        return ("leaks" if haul.proven else None), sentences(skips, "No swap bit was read.")
    right = f"{scored.scored - len(scored.wrong)} of {scored.scored} swap bits are right"
    if scored.p_value < LEAK_LEVEL:
        return "leaks", sentences(f"{right}: not by chance (p = {scored.p_value:.0e}).", skips, changes)
    if haul.proven:
        return "leaks", sentences(f"A wrong output was predicted exactly, and {right}.", skips, changes)
    return None, sentences(f"{right}, which does not rule out guessing (p = {scored.p_value:.2g}).", skips)


def _step_starts(scene: Scene, strikes: list[Strike]) -> Indices:
    """When each step started in the run of each skip, and when the last one ended."""
    table = scene.aim.timetable
    starts = np.tile(table.starts, (len(strikes), 1))
    if table.per_swap:
        swaps = scene.glitcher.executed(_joined([strike.run for strike in strikes]))
        starts[:, 1:] += table.per_swap * np.cumsum(swaps, axis=1)
    return starts


def _steps_at(scene: Scene, attempts: list[_Attempt], cycles: list[int]) -> list[int]:
    """The step in which each skip struck."""
    starts = _step_starts(scene, [strike for each in attempts for strike in each.strikes])
    steps = (starts <= np.array(cycles)[:, np.newaxis]).sum(axis=1) - 1
    return [int(step) for step in np.clip(steps, 0, scene.bench.ladder.steps - 1)]


def _on_time(scene: Scene, attempt: _Attempt) -> list[Strike]:
    """The skips that fell where they were aimed. Where swaps take time, an attack must guess their number."""
    pairs = zip(attempt.strikes, _step_starts(scene, attempt.strikes), strict=True)
    return [strike for strike, starts in pairs if strike.cycle - attempt.haul.offset in starts]


def _sighting(scene: Scene, attempt: _Attempt) -> Sighting:
    """The instruction that was skipped most often, in the runs that gave bits if there are any."""
    strikes = [attempt.strikes[run] for run in sorted({bit.run for bit in attempt.haul.bits})]
    strikes = strikes or _on_time(scene, attempt) or attempt.strikes
    address, _ = Counter(strike.address for strike in strikes).most_common(1)[0]
    hits = [strike for strike in attempt.strikes if strike.address == address]
    cause = scene.glitcher.cause_of(min(hits, key=lambda strike: strike.cycle))
    offset = attempt.haul.offset
    when = (
        f"{counted(abs(offset), 'cycle')} {'before the end' if offset < 0 else 'after the start'} of a step"
    )
    return Sighting(
        place_of(cause, "skip"),
        f"{'skipped' if scene.setup.sees_inside else 'aimed at'} in {counted(len(hits), 'run')}, {when}",
        cause,
    )


def _coverage(scene: Scene, steps: list[int], pool: Pool, victims: int) -> Coverage:
    aim, length = scene.aim, scene.aim.timetable.length(scene.aim.step)
    tried = f"all {length:,}" if aim.tried >= length else f"{aim.tried:,} of the {length:,}"
    extent = (
        f"{tried} cycles of step {aim.step} tried on a {'' if scene.setup.sees_inside else 'simulated '}clone"
    )
    covered = Coverage.of_traces(scene.setup, pool.smallest_share, "share of swap bits right")
    return replace(
        covered,
        window=f"steps {min(steps)}:{max(steps) + 1}",
        varied=(*(["key"] if victims > 1 else []), *covered.varied, "fault"),
        models=(),
        extent=f"quick: about {QUICK_BITS} bits, too few for a key, and {extent}"
        if scene.bench.quick
        else extent,
    )
