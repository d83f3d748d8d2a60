"""SimpleSerial 2.1 over the scope's UART.

The package's class only carries bytes here: its own parser passes on payloads with a bad CRC, loses a
refusal's status, and pauses when the key changes, which would set TVLA's groups apart.
"""

from __future__ import annotations

import time
from enum import StrEnum
from typing import NamedTuple

from ladderlab.core.errors import RigError
from ladderlab.firmware.protocol import MAX_PAYLOAD, Status, decode_frames, encode_frame
from ladderlab.rigs.chipwhisperer.package import import_package
from ladderlab.rigs.chipwhisperer.scope import Scope

_PROMPT_SECONDS = 0.5
_DAMAGED_REQUEST = (Status.BAD_CRC, Status.TIMEOUT, Status.BAD_LENGTH, Status.UNEXPECTED_ZERO)


class RetryCause(StrEnum):
    """Why a run is made again. The values name the counts that a capture keeps."""

    TIME_OUT = "time-out"
    BAD_CRC = "bad CRC"
    STALE_REPLY = "stale reply"
    WRONG_OUTPUT = "wrong output"
    MISSED_TRIGGER = "missed trigger"
    UNEVEN_STEPS = "uneven steps"
    UNEVEN_PARTS = "uneven trigger count"


class RetryRun(Exception):
    """Something went wrong in a run, so nothing of it may be kept and it must be made again."""

    def __init__(self, cause: RetryCause) -> None:
        super().__init__(cause)
        self.cause = cause


class Answer(NamedTuple):
    """The status in the board's acknowledgement, and the data that came before it, if any."""

    status: int
    payload: bytes | None


class Link:
    """The serial line to the board. Whatever goes wrong on it raises `RetryRun`."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.programmer: str | None = None
        """The kind of the target's programmer, once it is known. It tells which pin resets the chip."""
        package = import_package()
        # Connecting waits for silence, which somebody else's firmware may never keep.
        with scope.in_reset(None):
            self._port = package.target(scope.handle, package.targets.SimpleSerial2)

    def resync(self) -> None:
        """A reset ends a run that hangs or is still going, so that no answer to it can come later."""
        with self._scope.in_reset(self.programmer):
            pass
        self._port.write(bytearray(2))
        time.sleep(0.02)
        self._port.flush()

    def send(self, frame: bytes) -> None:
        self._port.write(bytearray(frame))

    def require_silence(self) -> None:
        if self._port.in_waiting():
            raise RetryRun(RetryCause.STALE_REPLY)

    def receive(self, seconds: float = _PROMPT_SECONDS) -> Answer:
        """Read an acknowledgement. At most one frame of data may come before it, and nothing after it."""
        data = b""
        while len(data) < 2 * MAX_PAYLOAD:
            wait = _PROMPT_SECONDS if data else seconds
            more = self._port.read(self._port.in_waiting() or 1, round(1000 * wait))
            if not more:
                raise RetryRun(RetryCause.TIME_OUT)
            data += more.encode("latin-1")
            if data.endswith(b"\0") and (answer := _parse(data)):
                self.require_silence()
                return answer
        raise RetryRun(RetryCause.BAD_CRC)

    def ask(self, frame: bytes) -> Answer:
        self.require_silence()
        self.send(frame)
        return self.receive()

    def identity(self) -> str | None:
        """Ask the firmware which build it is. A blank chip, or firmware that is not ours, gives None."""
        for _ in range(2):
            self.resync()
            try:
                status, payload = self.ask(encode_frame("i"))
            except RetryRun:
                continue
            return payload.decode("utf-8", "replace") if status == Status.OK and payload else None
        return None


def _parse(data: bytes) -> Answer | None:
    """The answer in these bytes. It is None while the acknowledgement has yet to come."""
    try:
        frames = decode_frames(data)
    except RigError:
        raise RetryRun(RetryCause.BAD_CRC) from None
    kinds = "".join(frame.command for frame in frames)
    if kinds in ("", "r"):
        return None
    if kinds not in ("e", "re") or len(frames[-1].payload) != 1:
        raise RetryRun(RetryCause.STALE_REPLY)
    if frames[-1].payload[0] in _DAMAGED_REQUEST:
        raise RetryRun(RetryCause.BAD_CRC)
    return Answer(frames[-1].payload[0], frames[0].payload if kinds == "re" else None)
