import re
from random import Random

import numpy as np
import pytest

from ladderlab.core.errors import RigError
from ladderlab.firmware import protocol
from ladderlab.firmware.catalog import COMMON
from ladderlab.firmware.protocol import Status, decode_frames, decode_replies, encode_frame, encode_requests
from support import frames
from support.frames import ack, frame, reply


def decode(*streams):
    rows = np.full((len(streams), max(map(len, streams))), 0xAA, np.uint8)
    for row, stream in zip(rows, streams, strict=True):
        row[: len(stream)] = list(stream)
    return decode_replies(rows, np.array([len(stream) for stream in streams]), 32)


def test_requests_are_chipwhisperers_bytes():
    assert frames.crc8(b"123456789") == 0xC3
    assert encode_frame("v") == frames.VERSION_FRAME
    assert encode_frame(1, frames.KEY, 2) == frames.KEY_FRAME
    assert encode_frame(1, frames.POINT, 1) == frames.POINT_FRAME
    assert encode_frame(1, b"\x09" + bytes(31), 1) == frames.NINE_FRAME


def test_replies_that_chipwhisperer_accepts_are_read():
    data = frames.VERSION_REPLY + frames.OUTPUT_FRAME + b"\0" + frames.PUBLIC_KEY_FRAME + frames.ACK_FRAME
    assert decode_frames(data) == [("r", b"\3"), ("r", frames.OUTPUT), ("r", frames.PUBLIC_KEY), ("e", b"\0")]
    for status, data in frames.ERROR_FRAMES.items():
        assert decode_frames(data) == [("e", bytes([status]))]


def test_every_length_agrees_with_the_plain_coder():
    random = Random(1)
    for length in range(protocol.MAX_PAYLOAD + 1):
        zeros = random.choice([0, 0.1, 0.9])
        payload = bytes(0 if random.random() < zeros else random.randrange(1, 256) for _ in range(length))
        assert encode_frame(7, payload, length % 2) == frame(7, length % 2, payload=payload)
        assert decode_frames(reply(payload)) == [("r", payload)]
    with pytest.raises(ValueError, match="at most 249"):
        encode_frame(7, bytes(250))


def test_a_row_is_the_four_requests_of_a_run():
    generator = np.random.default_rng(2)
    keys, points, seeds = generator.choice(np.array([0, 0, 1, 200], np.uint8), (3, 50, 32))
    rows = encode_requests(keys, points, seeds, 2, 3, 300)
    for row, key, point, seed in zip(rows, keys, points, seeds, strict=True):
        assert row.tobytes() == (
            frame(ord("t"), 0, payload=[2, 3, 0, 44, 1])
            + frame(1, 2, payload=key)
            + frame(ord("s"), 0, payload=seed)
            + frame(1, 1, payload=point)
        )


def test_replies_give_the_first_status_that_is_not_ok():
    cases = {
        ack() * 3 + frames.PUBLIC_KEY_FRAME + ack(): Status.OK,
        ack() * 3 + ack(Status.STOPPED): Status.STOPPED,
        ack() * 3 + ack(Status.ON_TWIST): Status.ON_TWIST,
        ack(Status.BAD_WINDOW) + ack() * 2 + frames.OUTPUT_FRAME + ack(): Status.BAD_WINDOW,
        ack() * 4: Status.GARBLED,
        ack() * 3 + ack(0x77): Status.GARBLED,
        ack() * 3 + frames.OUTPUT_FRAME + ack(Status.FAULT_DETECTED): Status.GARBLED,
        ack() * 3 + frames.OUTPUT_FRAME + ack() * 2: Status.GARBLED,
        b"": Status.GARBLED,
    }
    status, outputs, has_output = decode(*cases)
    assert status.tolist() == list(cases.values())
    assert has_output.tolist() == [True] + [False] * 8
    assert outputs.tobytes() == frames.PUBLIC_KEY + bytes(8 * 32)


def test_no_runs_give_no_rows():
    nothing = np.zeros((0, 32), np.uint8)
    assert len(encode_requests(nothing, nothing, nothing)) == 0
    assert decode_replies(nothing, np.zeros(0, int), 32)[1].shape == (0, 32)


def test_damaged_replies_pass_only_by_a_crc_collision():
    random, sound = Random(3), ack() * 3 + frames.OUTPUT_FRAME + ack()
    streams = list(dict.fromkeys(frames.damage(sound, random) for _ in range(3000)))
    _, outputs, has_output = decode(*streams)
    for stream, output, passed in zip(streams, outputs, has_output, strict=True):
        if passed:
            assert stream == ack() * 3 + reply(output) + ack()
    assert 1 <= has_output.sum() < 15


def test_noise_is_a_rig_error_or_a_sound_frame():
    random, refused = Random(4), 0
    for _ in range(1500):
        data = random.choice(
            [random.randbytes(random.randrange(1, 300)) + b"\0", frames.damage(ack(), random)]
        )
        try:
            found = decode_frames(data)
        except RigError:
            refused += 1
        else:
            assert all(frame(ord(command), payload=payload) in data for command, payload in found)
    assert refused > 1000


def test_statuses_are_the_firmwares():
    header = (COMMON / "status.h").read_text(encoding="utf-8")
    theirs = {name: int(value, 0) for name, value in re.findall(r"STATUS_(\w+) = (\w+),", header)}
    assert theirs == {status.name: status for status in Status if status.name not in ("TIMEOUT", "GARBLED")}
    assert len({status.reason for status in Status}) == len(Status)
