"""The host's side of SimpleSerial 2.1, for many runs at once. docs/firmware.md lists the commands.

A frame is its bytes and their CRC-8, with every zero replaced by the distance to the next (COBS),
and a zero at the end.
"""

import struct
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.errors import RigError

MAX_PAYLOAD = 249
_FRAMING_BYTES = 5
"""What a target's frame adds to its payload: a distance, the command, the length, the CRC and a zero."""
ACK_BYTES = _FRAMING_BYTES + 1
PART_BYTES, REPLY_BYTES = 128, 100
"""A longer key or point is sent in parts of the first size, and an output read in parts of the second."""


class Mode(IntEnum):
    """Where the trigger is high."""

    WHOLE = 0
    STEPS = 1
    STEPS_THEN_STOP = 2


class Status(IntEnum):
    """How a request ended, as in targets/common/status.h."""

    OK = 0
    UNKNOWN_COMMAND = 1
    BAD_CRC = 2
    TIMEOUT = 3
    BAD_LENGTH = 4
    UNEXPECTED_ZERO = 5
    STOPPED = 0x10
    NO_KEY = 0x11
    NO_SEED = 0x12
    BAD_WINDOW = 0x13
    BAD_KEY = 0x14
    BAD_ENCODING = 0x15
    LOW_ORDER = 0x20
    ON_TWIST = 0x21
    FAULT_DETECTED = 0x22
    OFF_CURVE = 0x23
    REFUSED = 0x24
    SETUP_FAILED = 0x25
    GARBLED = 0xFF
    """The host's own verdict on a reply that it cannot read."""

    @property
    def reason(self) -> str:
        return _REASONS[self]

    @property
    def is_refusal(self) -> bool:
        """Whether a check of the validation, or an error return, withheld the output."""
        return self in (*BAD_POINT, Status.FAULT_DETECTED, Status.REFUSED)


BAD_POINT = (Status.LOW_ORDER, Status.ON_TWIST, Status.OFF_CURVE)
"""The refusals that come before the key is read."""


_REASONS = {
    Status.OK: "done",
    Status.UNKNOWN_COMMAND: "the firmware does not know the command",
    Status.BAD_CRC: "the request arrived with a bad CRC",
    Status.TIMEOUT: "the request did not arrive in time",
    Status.BAD_LENGTH: "the request has the wrong length",
    Status.UNEXPECTED_ZERO: "the request was cut short by a zero byte",
    Status.STOPPED: "the run stopped at the end of its window, as asked",
    Status.NO_KEY: "no key has been set",
    Status.NO_SEED: "a randomized variant needs a fresh seed for each run",
    Status.BAD_WINDOW: "the window does not lie within the ladder's steps",
    Status.BAD_KEY: "the key is not from 1 to n - 1, where n is the curve's order",
    Status.BAD_ENCODING: "the point is not 04, x and y, with both below the prime",
    Status.OFF_CURVE: "the point does not lie on the curve",
    Status.LOW_ORDER: "the point has low order",
    Status.ON_TWIST: "the point lies on the twist, not on the curve",
    Status.FAULT_DETECTED: "a check after the ladder failed, so the result was withheld",
    Status.REFUSED: "the function returned an error",
    Status.SETUP_FAILED: "the set-up function returned an error",
    Status.GARBLED: "the reply was incomplete or damaged",
}


class Frame(NamedTuple):
    """A frame from the target. `command` is "r" for data and "e" for the acknowledgement."""

    command: str
    payload: bytes


def _crc_table() -> Rows:
    table = np.arange(256, dtype=np.uint8)
    for _ in range(8):
        table = ((table << 1) ^ (table >> 7) * 0x4D).astype(np.uint8)
    return table


_CRC = _crc_table()
_KNOWN_STATUS = np.array([code if code in _REASONS else Status.GARBLED for code in range(256)], np.uint8)


def _crc(rows: Rows) -> Rows:
    crc = np.zeros(len(rows), np.uint8)
    for column in rows.T:
        crc = _CRC[crc ^ column]
    return crc


