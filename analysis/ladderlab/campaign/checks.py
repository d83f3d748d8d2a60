"""No trace is kept from firmware that refused its input or computes something other than X25519."""

from __future__ import annotations

import numpy as np

from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError, RigError
from ladderlab.firmware.protocol import Status
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.base import Inputs, Replies, Rig

SWAPPED = "it took the scalar for the point and the point for the scalar: swap them in --args"
_BAD_POINT = (Status.LOW_ORDER, Status.ON_TWIST)


def reason(status: int) -> str:
    """What a status byte means."""
    return (
        Status(status).reason
        if status in list(Status)
        else f"it answered with the unknown status {status:#04x}"
    )


def check_outputs(inputs: Inputs, replies: Replies) -> None:
    """Compare every output there is with the reference."""
    rows = np.flatnonzero(replies.has_output)
    expected = curve.x25519_many(inputs.keys[rows], inputs.points[rows])
    for place in np.flatnonzero((expected != replies.outputs[rows]).any(axis=1))[:1]:
        point, found = (values[rows[place]].tobytes().hex() for values in (inputs.points, replies.outputs))
        raise RigError(
            f"the firmware gave a wrong X25519 result for the point {point}: "
            f"{found}, where the reference gives {expected[place].tobytes().hex()}"
            + _diagnosis(inputs[rows[place : place + 1]], replies.outputs[rows[place]])
        )


def _diagnosis(run: Inputs, output: Rows) -> str:
    """The usual causes of a wrong result from outside code."""
    if not output.any():
        return ". It wrote no output: see that --args is the function's order"
    return f". {SWAPPED.capitalize()}" if are_swapped(run, output[np.newaxis]) else ""


def are_swapped(inputs: Inputs, outputs: Rows) -> bool:
    """Whether these are the results of X25519 with its two inputs exchanged."""
    exchanged = curve.x25519_many(inputs.points, inputs.keys)
    return np.array_equal(exchanged, outputs) and not np.array_equal(inputs.keys, inputs.points)


def require_accepted(inputs: Inputs, replies: Replies) -> None:
    """Raise, with the firmware's reason, unless every run ended well or stopped where it was asked to."""
    for row in np.flatnonzero((replies.status != Status.OK) & (replies.status != Status.STOPPED))[:1]:
        status, point = int(replies.status[row]), inputs.points[row].tobytes().hex()
        if status in _BAD_POINT:
            raise InputError(
                f"the firmware refused the point {point}: {reason(status)}. "
                "Choose another --point, or firmware without --validate"
            )
        raise RigError(f"the firmware did not finish its run on the point {point}: {reason(status)}")


def check_finished(inputs: Inputs, replies: Replies) -> None:
    """For runs that were not stopped: each must have the right output."""
    require_accepted(inputs, replies)
    if not replies.has_output.all():
        raise RigError("the firmware gave no output for a whole run")
    check_outputs(inputs, replies)


def check_whole_runs(rig: Rig, inputs: Inputs) -> Replies:
    """Run these inputs to the end and check them, since runs that stop after their window have no output."""
    replies = rig.run(inputs)
    check_finished(inputs, replies)
    return replies
