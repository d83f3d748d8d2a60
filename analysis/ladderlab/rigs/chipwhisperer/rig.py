"""A board on a ChipWhisperer as a rig."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError, LadderlabWarning, RigError
from ladderlab.core.progress import notes
from ladderlab.core.window import Window
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.base import BOARD, Inputs, Replies, Rig
from ladderlab.rigs.chipwhisperer.gain import ClipWatch, Memory, find_gain
from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES, Layout, lay_out
from ladderlab.rigs.chipwhisperer.link import RetryCause, RetryRun
from ladderlab.rigs.chipwhisperer.runner import Run, Runner, Shot, prepare
from ladderlab.rigs.chipwhisperer.scope import Sampling
from ladderlab.rigs.chipwhisperer.station import Station
from ladderlab.rigs.sim.rig import SimulatedRig

_RAN = (Status.OK, Status.STOPPED)
# Captures check one whole run for about this many that stop early.
_TRACES_FOR_EACH_WHOLE_RUN = 128


class HardwareRig(Rig):
    abilities = BOARD

    def __init__(
        self,
        firmware: Firmware,
        *,
        serial: str | None = None,
        gain: float | None = None,
        samples_per_cycle: int = 1,
    ) -> None:
        self.firmware = firmware
        self._per_cycle, self._asked_gain = samples_per_cycle, gain
        self._layouts: dict[Window, Layout] = {}
        self._clipping = ClipWatch()
        self._station = Station(serial)
        self._scope, self._model = self._station.scope, self._station.scope.model
        self.counts_cycles = not self._model.is_nano
        try:
            self._check_options()
            notes.info(f"Using {self._scope.device} with {firmware.target.title}.")
            self._station.install(firmware)
            self._station.set_sampling(Sampling(samples_per_cycle, self._model.bits))
            self._runner = Runner(self._station)
        except BaseException:
            self._station.close()
            raise

    @property
    def retries(self) -> dict[str, int]:
        return dict(self._runner.retries)

    @cached_property
    def gain(self) -> float | None:
        """In dB. It is set when it is first needed, and never changes after that."""
        if self._model.gains is None:
            return None
        gain = self._asked_gain
        if gain is None:
            memory = Memory(self._scope.device.serial, self.firmware.target.name, self._per_cycle)
            known = memory.recall()
            gain = find_gain(self._peak_at, self._model.gains, known)
            memory.keep(gain)
            notes.info(f"The gain is {gain:g} dB" + (" as before." if gain == known else ", set by itself."))
            if known not in (None, gain):
                _warn(f"{known:g} dB no longer fits, so earlier captures do not compare with new ones")
        with self._scope.talking():
            self._scope.set_gain(gain)
        return gain

    def settings(self) -> dict[str, Any]:
        device, gain = self._scope.device, {} if self.gain is None else {"gain": self.gain}
        return {
            "scope": device.model.name,
            "serial": device.serial,
            "samples_per_cycle": self._per_cycle,
            **gain,
        }

    def settings_for(self, window: Window) -> dict[str, Any]:
        layout = self._layout(window)
        return (
            self.settings()
            | {"bits": layout.sampling.bits}
            | ({"streamed": True} if layout.sampling.streams else {})
            | ({"stitched": len(layout.parts)} if len(layout.parts) > 1 else {})
        )

    def samples(self, window: Window) -> int:
        return self._layout(window).samples

    def announce(self, window: Window, traces: int, *, finish: bool = False) -> None:
        layout = self._ready(window)
        middle = layout.parts[len(layout.parts) // 2]
        self._runner.shoot(
            prepare(Inputs.extreme(self.firmware.operation), middle.window, finish=finish)[0],
            layout.span(middle),
        )
        each = self._runner.last_seconds * len(layout.parts)
        seconds = traces * (each + self._runner.whole_seconds / _TRACES_FOR_EACH_WHOLE_RUN)
        how = f", each stitched from {len(layout.parts):,} runs," * (len(layout.parts) > 1)
        notes.info(f"{traces:,} trace{'s' * (traces != 1)}{how} will take about {duration_text(seconds)}.")

    def run(self, inputs: Inputs) -> Replies:
        span = (0, FEWEST_SAMPLES) if self.counts_cycles else None
        with self._scope.talking(), self._scope.not_streaming():
            return _replies([self._runner.shoot(run, span) for run in prepare(inputs)])

    def record(
        self, inputs: Inputs, window: Window, *, finish: bool = False
    ) -> tuple[NDArray[np.int16], Replies]:
        layout = self._ready(window)
        traces, shots = np.zeros((len(inputs), layout.samples), np.int16), []
        runs = {each: prepare(inputs, each, finish=finish) for each in {part.window for part in layout.parts}}
        for row, trace in enumerate(traces):
            shots.append(self._take(layout, [runs[part.window][row] for part in layout.parts], trace))
            self._check_clipping(trace, layout.sampling)
        return traces, _replies(shots)

    def close(self) -> None:
        self._station.close()
        if self.retries:
            counts = ", ".join(f"{trouble}: {count:,}" for trouble, count in self.retries.items())
            _warn(f"some runs were thrown away and made again ({counts})")
        if self._clipping.clipped:
            _warn(f"{self._clipping.clipped:,} of {self._clipping.traces:,} traces have clipped samples")

    def _check_options(self) -> None:
        model, gain = self._model, self._asked_gain
        if self._per_cycle not in model.multiples:
            choices = " or ".join(map(str, model.multiples))
            raise InputError(f"the {model.name} takes --samples-per-cycle {choices}, not {self._per_cycle}")
        if gain is not None and model.gains is None:
            raise InputError(f"the {model.name} has a fixed gain: leave out --gain")
        if gain is not None and model.gains is not None and not model.gains[0] <= gain <= model.gains[1]:
            low, high = model.gains
            raise InputError(f"the {model.name} takes a --gain from {low:g} to {high:g} dB, not {gain:g}")

    def _ready(self, window: Window) -> Layout:
        layout, _ = self._layout(window), self.gain
        self._station.set_sampling(layout.sampling)
        return layout

    def _layout(self, window: Window) -> Layout:
        if window not in self._layouts:
            self._layouts[window] = lay_out(self._scope, self._per_cycle, window, self._trigger_cycles)
        return self._layouts[window]

    @cached_property
    def _twin(self) -> SimulatedRig:
        return SimulatedRig(self.firmware, jobs=1)

    def _trigger_cycles(self, window: Window) -> int:
        """On public inputs. The Nano cannot count them, so there they are the simulator's."""
        if not self.counts_cycles:
            return self._twin.samples(window if window.unit == "steps" else Window(0, 2**48, "cycles"))

        def count(run: Run) -> int:
            first, second = (self._runner.shoot(run, (0, FEWEST_SAMPLES)) for _ in range(2))
            if first.answer.status not in _RAN:
                reason = Status(first.answer.status).reason
                raise RigError(
                    f"the firmware did not run {window.unit} {window.start}:{window.stop}: {reason}"
                )
            if abs(first.cycles - second.cycles) > 1:
                raise RetryRun(RetryCause.UNEVEN_PARTS)
            return first.cycles

        runs = prepare(Inputs.extreme(self.firmware.operation), window, finish=False)
        with self._scope.talking(), self._scope.not_streaming():
            return max(self._runner.retrying(partial(count, run)) for run in runs)

    def _take(self, layout: Layout, runs: Sequence[Run], trace: NDArray[np.int16]) -> Shot:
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
                trace[filled : filled + part.samples] = shot.samples[:: layout.thinning][: part.samples]
                filled += part.samples
            return shot._replace(samples=None)

        return self._runner.retrying(attempt)

    def _peak_at(self, gain: float) -> float:
        """Over the first steps, whose values are nearly all zeros, and later ones, whose values are not."""
        steps = self.firmware.variant.steps
        windows = [Window(0, 1), Window(8, 9)] if steps > 8 else [Window(0, 2**48, "cycles")]
        plain, peak = Sampling(self._per_cycle, self._model.bits), 0
        self._station.set_sampling(plain)
        with self._scope.talking():
            self._scope.set_gain(gain)
        for window in windows:
            layout, run = (
                self._layout(window),
                prepare(Inputs.extreme(self.firmware.operation), window, finish=False)[0],
            )
            size = max(min(layout.samples, self._scope.buffer), FEWEST_SAMPLES)
            for offset in {max(layout.samples - size, 0) * third // 2 for third in range(3)}:
                if (samples := self._runner.shoot(run, (offset, size)).samples) is not None:
                    peak = max(peak, int(np.abs(samples).max()))
        return peak / (1 << plain.bits - 1)

    def _check_clipping(self, trace: NDArray[np.int16], sampling: Sampling) -> None:
        half, step = 1 << self._model.bits - 1, 1 << self._model.bits - sampling.bits
        if self._clipping.is_too_much(trace, (-half, half - step)):
            remedy = (
                "add an attenuator" if self.gain is None else f"start again with --gain {self.gain - 6:g}"
            )
            raise RigError(f"the signal clips, which can hide a leak: {remedy}")


def _replies(shots: Sequence[Shot]) -> Replies:
    outputs = b"".join(shot.answer.payload or bytes(32) for shot in shots)
    return Replies(
        np.array([shot.answer.status for shot in shots], np.uint8),
        np.frombuffer(outputs, np.uint8).reshape(len(shots), 32).copy(),
        np.array([shot.answer.payload is not None for shot in shots], np.bool_),
        np.array([shot.cycles for shot in shots], np.int64),
    )


def duration_text(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def _warn(text: str) -> None:
    warnings.warn(text, LadderlabWarning, stacklevel=3)
