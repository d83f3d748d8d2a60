"""The acceptance test of a kit. It flashes `base`, and every key that it uses is public."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderlab.campaign.checks import check_whole_runs, require_accepted
from ladderlab.campaign.plan import Plan
from ladderlab.checkup.result import Check, Figures, TTest
from ladderlab.checkup.software import known_inputs
from ladderlab.core.errors import LadderlabError
from ladderlab.core.progress import notes
from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.recipe import DEFAULT_VARIANT
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.base import Inputs, Rig
from ladderlab.rigs.chipwhisperer.rig import HardwareRig
from ladderlab.rigs.chipwhisperer.station import Station
from ladderlab.rigs.sim.rig import SimulatedRig

_SEED = 1
# The first steps work on zeros and small numbers.
_WINDOW = Window(8, 9)
_RANDOM_POINTS, _REPEATS, _TRACES = 4, 32, 400
# This is twice the simulator's largest error against silicon, under the timing that fits the chip.
_CYCLE_ERROR = 0.03
# Either edge of the trigger can be counted a cycle early or late.
_COUNT_ERROR = 2
# The least signal, as a share of the noise. Noise alone leaves 0.18 in the mean of 32 runs.
_LEAST_SIGNAL = 0.5
_SIGNAL_PATH = "Check the cable from the shunt to the Measure input, and that no jumper bridges the shunt"


def check_kit(
    target: str | None, curve: str | None, serial: str | None, t_test: TTest, figures: Figures
) -> Iterator[Check]:
    """Flash the board and test it. What is measured goes into `figures` at once, to outlast a failure."""
    try:
        firmware = _flash(target, curve, serial, figures)
    except LadderlabError as error:
        yield Check("flash", "failed", str(error))
        return
    yield Check("flash", "ok", firmware.identity)
    kit = _Kit(firmware, serial, t_test, figures)
    steps = {"known answers": kit.answers, "cycles": kit.cycles, "noise": kit.noise, "t-test": kit.leak}
    for name, step in steps.items():
        notes.info(f"Checking the {name}.")
        try:
            check = step(name)
        except LadderlabError as error:
            check = Check(name, "failed", str(error))
        yield check


def _flash(target: str | None, curve: str | None, serial: str | None, figures: Figures) -> Firmware:
    with Station(serial) as station:
        figures.scope = station.scope.model.name
        with station.scope.talking():
            figures.scope_firmware = station.scope.firmware_version
        board = station.target() if target is None else target
        firmware = build_firmware(board, DEFAULT_VARIANT, operation=load_operation(curve))
        station.install(firmware, force=True)
    return firmware


@dataclass(frozen=True)
class _Kit:
    """Each step opens the scope anew, so that one which fails does not spoil the next."""

    firmware: Firmware
    serial: str | None
    t_test: TTest
    figures: Figures

    def _rig(self) -> Rig:
        return HardwareRig(self.firmware, serial=self.serial)

    def _planned(self, kind: str, runs: int) -> Inputs:
        return Plan(kind, _SEED, operation=self.firmware.operation).inputs(0, runs)[0]

    def _whole_runs(self, rig: Rig) -> list[int]:
        """Check the outputs for the published vector, extreme keys and random points, and give the cycles."""
        operation = self.firmware.operation
        sets = (
            known_inputs(operation),
            Inputs.extreme(operation),
            self._planned("random-point", _RANDOM_POINTS),
        )
        return [cycles for inputs in sets for cycles in check_whole_runs(rig, inputs).cycles.tolist()]

    def answers(self, name: str) -> Check:
        with self._rig() as rig:
            cycles = self._whole_runs(rig)
            self.figures.right_answers = len(cycles)
            self.figures.cycles_measured = cycles if rig.counts_cycles else None
        source = self.firmware.operation.known_answer.source
        return Check(name, "ok", f"{source}'s answer, and the reference's in {len(cycles) - 1} more runs")

    def cycles(self, name: str) -> Check:
        with SimulatedRig(self.firmware, jobs=1) as twin:
            simulated = self.figures.cycles_simulated = self._whole_runs(twin)
        if (measured := self.figures.cycles_measured) is None:
            why = "this scope counts none" if self.figures.right_answers else "the runs failed"
            return Check(name, "skipped", f"{simulated[0]:,} simulated, and {why}")
        extra = np.subtract(measured, simulated)
        error = extra[0] / simulated[0]
        found = f"{measured[0]:,} measured and {simulated[0]:,} simulated ({error:+.2%})"
        if (spread := int(np.ptp(extra))) > _COUNT_ERROR:
            fix = "Check that the board runs from the scope's clock (J3), and the trigger's wire to TIO4"
            return Check(name, "failed", f"{found}, and the runs differ by up to {spread:,} cycles", fix)
        if abs(error) > _CYCLE_ERROR:
            fix = "Check the board's clock (J3). If it is right, the simulator is wrong for this chip"
            return Check(name, "failed", found, fix)
        return Check(name, "ok", found)

    def noise(self, name: str) -> Check:
        inputs = self._planned("fixed", _REPEATS)
        with self._rig() as rig:
            traces, replies = rig.record(inputs, _WINDOW)
            self.figures.gain = rig.settings_for(_WINDOW).get("gain")
        require_accepted(inputs, replies)
        signal, noise = self.figures.signal, self.figures.noise = _signal_and_noise(traces)
        found = f"{noise:.3g} codes, beside a signal of {signal:.3g}, in {_REPEATS} equal runs"
        if signal <= _LEAST_SIGNAL * noise:
            return Check(name, "failed", f"no signal stands out: {found}", _SIGNAL_PATH)
        if not noise:
            return Check(name, "failed", f"the scope repeats one trace: {found}", "Plug the scope in again")
        return Check(name, "ok", found)

    def leak(self, name: str) -> Check:
        """Unprotected firmware must tell a fixed point from random ones."""
        test = self.t_test(
            firmware=self.firmware,
            scope="hardware",
            serial=self.serial,
            steps=_WINDOW.span,
            traces=_TRACES,
            seed=_SEED,
        )
        # Groups without any noise give an infinite t, which JSON cannot hold.
        self.figures.max_t = float(np.nan_to_num(test.max_t))
        self.figures.threshold, self.figures.traces = test.threshold, test.traces
        found = (
            f"|t| reaches {test.max_t:.1f} in {test.traces} traces, and the threshold is {test.threshold:.1f}"
        )
        if test.leaks:
            return Check(name, "ok", found)
        return Check(name, "failed", f"the leak of unprotected firmware is not found: {found}", _SIGNAL_PATH)


def _signal_and_noise(traces: NDArray[np.int16]) -> tuple[float, float]:
    """The standard deviations of what equal runs share, and of what they do not. Offsets count as neither."""
    centred = traces - traces.mean(axis=1, keepdims=True)
    noise = centred.var(axis=0, ddof=1).mean()
    shared = centred.mean(axis=0).var() - noise / len(traces)
    return round(float(np.sqrt(max(shared, 0))), 3), round(float(np.sqrt(noise)), 3)
