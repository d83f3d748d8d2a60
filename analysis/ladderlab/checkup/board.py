"""The checks of the board on a scope: its chip, its firmware and one run. Nothing is flashed."""

import shutil
from collections.abc import Iterator

from ladderlab.checkup.result import Check
from ladderlab.checkup.software import known_inputs
from ladderlab.core.errors import InputError, RigError
from ladderlab.core.wording import command, flag
from ladderlab.firmware.catalog import Target, load_target
from ladderlab.firmware.image import operation_in
from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES
from ladderlab.rigs.chipwhisperer.programmers import INSTALL_MSPDEBUG, programmer_of
from ladderlab.rigs.chipwhisperer.runner import Runner, prepare
from ladderlab.rigs.chipwhisperer.scope import Sampling
from ladderlab.rigs.chipwhisperer.station import Station


def check_board(station: Station, wanted: str | None) -> Iterator[Check]:
    """Check the attached board. `wanted` is the target to expect, as the user wrote it."""
    expected = None if wanted is None else load_target(wanted)
    identity = station.identity()
    try:
        # The scope cannot read the ID of a chip that mspdebug flashes, so there the user is believed.
        target = expected if expected and programmer_of(expected) == "mspdebug" else station.target(expected)
    except RigError as error:
        yield Check("chip", "failed", str(error))
        return
    yield _check_chip(target, expected)

    # A target's name finds it again only if it is built in, so the user's own word is repeated.
    flash = command("flash", target=wanted if target == expected else target.name)
    if identity is None:
        fix = f"{flash}. If that is done, check J3 and the UART on TIO1 and TIO2"
        yield Check("firmware", "failed", "the board runs no firmware of ladderlab's", fix)
    elif identity.split()[:1] != [target.name]:
        yield Check("firmware", "failed", f"{identity} is for another board", flash)
    else:
        yield Check("firmware", "ok", identity)
        yield _check_known_answer(station, identity, flash)


def _check_chip(target: Target, expected: Target | None) -> Check:
    if expected is not None and target != expected:
        fix = f"Use {flag('target')} {target.name}"
        return Check("chip", "failed", f"{target.name}, not {expected.name}", fix)
    if programmer_of(target) != "mspdebug":
        return Check("chip", "ok", f"{target.name}, by its ID")
    if tool := shutil.which("mspdebug"):
        return Check("mspdebug", "ok", tool)
    return Check("mspdebug", "failed", "not on the PATH", INSTALL_MSPDEBUG.capitalize())


def _check_known_answer(station: Station, identity: str, flash: str) -> Check:
    try:
        if (operation := operation_in(identity)) is None:
            return Check("known answer", "warning", "none is known for the function on the board", flash)
        station.set_sampling(Sampling(1, station.scope.model.bits))
        runner = Runner(station, operation)
        shot = runner.shoot(prepare(operation, known_inputs(operation))[0], (0, FEWEST_SAMPLES))
    except (InputError, RigError) as error:
        return Check("known answer", "failed", str(error))
    known = operation.known_answer
    if shot.answer.payload != known.output:
        return Check("known answer", "failed", f"the board does not give {known.source}'s answer", flash)
    found = f"{known.source}'s answer and a trigger"
    if shot.cycles:
        found += f", in {shot.cycles:,} cycles"
    if runner.retries:
        causes = ", ".join(runner.retries)
        return Check("known answer", "warning", f"{found}, after: {causes}", "Check the cables")
    return Check("known answer", "ok", found)
