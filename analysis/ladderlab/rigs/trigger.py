"""Where the firmware raises its trigger for a window. The simulator and a board are asked alike."""

from typing import NamedTuple

from ladderlab.core.window import Window
from ladderlab.firmware.protocol import Mode


class Trigger(NamedTuple):
    """The arguments of the serial command `t`: a mode, and a range of steps without `stop`."""

    mode: Mode
    start: int = 0
    stop: int = 0


def trigger_for(window: Window | None, finish: bool) -> Trigger:
    """The trigger is high during a window of steps, or else throughout: the firmware counts no cycles.

    Unless `finish` is set, the firmware stops after a window of steps.
    """
    if window is None or window.steps is None:
        return Trigger(Mode.WHOLE)
    return Trigger(Mode.STEPS if finish else Mode.STEPS_THEN_STOP, window.start, window.stop)
