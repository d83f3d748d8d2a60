"""Our MSP430 programmer on a virtual ROM bootloader. Known frames pin both sides."""

import pytest

import ladderlab
from ladderlab import RigError
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.rigs.virtual.bootloaders.base import Line
from support.cli import cw
from support.frames import KEY, PUBLIC_KEY
from support.runs import built

ERASE = bytes.fromhex("80 01 00 15 64 a3")
PASSWORD = bytes.fromhex("80 21 00 11" + "ff" * 32 + "9e e6")
WRITE = bytes.fromhex("80 08 00 10 00 00 01 10 32 54 76 93 ca")
CRC = bytes.fromhex("80 06 00 16 00 44 00 00 04 9c 7d")
DONE = bytes.fromhex("00 80 02 00 3b 00 60 c4")
ENTRY = "nrst 0, pdic 1, pdic 0, pdic 1, nrst 1, pdic 0"
slow = pytest.mark.slow


def rom_after(scope, edges=ENTRY):
    connector = scope.device.connector
    connector.line = Line(9600, "even")
    for pin, level in map(str.split, edges.split(",")):
        connector.drive(**{pin: level == "1"})
    return lambda frame: connector.to_bootloader(frame) if connector.is_in_bootloader else b""


def tap(scope, spoil=lambda number, data, send: send(data)):
    """Lists what the bootloader is sent. `spoil` stands in the line."""
    connector, sent = scope.device.connector, []
    send = connector.to_bootloader
    connector.to_bootloader = lambda data: (sent.append(data), spoil(len(sent), data, send))[1]
    return sent


def holds(scope, firmware):
    return all(scope.board.read_flash(at, len(data)) == data for at, data in firmware.program.segments)


def is_left_tidy(scope):
    connector = scope.device.connector
    state = connector.line, set(connector.levels.values()), connector.is_in_bootloader
    return state == ((230_400, "none"), {None}, False)


def test_the_rom_answers_known_frames(attach):
    scope = attach(target="msp430")
    assert rom_after(scope)(WRITE)[:6] == bytes.fromhex("00 80 02 00 3b 04")
    assert rom_after(scope)(ERASE[:-1] + b"\0" + b"\x81") == b"\x52\x51"
    assert scope.erasures == 0
    assert DONE not in rom_after(scope)(PASSWORD)
    assert scope.erasures == 1
    rom = rom_after(scope)
    assert (rom(PASSWORD), rom(WRITE)) == (DONE, DONE)
    assert scope.board.read_flash(0x10000, 5) == bytes.fromhex("10 32 54 76 ff")
    assert rom(CRC)[:5] == bytes.fromhex("00 80 03 00 3a")


@pytest.mark.parametrize(
    "edges",
    [
        "nrst 0, pdic 1, nrst 1, pdic 0",
        "nrst 0, pdic 1, pdic 0, pdic 1, pdic 0, nrst 1",
        "nrst 0, pdic 1, pdic 0, pdic 1, nrst 1",
        "pdic 1, pdic 0, nrst 0, pdic 1, nrst 1, pdic 0",
    ],
)
def test_the_rom_needs_the_whole_entry_sequence(attach, edges):
    assert rom_after(attach(target="msp430"), edges)(PASSWORD) == b""


@pytest.mark.parametrize(
    "model", [each if each == "Lite" else pytest.param(each, marks=slow) for each in MODELS]
)
def test_the_scope_flashes_it(attach, model):
    scope = attach(model, "msp430", "rand")
    scope.board.write_flash(0xF000, b"old")
    sent = tap(scope)
    assert ladderlab.run(key=KEY, variant="base").output == PUBLIC_KEY
    assert sent[1:3] == [ERASE, PASSWORD]
    assert sent[-2][3:7] == bytes.fromhex("10 fe ff 00")
    assert holds(scope, built("msp430", "base"))
    assert set(scope.board.read_flash(0xF000, 3) + scope.board.read_flash(0xFF80, 12)) == {0xFF}
    assert is_left_tidy(scope)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] if len(data) > at else data


