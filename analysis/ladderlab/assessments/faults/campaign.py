"""One campaign on one firmware: faults at random, and then the aimed skips."""

from __future__ import annotations

import random
from collections.abc import Sequence

import numpy as np

from ladderlab.assessments.faults.aiming import aim
from ladderlab.assessments.faults.injecting import Injector
from ladderlab.assessments.faults.result import FaultResult
from ladderlab.assessments.faults.rounds import find_rounds
from ladderlab.campaign.during import call_in
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import RigError
from ladderlab.rigs.sim.generator import has_stand_in
from ladderlab.rigs.sim.records import Audit, Fault


def draw_faults(
    audit: Audit,
    widths: Sequence[int],
    kinds: Sequence[str],
    count: int,
    seed: int,
    spared: Indices | None = None,
) -> list[Fault]:
    """Faults of each of `kinds` in turn, at a uniform time outside the stretches `spared`.

    Every bit that the run uses is as likely as any other.
    """
    places = {
        "skip": [(0, 0)],
        "register": [(index, bit) for index in audit.registers for bit in range(widths[index])],
        "memory": [(address, bit) for address in audit.ram for bit in range(8)],
    }
    if unused := [kind for kind in kinds if not places[kind]]:
        raise RigError(f"the firmware uses no {unused[0]}, so no such fault can be placed")
    # Of Python's generator, only random() is promised to stay the same in every version.
    uniform = random.Random(seed).random
    start, stop = audit.span
    gaps = np.empty((0, 2), np.intp) if spared is None else spared
    passed = np.concatenate([[0], np.cumsum(np.diff(gaps))])
    opens, stop = gaps[:, 0] - passed[:-1], stop - int(passed[-1])
    faults = []
    for index in range(count):
        kind = kinds[index % len(kinds)]
        cycle, place = (
            start + int(uniform() * (stop - start)),
            places[kind][int(uniform() * len(places[kind]))],
        )
        cycle += int(passed[np.searchsorted(opens, cycle, "right")])
        faults.append(Fault(cycle, kind, *place))  # type: ignore[arg-type]
    return sorted(faults)


def run_campaign(setup: Setup, kinds: Sequence[str], count: int, workers: Workers) -> FaultResult:
    """Strike `count` runs of the fixed key and point of `setup`, each with one fault, and then aim skips."""
    injector = Injector(setup, workers)
    simulator, audit, plan = injector.simulator, injector.audit, setup.plan
    names, widths = zip(*simulator.registers, strict=True)
    trials = injector.strike(
        draw_faults(audit, widths, kinds, count, plan.seed, injector.spared), "Injecting faults", 0, count
    )
    wrong = [trial for trial in trials if trial.output]
    aimed, causes = None, []
    if wrong or "skip" in kinds:
        rounds = find_rounds(simulator, injector.run, injector.cycles, workers.progress)
        if setup.during:
            rounds = rounds.within(call_in(simulator, injector.run, setup.during), setup.during.number)
        aimed = aim(injector, rounds, trials) if "skip" in kinds else None
        struck = np.array([trial.cycle + audit.span[0] - injector.rise for trial in wrong], np.intp)
        causes = rounds.tree.causes(struck, np.array([trial.address for trial in wrong], np.intp))
    return FaultResult(
        firmware=setup.image,
        timing=simulator.timing,
        seed=plan.seed,
        point=plan.point,
        cycles=audit.span[1] - audit.span[0],
        registers=tuple(names[index] for index in audit.registers),
        ram_bytes=len(audit.ram),
        trials=tuple(trials),
        aimed=aimed,
        generator_cycles=int(np.diff(injector.spared).sum()) if has_stand_in(setup.image) else None,
        during=setup.during and str(setup.during),
        _causes=tuple(causes),
        _setup=setup,
    )
