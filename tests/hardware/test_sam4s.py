"""The Husky kit's board, whose ERASE pin is PDIC, and the package's own programmer on a virtual SAM-BA."""

from dataclasses import replace

import pytest

import ladderlab
from ladderlab import RigError
from ladderlab.rigs.chipwhisperer.models import MODELS
from support.cli import cw
from support.frames import KEY, PUBLIC_KEY
from support.runs import built

RUN = ("run", "--key", KEY.hex(), "--json")


def with_a_stranger_s_firmware(scope):
    scope.board.exchange = lambda *_: (b"", 0)
    return scope


@pytest.mark.parametrize("programmer", ["STM32FProgrammer", "XMEGAProgrammer"])
def test_another_family_s_programmer_does_erase_it(attach, chipwhisperer, programmer):
    scope, image = attach("Husky", "sam4s"), built("sam4s", "base")
    with chipwhisperer.scope() as handle, pytest.raises(OSError, match=r"STM32F|XMEGA"):
        chipwhisperer.program_target(handle, getattr(chipwhisperer.programmers, programmer), str(image.hex))
    assert set(scope.board.read_flash(0x400000, 64)) == {0xFF}


@pytest.mark.parametrize("model", MODELS)
def test_an_unknown_board_is_not_probed(attach, model):
    scope = with_a_stranger_s_firmware(attach(model, "sam4s"))
    done = cw("flash")
    assert (done.status, "Name the board with --target: " in done.err) == (3, True)
    assert (scope.erasures, True in scope.pdic_levels) == (0, False)


@pytest.mark.parametrize("flags", [(), ("--target", "stm32f4"), ("--target", "sam4s")], ids=str)
def test_doctor_never_raises_pdic(attach, flags):
    scope = attach("Husky", "sam4s")
    assert cw("doctor", *flags).status == (3 if "stm32f4" in flags else 0)
    with_a_stranger_s_firmware(scope)
    assert cw("doctor", *flags).status == 3
    assert (scope.erasures, True in scope.pdic_levels) == (0, False)


@pytest.mark.parametrize("named", ["stm32f4", "xmega"])
def test_its_firmware_protects_it_from_a_wrong_name(attach, named):
    scope = attach("Husky", "sam4s")
    assert "Nothing was erased. Use --target sam4s" in cw("flash", "--target", named).err
    assert scope.erasures == 0


@pytest.mark.parametrize("model", ["Husky", pytest.param("Lite", marks=pytest.mark.slow)])
def test_it_is_flashed_when_named_and_then_known(attach, model):
    scope = attach(model, "sam4s").blank()
    assert cw(*RUN, "--target", "sam4s", "--variant", "rand").json["output"] == PUBLIC_KEY.hex()
    for address, data in built("sam4s", "rand").program.segments:
        assert scope.board.read_flash(address, len(data)) == data
    found = cw(*RUN).json
    assert (found["target"], found["variant"], found["output"]) == ("sam4s", "base", PUBLIC_KEY.hex())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chip_id", "message"),
    [(0x289B07E1, None), (0x289C0CE0, "ID 0x289c0ce0.*erased the chip"), (0x1234560, "ID 0x1234560")],
)
def test_its_id_is_checked_without_the_version(attach, chip_id, message):
    board = attach("Husky", "sam4s").board
    board.target = replace(board.target, chipwhisperer={"programmer": "sam4s", "chip_id": chip_id})
    if message is None:
        assert ladderlab.flash().to_json()["target"] == "sam4s"
    else:
        with pytest.raises(RigError, match=message):
            ladderlab.flash()


@pytest.mark.slow
def test_a_page_that_does_not_verify(attach):
    board = attach("Husky", "sam4s").board
    write = board.write_flash
    board.write_flash = lambda address, data: write(address, bytes(len(data)))
    done = cw("flash")
    assert (done.status, "Verify FAILED" in done.err, len(done.err) < 1500) == (3, True, True)


@pytest.mark.parametrize(("attached", "message"), [("stm32f4", "no SAM4S answers"), ("xmega", "'xmega'")])
def test_another_board_that_is_named_sam4s_is_not_erased(attach, attached, message):
    scope = with_a_stranger_s_firmware(attach("Husky", attached))
    with pytest.raises(RigError, match=message):
        ladderlab.flash(target="sam4s")
    assert scope.erasures == 0
