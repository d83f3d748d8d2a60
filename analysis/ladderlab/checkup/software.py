"""The checks that firmware builds, and that it gives the right answer on the simulator."""

from collections.abc import Iterator
from dataclasses import replace

from ladderlab.campaign.checks import check_whole_runs
from ladderlab.checkup.packages import REINSTALL
from ladderlab.checkup.result import Check
from ladderlab.core.arrays import as_rows
from ladderlab.core.errors import LadderlabError
from ladderlab.core.operation import Operation
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.cache import cache_folder
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.recipe import DEFAULT_VARIANT
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.rig import SimulatedRig


def known_inputs(operation: Operation) -> Inputs:
    """The inputs of one run on the operation's published test vector."""
    known = operation.known_answer
    return replace(Inputs.extreme(operation)[:1], keys=as_rows([known.key]), points=as_rows([known.point]))


def check_software(target: Target, operation: Operation) -> Iterator[Check]:
    """Build the variant `base` for this target and operation, and simulate one run of it."""
    try:
        firmware = build_firmware(target, DEFAULT_VARIANT, operation=operation)
    except (LadderlabError, OSError) as error:
        fix = f"{REINSTALL}, or set LADDERLAB_CACHE to a folder that you may write to"
        yield Check("toolchain", "failed", str(error), fix)
        return
    yield Check("toolchain", "ok", f"{firmware.compiler} builds {target.name} into {cache_folder()}")
    try:
        with SimulatedRig(firmware) as rig:
            (cycles,) = check_whole_runs(rig, known_inputs(operation)).cycles
    except LadderlabError as error:
        yield Check("simulator", "failed", str(error), f"Delete {cache_folder()}. {REINSTALL}")
    else:
        yield Check("simulator", "ok", f"{operation.known_answer.source}'s answer in {cycles:,} cycles")
