"""ChipWhisperer's own STM32 and XMEGA programmers run here, on virtual chips. mspdebug is a stand-in."""

import shutil
import subprocess
from dataclasses import replace

import pytest
from intelhex import IntelHex

import ladderlab
from ladderlab import RigError
from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.chipwhisperer import programmers
from support.cli import cw
from support.frames import KEY
from support.runs import built


def test_a_board_is_flashed_only_if_it_reports_another_build(attach):
    scope = attach()
    ladderlab.run(key=KEY)
    assert scope.erasures == 0
    for _ in range(2):
        ladderlab.run(key=KEY, validate=True)
    assert scope.erasures == 1
    assert cw("flash", "--validate", "--json").json["firmware"]["validate"]
    assert scope.erasures == 2


@pytest.mark.parametrize(
    ("attached", "named", "message"),
    [
        ("stm32f0", "stm32f4", "0x448, not 0x413. Nothing was erased. Use `target='stm32f0'`"),
        ("cwnano", "stm32f0", "Use `target='cwnano'`"),
        ("xmega", "stm32f4", "Use `target='xmega'`"),
        ("stm32f4", "xmega", "no XMEGA answers"),
    ],
)
def test_the_wrong_chip_is_not_erased(attach, attached, named, message):
    scope = attach(target=attached).blank()
    with pytest.raises(RigError, match=message):
        ladderlab.flash(target=named)
    assert scope.erasures == 0


def test_a_board_that_is_not_built_in_is_checked_by_its_own_chip_id(attach):
    scope, ours = attach(), built("stm32f4", "base").target
    own = replace(ours, name="my-board", chipwhisperer={"programmer": "stm32", "chip_id": 0x411})
    firmware = build_firmware(own, "base")
    with pytest.raises(RigError, match=r"no my-board: its chip has the ID 0x413, not 0x411"):
        ladderlab.flash(firmware=firmware)
    assert scope.erasures == 0
    scope.board.target = own
    assert ladderlab.flash(firmware=firmware).to_json()["target"] == "my-board"
    assert ladderlab.run(key=KEY, firmware=firmware).origin == "measured"
    assert scope.erasures == 1


def test_an_unknown_chip_is_named_by_its_id(attach):
    board = attach().blank().board
    board.target = replace(board.target, chipwhisperer={"programmer": "stm32", "chip_id": 0x411})
    with pytest.raises(RigError, match="its chip has the ID 0x411"):
        ladderlab.flash(target="stm32f4")


def test_a_nano_with_an_stm32f04(attach):
    board = attach("Nano", "cwnano").blank().board
    board.target = replace(board.target, chipwhisperer={"programmer": "stm32", "chip_id": 0x445})
    assert ladderlab.run(key=KEY, target="cwnano").origin == "measured"


def test_an_xmega_never_sees_pdic_high(attach):
    registers, levels = attach(target="xmega").blank().device.registers, set()
    write = registers.write
    registers.write = lambda *it: (write(*it), levels.add(registers.byte("CW_IOROUTE", 6) >> 4 & 3))
    ladderlab.flash(target="xmega")
    assert cw("flash", "--target", "stm32f4").status == 3
    released, low = 0, 1
    assert levels == {released, low}


def test_the_nano_has_no_pdi(attach):
    attach("Nano", "xmega")
    with pytest.raises(RigError, match="Nano cannot program an XMEGA"):
        ladderlab.flash(target="xmega")


def test_a_bootloader_that_times_out_gets_a_slower_rate(attach):
    scope = attach().blank()
    scope.device.connector._bootloader.understands = lambda line: line == (38_400, "even")
    ladderlab.flash(target="stm32f4")
    assert scope.erasures == 1


def test_a_write_that_does_not_verify(attach):
    board = attach().board
    write = board.write_flash
    board.write_flash = lambda address, data: write(address, bytes(len(data)))
    with pytest.warns(ladderlab.LadderlabWarning), pytest.raises(RigError, match=r"Verify failed.*J16"):
        ladderlab.flash()


def test_a_board_that_stays_silent_after_flashing(attach):
    attach().board.exchange = lambda *_: (b"", 0)
    with pytest.raises(RigError, match=r"stays silent.*J3"):
        ladderlab.flash(target="stm32f4")


@pytest.fixture
def mspdebug(attach, monkeypatch):
    """The commands that it was given. Its `device` is the chip that it finds."""
    scope = attach(target="msp430").blank()

    class StandIn(list):
        device, status = "MSP430FR5969", 0

        def run(self, words, cwd, **_):
            self.append(words[1:])
            assert set(scope.device.connector.levels.values()) == {None}
            if words[-1].startswith("prog "):
                image = IntelHex(str(cwd / words[-1][5:]))
                for start, stop in image.segments():
                    scope.board.write_flash(start, image.gets(start, stop - start))
            return subprocess.CompletedProcess(words, self.status, f"Device: {self.device}\n")

    tool, run = StandIn(), subprocess.run
    monkeypatch.setenv("LADDERLAB_MSPDEBUG_DRIVER", "tilib")
    monkeypatch.setattr(shutil, "which", lambda name: f"stand-in/{name}")
    monkeypatch.setattr(
        subprocess,
        "run",
        lambda words, **more: (tool.run if words[0] == "stand-in/mspdebug" else run)(words, **more),
    )
    return tool


def test_mspdebug_checks_writes_and_verifies(mspdebug, monkeypatch):
    monkeypatch.setenv("LADDERLAB_MSPDEBUG_DRIVER", "ezfet")
    assert ladderlab.run(key=KEY, target="msp430").origin == "measured"
    assert mspdebug == [
        ["-n", "ezfet", each] for each in ("exit", "prog firmware.hex", "verify firmware.hex")
    ]


def test_mspdebug_writes_the_calibration_firmware(mspdebug):
    assert ladderlab.calibrate(target="msp430", traces=40, seed=1).origin == "measured"
    assert mspdebug[-1][-1] == "verify firmware.hex"


def test_mspdebug_on_another_chip_or_without_a_probe(mspdebug):
    mspdebug.device = "MSP430G2553"
    with pytest.raises(RigError, match="finds an MSP430G2553"):
        ladderlab.flash(target="msp430")
    mspdebug.status = 255
    with pytest.raises(RigError, match=r"check the probe.*libmsp430"):
        ladderlab.flash(target="msp430")
    assert [words[-1] for words in mspdebug] == ["exit", "exit"]


def test_an_image_that_could_lock_the_msp430_is_refused(mspdebug, monkeypatch):
    firmware = built("msp430", "base")
    monkeypatch.setattr(firmware.program, "segments", [(0xFF80, b"\x55\x55")])
    with pytest.raises(RigError, match="lock the chip"):
        programmers.program(None, firmware)
    assert not mspdebug


def test_a_target_s_file_can_choose_mspdebug(mspdebug, monkeypatch):
    monkeypatch.delenv("LADDERLAB_MSPDEBUG_DRIVER")
    ladderlab.flash(target="msp430")
    assert not mspdebug
    own = replace(built("msp430", "base").target, name="probed", chipwhisperer={"programmer": "mspdebug"})
    ladderlab.flash(firmware=build_firmware(own, "base"))
    assert mspdebug[-1] == ["-n", "tilib", "verify firmware.hex"]


def test_without_mspdebug(attach, monkeypatch):
    attach(target="msp430")
    monkeypatch.setenv("LADDERLAB_MSPDEBUG_DRIVER", "ezfet")
    said = cw("flash").err
    assert all(each in said for each in ("install mspdebug", "0.23", "unset LADDERLAB_MSPDEBUG_DRIVER"))