def _frames(header: tuple[int, ...], payloads: Rows) -> Rows:
    count, length = payloads.shape
    if length > MAX_PAYLOAD:
        raise ValueError(f"a frame holds at most {MAX_PAYLOAD} bytes, not {length}")
    frames = np.zeros((count, len(header) + length + 4), np.uint8)
    frames[:, 1 : len(header) + 2] = (*header, length)
    frames[:, len(header) + 2 : -2] = payloads
    frames[:, -2] = _crc(frames[:, 1:-2])

    is_zero = frames == 0
    position = np.arange(frames.shape[1], dtype=np.uint8)
    zeros = np.where(is_zero, position, np.uint8(255))
    next_zero = np.minimum.accumulate(zeros[:, :0:-1], axis=1)[:, ::-1]
    frames[:, :-1] += is_zero[:, :-1] * (next_zero - position[:-1])
    return frames


def _unstuff(frames: Rows) -> tuple[Rows, Mask]:
    """The content of equally long target frames, without its CRC, and which frames are sound."""
    content = frames[:, 1:-1].copy()
    distance = frames[:, 0].astype(np.int16)
    for column in content.T:
        distance -= 1
        was_zero = distance == 0
        distance += column * was_zero
        column[was_zero] = 0
    is_sound = (distance == 1) & frames[:, :-1].all(axis=1) & (frames[:, -1] == 0)
    return content[:, :-1], is_sound & (_crc(content) == 0) & (content[:, 1] == content.shape[1] - 3)


def encode_frame(command: int | str, payload: bytes = b"", subcommand: int = 0) -> bytes:
    """The frame of one request."""
    code = ord(command) if isinstance(command, str) else command
    return _frames((code, subcommand), np.frombuffer(payload, np.uint8)[np.newaxis]).tobytes()


def request_frames(keys: Rows, points: Rows, seeds: Rows, mode: int, first: int, last: int) -> list[Rows]:
    """The requests of each run: window, key, seed and point. A board answers each before the next."""
    window = np.frombuffer(encode_frame("t", struct.pack("<BHH", mode, first, last)), np.uint8)
    return [
        np.broadcast_to(window, (len(keys), len(window))),
        *_in_parts(keys, "K", (1, 2)),
        _frames((ord("s"), 0), seeds),
        *_in_parts(points, "P", (1, 1)),
    ]


def _leading_parts(size: int) -> int:
    return max(size - 1, 0) // PART_BYTES


def _in_parts(rows: Rows, command: str, last: tuple[int, int]) -> list[Rows]:
    """Each part but the last goes with `command`, after its index."""
    count, parts = len(rows), _leading_parts(rows.shape[1])
    final = _frames(last, rows[:, parts * PART_BYTES :])
    if not parts:
        return [final]
    payloads = np.empty((parts, count, 2 + PART_BYTES), np.uint8)
    payloads[:, :, :2] = np.arange(parts, dtype="<u2").view(np.uint8).reshape(parts, 1, 2)
    payloads[:, :, 2:] = rows[:, : parts * PART_BYTES].reshape(count, parts, PART_BYTES).swapaxes(0, 1)
    frames = _frames((ord(command), 0), payloads.reshape(parts * count, 2 + PART_BYTES))
    return [*frames.reshape(parts, count, frames.shape[1]), final]


def request_count(key_size: int, point_size: int) -> int:
    """How many frames `request_frames` gives."""
    return 4 + _leading_parts(key_size) + _leading_parts(point_size)