DAMAGE = {
    "request": lambda data, send: send(flipped(data, 4)),
    "request's length": lambda data, send: send(flipped(data, 1)),
    "lost byte": lambda data, send: send(data[1:]),
    "lost request": lambda data, send: b"",
    "answer": lambda data, send: flipped(send(data), 5),
    "answer's length": lambda data, send: flipped(send(data), 3),
    "short answer": lambda data, send: send(data)[:-1],
    "stray byte": lambda data, send: b"\0" + send(data),
}


@slow
@pytest.mark.parametrize("damage", DAMAGE)
def test_one_damaged_frame_anywhere_is_overcome(attach, monkeypatch, damage):
    from ladderlab.rigs.chipwhisperer import programmers
    from ladderlab.rigs.chipwhisperer.station import Station

    scope, firmware = attach(target="msp430"), built("msp430", "base")
    monkeypatch.setattr(firmware.program, "segments", [(0xFFFE, b"\0\x44"), (0x4400, bytes(range(130)))])
    scope.board.start = lambda: None
    sent = tap(scope, lambda n, data, send: DAMAGE[damage](data, send) if n == spoilt else send(data))
    with Station() as station:
        for spoilt in range(1, 13):
            sent.clear()
            scope.board.write_flash(0x4400, bytes(200))
            programmers.program(station.scope, firmware)
            assert len(sent) >= min(spoilt, 11)
            assert holds(scope, firmware)
            assert scope.board.read_flash(0x4400 + 130, 1) == b"\xff"


@pytest.mark.filterwarnings("ignore:the virtual board has crashed")
def test_memory_that_does_not_verify_is_never_started(attach):
    scope = attach(target="msp430")
    write = scope.board.write_flash
    scope.board.write_flash = lambda at, data: write(at, flipped(data, 9) if at == 0x4470 else data)
    with pytest.raises(RigError, match="block at 0x4470 does not verify"):
        ladderlab.flash()
    assert scope.board.read_flash(0xFFFE, 2) == b"\xff\xff"
    assert is_left_tidy(scope)


@pytest.mark.parametrize(
    ("last", "message"), [(0, "bootloader answers (time-out)"), (9, "flashing failed 3 times")]
)
def test_a_board_that_is_dead_or_dies(attach, last, message):
    scope = attach(target="msp430")
    tap(scope, lambda number, data, send: send(data) if number <= last else b"")
    done = cw("flash")
    assert (done.status, message in done.err, scope.erasures) == (3, True, last > 0)
    assert is_left_tidy(scope)


def test_ctrl_c_leaves_the_port_and_the_pins_tidy(attach):
    def interrupt(number, data, send):
        if number == 6:
            raise KeyboardInterrupt
        return send(data)

    tap(scope := attach(target="msp430"), interrupt)
    assert (cw("flash").status, is_left_tidy(scope)) == (130, True)


def test_a_blank_board_must_be_named(attach):
    scope = attach(target="msp430").blank()
    assert (cw("flash").status, True in scope.pdic_levels) == (3, False)
    assert cw("flash", "--target", "msp430").status == 0


@pytest.mark.parametrize(("target", "is_blank"), [("sam4s", False), ("stm32f4", True), ("xmega", True)])
def test_another_chip_is_not_erased(attach, target, is_blank):
    scope = attach(target=target)
    if is_blank:
        scope.blank()
    assert (cw("flash", "--target", "msp430").status, scope.erasures) == (3, 0)


@slow
@pytest.mark.parametrize("named", ["stm32f4", "xmega", "sam4s"])
def test_another_family_s_programmer_does_not_erase_it(attach, named):
    scope = attach(target="msp430").blank()
    assert (cw("flash", "--target", named).status, scope.erasures) == (3, 0)


@pytest.mark.parametrize("segment", [(0xFF7F, b"\0\0"), (0xFF84, b"\x55" * 4), (0xFF8B, b"\xfe")])
def test_an_image_that_could_lock_the_chip_is_refused(attach, monkeypatch, segment):
    scope, firmware = attach(target="msp430"), built("msp430", "base")
    monkeypatch.setattr(firmware.program, "segments", [segment])
    with pytest.raises(RigError, match="lock the chip"):
        ladderlab.flash(firmware=firmware)
    assert (scope.erasures, True in scope.pdic_levels) == (0, False)
