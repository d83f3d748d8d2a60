"""The samples that one call of a function has in the traces of a capture."""

from ladderlab.assessments.faults.rounds import step_starts
from ladderlab.campaign.during import window_during
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError, warn
from ladderlab.core.slices import refuse_slices
from ladderlab.core.window import During
from ladderlab.core.wording import option
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.settings import RigSettings


def samples_during(setup: Setup, call: During) -> range:
    """Samples are mapped to the simulator's cycles by their share of the window."""
    firmware, window, length = setup.firmware, setup.window, setup.samples
    if firmware is None or window is None or length is None:
        raise InputError(f"imported traces do not say where their calls are: give {option('samples')}")
    refuse_slices(window, option("during"))
    wanted = window_during(firmware, call, setup.timing, setup.plan)
    rig = RigSettings(timing=setup.timing).simulator(firmware, 1)
    held = rig.cycles(window)
    if window.steps:
        if wanted.moves:
            raise InputError(
                f"the steps of these traces start at other cycles in each run, so {call.words} cannot be "
                f"found in them: give {option('samples')}, or record with {option('during')}"
            )
        first = int(step_starts(rig.simulator, Inputs.extreme(firmware.operation)[:1])[window.start])
        held = range(first, first + len(held))
    start, stop = max(wanted.start, held.start), min(wanted.stop, held.stop)
    if start >= stop:
        raise InputError(
            f"the traces hold cycles {held.start}:{held.stop}, and not {wanted}: "
            f"name another call, or record with {option('during')}"
        )
    if stop - start < wanted.stop - wanted.start:
        warn(f"the traces hold only cycles {start}:{stop} of {wanted}")
    return range((start - held.start) * length // len(held), -((held.start - stop) * length // len(held)))
