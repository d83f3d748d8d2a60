"""The simulator as a rig that keeps its RAM from run to run, as a board does."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ladderlab.core.window import Window
from ladderlab.firmware.foreign import ForeignProgram
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import SIMULATOR_KEEPING_RAM, Inputs, Replies
from ladderlab.rigs.sim.engine import Call, Job, Outcomes, Recording
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator

_Device = Callable[[Job, Recording | None], Outcomes]
"""Makes one run, and keeps what that leaves in RAM for the next."""


def _booted(simulator: Simulator) -> _Device:
    """Firmware with our main loop stays in one machine, which is sent request after request."""
    machine = simulator.live()

    def run(job: Job, recording: Recording | None) -> Outcomes:
        assert not isinstance(job.start, Call)
        return simulator.checked(Outcomes(*machine.exchange(job.start.tobytes(), job.limit, recording)))

    return run


def _called(simulator: Simulator, program: ForeignProgram) -> _Device:
    """Another toolchain's image gets the RAM of its last call.

    Our generator lies above that RAM and starts afresh with each seed, as it does in our main loop.
    """
    start, size = program.ram.start, program.hook_ram - program.ram.start
    others, machine = simulator.other_rams, simulator.live()
    held = b"".join(machine.read(*stretch) for stretch in (*others.stretches, (start, size)))
    table = np.frombuffer(held, np.uint8)[np.newaxis].copy()
    ram = table[:, len(others) :]

    def run(job: Job, recording: Recording | None) -> Outcomes:
        assert isinstance(job.start, Call)
        output, length = job.start.read
        for address, blank in simulator.caller.blank:
            ram[:, address - start :][:, :blank] = 0
        call = job.start._replace(
            memory=[*others.blocks(table, start), *job.start.memory], read=(start, size)
        )
        job = job._replace(start=call, read_first=others.stretches)
        outcomes = simulator.run(job, recording and recording._replace(finish=True))
        table[:], result = np.hsplit(outcomes.replies, [table.size])
        return outcomes._replace(replies=np.hstack([ram[:, output - start :][:, :length], result]))

    return run


def _alone(recording: Recording, row: slice) -> Recording:
    sink = recording.sink
    return recording._replace(
        seeds=recording.seeds[row], sink=(sink[0], sink[1][row]) if isinstance(sink, tuple) else sink[row]
    )


class KeptRamRig(SimulatedRig):
    """It is powered on once, and makes its runs one after another, in the order in which they are given."""

    abilities = SIMULATOR_KEEPING_RAM

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "keep_ram": True}

    @cached_property
    def _device(self) -> _Device:
        program = self.firmware.program
        if isinstance(program, ForeignProgram):
            return _called(self.simulator, program)
        return _booted(self.simulator)

    def _make(
        self, inputs: Inputs, window: Window | None, finish: bool, recording: Recording | None
    ) -> Replies:
        if not len(inputs):
            return super()._make(inputs, window, finish, recording)
        job, each = self.simulator.job(inputs, window, finish=finish), []
        for row in (slice(run, run + 1) for run in range(len(inputs))):
            each.append(self._device(job.part(row), recording and _alone(recording, row)))
        return self.simulator.replies(Outcomes.joined(each))


def calls_keep_time(firmware: Firmware, inputs: Inputs, window: Window, timing: str | None) -> bool:
    """Whether these runs, made in a row, hold the trigger high equally long. The first may be longer."""
    rig = KeptRamRig(firmware, timing=timing, jobs=1)
    return not np.ptp(rig._make(inputs, window, False, None).cycles[1:])
