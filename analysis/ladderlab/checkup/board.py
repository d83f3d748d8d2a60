"""The checks of the board on a scope: its firmware and one run. No programmer is opened."""

import shutil
from collections.abc import Iterator

from ladderlab.checkup.result import Check
from ladderlab.checkup.software import known_inputs
from ladderlab.core.errors import InputError, RigError
from ladderlab.core.wording import command, flag
from ladderlab.firmware.catalog import load_target
from ladderlab.firmware.image import operation_in
from ladderlab.rigs.chipwhisperer import mspdebug
from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES
from ladderlab.rigs.chipwhisperer.programmers import programmer_of, target_named_in
from ladderlab.rigs.chipwhisperer.runner import Runner, prepare
from ladderlab.rigs.chipwhisperer.scope import Sampling
from ladderlab.rigs.chipwhisperer.station import Station


def check_board(station: Station, wanted: str | None) -> Iterator[Check]:
    """Check the attached board. `wanted` is the target to expect, as the user wrote it."""
    expected = None if wanted is None else load_target(wanted)
    identity = station.identity()
    claimed = target_named_in(identity)
    name = identity.split()[0] if identity and identity.split() else None
    # A target's name finds it again only if it is built in, so the user's own word is repeated.
    flash = command("flash", target=wanted or (claimed.name if claimed else "NAME"))
    if name is None:
        yield Check("chip", "skipped", "not probed, since that can erase an unknown chip")
    elif expected is not None and name != expected.name:
        fix = f"Use {flag('target')} {name}"
        if claimed is None or programmer_of(claimed) == programmer_of(expected):
            fix += f". If the firmware is for another board than this: {flash}"
        yield Check("chip", "failed", f"{name} by its firmware, not {expected.name}", fix)
        return
    else:
        yield Check("chip", "ok", f"{name}, by its firmware")
    if (target := expected or claimed) and mspdebug.is_chosen(target):
        yield _check_mspdebug()

    if identity is None or name is None:
        fix = f"{flash}. If that is done, check J3 and the UART on TIO1 and TIO2"
        yield Check("firmware", "failed", "the board runs no firmware of ladderlab's", fix)
    else:
        yield Check("firmware", "ok", identity)
        yield _check_known_answer(station, identity, flash)


def _check_mspdebug() -> Check:
    if tool := shutil.which("mspdebug"):
        return Check("mspdebug", "ok", tool, mspdebug.needs())
    fix = f"Install mspdebug. {mspdebug.needs()}. {mspdebug.without()}"
    return Check("mspdebug", "failed", "not on the PATH", fix)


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
