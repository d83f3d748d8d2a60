"""The serial commands of docs/firmware.md, as a ChipWhisperer script sends them."""

import pytest

import ladderlab
from release.files import KEY, LOW_ORDER_POINT, OUTPUT, POINT

SEED = bytes(range(32))


@pytest.fixture
def firmware():
    return ladderlab.build(target="stm32f4", variant="rand", validate=True)


@pytest.fixture
def ask(firmware, missing):
    """Sends a command, and gives the reply's payload, if there is one, and the status."""
    try:
        import chipwhisperer
    except ImportError:
        missing("chipwhisperer")
    scope = ladderlab.virtual_scope(firmware=firmware)
    scope.default_setup()
    target = chipwhisperer.target(scope, chipwhisperer.targets.SimpleSerial2)

    def send(command, payload=b"", subcommand=0):
        target.send_cmd(command, subcommand, bytearray(payload))
        reply, frame = None, target.read_cmd()
        if frame[1] == ord("r"):
            reply, frame = bytes(frame[3:-2]), target.read_cmd()
        assert frame[1] == ord("e")
        return reply, frame[3]

    return send


def window(mode, first, last):
    return bytes([mode]) + first.to_bytes(2, "little") + last.to_bytes(2, "little")


def test_a_run_needs_a_key_and_a_fresh_seed(ask):
    point = bytes.fromhex(POINT)
    assert ask("p", point) == (None, 0x11)
    assert ask("k", bytes.fromhex(KEY)) == (None, 0)
    assert ask("p", point) == (None, 0x12)
    assert ask("s", SEED) == (None, 0)
    assert ask("p", point) == (bytes.fromhex(OUTPUT), 0)
    assert ask("p", point) == (None, 0x12)


def test_command_1_sets_the_key_and_runs(ask):
    assert ask(1, bytes.fromhex(KEY), subcommand=2) == (None, 0)
    ask("s", SEED)
    assert ask(1, bytes.fromhex(POINT), subcommand=1) == (bytes.fromhex(OUTPUT), 0)


@pytest.mark.parametrize(
    ("mode", "point", "answer"),
    [
        (1, POINT, (bytes.fromhex(OUTPUT), 0)),
        (2, POINT, (None, 0x10)),
        (0, LOW_ORDER_POINT, (None, 0x20)),
        (0, "02" + "00" * 31, (None, 0x21)),
    ],
)
def test_the_window_and_the_point_decide_the_status(ask, mode, point, answer):
    ask("k", bytes.fromhex(KEY))
    ask("s", SEED)
    assert ask("t", window(mode, 1, 3)) == (None, 0)
    assert ask("p", bytes.fromhex(point)) == answer


def test_a_bad_request_gets_its_status(ask):
    assert ask("~") == (None, 1)
    assert ask("k", b"short") == (None, 4)
    assert ask("t", window(1, 3, 3)) == (None, 0x13)
    assert ask("t", window(1, 0, 256)) == (None, 0x13)


def test_the_firmware_describes_itself(ask, firmware):
    assert ask("i")[0].decode().split()[:4] == ["stm32f4", "rand+validate", "fast", firmware.build_hash]
    assert ask("v")[1] == 0
    assert set(b"kstpi") <= set(ask("w")[0])
