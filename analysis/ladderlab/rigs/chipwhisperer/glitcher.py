"""Runs with a glitch. Whatever comes of one is its result, so none is made again."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from ladderlab.core.operation import Operation
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.base import Glitcher, Inputs
from ladderlab.rigs.chipwhisperer.glitch_output import GlitchOutput
from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES
from ladderlab.rigs.chipwhisperer.link import RetryCause, RetryRun
from ladderlab.rigs.chipwhisperer.runner import PreparedRun, Runner, prepare
from ladderlab.rigs.chipwhisperer.station import Station
from ladderlab.rigs.glitch import Glitch, Reply

_REFUSALS = [status for status in Status if status.is_refusal]
_TRIGGER_SECONDS = 1


class ScopeGlitcher(Glitcher):
    """The scope fires once each time that it is armed."""

    def __init__(
        self,
        station: Station,
        runner: Runner,
        operation: Operation,
        output: GlitchOutput,
        pace: Callable[[], Fraction],
    ) -> None:
        self._scope, self._link, self._runner = station.scope, station.link, runner
        self._operation, self._output, self._pace = operation, output, pace
        self.widths, self.offsets, self.serial = output.widths, output.offsets, station.scope.device.serial

    def shaped(self, width: float, offset: float) -> Glitch:
        return self._output.shaped(width, offset)

    def pace(self) -> Fraction:
        assert self._output.glitch is None, "the runs that measure this would be glitched"
        return self._pace()

    def strike(self, run: Inputs, glitch: Glitch, cycle: int) -> Reply:
        (prepared,) = prepare(self._operation, run)
        with self._scope.talking():
            if glitch != self._output.glitch:
                self._output.switch_on(glitch)
                self._link.resync()
            self._output.aim(max(cycle, 0))
            reply = self._runner.retrying(lambda: self._fire(prepared))
            self._output.release_crowbar()
            # A fault may have left the firmware's own state damaged, even if it has answered.
            if reply != prepared.expected:
                self._link.resync()
        return reply

    def _fire(self, run: PreparedRun) -> Reply:
        """This raises `RetryRun` only where there is no sign that a glitch was fired."""
        *settings, point = run.frames
        if any(self._link.ask(frame) != (Status.OK, None) for frame in settings):
            raise RetryRun(RetryCause.STALE_REPLY)
        self._scope.arm(0, FEWEST_SAMPLES, _TRIGGER_SECONDS + self._runner.whole_seconds)
        self._link.send(point)
        has_fired = self._scope.collect() is not None
        reply: Reply
        try:
            status, output = self._runner.answer()
            reply = output or ("refused" if status in _REFUSALS else "silent")
        except RetryRun:
            reply = "silent"
        if not has_fired and (reply == "silent" or run.expected in (None, reply)):
            raise RetryRun(RetryCause.MISSED_TRIGGER)
        return reply
