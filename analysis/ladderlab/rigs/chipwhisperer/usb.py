"""This module asks the operating system which scopes are plugged in.

libusb is not used, because a scope must be noticed even where libusb or `chipwhisperer` is missing: otherwise
a job that was meant for the board would be simulated. libusb also has to open a device for its serial number.
"""

import plistlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ladderlab.core.errors import RigError
from ladderlab.core.wording import option
from ladderlab.rigs.chipwhisperer.models import MODELS, USB_VENDOR, ScopeModel

_SYSFS = Path("/sys/bus/usb/devices")

WHAT_TO_CHECK = (
    "Check that its USB cable carries data, that its LED blinks, and in a virtual machine or WSL "
    "that the device is passed through. `cw doctor` checks the rest"
)


class Device(NamedTuple):
    """A scope that is plugged in, whether or not it can be opened."""

    model: ScopeModel
    serial: str
    node: Path | None = None
    """On Linux, the file that gives access to the scope."""

    def __str__(self) -> str:
        return f"ChipWhisperer {self.model.name} {self.serial}".rstrip()


_Listed = tuple[int, int, str, Path | None]


def _linux() -> Iterator[_Listed]:
    for folder in sorted(path.parent for path in _SYSFS.glob("*/idVendor")):
        vendor, product, serial, bus, number = (
            _attribute(folder / name) for name in ("idVendor", "idProduct", "serial", "busnum", "devnum")
        )
        if vendor and product:
            yield int(vendor, 16), int(product, 16), serial, Path(f"/dev/bus/usb/{bus:0>3}/{number:0>3}")


def _attribute(path: Path) -> str:
    try:
        return path.read_text("ascii", "replace").strip()
    except OSError:  # the device has none, or was just unplugged
        return ""


def from_ioreg(listing: bytes) -> Iterator[_Listed]:
    """The devices in the output of macOS's `ioreg -a`."""
    tree = plistlib.loads(listing) if listing.strip() else []
    entries: list[dict[str, Any]] = tree if isinstance(tree, list) else [tree]
    for entry in entries:
        entries += entry.get("IORegistryEntryChildren", [])
        if "idVendor" in entry and "idProduct" in entry:
            yield entry["idVendor"], entry["idProduct"], entry.get("USB Serial Number", ""), None


def from_instance_ids(listing: str) -> Iterator[_Listed]:
    """The devices among Windows's instance IDs. Those of interfaces have `&MI_`, and are skipped."""
    for vendor, product, serial in re.findall(r"USB\\VID_(\w{4})&PID_(\w{4})\\([^\0\s]*)", listing):
        yield int(vendor, 16), int(product, 16), "" if "&" in serial else serial, None


def _listed() -> Iterator[_Listed]:
    if sys.platform == "win32":
        import ctypes

        present_on_bus = 0x101
        text = ctypes.create_unicode_buffer(1 << 18)
        if code := ctypes.windll.cfgmgr32.CM_Get_Device_ID_ListW("USB", text, len(text), present_on_bus):
            raise OSError(f"the configuration manager answered {code}")
        return from_instance_ids(text[:])
    if sys.platform == "darwin":
        command = ["/usr/sbin/ioreg", "-a", "-l", "-p", "IOUSB"]
        return from_ioreg(subprocess.run(command, capture_output=True, check=True, timeout=10).stdout)
    return _linux()


def attached() -> list[Device]:
    """List the scopes that are plugged in. NewAE's FPGA boards and other tools are left out."""
    models = {model.usb_product: model for model in MODELS.values()}
    try:
        return [
            # Windows gives capitals, which the package would not match with the scope's own small letters.
            Device(models[product], serial.lower(), node)
            for vendor, product, serial, node in _listed()
            if vendor == USB_VENDOR and product in models
        ]
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise RigError(
            f"cannot list the USB devices ({error}). For the simulator, add {option('scope', 'sim')}"
        ) from error


def is_short_for(typed: str, serial: str) -> bool:
    """Whether `typed` names this serial number. That has 32 digits, so its start or its end will do."""
    typed, serial = typed.strip().lower(), serial.lower()
    return serial.startswith(typed) or serial.endswith(typed)


def choose(serial: str | None) -> Device:
    """The one attached scope, or the one that `serial` names."""
    devices = attached()
    if not devices:
        raise RigError(f"no ChipWhisperer is attached. {WHAT_TO_CHECK}")
    exact = [each for each in devices if serial and each.serial == serial.strip().lower()]
    fitting = exact or [each for each in devices if is_short_for(serial or "", each.serial)]
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise RigError(f"no scope has the serial number {serial!r}. Attached: {', '.join(map(str, devices))}")
    raise RigError(f"pick one scope with {option('serial')}: {', '.join(map(str, fitting))}")
