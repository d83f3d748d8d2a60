"""This module reads a chip's ID and writes its flash, by the programmer that its target names."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from ladderlab.core.errors import RigError
from ladderlab.core.progress import notes
from ladderlab.core.wording import option
from ladderlab.firmware.build import intel_hex
from ladderlab.firmware.catalog import Target, load_target, target_names
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer import msp430, mspdebug
from ladderlab.rigs.chipwhisperer.package import brief, device_errors, import_package, usb_failure
from ladderlab.rigs.chipwhisperer.scope import Scope

_HINTS = {
    "stm32": "Check the board's power, that J3 routes HS2 to its clock, and that BOOT0 is on PDIC",
    "xmega": "Check the board's power and its 20-pin cable",
    "sam4s": "Check the board's power, its 20-pin cable, and that ERASE is on PDIC",
}
_BRIDGE = "On a CW308, bridge the shunt (J16) and try again"
_SAM_ID_WITHOUT_VERSION = 0x7FFFFFE0
# The second rate is NewAE's advice for a bootloader that times out.
_STM32_BAUDS = (115_200, 38_400)


class _NoChip(RigError):
    """A programmer reached no chip, or lost it. Another programmer or a slower rate may still work."""


def programmer_of(target: Target) -> str:
    """The kind of programmer that flashes this target, which also names its chip's family."""
    name = target.chipwhisperer.get("programmer")
    if name not in (*_HINTS, "msp430", "mspdebug"):
        raise RigError(
            f"the target {target.name} names no programmer: {', '.join(_HINTS)}, msp430 or mspdebug"
        )
    return "msp430" if name == "mspdebug" else name


def _connect_stm32(programmer: Any) -> int:
    programmer.open()
    programmer.find()
    return programmer.stm32prog().cmdGetID()


def _connect_xmega(programmer: Any) -> int:
    return int.from_bytes(bytes(programmer.xmegaprog().find()[0]), "big")


def _connect_sam4s(programmer: Any) -> int:
    """The way into the ROM is to erase the chip."""
    try:
        programmer.find()
    except AttributeError as error:
        if "Unsupported ChipID" not in str(error):
            raise
    return programmer.get_prog().chip_id() & _SAM_ID_WITHOUT_VERSION


@contextmanager
def _as_no_chip(message: Callable[[str], str]) -> Iterator[None]:
    """Tell a chip that does not answer from a lost scope, and from a bug."""
    # The programmers index a read that has timed out.
    silences: tuple[type[Exception], ...] = (*device_errors(), IndexError)
    try:
        yield
    except silences as error:
        if usb_failure(error):
            raise
        raise _NoChip(message(brief(error))) from error


@contextmanager
def _opened(scope: Scope, kind: str, baud: int = _STM32_BAUDS[0]) -> Iterator[tuple[Any, int]]:
    """Open the package's programmer and read the chip's ID, which the programmer itself only logs.

    Each of them drives PDIC high, which erases a SAM4S. So the board must be known or named.
    """
    if kind == "xmega" and scope.model.is_nano:
        raise _NoChip("the Nano cannot program an XMEGA: use a Lite, Pro or Husky")
    classes = import_package().programmers
    programmer, connect = {
        "stm32": (classes.STM32FProgrammer(baud=baud), _connect_stm32),
        "xmega": (classes.XMEGAProgrammer(), _connect_xmega),
        "sam4s": (classes.SAM4SProgrammer(), _connect_sam4s),
    }[kind]
    programmer.scope = scope.handle
    scope.release_pins()
    # The programmers print, and stdout is for results.
    with redirect_stdout(io.StringIO()):
        try:
            with _as_no_chip(lambda reason: f"no {kind.upper()} answers ({reason}). {_HINTS[kind]}"):
                chip_id = connect(programmer)
            yield programmer, chip_id
        finally:
            # A programmer that never connected fails to close, in a way of its own.
            with suppress(Exception):
                programmer.close()
            scope.release_pins()


def _built_in_targets() -> list[Target]:
    return [load_target(name) for name in target_names()]


def _targets_with(chip_id: int) -> list[Target]:
    return [target for target in _built_in_targets() if chip_id in target.chip_ids]


def target_named_in(identity: str | None) -> Target | None:
    """The built-in target for which the firmware with this identity was built."""
    return next((each for each in _built_in_targets() if (identity or "").split()[:1] == [each.name]), None)


def refuse_other_family(target: Target, identity: str | None) -> None:
    """Keep one family's programmer off a board whose firmware says that it is of another."""
    claimed = target_named_in(identity)
    if claimed is not None and programmer_of(claimed) != programmer_of(target):
        raise RigError(
            f"the board is no {target.name}: it runs firmware for the {claimed.name}. "
            f"Nothing was erased. Use {option('target', claimed.name)}"
        )


def program(scope: Scope, firmware: Firmware) -> None:
    """Check what the chip is, and only then erase, write and verify."""
    kind = programmer_of(firmware.target)
    # The image is made from the ELF, since that is all that a capture keeps.
    segments = firmware.program.segments
    if kind == "msp430":
        msp430.refuse_locking(segments)
    with tempfile.TemporaryDirectory(prefix="ladderlab-") as folder:
        path = Path(folder, "firmware.hex")
        path.write_bytes(intel_hex(segments))
        if mspdebug.is_chosen(firmware.target):
            mspdebug.program(scope, firmware, path)
            return
        if kind != "xmega":
            # The other programmers hold PDIC high, so first make sure that the chip is no XMEGA.
            with suppress(_NoChip), _opened(scope, "xmega") as (_, chip_id):
                if _targets_with(chip_id):
                    _check_chip(firmware.target, chip_id)
        if kind == "msp430":
            msp430.program(scope, firmware)
        else:
            _program_by_package(scope, kind, firmware, path)


def _program_by_package(scope: Scope, kind: str, firmware: Firmware, path: Path) -> None:
    target = firmware.target
    bauds = _STM32_BAUDS if kind == "stm32" else _STM32_BAUDS[:1]
    for baud in bauds:
        try:
            with _opened(scope, kind, baud) as (programmer, chip_id):
                _check_chip(target, chip_id, is_erased=kind == "sam4s")
                notes.info(f"Flashing {firmware.identity}")
                with _as_no_chip(lambda reason: f"flashing failed ({reason}). {_BRIDGE}"):
                    programmer.erase()
                    programmer.program(str(path), memtype="flash", verify=True)
            return
        except _NoChip:
            if baud == bauds[-1]:
                raise


def _check_chip(target: Target, chip_id: int, *, is_erased: bool = False) -> None:
    if chip_id not in target.chip_ids:
        fitting = _targets_with(chip_id)
        expected = " or ".join(f"{each:#x}" for each in target.chip_ids) or "that board's"
        harm = "To read that ID erased the chip" if is_erased else "Nothing was erased"
        advice = f". Use {option('target', fitting[0].name)}" if fitting else ""
        raise RigError(
            f"the board is no {target.name}: its chip has the ID {chip_id:#x}, not {expected}. {harm}{advice}"
        )
