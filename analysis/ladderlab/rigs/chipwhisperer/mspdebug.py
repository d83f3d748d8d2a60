"""Flashes an MSP430 by `mspdebug` and a Spy-Bi-Wire probe, for those who choose that."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ladderlab.core.errors import RigError
from ladderlab.core.progress import notes
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.scope import Scope

_VARIABLE = "LADDERLAB_MSPDEBUG_DRIVER"
HOW_TO_CHOOSE = f"To flash by mspdebug and a Spy-Bi-Wire probe instead, set {_VARIABLE} to tilib or ezfet"
_NEEDS = {
    "tilib": "TI's library libmsp430, and perhaps one run of `mspdebug --allow-fw-update tilib`",
    "ezfet": "mspdebug 0.23 or later",
}


def is_chosen(target: Target) -> bool:
    """The target's file chooses mspdebug, and so does a driver in the environment."""
    name = target.chipwhisperer.get("programmer")
    return name == "mspdebug" or (name == "msp430" and bool(os.environ.get(_VARIABLE)))


def _driver() -> str:
    return os.environ.get(_VARIABLE) or "tilib"


def needs() -> str:
    """What the chosen driver needs beside the program, as a sentence."""
    more = f" and {_NEEDS[_driver()]}" if _driver() in _NEEDS else ""
    return f"The driver {_driver()} needs a Spy-Bi-Wire probe{more}"


def without() -> str:
    """How to do without mspdebug, as a sentence."""
    change = f"unset {_VARIABLE}" if os.environ.get(_VARIABLE) else 'give the target programmer = "msp430"'
    return f"To flash from the scope instead, {change}"


def program(scope: Scope, firmware: Firmware, path: Path) -> None:
    # The probe drives RST and TEST, which are on these pins too.
    scope.release_pins()
    greeting = _run("exit", path.parent)
    if not re.search("FR5[89]69", greeting, re.IGNORECASE):
        device = re.search(r"^Device: *(.*)$", greeting, re.MULTILINE)
        found = f"an {device[1].strip()}" if device else "an unknown chip"
        raise RigError(f"mspdebug finds {found}, not an MSP430FR5969. Nothing was erased")
    notes.info(f"Flashing {firmware.identity}")
    _run(f"prog {path.name}", path.parent)
    _run(f"verify {path.name}", path.parent)


def _run(command: str, folder: Path) -> str:
    tool = shutil.which("mspdebug")
    if tool is None:
        raise RigError(f"mspdebug is not on the PATH: install mspdebug. {needs()}. {without()}")
    driver = _driver()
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
        raise RigError(
            f"mspdebug {driver} failed in {command!r} ({said}): check the probe and its wires. {needs()}"
        )
    return done.stdout
