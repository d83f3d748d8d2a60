"""The checks that a scope is attached and opens, and that the package which drives it loads."""

from collections.abc import Iterator

from ladderlab.checkup.board import check_board
from ladderlab.checkup.packages import version_of
from ladderlab.checkup.result import Check
from ladderlab.core.errors import RigError
from ladderlab.core.wording import flag
from ladderlab.rigs.chipwhisperer import usb
from ladderlab.rigs.chipwhisperer.package import (
    INSTALL,
    INSTALL_FOR_HUSKY,
    import_package,
    require_husky_support,
)
from ladderlab.rigs.chipwhisperer.scope import lacks_permission
from ladderlab.rigs.chipwhisperer.station import Station

_TESTED_CHIPWHISPERER = "6.0.0"


def check_scope(target: str | None, scope: str, serial: str | None, with_board: bool) -> Iterator[Check]:
    """Check the scope, and then its board. To have no scope is a failure only if one was asked for."""
    if scope == "sim":
        fix = f"To check a scope: {flag('scope')} hardware"
        yield Check("scope", "skipped", "the simulator was asked for", fix)
        return
    is_wanted = scope == "hardware" or serial is not None
    try:
        devices = usb.attached()
        yield (
            package := _check_package(
                is_wanted or bool(devices), any(each.model.is_husky for each in devices)
            )
        )
        if not devices:
            yield Check("scope", "failed" if is_wanted else "skipped", "none is attached", usb.WHAT_TO_CHECK)
            return
        device = usb.choose(serial)
        if remedy := lacks_permission(device):
            yield Check("USB access", "failed", f"none to {device}", remedy[0].upper() + remedy[1:])
            return
        if device.node is not None:
            yield Check("USB access", "ok", str(device.node))
        if package.status != "failed":
            with Station(device.serial) as station:
                yield Check("scope", "ok", f"{device}, {station.scope.buffer:,} samples")
                if with_board:
                    yield from check_board(station, target)
    except RigError as error:
        yield Check("scope", "failed", str(error))


def _check_package(is_needed: bool, has_husky: bool) -> Check:
    version = version_of("chipwhisperer")
    if version is None and not is_needed:
        return Check("chipwhisperer", "skipped", "not installed, and only a scope needs it", INSTALL)
    try:
        import_package()
    except RigError as error:
        fix = f"{INSTALL}. On Linux and macOS, install libusb 1.0 too"
        return Check("chipwhisperer", "failed" if is_needed else "warning", str(error.__cause__), fix)
    try:
        require_husky_support()
    except RigError as error:
        found = f"it cannot drive a Husky ({error.__cause__})"
        return Check("chipwhisperer", "failed" if has_husky else "warning", found, INSTALL_FOR_HUSKY)
    if version != _TESTED_CHIPWHISPERER:
        found = f"version {version}, where ladderlab is written for {_TESTED_CHIPWHISPERER}"
        return Check("chipwhisperer", "warning", found, INSTALL)
    return Check("chipwhisperer", "ok", f"version {version}")