@cache
def reading_frames(output_size: int) -> tuple[bytes, ...]:
    """The requests for each part of an output after the first. A scope's buffer holds only 200 bytes."""
    parts = np.arange(1, -(-output_size // REPLY_BYTES), dtype="<u2")
    return tuple(map(bytes, _frames((ord("R"), 0), parts.view(np.uint8).reshape(-1, 2))))


def encode_requests(
    keys: Rows, points: Rows, seeds: Rows, mode: int = 0, first: int = 0, last: int = 0, output_size: int = 0
) -> Rows:
    """A row for each run, with its requests back to back."""
    reading = np.frombuffer(b"".join(reading_frames(output_size)), np.uint8)
    frames = request_frames(keys, points, seeds, mode, first, last)
    return np.ascontiguousarray(np.hstack([*frames, np.broadcast_to(reading, (len(keys), len(reading)))]))


def decode_frames(data: bytes) -> list[Frame]:
    """The target's frames in `data`. A damaged or unfinished one is a RigError."""
    *pieces, rest = data.split(b"\0")
    if rest:
        raise RigError(f"the target's reply ends in the middle of a frame: {rest[:48].hex(' ')}")
    frames = []
    for piece in filter(None, pieces):
        if 4 <= len(piece) <= MAX_PAYLOAD + 4:
            content, is_sound = _unstuff(np.frombuffer(piece + b"\0", np.uint8)[np.newaxis])
            if is_sound[0]:
                frames.append(Frame(chr(content[0, 0]), content[0, 2:].tobytes()))
                continue
        raise RigError(f"the target sent a frame with a bad CRC or length: {piece[:48].hex(' ')}")
    return frames


def decode_replies(
    rows: Rows, lengths: NDArray[np.integer[Any]], output_size: int, requests: int = 4
) -> tuple[Rows, Rows, Mask]:
    """Decode (status, outputs, has_output) from the first `lengths[i]` bytes that run i sent.

    `requests` is the `request_count`. The status is the first that is not OK. It is OK only where there is an
    output, and GARBLED for anything but a sound acknowledgement of each request, with either every part of
    the output before its own, or none.
    """
    count, lengths = len(rows), np.asarray(lengths)
    further, rest = divmod(output_size - 1, REPLY_BYTES)
    output_at, ack_bytes = (requests - 1) * ACK_BYTES, (requests + further) * ACK_BYTES
    stride = _FRAMING_BYTES + REPLY_BYTES + ACK_BYTES
    last_at = output_at + further * stride
    longest = last_at + _FRAMING_BYTES + rest + 1 + ACK_BYTES
    padded = np.zeros((count, longest), np.uint8)
    padded[:, : rows.shape[1]] = rows[:, :longest]
    is_long = lengths == longest

    outputs, is_reply = _payloads(padded[:, last_at:-ACK_BYTES], 1, "r")
    acks = padded[:, -ACK_BYTES:]
    if further:
        parts = padded[:, output_at:last_at].reshape(count, further, stride)
        frames, between = (it.reshape(count, further * it.shape[2]) for it in np.dsplit(parts, [-ACK_BYTES]))
        leading, are_replies = _payloads(frames, further, "r")
        outputs, is_reply, acks = (
            np.hstack([leading, outputs]),
            is_reply & are_replies,
            np.hstack([between, acks]),
        )
    is_sound = np.where(is_long, is_reply, lengths == ack_bytes)
    padded[is_long, output_at:ack_bytes] = acks[is_long]
    codes, are_acks = _payloads(padded[:, :ack_bytes], requests + further, "e")

    status = _KNOWN_STATUS[codes[np.arange(count), (codes != 0).argmax(axis=1)]]
    status[~(is_sound & are_acks) | (is_long != (codes[:, requests - 1] == Status.OK))] = Status.GARBLED
    has_output = status == Status.OK
    return status, outputs * has_output[:, np.newaxis], has_output


def _payloads(rows: Rows, frames: int, command: str) -> tuple[Rows, Mask]:
    """What each row's equally long frames hold together, and whether all are sound and have this command."""
    count, size = len(rows), rows.shape[1] // frames
    content, is_sound = _unstuff(rows.reshape(count * frames, size))
    is_sound &= content[:, 0] == ord(command)
    payloads = content[:, 2:].reshape(count, frames * (size - _FRAMING_BYTES))
    return payloads, is_sound.reshape(count, frames).all(axis=1)
