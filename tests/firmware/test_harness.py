"""The firmware's side of the serial protocol, byte for byte."""

from random import Random

import numpy as np
import pytest

from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.protocol import Status, decode_frames
from ladderlab.operations.generator import stream
from ladderlab.rigs.sim.simulator import Simulator
from support import frames
from support.frames import ACK_FRAME, ack, frame, reply
from support.runs import BOARDS, as_rows, built
from support.serial import connect, window

SEED_FRAME = frame(ord("s"), 0, payload=range(32))


@pytest.mark.parametrize("target", BOARDS)
def test_a_session_has_chipwhisperers_bytes(target):
    send = connect(target)
    assert send(b"\0\0") == b""
    assert send(frames.VERSION_FRAME) == frames.VERSION_REPLY + ACK_FRAME
    assert send(frame(ord("w"), 0)) == reply(b"vw\x01kspti") + ACK_FRAME
    assert send(frame(ord("i"), 0)) == reply(built(target, "base").identity.encode()) + ACK_FRAME
    assert send(frames.KEY_FRAME) == ACK_FRAME
    assert send(frames.POINT_FRAME) == frames.OUTPUT_FRAME + ACK_FRAME
    assert send(frames.NINE_FRAME) == frames.PUBLIC_KEY_FRAME + ACK_FRAME


def test_letters_work_as_commands():
    send = connect("stm32f4")
    assert send(frame(ord("k"), 0, payload=frames.KEY)) == ACK_FRAME
    assert send(frame(ord("p"), 0, payload=frames.POINT)) == frames.OUTPUT_FRAME + ACK_FRAME


@pytest.mark.parametrize("target", BOARDS)
def test_each_bad_request_gets_one_status(target):
    send = connect(target)
    cases = {
        frame(ord("x"), 0): Status.UNKNOWN_COMMAND,
        frame(1, 3, payload=frames.KEY): Status.UNKNOWN_COMMAND,
        frames.KEY_FRAME[:-2] + b"\x19\0": Status.BAD_CRC,
        frame(1, 2, payload=frames.KEY[:31]): Status.BAD_LENGTH,
        frame(ord("s"), 0, payload=bytes(33)): Status.BAD_LENGTH,
        frame(ord("t"), 0, payload=bytes(4)): Status.BAD_LENGTH,
        frames.stuff(b"v"): Status.BAD_LENGTH,
        b"\x55" * 700 + b"\0": Status.BAD_LENGTH,
        frames.KEY_FRAME[:20] + b"\0": Status.UNEXPECTED_ZERO,
        frames.POINT_FRAME: Status.NO_KEY,
        window(3, 0, 1): Status.BAD_WINDOW,
        window(1, 4, 4): Status.BAD_WINDOW,
        window(2, 0, 256): Status.BAD_WINDOW,
        window(2, 254, 255): Status.OK,
    }
    assert [send(request) for request in cases] == [ack(status) for status in cases.values()]


@pytest.mark.parametrize("variant", ["rand-lite", "rand", "hardened"])
def test_a_seed_serves_one_run(variant):
    send = connect("stm32f4", variant)
    assert send(frames.KEY_FRAME + frames.POINT_FRAME) == ACK_FRAME + ack(Status.NO_SEED)
    for _ in range(2):
        assert send(SEED_FRAME + frames.POINT_FRAME) == ACK_FRAME + frames.OUTPUT_FRAME + ACK_FRAME
        assert send(frames.POINT_FRAME) == ack(Status.NO_SEED)


def test_a_window_holds_until_the_next():
    send = connect("stm32f4")
    assert send(frames.KEY_FRAME + window(2, 0, 2)) == 2 * ACK_FRAME
    assert send(frames.POINT_FRAME * 2) == 2 * frames.ERROR_FRAMES[Status.STOPPED]
    assert send(window(1, 0, 2) + frames.POINT_FRAME) == ACK_FRAME + frames.OUTPUT_FRAME + ACK_FRAME


@pytest.mark.parametrize("target", BOARDS)
def test_noise_gets_one_answer_a_frame_and_loses_no_key(target):
    send, random = connect(target), Random(target)
    assert send(frames.KEY_FRAME) == ACK_FRAME
    for _ in range(300):
        sound = random.choice([SEED_FRAME, frames.VERSION_FRAME, frame(ord("i"), 0)])
        data = random.choice([frames.damage(sound, random), random.randbytes(random.randrange(300))]) + b"\0"
        for piece in filter(None, data.split(b"\0")):
            answer = decode_frames(send(piece + b"\0"))
            assert [command for command, _ in answer] in (["e"], ["r", "e"])
            assert answer[-1].payload[0] in (0, 1, 2, 4, 5)
    assert send(frames.POINT_FRAME) == frames.OUTPUT_FRAME + ACK_FRAME


def test_the_hosts_stream_is_that_of_rfc_8439():
    """These are the starts of test vectors 1 to 3 in its appendix A.1."""
    assert stream(bytes(32), 16).hex() == "76b8e0ada0f13d90405d6ae55386bd28"
    assert stream(bytes(32), 80)[64:].hex() == "9f07e7be5551387a98ba977c732d080d"
    assert stream(bytes(31) + b"\1", 80)[64:].hex() == "3aeb5224ecf849929b9d828db1ced4dd"


@pytest.mark.parametrize("target", BOARDS)
def test_the_generator_is_chacha20(tmp_path, target):
    (tmp_path / "draw.c").write_text(
        '#include "random.h"\n'
        "void draw(uint8_t *out)"
        "{ random_bytes(out, 3); random_bytes(out + 3, 61); random_bytes(out + 64, 136); }"
    )
    simulator = Simulator(build_firmware(target, "rand", extra_sources=[tmp_path / "draw.c"], keep=["draw"]))
    seeds = [bytes(32), b"\xff" * 32, *(Random(i).randbytes(32) for i in range(6))]
    memory = {simulator.firmware.program.symbol("random_seed"): as_rows(seeds)}
    drawn, cycles = simulator.call("draw", [simulator.scratch], memory, (simulator.scratch, 200))
    for seed, row in zip(seeds, drawn, strict=True):
        assert row.tobytes() == stream(seed, 200)
    assert len(set(cycles)) == 1


@pytest.mark.parametrize("target", BOARDS)
@pytest.mark.parametrize(("to", "source"), [(0, 5), (5, 0), (3, 3), (31, 0)])
def test_memmove_copes_with_overlap(target, to, source):
    simulator = Simulator(build_firmware(target, "base", keep=["memmove"]))
    at, expected = simulator.scratch, np.arange(64, dtype=np.uint8)[np.newaxis]
    moved, _ = simulator.call("memmove", [at + to, at + source, 30], {at: expected}, (at, 64))
    expected[0, to : to + 30] = range(source, source + 30)
    assert np.array_equal(moved, expected)
