"""The simulator as a rig."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab import _engine
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError, RigError
from ladderlab.core.slices import STEP_CYCLES, SliceWindow
from ladderlab.core.window import Window
from ladderlab.firmware.calling import refusal_advice
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.protocol import Status
from ladderlab.firmware.spans import Spans
from ladderlab.rigs.base import SIMULATOR, Inputs, Replies, Rig
from ladderlab.rigs.sim.engine import Recording
from ladderlab.rigs.sim.models import ModelChoice, PowerModel, load_model
from ladderlab.rigs.sim.probe import Probe, probe_for
from ladderlab.rigs.sim.recycle import Recycler
from ladderlab.rigs.sim.simulator import Simulator, extreme_runs
from ladderlab.rigs.sim.slices import record_slices

JITTER_PERIOD = 2000
"""The cycles between pauses in a window of cycles, which has no steps."""


class SimulatedRig(Rig):
    abilities = SIMULATOR
    model: PowerModel

    def __init__(
        self,
        firmware: Firmware,
        *,
        timing: str | None = None,
        model: ModelChoice | None = None,
        noise: float = 1.0,
        jitter: float = 0.0,
        samples_per_cycle: int = 1,
        jobs: int | None = None,
    ) -> None:
        self.firmware = firmware
        self._simulator = Simulator(firmware, timing, jobs)
        self.model = load_model(model, firmware.target)
        self._probe = probe_for(self.model.leakage, noise, samples_per_cycle)._replace(jitter=jitter)
        self._settings = {"noise": noise, "jitter": jitter, "samples_per_cycle": samples_per_cycle}
        self._memory = Recycler()
        self._spans: dict[Window, tuple[Probe, int, int]] = {}

    def settings(self) -> dict[str, Any]:
        return {"timing": self._simulator.timing, "model": self.model.reference, **self._settings}

    def settings_for(self, window: Window) -> dict[str, Any]:
        spacing = {STEP_CYCLES: self.step_cycles(window)} if isinstance(window, SliceWindow) else {}
        return self.settings() | spacing

    def step_cycles(self, window: SliceWindow) -> int:
        return window.step_cycles(len(self.cycles(window.whole)))

    def samples(self, window: Window) -> int:
        if isinstance(window, SliceWindow):
            return window.samples(int(self._settings["samples_per_cycle"]))
        probe, _, cycles = self._span(window)
        return _engine.trace_samples(probe, cycles)

    def run(self, inputs: Inputs) -> Replies:
        return self._make(inputs, None, True, None)

    def record(
        self, inputs: Inputs, window: Window, *, finish: bool = False
    ) -> tuple[NDArray[np.int16], Replies]:
        if isinstance(window, SliceWindow):
            return record_slices(self, inputs, window, self.step_cycles(window), finish=finish)
        traces = self._memory.empty(len(inputs), self.samples(window))
        return traces, self._record(inputs, window, finish, traces)

    def accumulate(
        self, inputs: Inputs, window: Window, sets: NDArray[np.uint8], moments: _engine.Moments
    ) -> Replies:
        if window.slice:
            return super().accumulate(inputs, window, sets, moments)
        return self._record(inputs, window, False, (moments, np.ascontiguousarray(sets)))

    def program_counters(self, inputs: Inputs, window: Window) -> NDArray[np.uint32]:
        """The instruction behind each sample of the first input's trace; with jitter, on average."""
        _, skip, cycles = self._span(window)
        counters = self._simulator.program_counters(self._simulator.job(inputs[:1], window), skip, cycles)
        counters = np.pad(counters, (0, cycles - len(counters)), "edge" if len(counters) else "constant")
        if self.samples(window) == cycles:
            return counters
        return counters[self.cycles_behind(np.arange(self.samples(window)), window) - skip]

    @property
    def code(self) -> Spans:
        """The addresses of the image's instructions."""
        return self.firmware.program.code_space

    @property
    def simulator(self) -> Simulator:
        return self._simulator

    @property
    def reach(self) -> int:
        """For how many cycles after its own an instruction can show in the samples."""
        return len(self._probe.taps) - 1 + max([0, *(term.offset for term in self._probe.terms)])

    def cycles(self, window: Window) -> range:
        """The cycles that a trace covers, counted from the trigger's rise."""
        _, skip, cycles = self._span(window)
        return range(skip, skip + cycles)

    def cycles_behind(self, samples: Indices, window: Window) -> Indices:
        """The one of `cycles` in which each of these samples is taken; with jitter, on average."""
        probe, skip, cycles = self._span(window)
        width = self._settings["samples_per_cycle"]
        if isinstance(window, SliceWindow):
            samples = window.in_whole(samples, self.step_cycles(window), int(width))
        if probe.jitter:
            period = probe.jitter_period
            cycle = (samples - probe.jitter / 2) * period / (period * width + probe.jitter / 2)
            return skip + cycle.clip(0, cycles - 1).astype(np.intp)
        return skip + (samples // int(width)).clip(0, cycles - 1)

    def record_from_rise(
        self, inputs: Inputs, window: Window, cycles: int
    ) -> tuple[NDArray[np.int16], Replies]:
        """So many cycles from the trigger's rise on, whatever the window's length: runs x cycles x phases."""
        traces = np.empty((len(inputs), _engine.trace_samples(self._probe, cycles)), np.int16)
        seeds = np.ascontiguousarray(inputs.noise_seeds)
        recording = Recording(self._probe, 0, cycles, seeds, window.unit == "steps", traces)
        outcomes = self._simulator.run(self._simulator.job(inputs, window, finish=False), recording)
        return traces.reshape(len(inputs), cycles, -1), self._simulator.replies(outcomes)

    def bare(self) -> SimulatedRig:
        """A rig whose samples have no noise and no tail, and change with any term of this one's model."""
        rig = SimulatedRig(self.firmware, timing=self._simulator.timing, jobs=self._simulator.jobs)
        # Unequal weights keep the changes of two terms from cancelling.
        terms = [term._replace(weight=1.0 + index) for index, term in enumerate(self._probe.terms)]
        rig._probe = Probe(terms, self._probe.levels, pulse=self._probe.pulse)
        return rig

    def _record(
        self,
        inputs: Inputs,
        window: Window,
        finish: bool,
        sink: NDArray[np.int16] | tuple[_engine.Moments, NDArray[np.uint8]],
    ) -> Replies:
        seeds = np.ascontiguousarray(inputs.noise_seeds)
        # In a window of steps the firmware stops by itself, and says so.
        recording = Recording(*self._span(window), seeds, finish or window.unit == "steps", sink)
        return self._make(inputs, window, finish, recording)

    def _make(
        self, inputs: Inputs, window: Window | None, finish: bool, recording: Recording | None
    ) -> Replies:
        job = self._simulator.job(inputs, window, finish=finish)
        return self._simulator.replies(self._simulator.run(job, recording))

    def _span(self, window: Window) -> tuple[Probe, int, int]:
        """The probe for a window, the cycles between the trigger and its start, and its length."""
        if window not in self._spans:
            if not (high := self._high(window)) and window.start == 0:
                target = self.firmware.target
                raise RigError(
                    f"the trigger never rises on {target.name}: its HAL must make pin "
                    f"{target.chip['trigger_pin']}, which its target.toml names, an output and drive it"
                )
            if window.unit == "steps":
                skip, cycles, period = 0, high, -(-high // (window.stop - window.start))
            else:
                skip, cycles, period = window.start, min(window.stop, high) - window.start, JITTER_PERIOD
            if cycles <= 0:
                title = self.firmware.operation.title
                raise InputError(
                    f"the window starts at cycle {skip:,}, but {title} takes only {high:,} cycles"
                )
            self._spans[window] = self._probe._replace(jitter_period=period), skip, cycles
        return self._spans[window]

    def _high(self, window: Window) -> int:
        """How long the trigger is high."""
        if window.steps is None:
            replies = extreme_runs(self.firmware, self._simulator.timing)
        else:
            job = self._simulator.job(Inputs.extreme(self.firmware.operation), window, finish=False)
            replies = self._simulator.replies(self._simulator.run(job))
        if (replies.status == Status.REFUSED).all():
            raise InputError(
                f"the function returned an error for each input that sizes a window. {refusal_advice()}"
            )
        for status in map(Status, replies.status):
            if status not in (Status.OK, Status.STOPPED, Status.REFUSED):
                raise RigError(f"the firmware did not run the window {window.span}: {status.reason}")
        return int(replies.cycles.max())
