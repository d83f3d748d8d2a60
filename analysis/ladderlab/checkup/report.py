"""`cw doctor --report`: the file is written whatever happens. This module must load without the engine."""

import platform
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ladderlab.checkup.privacy import anonymizer
from ladderlab.checkup.result import Check, Figures, KitResult, TTest
from ladderlab.checkup.run import begin_checks
from ladderlab.core.errors import InputError, LadderlabError, LadderlabWarning, RigError
from ladderlab.core.files import json_bytes, require_writable, write_whole
from ladderlab.core.wording import naming_flags, option
from ladderlab.rigs.chipwhisperer import usb

WHAT_IT_DOES = "flashes the attached board, which erases what is on it"
_FORMAT = {"format": "ladderlab kit report", "version": 1}
_FRAMES = 4


def report_on_kit(
    path: Path, target: str | None, curve: str | None, serial: str | None, t_test: TTest, *, yes: bool
) -> KitResult:
    """Check the installation and the scope, test the kit, and write what was found to `path`."""
    require_writable(path)
    first = begin_checks(target, curve, "hardware", serial, with_board=False)
    if yes is not True:
        raise InputError(f"{option('report')} {WHAT_IT_DOES}. To allow that, add {option('yes', True)}")
    checks, figures = list[Check](), Figures()
    own_board = [target] if target and Path(target).exists() else []
    anonymous = anonymizer([serial or "", *_serials()], own_board)

    def all_checks() -> Iterator[Check]:
        yield from first
        if any(check.status == "failed" for check in checks):
            yield Check("kit", "skipped", "not flashed or tested, since a check before it failed")
        else:
            from ladderlab.checkup.acceptance import check_kit  # It needs the engine.

            yield from check_kit(target, curve, serial, t_test, figures)

    with naming_flags(), warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", LadderlabWarning)
        try:
            for check in all_checks():
                checks.append(check)
        except BaseException as error:  # A Rust panic is no Exception.
            checks.append(Check("kit", "failed", _described(error)))
            if isinstance(error, KeyboardInterrupt | SystemExit):
                raise
        finally:
            texts = (str(each.message) for each in raised if issubclass(each.category, LadderlabWarning))
            checks += [Check("rig", "warning", text) for text in dict.fromkeys(texts)]
            result = KitResult(tuple(checks), figures)
            _write(path, result, anonymous)
    return result


def _serials() -> list[str]:
    with suppress(RigError):  # The check of the scope reports it.
        return [device.serial for device in usb.attached()]
    return []


def _described(error: BaseException) -> str:
    """A bug comes with its place, since the report may be all that we get."""
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "interrupted"
    if isinstance(error, LadderlabError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES:]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"internal error ({type(error).__name__}: {error}) at {places}"


def _write(path: Path, result: KitResult, anonymous: Callable[[str], str]) -> None:
    checks = tuple(
        replace(check, found=anonymous(check.found), fix=check.fix and anonymous(check.fix))
        for check in result.checks
    )
    system = {"system": f"{platform.system()} {platform.machine()}"}
    write_whole(path, json_bytes(_FORMAT | system | replace(result, checks=checks).to_json()))
