"""Injects faults into one healthy run, and sorts what comes of each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ladderlab.assessments.faults.trial import Trial
from ladderlab.campaign import checks
from ladderlab.campaign.cluster_rig import PackedRig
from ladderlab.campaign.during import call_in
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError, RigError
from ladderlab.firmware.external.pool import Pool
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.generator import draws, has_stand_in
from ladderlab.rigs.sim.records import Fault, Faulted
from ladderlab.rigs.sim.simulator import Simulator

PIECE = 80_000_000
"""Faults whose runs take about so many cycles share one healthy run, and one step of the progress bar."""
FEWEST_IN_PIECE, MOST_IN_PIECE = 8, 500
"""The healthy run must not cost more than the faulted ones, and a cluster needs several pieces to share."""
HANG_FACTOR = 3
"""A run has hung after this many times the cycles of a healthy one. A ladder that starts again needs two."""
_LONGEST_INSTRUCTION = 64

_REFUSALS = [status for status in Status if status.is_refusal]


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


class Injector:
    """The run of the fixed key and point of a setup, which must be right without a fault."""

    def __init__(self, setup: Setup, workers: Workers) -> None:
        self._setup, self._workers, self.firmware = setup, workers, setup.image
        self.simulator = Simulator(self.firmware, setup.timing, workers.threads)
        self.run, _ = setup.plan.inputs(0, 1)
        (self.audit,) = self.simulator.trace_secrets(self.run)
        if self.audit.error:
            raise self.audit.error
        with setup.open_rig(1) as rig:
            checks.check_on_rig(rig, self.run, self.audit.replies)
        if not self.audit.complete:
            raise RigError(
                f"a run without faults did not pass through {self.firmware.function}, "
                "so there is nowhere to put them"
            )
        self.cycles = int(self.audit.replies.cycles[0])
        """How long the trigger is high."""
        if self.firmware.own and not self.firmware.own.is_plain:
            self._end_span_at_return()
        if setup.during:
            call = call_in(self.simulator, self.run, setup.during, as_struck=True)
            start, stop = self.audit.span
            span = max(self.rise + call.start, start), min(self.rise + call.stop, stop)
            if span[0] >= span[1]:
                raise InputError(f"{setup.during.words} lies outside the part of the run that faults strike")
            self.audit = self.audit._replace(span=span)
        if pool := Pool.of(self.firmware):
            self.audit = self.audit._replace(ram=[at for at in self.audit.ram if at not in pool.addresses])

    def _end_span_at_return(self) -> None:
        """A fault that is due during the return would strike our harness, as it stores the result."""
        start, stop = self.audit.span
        cycles = min(_LONGEST_INSTRUCTION, stop - start)
        counters = self.simulator.program_counters(
            self.simulator.job(self.run), stop - self.rise - cycles, cycles
        )
        returning = int(np.cumprod(counters[::-1] == counters[-1]).sum())
        self.audit = self.audit._replace(span=(start, stop - returning + 1))

    @cached_property
    def spared(self) -> Indices:
        """The stretches of the span, in a `Fault`'s cycles, in which our generator serves outside code."""
        if not has_stand_in(self.firmware):
            return np.empty((0, 2), np.intp)
        return np.clip(self.rise + draws(self.simulator, self.run, as_struck=True), *self.audit.span)

    @cached_property
    def rise(self) -> int:
        """The cycle of a `Fault` in which the trigger rises."""
        return self.simulator.cycles_to_trigger(self.run)

    def strike(self, faults: Sequence[Fault], label: str, done: int, total: int) -> list[Trial]:
        """One run for each fault. The other arguments are for the progress bar."""
        simulator, cluster, start = self.simulator, self._workers.cluster, self.audit.span[0]
        limit = HANG_FACTOR * (start + self.cycles)
        rest = sum(max(start + self.cycles - fault.cycle, 1) for fault in faults)
        size = min(max(PIECE * len(faults) // rest, FEWEST_IN_PIECE), MOST_IN_PIECE)
        size *= 1 if cluster else simulator.jobs
        pieces = [list(faults[first : first + size]) for first in range(0, len(faults), size)]
        if cluster is None:
            results = (simulator.inject(self.run, piece, limit) for piece in pieces)
        else:
            with self._setup.open_rig(1) as rig:
                packed = PackedRig.pack(rig)
            results = cluster.map(_inject_on_worker, ((packed, self.run, piece, limit) for piece in pieces))

        trials: list[Trial] = []
        self._workers.progress(label, done, total)
        for piece, faulted in zip(pieces, results, strict=True):
            trials += (self._trial(fault, faulted, row) for row, fault in enumerate(piece))
            self._workers.progress(label, done + len(trials), total)
        return trials

    def _trial(self, fault: Fault, faulted: Faulted, row: int) -> Trial:
        outcome, crash = classify(faulted, row, self.audit.replies.outputs[0].tobytes())
        return Trial(
            cycle=fault.cycle - self.audit.span[0],
            kind=fault.kind,
            place=self._place(fault),
            bit=None if fault.kind == "skip" else fault.bit,
            address=faulted.addresses[row],
            outcome=outcome,
            crash=crash,
            output=faulted.replies.outputs[row].tobytes() if outcome == "wrong_output" else None,
        )

    def _place(self, fault: Fault) -> str | None:
        if fault.kind == "skip":
            return None
        return self.simulator.registers[fault.place][0] if fault.kind == "register" else f"{fault.place:#x}"
