"""Streamed samples, which a thread of the package waits for from the moment that the scope is armed."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

import usb1

_POLL_SECONDS = 0.002


class Stream:
    """The thread has all its data by the time that `send` returns, so no result depends on scheduling."""

    def __init__(self, is_open: Callable[[], bool]) -> None:
        self._is_open = is_open
        self._starter: threading.Thread | None = None
        self._reader: threading.Thread | None = None
        self._has_reader, self._has_data = threading.Event(), threading.Event()
        self._data, self._size = b"", 0
        self.transfers: deque[Transfer] = deque()

    def start(self, size: int) -> None:
        """Expect a reader of `size` bytes."""
        self._starter, self._size = threading.current_thread(), size
        self._has_reader.clear()
        self._has_data.clear()

    @property
    def is_started(self) -> bool:
        return self._starter is not None

    @property
    def is_read_here(self) -> bool:
        """Whether this thread is the one that waits for the samples."""
        return self._starter not in (None, threading.current_thread())

    def send(self, data: bytes) -> None:
        """End the stream with these bytes. If they are too few, its reader times out."""
        self._has_reader.wait()
        self._data = data if len(data) >= self._size else b""
        self._has_data.set()
        assert self._reader is not None
        self._reader.join()
        self._starter = None

    def read(self) -> bytes | None:
        """Wait for the whole stream, as a Pro's reader does. None stands for a time-out."""
        self._reader = threading.current_thread()
        self._has_reader.set()
        while not self._has_data.wait(_POLL_SECONDS):
            if not (self._is_open() and threading.main_thread().is_alive()):
                return None
        return self._data or None

    def complete_transfers(self) -> None:
        """Wait for the whole stream, and deal it out to the transfers of a Husky's reader."""
        data, at = self.read() or b"", 0
        while self.transfers:
            transfer = self.transfers.popleft()
            transfer.complete(data[at : at + transfer.size])
            at += transfer.size


class Transfer:
    """An asynchronous read, with the methods of `usb1.USBTransfer`."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._data = stream, b""

    def setBulk(self, endpoint: int, size: int, callback: Callable[[Transfer], None]) -> None:
        self.size, self._callback = size, callback

    def submit(self) -> None:
        self._stream.transfers.append(self)

    def isSubmitted(self) -> bool:
        return self in self._stream.transfers

    def complete(self, data: bytes) -> None:
        self._data = data
        self._callback(self)

    def getStatus(self) -> int:
        return usb1.TRANSFER_COMPLETED if self._data else usb1.TRANSFER_CANCELLED

    def getActualLength(self) -> int:
        return len(self._data)

    def getBuffer(self) -> bytes:
        return self._data
