"""Draws the faults, injects them into one healthy run, and sorts what comes of each."""

from __future__ import annotations

import random
from collections.abc import Sequence

from ladderlab.assessments.faults.result import FaultResult, Trial
from ladderlab.campaign import checks
from ladderlab.campaign.cluster_rig import PackedRig
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.errors import RigError
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.simulator import Audit, Fault, Faulted, Simulator

PIECE = 100
"""So many faults share one healthy run, and make one step of the progress bar."""
HANG_FACTOR = 3
"""A run has hung after this many times the cycles of a healthy one. A ladder that starts again needs two."""

_REFUSALS = [status for status in Status if status.is_refusal]


def draw_faults(
    audit: Audit, widths: Sequence[int], kinds: Sequence[str], count: int, seed: int
) -> list[Fault]:
    """Faults of each of `kinds` in turn, at a uniform time.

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
    faults = []
    for index in range(count):
        kind = kinds[index % len(kinds)]
        cycle, place = (
            start + int(uniform() * (stop - start)),
            places[kind][int(uniform() * len(places[kind]))],
        )
        faults.append(Fault(cycle, kind, *place))  # type: ignore[arg-type]
    return sorted(faults)


def classify(faulted: Faulted, row: int, expected: bytes) -> tuple[str, str | None]:
    """The outcome of one run, and the kind of its crash."""
    replies = faulted.replies
    if replies.has_output[row]:
        return "harmless" if replies.outputs[row].tobytes() == expected else "wrong_output", None
    if row in faulted.crashes:
        return "crashed", "hang" if faulted.crashes[row] == "cycle-limit" else faulted.crashes[row]
    return ("detected", None) if replies.status[row] in _REFUSALS else ("crashed", "bad-reply")


def _inject_on_worker(packed: PackedRig, inputs: Inputs, faults: list[Fault], limit: int) -> Faulted:
    rig = packed.open()
    return Simulator(rig.firmware, rig.settings()["timing"], jobs=1).inject(inputs, faults, limit)


def run_campaign(setup: Setup, kinds: Sequence[str], count: int, workers: Workers) -> FaultResult:
    """Strike `count` runs of the fixed key and point of `setup`, each with one fault."""
    firmware, plan, cluster, progress = setup.image, setup.plan, workers.cluster, workers.progress
    simulator = Simulator(firmware, setup.timing, workers.threads)
    inputs, _ = plan.inputs(0, 1)
    (audit,) = simulator.trace_secrets(inputs)
    if audit.error:
        raise audit.error
    checks.check_finished(firmware.operation, inputs, audit.replies)
    if not audit.complete:
        raise RigError(
            f"a run without faults did not pass through {firmware.function}, so there is nowhere to put them"
        )
    names, widths = zip(*simulator.registers, strict=True)
    faults = draw_faults(audit, widths, kinds, count, plan.seed)
    limit = HANG_FACTOR * (audit.span[0] + int(audit.replies.cycles[0]))

    size = PIECE if cluster else PIECE * -(-simulator.jobs // 4)
    pieces = [faults[start : start + size] for start in range(0, count, size)]
    if cluster is None:
        results = (simulator.inject(inputs, piece, limit) for piece in pieces)
    else:
        with setup.open_rig(1) as rig:
            packed = PackedRig.pack(rig)
        results = cluster.map(_inject_on_worker, ((packed, inputs, piece, limit) for piece in pieces))

    trials: list[Trial] = []
    expected = audit.replies.outputs[0].tobytes()
    progress("Injecting faults", 0, count)
    for piece, faulted in zip(pieces, results, strict=True):
        for row, fault in enumerate(piece):
            outcome, crash = classify(faulted, row, expected)
            trials.append(
                Trial(
                    cycle=fault.cycle - audit.span[0],
                    kind=fault.kind,
                    place=_place(fault, names),
                    bit=None if fault.kind == "skip" else fault.bit,
                    address=faulted.addresses[row],
                    outcome=outcome,
                    crash=crash,
                    output=faulted.replies.outputs[row].tobytes() if outcome == "wrong_output" else None,
                )
            )
        progress("Injecting faults", len(trials), count)
    return FaultResult(
        firmware=firmware,
        timing=simulator.timing,
        seed=plan.seed,
        point=plan.point,
        cycles=audit.span[1] - audit.span[0],
        registers=tuple(names[index] for index in audit.registers),
        ram_bytes=len(audit.ram),
        trials=tuple(trials),
        _setup=setup,
    )


def _place(fault: Fault, registers: Sequence[str]) -> str | None:
    if fault.kind == "skip":
        return None
    return registers[fault.place] if fault.kind == "register" else f"{fault.place:#x}"
