"""A victim and a clone on the simulator, behind the interface of `attacks/glitch/bench.py`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.cause.path import RunPath
from ladderlab.assessments.faults.injecting import classify
from ladderlab.assessments.faults.rounds import step_starts
from ladderlab.assessments.key_recovery.blinding import swaps_of
from ladderlab.assessments.place import Cause
from ladderlab.attacks.glitch.bench import CannotAimError, Reply
from ladderlab.campaign import checks
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Indices, Mask, Rows, as_rows
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.records import Fault
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.signal.segment import MOST_SAMPLES, locate_steps

_LATE = 1.25
"""A run counts as silent once it has taken this many times as long as a healthy one."""
_REPLY_CYCLES = 100_000
"""The harness sends its reply within so many cycles."""
_LONGEST_INSTRUCTION = 64
"""The skipped instruction starts within so many cycles of the skip."""


class Strike(NamedTuple):
    """One faulted run of the victim."""

    run: Inputs
    cycle: int
    address: int
    """The instruction that was skipped."""
    reply: Reply


class Glitcher:
    """One firmware on the simulator. It is the clone, and the victim's runs go through it too."""

    def __init__(self, setup: Setup, workers: Workers) -> None:
        self._simulator = Simulator(setup.image, setup.timing, workers.threads)
        self._firmware, self.progress = setup.image, workers.progress
        self._cycles = max(self.healthy(setup.plan.inputs(0, 1)[0]).tolist()[0], setup.run_cycles)
        self._rises: dict[bytes, int] = {}
        self.faults = 0
        """How many faulted runs it has made as a clone."""

    def healthy(self, runs: Inputs) -> Indices:
        """The durations of runs without a fault, which must give the right outputs."""
        replies = self._simulator.replies(self._simulator.run(self._simulator.job(runs)))
        checks.check_finished(self._firmware.operation, runs, replies)
        return replies.cycles.astype(np.intp)

    def strike(self, run: Inputs, cycles: Sequence[int]) -> list[Strike]:
        """Repeat one run, each time with a skip at one of `cycles`."""
        # The time up to the trigger may depend on the bytes of the request.
        if (request := np.hstack([run.keys, run.points, run.seeds]).tobytes()) not in self._rises:
            self._rises[request] = self._simulator.cycles_to_trigger(run)
        rise = self._rises[request]
        faults = [Fault(rise + max(cycle, 0), "skip") for cycle in cycles]
        faulted = self._simulator.inject(run, faults, rise + int(_LATE * self._cycles) + _REPLY_CYCLES)
        strikes = []
        for row, cycle in enumerate(cycles):
            reply: Reply = "refused" if classify(faulted, row, b"")[0] == "detected" else "silent"
            if faulted.replies.has_output[row]:
                reply = faulted.replies.outputs[row].tobytes()
            strikes.append(Strike(run, cycle, faulted.addresses[row], reply))
        return strikes

    def cause_of(self, strike: Strike) -> Cause:
        """The skipped instruction, with its source line and its calls."""
        cycles = range(strike.cycle, strike.cycle + _LONGEST_INSTRUCTION)
        path = RunPath(self._simulator, strike.run, None, cycles)
        return path.causes(np.array([cycles[int(np.argmax(path.counters == strike.address))]]))[0]

    def executed(self, runs: Inputs) -> Mask:
        """The swaps of these runs. Outside code is taken to run the plain ladder."""
        ladder = self._firmware.ladder
        if self._firmware.own and ladder:
            rows = zip(runs.keys, runs.points, runs.seeds, strict=True)
            return np.array([list(ladder.executed_swaps(*map(bytes, row))) for row in rows]) == "1"
        if (swaps := swaps_of(self._firmware, runs)) is None:
            raise CannotAimError("the swaps that it executes are not known, so a clone can teach nothing")
        return swaps

    def run(self, key: bytes, point: bytes, seed: bytes, cycles: Sequence[int]) -> list[Reply]:
        self.progress("Trying skips on the clone", self.faults, self.faults + len(cycles))
        self.faults += len(cycles)
        return [
            each.reply for each in self.strike(own_inputs(as_rows([key]), point, as_rows([seed])), cycles)
        ]

    def durations(self, keys: Rows, point: bytes, seeds: Rows) -> Indices:
        return self.healthy(own_inputs(keys, point, seeds))

    def step_starts(self, key: bytes, point: bytes, seed: bytes) -> Indices:
        run = own_inputs(as_rows([key]), point, as_rows([seed]))
        return self._starts_in_trace(run) if self._firmware.own else step_starts(self._simulator, run)

    def swaps(self, keys: Rows, point: bytes, seeds: Rows) -> Mask:
        return self.executed(own_inputs(keys, point, seeds))

    def _starts_in_trace(self, run: Inputs) -> Indices:
        """Outside code marks no steps, so they are found in a trace of the clone that has no noise."""
        assert self._firmware.ladder is not None
        cycles, wanted = int(self.healthy(run)[0]), self._firmware.ladder.steps
        if cycles > MOST_SAMPLES:
            raise CannotAimError(f"its steps cannot be sought in a run of more than {MOST_SAMPLES:,} cycles")
        self.progress("Finding the clone's steps", 0, 1)
        rig = SimulatedRig(self._firmware, timing=self._simulator.timing, noise=0, jobs=1)
        try:
            steps = locate_steps(rig.record(run, Window(0, cycles, "cycles"))[0][0], expected_steps=wanted)
        except InputError:
            raise CannotAimError("a trace of the clone shows no steps") from None
        if len(steps) != wanted:
            raise CannotAimError(f"a trace of the clone shows {len(steps):,} steps, and not {wanted}")
        return np.append(steps.starts, steps.starts[-1] + steps.length)


class PlannedVictim:
    """The fixed key of a plan, with the plan's next seed in each run. It keeps a record for the judge."""

    def __init__(self, glitcher: Glitcher, plan: Plan, expected: int) -> None:
        self._glitcher, self._plan, self._expected = glitcher, plan, expected
        self.strikes: list[Strike] = []

    def run(self, point: bytes, cycle: int) -> Reply:
        done = len(self.strikes)
        self._glitcher.progress("Striking the victim", done, max(self._expected, done + 1))
        self.strikes += self._glitcher.strike(self._next_run(point), [cycle])
        return self.strikes[-1].reply

    def duration(self, point: bytes) -> int:
        return int(self._glitcher.healthy(self._next_run(point))[0])

    def _next_run(self, point: bytes) -> Inputs:
        return replace(
            self._plan.inputs(len(self.strikes), len(self.strikes) + 1)[0], points=as_rows([point])
        )


def own_inputs(keys: Rows, point: bytes, seeds: Rows) -> Inputs:
    return Inputs(keys, as_rows([point] * len(keys)), seeds, seeds)
