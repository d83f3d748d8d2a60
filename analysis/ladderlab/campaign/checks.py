"""No trace is kept from firmware that refused its input or computes something other than its operation."""

from __future__ import annotations

from weakref import WeakSet

import numpy as np

from ladderlab.campaign.soundness import unread_key, why_unsound
from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError, RigError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import flag, option
from ladderlab.firmware.calling import refusal_advice
from ladderlab.firmware.protocol import BAD_POINT, Status
from ladderlab.rigs.base import Inputs, Replies, Rig

_SWAPPED = "it took the scalar for the point and the point for the scalar: swap them in"
SWAPPED = f"{_SWAPPED} {flag('args')}"
"""Why a timing check is inconclusive."""
_SOUND: WeakSet[Rig] = WeakSet()
"""The rigs on which a function without a reference has been seen to repeat, and to depend on its key."""


def reason(status: int) -> str:
    """What a status byte means."""
    return (
        Status(status).reason
        if status in list(Status)
        else f"it answered with the unknown status {status:#04x}"
    )


def check_outputs(operation: Operation, inputs: Inputs, replies: Replies) -> None:
    """Compare every output there is with the reference, where its point has one."""
    rows = np.flatnonzero(replies.has_output)
    rows = rows[operation.has_reference(inputs.points[rows])]
    expected = operation.reference(inputs.keys[rows], inputs.points[rows])
    for place in np.flatnonzero((expected != replies.outputs[rows]).any(axis=1))[:1]:
        point, found = (values[rows[place]].tobytes().hex() for values in (inputs.points, replies.outputs))
        raise RigError(
            f"the firmware gave a wrong {operation.title} result for the point {point}: "
            f"{found}, where the reference gives {expected[place].tobytes().hex()}"
            + _diagnosis(operation, inputs[rows[place : place + 1]], replies.outputs[rows[place]])
        )


def _diagnosis(operation: Operation, run: Inputs, output: Rows) -> str:
    """The usual causes of a wrong result from outside code."""
    if not output.any():
        return (
            f". It wrote no output: see that {option('args')} is the function's order, "
            f"that {option('curve')} is its curve, and whether it needs {option('setup')}"
        )
    if are_swapped(operation, run, output[np.newaxis]):
        return f". {_SWAPPED.capitalize()} {option('args')}"
    return ""


def are_swapped(operation: Operation, inputs: Inputs, outputs: Rows) -> bool:
    """Whether these are the results of the operation with its two inputs exchanged."""
    if inputs.keys.shape != inputs.points.shape:
        return False
    exchanged = operation.reference(inputs.points, inputs.keys)
    return np.array_equal(exchanged, outputs) and not np.array_equal(inputs.keys, inputs.points)


def require_accepted(inputs: Inputs, replies: Replies) -> None:
    """Raise, with the firmware's reason, unless every run ended well or stopped where it was asked to."""
    for row in np.flatnonzero((replies.status != Status.OK) & (replies.status != Status.STOPPED))[:1]:
        status, point = int(replies.status[row]), inputs.points[row].tobytes().hex()
        if status == Status.REFUSED:
            raise InputError(
                f"the function returned an error{f' for the point {point}' * bool(point)}. {refusal_advice()}"
            )
        if status in BAD_POINT:
            raise InputError(
                f"the firmware refused the point {point}: {reason(status)}. "
                f"Choose another {option('point')}, or firmware without {option('validate')}"
            )
        raise RigError(f"the firmware did not finish its run on the point {point}: {reason(status)}")


def check_finished(operation: Operation, inputs: Inputs, replies: Replies) -> None:
    """Raise unless each of these runs, which were not stopped early, has the right output."""
    require_accepted(inputs, replies)
    if not replies.has_output.all():
        raise RigError("the firmware gave no output for a whole run")
    check_outputs(operation, inputs, replies)


def check_whole_runs(rig: Rig, inputs: Inputs) -> Replies:
    """Run these inputs to the end and check them, since runs that stop after their window have no output."""
    replies = rig.run(inputs)
    check_on_rig(rig, inputs, replies)
    return replies


def check_on_rig(rig: Rig, inputs: Inputs, replies: Replies) -> None:
    """`check_finished`, with the further runs that outside code needs: to be believed, or to be explained."""
    try:
        check_finished(rig.firmware.operation, inputs, replies)
    except RigError as error:
        if replies.has_output.all() and (why := unread_key(rig.firmware)):
            raise RigError(f"{why}. So {error}") from error
        raise
    if not rig.firmware.operation.is_checked and rig not in _SOUND:
        if why := why_unsound(rig, inputs[:1]):
            raise RigError(why)
        _SOUND.add(rig)
