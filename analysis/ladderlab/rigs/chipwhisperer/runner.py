"""Each run on the board is made again until nothing is wrong with it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import RigError
from ladderlab.core.operation import Operation
from ladderlab.core.window import Window
from ladderlab.firmware.protocol import Mode, Status, reading_frames, request_frames
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.chipwhisperer.link import Answer, RetryCause, RetryRun
from ladderlab.rigs.chipwhisperer.station import Station
from ladderlab.rigs.trigger import trigger_for

T = TypeVar("T")

TRIES = 6
# A refusal or a wrong output that comes this often is the firmware's doing, not a glitch.
_BELIEVED = 3
_FIRST_RUN_SECONDS = 60

_REMEDIES = {
    RetryCause.TIME_OUT: "Check the board's power, its clock (J3) and its UART on TIO1 and TIO2",
    RetryCause.BAD_CRC: "Check the 20-pin cable, and that the board runs from the scope's clock (J3)",
    RetryCause.STALE_REPLY: "Check that nothing else uses the scope's serial port",
    RetryCause.WRONG_OUTPUT: "Check the board's supply voltage and clock, and that no glitch output is on",
    RetryCause.MISSED_TRIGGER: "Check that the trigger pin reaches TIO4. If streaming, use a direct USB port",
    RetryCause.UNEVEN_PARTS: "Runs with one seed must take equally long: pick a window that fits the buffer",
    RetryCause.UNEVEN_STEPS: "Slices need steps that are all equally long: record whole steps",
}


class PreparedRun(NamedTuple):
    """What one run is sent, and what it should answer."""

    frames: list[bytes]
    """The requests that give the window, the key, the seed and the point."""
    expected: bytes | None
    """The reference's output. It is None for a run that is to stop early, or that has no right output."""
    stops: bool = False

    def is_answered_by(self, answer: Answer) -> bool:
        if self.stops:
            return answer == (Status.STOPPED, None)
        return answer.status == Status.OK and self.expected in (None, answer.payload)


class Shot(NamedTuple):
    """What one run answered, and what the scope saw of it."""

    answer: Answer
    cycles: int = 0
    samples: NDArray[np.int16] | None = None
    """The samples are None if the scope was not armed, or the firmware refused before its trigger."""


def prepare(
    operation: Operation, inputs: Inputs, window: Window | None = None, *, finish: bool = True
) -> list[PreparedRun]:
    """Do all of the host's work that depends on the inputs, so that none of it falls between two runs."""
    trigger = trigger_for(window, finish)
    frames = request_frames(inputs.keys, inputs.points, inputs.seeds, *trigger)
    stops = trigger.mode == Mode.STEPS_THEN_STOP
    known = np.flatnonzero([] if stops else operation.has_reference(inputs.points))
    outputs = operation.reference(inputs.keys[known], inputs.points[known])
    expected = dict(zip(known.tolist(), map(bytes, outputs), strict=True))
    return [
        PreparedRun([each[row].tobytes() for each in frames], expected.get(row), stops)
        for row in range(len(inputs))
    ]


class Runner:
    """Every run gets the same requests in the same order, whether or not its key or point is new."""

    def __init__(self, station: Station, operation: Operation) -> None:
        self._scope, self._link = station.scope, station.link
        self._output_bytes = operation.size("output")
        self._reading = reading_frames(self._output_bytes)
        self.retries: Counter[str] = Counter()
        self._patience: float = _FIRST_RUN_SECONDS
        self.last_seconds = 0.0
        """How long the latest run took, with its requests and its transfer."""
        self.shoot(prepare(operation, Inputs.extreme(operation)[:1])[0])
        self.whole_seconds = self.last_seconds
        self._patience = 1 + 3 * self.whole_seconds

    def shoot(self, run: PreparedRun, span: tuple[int, int] | None = None) -> Shot:
        """Make one run. The scope is armed only if `span` gives the offset and the count of its samples."""
        odd: Counter[Answer] = Counter()

        def attempt() -> Shot:
            shot = self._once(run, span)
            if not run.is_answered_by(shot.answer):
                odd[shot.answer] += 1
                if odd[shot.answer] < _BELIEVED:
                    raise RetryRun(RetryCause.WRONG_OUTPUT)
                self.retries -= Counter({RetryCause.WRONG_OUTPUT.value: _BELIEVED - 1})
            return shot

        return self.retrying(attempt)

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` until it raises no `RetryRun`. Each one is counted, and resets the board."""
        causes: list[RetryCause] = []
        with self._scope.talking():
            while len(causes) < TRIES:
                try:
                    return attempt()
                except RetryRun as retry:
                    causes.append(retry.cause)
                    self.retries[retry.cause.value] += 1
                    self._link.resync()
        usual = Counter(causes).most_common(1)[0][0]
        raise RigError(f"a run failed {TRIES} times in a row ({usual}). {_REMEDIES[usual]}")

    def answer(self) -> Answer:
        """Wait for the answer to a run, and fetch the rest of a long output."""
        answer = self._link.receive(self._patience)
        if answer.status == Status.OK and self._reading:
            parts = [answer, *map(self._link.ask, self._reading)]
            answer = Answer(answer.status, b"".join(part.payload or b"" for part in parts))
        size = None if answer.payload is None else len(answer.payload)
        if size != (self._output_bytes if answer.status == Status.OK else None):
            raise RetryRun(RetryCause.STALE_REPLY)
        return answer

    def _once(self, run: PreparedRun, span: tuple[int, int] | None) -> Shot:
        started = time.perf_counter()
        shot = self._exchange(run, span)
        self.last_seconds = time.perf_counter() - started
        return shot

    def _exchange(self, run: PreparedRun, span: tuple[int, int] | None) -> Shot:
        *settings, point = run.frames
        for frame in settings:
            answer = self._link.ask(frame)
            if answer.payload is not None or answer.status == Status.STOPPED:
                raise RetryRun(RetryCause.STALE_REPLY)
            if answer.status != Status.OK:
                return Shot(_known(answer))
        if span is not None:
            self._scope.arm(*span, self._patience)
        self._link.send(point)
        samples = None if span is None else self._scope.collect()
        answer = self.answer()
        if span is None:
            return Shot(_known(answer))
        cycles = self._scope.trigger_cycles()
        has_run = answer.status in (Status.OK, Status.STOPPED)
        if has_run and (samples is None or (cycles <= 0 and not self._scope.model.is_nano)):
            raise RetryRun(RetryCause.MISSED_TRIGGER)
        return Shot(_known(answer), max(cycles, 0), samples)


def _known(answer: Answer) -> Answer:
    return answer if answer.status in list(Status) else Answer(Status.GARBLED, None)
