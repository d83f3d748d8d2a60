"""This module reads a chip's ID and writes its flash: by ChipWhisperer's programmers, or by mspdebug."""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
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
from ladderlab.rigs.chipwhisperer.package import brief, device_errors, import_package, usb_failure
from ladderlab.rigs.chipwhisperer.scope import Scope

INSTALL_MSPDEBUG = "install mspdebug and TI's MSP debug library, and wire up a Spy-Bi-Wire probe"

_HINTS = {
    "stm32": "Check the board's power, that J3 routes HS2 to its clock, and that BOOT0 is on PDIC",
    "xmega": "Check the board's power and its 20-pin cable",
    "sam4s": "Check the board's power, its 20-pin cable, and that ERASE is on PDIC",
}
_BRIDGE = "On a CW308, bridge the shunt (J16) and try again"
_SAM_ID_WITHOUT_VERSION = 0x7FFFFFE0
# The second rate is NewAE's advice for a bootloader that times out.
_STM32_BAUDS = (115_200, 38_400)
# Anything but 0xFF here can lock an FR5969's JTAG and bootloader for good.
_MSP430_SIGNATURES = range(0xFF80, 0xFF8C)


class _NoChip(RigError):
    """A programmer reached no chip, or lost it. Another programmer or a slower rate may still work."""


def programmer_of(target: Target) -> str:
    """The kind of programmer that flashes this target."""
    name = target.chipwhisperer.get("programmer")
    if name not in (*_HINTS, "mspdebug"):
        raise RigError(f"the target {target.name} names no programmer: {', '.join(_HINTS)} or mspdebug")
    return name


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
    try:
        yield
    except (*device_errors(), IndexError) as error:  # IndexError: the programmers index a read that timed out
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
    """Check the chip's ID, and only then erase, write and verify."""
    kind = programmer_of(firmware.target)
    # The image is made from the ELF, since that is all that a capture keeps.
    segments = firmware.program.segments
    with tempfile.TemporaryDirectory(prefix="ladderlab-") as folder:
        path = Path(folder, "firmware.hex")
        path.write_bytes(intel_hex(segments))
        if kind == "mspdebug":
            written = (each for start, data in segments for each in enumerate(data, start))
            if any(byte != 0xFF and address in _MSP430_SIGNATURES for address, byte in written):
                raise RigError("this image writes to 0xff80-0xff8b, which could lock the chip for good")
            _program_msp430(scope, firmware, path)
        else:
            _program_through_scope(scope, kind, firmware, path)


def _program_through_scope(scope: Scope, kind: str, firmware: Firmware, path: Path) -> None:
    target = firmware.target
    bauds = _STM32_BAUDS if kind == "stm32" else _STM32_BAUDS[:1]
    if kind != "xmega":
        # These programmers hold PDIC high, so first make sure that the chip is no XMEGA.
        with suppress(_NoChip), _opened(scope, "xmega") as (_, chip_id):
            if _targets_with(chip_id):
                _check_chip(target, chip_id)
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
        expected = " or ".join(f"{each:#x}" for each in target.chip_ids or [0])
        harm = "To read that ID erased the chip" if is_erased else "Nothing was erased"
        advice = f". Use {option('target', fitting[0].name)}" if fitting else ""
        raise RigError(
            f"the board is no {target.name}: its chip has the ID {chip_id:#x}, not {expected}. {harm}{advice}"
        )


def _program_msp430(scope: Scope, firmware: Firmware, path: Path) -> None:
    # The probe drives RST and TEST, which are on these pins too.
    scope.release_pins()
    greeting = _mspdebug("exit", path.parent)
    if not re.search("FR5[89]69", greeting, re.IGNORECASE):
        device = re.search(r"^Device: *(.*)$", greeting, re.MULTILINE)
        found = f"an {device[1].strip()}" if device else "an unknown chip"
        raise RigError(f"mspdebug finds {found}, not an MSP430FR5969. Nothing was erased")
    notes.info(f"Flashing {firmware.identity}")
    _mspdebug(f"prog {path.name}", path.parent)
    _mspdebug(f"verify {path.name}", path.parent)


def _mspdebug(command: str, folder: Path) -> str:
    tool = shutil.which("mspdebug")
    if tool is None:
        raise RigError(f"ChipWhisperer cannot program an MSP430: {INSTALL_MSPDEBUG}")
    driver = os.environ.get("LADDERLAB_MSPDEBUG_DRIVER") or "tilib"
    try:
        done = subprocess.run(
            [tool, "-n", driver, command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=120,
        )
    except subprocess.TimeoutExpired:
        raise RigError(f"mspdebug hangs in {command!r}: plug its probe in again") from None
    if done.returncode:
        said = " ".join(done.stdout.strip().splitlines()[-3:])
        raise RigError(f"mspdebug {driver} failed in {command!r} ({said}): check the probe and its wires")
    return done.stdout
