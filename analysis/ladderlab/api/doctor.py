"""`cw doctor`."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any, Literal

from ladderlab import __version__
from ladderlab.api.build import DEFAULT_TARGET, build
from ladderlab.core.errors import InputError, LadderlabError, RigError
from ladderlab.rigs import chosen_scope

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware
    from ladderlab.rigs.chipwhisperer.station import Station

_TESTED_CHIPWHISPERER = "6.0.0"
_REINSTALL = "Install ladderlab again, with pip's --force-reinstall"
_EXTRAS = {"scared": "libraries", "lascar": "libraries", "distributed": "cluster"}

# RFC 7748, section 5.2.
_KEY = bytes.fromhex("a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4")
_POINT = bytes.fromhex("e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c")
_OUTPUT = bytes.fromhex("c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552")


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "skipped", "warning", "failed"]
    found: str
    fix: str | None = None


@dataclass(frozen=True)
class DoctorResult:
    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """Whether no check failed. What is only optional is skipped, or a warning."""
        return all(check.status != "failed" for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, "checks": [asdict(check) for check in self.checks]}


def doctor(*, target: str | None = None, scope: str = "auto", serial: str | None = None) -> DoctorResult:
    """Check the packages, toolchain and simulator, and an attached scope and board. Nothing is flashed."""
    from ladderlab.firmware.catalog import load_target

    scope = chosen_scope(scope)
    if scope == "sim" and serial is not None:
        raise InputError("--serial is for a scope: add --scope hardware")
    name = None if target is None else load_target(target).name
    checks = list(_packages())
    if checks[0].status == "ok":
        checks += _software(name or DEFAULT_TARGET)
        checks += _hardware(name, scope == "hardware" or serial is not None, serial, scope == "sim")
    return DoctorResult(tuple(checks))


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _packages() -> Iterator[Check]:
    try:
        simd = import_module("ladderlab._engine").simd()
    except ImportError as error:
        yield Check("packages", "failed", f"the engine does not load: {error}", _REINSTALL)
        return
    python = sys.version.split()[0]
    yield Check(
        "packages", "ok", f"ladderlab {__version__} ({simd}), Python {python}, NumPy {_version('numpy')}"
    )
    if lacking := [name for name in _EXTRAS if _version(name) is None]:
        extras = ",".join(sorted({_EXTRAS[name] for name in lacking}))
        fix = f'In a clone of ladderlab: pip install ".[{extras}]"'
        yield Check("extras", "skipped", f"no {', '.join(lacking)}", fix)
    else:
        yield Check("extras", "ok", ", ".join(f"{name} {_version(name)}" for name in _EXTRAS))


def _software(target: str) -> Iterator[Check]:
    from ladderlab.api.run import run
    from ladderlab.firmware.cache import cache_folder

    try:
        firmware: Firmware = build(target=target)
    except (LadderlabError, OSError) as error:
        fix = f"{_REINSTALL}, or set LADDERLAB_CACHE to a folder that you may write to"
        yield Check("toolchain", "failed", str(error), fix)
        return
    yield Check("toolchain", "ok", f"{firmware.compiler} builds {target} into {cache_folder()}")
    try:
        result = run(key=_KEY, point=_POINT, firmware=firmware, scope="sim")
    except LadderlabError as error:
        yield Check("simulator", "failed", str(error), f"Delete {cache_folder()}. {_REINSTALL}")
    else:
        yield Check("simulator", "ok", f"RFC 7748's answer in {result.cycles:,} cycles")


def _hardware(target: str | None, is_wanted: bool, serial: str | None, is_off: bool) -> Iterator[Check]:
    from ladderlab.rigs.chipwhisperer import usb
    from ladderlab.rigs.chipwhisperer.scope import lacks_permission
    from ladderlab.rigs.chipwhisperer.station import Station

    if is_off:
        yield Check("scope", "skipped", "the simulator was asked for", "To check a scope: --scope hardware")
        return
    try:
        devices = usb.attached()
        yield (package := _chipwhisperer(is_wanted or bool(devices)))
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
                yield from _board(station, target)
    except RigError as error:
        yield Check("scope", "failed", str(error))


def _chipwhisperer(is_needed: bool) -> Check:
    from ladderlab.rigs.chipwhisperer.scope import INSTALL, import_package

    version = _version("chipwhisperer")
    if version is None and not is_needed:
        return Check("chipwhisperer", "skipped", "not installed, and only a scope needs it", INSTALL)
    try:
        import_package()
    except RigError as error:
        fix = f"{INSTALL}. On Linux and macOS, install libusb 1.0 too"
        return Check("chipwhisperer", "failed" if is_needed else "warning", str(error.__cause__), fix)
    if version != _TESTED_CHIPWHISPERER:
        found = f"version {version}, where ladderlab is written for {_TESTED_CHIPWHISPERER}"
        return Check("chipwhisperer", "warning", found, INSTALL)
    return Check("chipwhisperer", "ok", f"version {version}")


def _board(station: Station, wanted: str | None) -> Iterator[Check]:
    from ladderlab.rigs.chipwhisperer.programmers import INSTALL_MSPDEBUG

    identity = station.identity()
    try:
        target = "msp430" if wanted == "msp430" else station.target().name
    except RigError as error:
        yield Check("chip", "failed", str(error))
        return
    if wanted not in (None, target):
        yield Check("chip", "failed", f"{target}, not {wanted}", f"Use --target {target}")
    elif target != "msp430":
        yield Check("chip", "ok", f"{target}, by its ID")
    elif tool := shutil.which("mspdebug"):
        yield Check("mspdebug", "ok", tool)
    else:
        yield Check("mspdebug", "failed", "not on the PATH", INSTALL_MSPDEBUG.capitalize())

    flash = f"cw flash --target {target}"
    if identity is None:
        fix = f"{flash}. If that is done, check J3 and the UART on TIO1 and TIO2"
        yield Check("firmware", "failed", "the board runs no firmware of ladderlab's", fix)
    elif identity.split()[:1] != [target]:
        yield Check("firmware", "failed", f"{identity} is for another board", flash)
    else:
        yield Check("firmware", "ok", identity)
        yield _known_answer(station, flash)


def _known_answer(station: Station, flash: str) -> Check:
    import numpy as np

    from ladderlab.rigs.base import Inputs
    from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES
    from ladderlab.rigs.chipwhisperer.runner import Runner, prepare
    from ladderlab.rigs.chipwhisperer.scope import Sampling

    key, point = (np.frombuffer(value, np.uint8)[np.newaxis] for value in (_KEY, _POINT))
    try:
        station.set_sampling(Sampling(1, station.scope.model.bits))
        runner = Runner(station)
        shot = runner.shoot(prepare(Inputs(key, point, key, key))[0], (0, FEWEST_SAMPLES))
    except RigError as error:
        return Check("known answer", "failed", str(error))
    if shot.answer.payload != _OUTPUT:
        return Check("known answer", "failed", "the board does not give RFC 7748's answer", flash)
    found = "RFC 7748's answer and a trigger" + f", in {shot.cycles:,} cycles" * bool(shot.cycles)
    if runner.retries:
        return Check(
            "known answer", "warning", f"{found}, after: {', '.join(runner.retries)}", "Check the cables"
        )
    return Check("known answer", "ok", found)
