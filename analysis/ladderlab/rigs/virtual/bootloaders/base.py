"""What every serial bootloader has: a way in by the pins, a setting of the line, and commands."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import NamedTuple

from ladderlab.rigs.virtual.board import Board

Levels = dict[str, bool | None]
"""The level of `nrst`, `pdic` and `pdid`. It is None where the scope does not drive the pin."""
Dialogue = Generator[int, bytes, None]
"""Each `yield` asks for so many bytes."""


class Line(NamedTuple):
    """How the scope's serial port is set."""

    baud: int
    parity: str


class Bootloader(ABC):
    """One chip's ROM. It sees the pins all the time, and the serial line once it has been entered."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._received, self._sent = bytearray(), bytearray()

    def watch(self, levels: Levels) -> None:  # noqa: B027
        """This is called whenever the scope sets a pin."""

    @abstractmethod
    def is_entered(self, levels: Levels) -> bool:
        """Whether the chip, as it leaves reset, starts here and not in its flash."""

    @abstractmethod
    def understands(self, line: Line) -> bool: ...

    @abstractmethod
    def _serve(self) -> Dialogue:
        """Answer commands for ever, by adding to `_sent`."""

    def start(self) -> None:
        self._received.clear()
        self._dialogue = self._serve()
        self._wanted = next(self._dialogue)

    def exchange(self, data: bytes, line: Line) -> bytes:
        if self.understands(line):
            self._received += data
        while len(self._received) >= self._wanted:
            taken, self._received = bytes(self._received[: self._wanted]), self._received[self._wanted :]
            self._wanted = self._dialogue.send(taken)
        sent, self._sent = bytes(self._sent), bytearray()
        return sent
