"""The order of the checks. This module must load without the engine, so that a broken one is reported."""

from collections.abc import Iterable
from itertools import chain

from ladderlab.checkup.packages import check_engine, check_extras
from ladderlab.checkup.result import Check, DoctorResult
from ladderlab.core.errors import InputError
from ladderlab.core.wording import naming_flags, option


def run_checkup(target: str | None, curve: str | None, scope: str, serial: str | None) -> DoctorResult:
    """Make every check that can be made. `target` is the board to expect, as the user wrote it."""
    checks = begin_checks(target, curve, scope, serial)
    # The errors that the checks meet become part of the result, which names flags whoever asks.
    with naming_flags():
        return DoctorResult(tuple(checks))


def begin_checks(
    target: str | None, curve: str | None, scope: str, serial: str | None, *, with_board: bool = True
) -> Iterable[Check]:
    """Refuse bad options now. Each check is made when it is asked for."""
    engine = check_engine()
    if engine.status == "failed":
        return [engine]

    # These modules need the engine.
    from ladderlab.checkup.scope import check_scope
    from ladderlab.checkup.software import check_software
    from ladderlab.firmware.catalog import load_target
    from ladderlab.firmware.recipe import DEFAULT_TARGET
    from ladderlab.operations.catalog import load_operation
    from ladderlab.rigs.scopes import chosen_scope

    scope = chosen_scope(scope)
    if scope == "sim" and serial is not None:
        raise InputError(f"{option('serial')} is for a scope: add {option('scope', 'hardware')}")
    # The default target is the first in the catalogue.
    built_for = load_target(DEFAULT_TARGET if target is None else target)
    software = check_software(built_for, load_operation(curve))
    return chain([engine, check_extras()], software, check_scope(target, scope, serial, with_board))
