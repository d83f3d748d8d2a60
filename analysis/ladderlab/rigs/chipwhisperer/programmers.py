"""This module reads a chip's ID and writes its flash: by ChipWhisperer's programmers, or by mspdebug."""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from ladderlab.core.errors import RigError
from ladderlab.core.progress import notes
from ladderlab.core.wording import option
from ladderlab.firmware.build import intel_hex
from ladderlab.firmware.catalog import Target, load_target, target_names
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.scope import Scope, import_package

INSTALL_MSPDEBUG = "install mspdebug and TI's MSP debug library, and wire up a Spy-Bi-Wire probe"

_HINTS = {
    "stm32": "Check the board's power, that J3 routes HS2 to its clock, and that BOOT0 is on PDIC",
    "xmega": "Check the board's power and its 20-pin cable",
}
# The second rate is NewAE's advice for a bootloader that times out.
_STM32_BAUDS = (115_200, 38_400)
# Anything but 0xFF here can lock an FR5969's JTAG and bootloader for good.
_MSP430_SIGNATURES = range(0xFF80, 0xFF8C)


class _NoChip(RigError):
    """A programmer reached no chip, or lost it. Another programmer or a slower rate may still work."""


def programmer_of(target: Target) -> str:
    """The kind of programmer that flashes this target."""
    name = target.chipwhisperer.get("programmer")
    if name not in ("stm32", "xmega", "mspdebug"):
        raise RigError(f"the target {target.name} names no programmer: stm32, xmega or mspdebug")
    return name


@contextmanager
def _opened(scope: Scope, kind: str, baud: int = _STM32_BAUDS[0]) -> Iterator[tuple[Any, int]]:
    """Open the package's programmer and read the chip's ID, which the programmer itself only logs."""
    if kind == "xmega" and scope.model.is_nano:
        raise _NoChip("the Nano cannot program an XMEGA: use a Lite, Pro or Husky")
    classes = import_package().programmers
    programmer = classes.STM32FProgrammer(baud=baud) if kind == "stm32" else classes.XMEGAProgrammer()
    programmer.scope = scope.handle
    scope.release_pins()
    # The programmers print, and stdout is for results.
    with redirect_stdout(io.StringIO()):
        try:
            try:
                programmer.open()
                if kind == "stm32":
                    programmer.find()
                    chip_id = programmer.stm32prog().cmdGetID()
                else:
                    chip_id = int.from_bytes(bytes(programmer.xmegaprog().find()[0]), "big")
            except Exception as error:
                raise _NoChip(f"no {kind.upper()} answers ({_brief(error)}). {_HINTS[kind]}") from error
            yield programmer, chip_id
        finally:
            with suppress(Exception):
                programmer.close()
            scope.release_pins()


def _brief(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


def _built_in_targets() -> list[Target]:
    return [load_target(name) for name in target_names()]


def _targets_with(chip_id: int, targets: Iterable[Target]) -> list[Target]:
    return [target for target in targets if target.chipwhisperer.get("chip_id") == chip_id]


def detect_target(scope: Scope, identity: str | None, expected: Target | None = None) -> Target:
    """Find the target with the attached chip's ID. `identity` is what its firmware says, if it is ours.

    Several boards may have one chip. Then `expected`, which need not be built in, comes first, and next
    the one that the firmware names.
    """
    preferred = [] if expected is None else [expected]
    known = [*preferred, *_built_in_targets()]
    claimed = next((each for each in known if (identity or "").split()[:1] == [each.name]), None)
    if claimed is not None:
        known.insert(len(preferred), claimed)
    # PDI comes first: the STM32's programmer drives PDIC high, which an XMEGA must not see.
    kinds = ["xmega", "stm32"] if claimed is None else [programmer_of(claimed)]
    if claimed is not None and kinds == ["mspdebug"]:
        return claimed
    for kind in kinds:
        with suppress(_NoChip), _opened(scope, kind) as (_, chip_id):
            if found := _targets_with(chip_id, known):
                return found[0]
            if chip_id not in (0, 0xFFFFFF):
                raise RigError(f"no target has this board's chip, an {kind.upper()} with the ID {chip_id:#x}")
    raise RigError(
        f"no STM32 or XMEGA answers on {scope.device}. {_HINTS['stm32']}. "
        f"For an MSP430, add {option('target', 'msp430')}"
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
    if kind == "stm32":
        # The STM32's programmer drives PDIC high, so first make sure that the chip is no XMEGA.
        with suppress(_NoChip), _opened(scope, "xmega") as (_, chip_id):
            if _targets_with(chip_id, _built_in_targets()):
                _check_chip(target, chip_id)
    for baud in bauds:
        try:
            with _opened(scope, kind, baud) as (programmer, chip_id):
                _check_chip(target, chip_id)
                notes.info(f"Flashing {firmware.identity}")
                try:
                    programmer.erase()
                    programmer.program(str(path), memtype="flash", verify=True)
                except Exception as error:
                    raise _NoChip(
                        f"flashing failed ({_brief(error)}). On a CW308, bridge the shunt (J16) and try again"
                    ) from error
            return
        except _NoChip:
            if baud == bauds[-1]:
                raise


def _check_chip(target: Target, chip_id: int) -> None:
    expected = target.chipwhisperer.get("chip_id")
    if chip_id != expected:
        fitting = _targets_with(chip_id, _built_in_targets())
        advice = f". Use {option('target', fitting[0].name)}" if fitting else ""
        raise RigError(
            f"the board is no {target.name}: its chip has the ID {chip_id:#x}, not {expected or 0:#x}. "
            f"Nothing was erased{advice}"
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
