"""A board on a ChipWhisperer as a rig."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import humanize
import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError, RigError, warn
from ladderlab.core.progress import notes
from ladderlab.core.slices import STEP_CYCLES, SliceWindow
from ladderlab.core.window import Window
from ladderlab.core.wording import counted, option
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.base import BOARD, Glitcher, Inputs, Replies, Rig
from ladderlab.rigs.chipwhisperer.gain import ClipWatch
from ladderlab.rigs.chipwhisperer.glitch_output import GlitchOutput
from ladderlab.rigs.chipwhisperer.glitcher import ScopeGlitcher
from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES, Layout, lay_out, streaming
from ladderlab.rigs.chipwhisperer.link import RetryCause, RetryRun
from ladderlab.rigs.chipwhisperer.runner import PreparedRun, Runner, Shot, prepare
from ladderlab.rigs.chipwhisperer.scope import Sampling
from ladderlab.rigs.chipwhisperer.segments import are_in_step, lay_out_slices
from ladderlab.rigs.chipwhisperer.station import Station
from ladderlab.rigs.chipwhisperer.tuning import Tuning
from ladderlab.rigs.glitch import GlitchRequest
from ladderlab.rigs.sim.rig import SimulatedRig

_RAN = (Status.OK, Status.STOPPED)
_TRACES_FOR_EACH_WHOLE_RUN = BOARD.stored_whole_runs.interval / BOARD.stored_whole_runs.runs
_ALL_CYCLES = Window(0, 2**48, "cycles")


class HardwareRig(Rig):
    """Opening this rig takes hold of the scope, and flashes the board unless it runs the firmware."""

    abilities = BOARD

    def __init__(
        self,
        firmware: Firmware,
        *,
        serial: str | None = None,
        gain: float | None = None,
        phase: float | str | None = None,
        samples_per_cycle: int = 1,
    ) -> None:
        self.firmware, self._operation = firmware, firmware.operation
        self._per_cycle = samples_per_cycle
        self._layouts: dict[Window, Layout] = {}
        self._clipping = ClipWatch()
        self._station = Station(serial)
        self._scope, self._model = self._station.scope, self._station.scope.model
        self.counts_cycles = not self._model.is_nano
        try:
            self._check_sampling()
            self._tuning = Tuning(self._station, firmware.target.name, samples_per_cycle, gain, phase)
            notes.info(f"Using {self._scope.device} with {firmware.target.title}.")
            self._station.install(firmware)
            self._station.set_sampling(Sampling(samples_per_cycle, self._model.bits))
            self._runner = Runner(self._station, self._operation)
        except BaseException:
            self._station.close()
            raise

    @property
    def retries(self) -> dict[str, int]:
        return dict(self._runner.retries)

    def settings(self) -> dict[str, Any]:
        # Where no window has been named yet, the gain has to suit a buffer and a stream alike.
        plain = Layout(Sampling(self._per_cycle, self._model.bits), [])
        stream = streaming(self._scope, self._per_cycle) if self._model.is_husky else None
        self._tuning.settle(self._public_samples, [plain, stream] if stream else [plain])
        device = self._scope.device
        return {
            "scope": device.model.name,
            "serial": device.serial,
            "samples_per_cycle": self._per_cycle,
            **self._tuning.settings(),
        }

    def settings_for(self, window: Window) -> dict[str, Any]:
        layout = self._ready(window)
        return (
            self.settings()
            | {"bits": layout.sampling.bits}
            | ({"streamed": True} if layout.sampling.streams else {})
            | ({"stitched": len(layout.parts)} if len(layout.parts) > 1 else {})
            | ({STEP_CYCLES: layout.segments.spacing // self._per_cycle} if layout.segments else {})
        )

    def samples(self, window: Window) -> int:
        return self._layout(window).samples

    def announce(self, window: Window, traces: int, *, finish: bool = False) -> None:
        layout = self._ready(window)
        middle = layout.parts[len(layout.parts) // 2]
        with self._scope.segmenting(layout.segments):
            self._runner.shoot(self._public_runs(middle.window, finish)[0], layout.span(middle))
        each = self._runner.last_seconds * len(layout.parts)
        seconds = traces * (each + self._runner.whole_seconds / _TRACES_FOR_EACH_WHOLE_RUN)
        how = f", each stitched from {len(layout.parts):,} runs," if len(layout.parts) > 1 else ""
        notes.info(f"{counted(traces, 'trace')}{how} will take about {duration_text(seconds)}.")

    def run(self, inputs: Inputs) -> Replies:
        span = (0, FEWEST_SAMPLES) if self.counts_cycles else None
        with self._scope.talking(), self._scope.not_streaming():
            return self._replies([self._runner.shoot(run, span) for run in prepare(self._operation, inputs)])

    def record(
        self, inputs: Inputs, window: Window, *, finish: bool = False
    ) -> tuple[NDArray[np.int16], Replies]:
        layout = self._ready(window)
        traces, shots = np.zeros((len(inputs), layout.samples), np.int16), []
        windows = {part.window for part in layout.parts}
        runs = {each: prepare(self._operation, inputs, each, finish=finish) for each in windows}
        with self._scope.segmenting(layout.segments):
            for row, trace in enumerate(traces):
                shots.append(self._take(layout, [runs[part.window][row] for part in layout.parts], trace))
                self._check_clipping(trace, layout.sampling)
        return traces, self._replies(shots)

    @contextmanager
    def glitching(self, asked: GlitchRequest) -> Iterator[Glitcher]:
        output = GlitchOutput(self._scope, asked)
        try:
            yield ScopeGlitcher(self._station, self._runner, self._operation, output, self._pace)
        finally:
            output.switch_off()

    def close(self) -> None:
        self._station.close()
        if self.retries:
            counts = ", ".join(f"{cause}: {count:,}" for cause, count in self.retries.items())
            warn(f"some runs were thrown away and made again ({counts})")
        if self._clipping.clipped:
            warn(f"{self._clipping.clipped:,} of {self._clipping.traces:,} traces have clipped samples")

    def _check_sampling(self) -> None:
        model = self._model
        if self._per_cycle not in model.multiples:
            choices = " or ".join(map(str, model.multiples))
            raise InputError(
                f"the {model.name} takes {option('samples_per_cycle')} {choices}, not {self._per_cycle}"
            )

    def _ready(self, window: Window) -> Layout:
        layout = self._layout(window)
        self._tuning.settle(self._public_samples, [layout])
        self._station.set_sampling(layout.sampling)
        return layout

    def _layout(self, window: Window) -> Layout:
        if window not in self._layouts and isinstance(window, SliceWindow):
            self._layouts[window] = lay_out_slices(self._scope, self._per_cycle, window, self._trigger_cycles)
        if window not in self._layouts:
            self._layouts[window] = lay_out(
                self._scope, self._per_cycle, window, self._trigger_cycles, self._operation.title
            )
        return self._layouts[window]

    @cached_property
    def _twin(self) -> SimulatedRig:
        return SimulatedRig(self.firmware, jobs=1)

    def _public_runs(self, window: Window, finish: bool = False) -> list[PreparedRun]:
        """Runs on inputs that hold no secret, by which to size a window, set the gain and time a trace."""
        return prepare(self._operation, Inputs.extreme(self._operation), window, finish=finish)

    def _trigger_cycles(self, window: Window) -> int:
        """How long the trigger is high on public inputs. A Nano cannot count that, so the simulator does."""
        if not self.counts_cycles:
            return self._twin.samples(window if window.unit == "steps" else _ALL_CYCLES)

        def count(run: PreparedRun) -> int:
            first, second = (self._runner.shoot(run, (0, FEWEST_SAMPLES)) for _ in range(2))
            if first.answer.status not in _RAN:
                reason = Status(first.answer.status).reason
                raise RigError(f"the firmware did not run {window}: {reason}")
            if abs(first.cycles - second.cycles) > 1:
                raise RetryRun(RetryCause.UNEVEN_PARTS)
            return first.cycles

        runs = self._public_runs(window)
        with self._scope.talking(), self._scope.not_streaming():
            return max(self._runner.retrying(partial(count, run)) for run in runs)

    def _pace(self) -> Fraction:
        """Each step is longer or shorter than in the simulator by the same whole number of cycles."""
        if not (steps := self.firmware.variant.steps) or self.firmware.own:
            return Fraction(1)
        simulated = self._twin.samples(Window(0, steps))
        return 1 + Fraction(
            round((self._trigger_cycles(Window(0, steps)) - simulated) / steps) * steps, simulated
        )

    def _take(self, layout: Layout, runs: Sequence[PreparedRun], trace: NDArray[np.int16]) -> Shot:
        """Fill one trace. All its runs have the same seed, so they must take equally long."""

        def attempt() -> Shot:
            filled, cycles = 0, dict[Window, int]()
            for part, run in zip(layout.parts, runs, strict=True):
                shot = self._runner.shoot(run, layout.span(part))
                if shot.samples is None or shot.answer.status not in _RAN:
                    trace[:] = 0
                    break
                if abs(cycles.setdefault(part.window, shot.cycles) - shot.cycles) > 1:
                    raise RetryRun(RetryCause.UNEVEN_PARTS)
                if layout.segments and not are_in_step(layout.segments, shot.cycles, self._per_cycle):
                    raise RetryRun(RetryCause.UNEVEN_STEPS)
                trace[filled : filled + part.samples] = layout.kept(shot.samples, part)
                filled += part.samples
            return shot._replace(samples=None)

        return self._runner.retrying(attempt)

    def _public_samples(self, like: Layout) -> Iterator[NDArray[np.int16]]:
        """Samples that are taken as in this layout, though into the buffer.

        They are from a later step, and then from the first, whose values are nearly all zeros.
        """
        windows = [Window(8, 9), Window(0, 1)] if self.firmware.variant.steps > 8 else [_ALL_CYCLES]
        self._station.set_sampling(like.sampling._replace(streams=False))
        for window in windows:
            if self._model.is_nano:
                clocks = min(self._trigger_cycles(window) * self._per_cycle, self._scope.buffer)
            else:
                clocks = self._layout(window).samples * like.thinning
            size, run = max(min(clocks, self._scope.buffer), FEWEST_SAMPLES), self._public_runs(window)[0]
            for start in {max(clocks - size, 0) * third // 2 // like.thinning for third in range(3)}:
                if (samples := self._runner.shoot(run, (start * like.thinning, size)).samples) is not None:
                    yield samples[:: like.thinning]

    def _check_clipping(self, trace: NDArray[np.int16], sampling: Sampling) -> None:
        if self._clipping.is_too_much(trace, self._model.rails(sampling.bits)):
            remedy = "add an attenuator"
            if self._tuning.gain is not None:
                remedy = f"start again with {option('gain', round(self._tuning.gain - 6))}"
            raise RigError(f"the signal clips, which can hide a leak: {remedy}")

    def _replies(self, shots: Sequence[Shot]) -> Replies:
        size = self._operation.size("output")
        outputs = b"".join(shot.answer.payload or bytes(size) for shot in shots)
        return Replies(
            np.array([shot.answer.status for shot in shots], np.uint8),
            np.frombuffer(outputs, np.uint8).reshape(len(shots), size).copy(),
            np.array([shot.answer.payload is not None for shot in shots], np.bool_),
            np.array([shot.cycles for shot in shots], np.int64),
        )


def duration_text(seconds: float) -> str:
    """An estimate in words, to the second if it is short and otherwise to the minute."""
    return humanize.precisedelta(max(seconds, 1), "seconds" if seconds < 120 else "minutes", format="%.0f")
