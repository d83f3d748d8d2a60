"""Whether outside code computes on the key that it is given. Without that, no test of it means anything."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ladderlab.campaign.plan import Plan
from ladderlab.core.arrays import as_rows
from ladderlab.core.errors import LadderlabError
from ladderlab.core.window import Window
from ladderlab.core.wording import flag
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.rigs.base import Inputs, Replies, Rig
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.preflight import has_effect, run_cycles

_REPEATS = 3
"""The first call may be special, so two more are compared with it."""
_FEW_KEYS, _MANY_KEYS = 2, 24
"""Most outputs change with any other key. One of a few bits may need many."""


def unread_key(firmware: Firmware) -> str | None:
    """What to tell the user, if nothing that outside code does depends on the key."""
    if firmware.own is None:
        return None
    with suppress(LadderlabError):  # a board can run code that the simulator cannot
        if not has_effect(firmware, "key", Window(0, run_cycles(firmware, None), "cycles"), None, CLASSIC):
            if place := firmware.own.secret:
                return (
                    f"{firmware.function} never reads the key that it is given in {place.symbol}: see that "
                    f"{flag('secret')} names the variable that it takes its key from"
                )
            return (
                f"{firmware.function} never reads the key that it is given: if it takes its key from a "
                f"variable, name that with {flag('secret')} SYMBOL, and otherwise see that {flag('args')} "
                "is its signature"
            )
    return None


def why_unsound(rig: Rig, run: Inputs) -> str | None:
    """Why the outputs of a function without a reference cannot be believed, given one run that it accepts.

    They must repeat while the key, the point and the seed do, and must change with the key.
    """
    firmware, lead = rig.firmware, f"{rig.firmware.function} has no reference"
    if not _all_alike(_in_a_row(rig, run[np.zeros(_REPEATS, np.intp)])):
        return (
            f"{lead}, so its output must repeat, but calls with the same inputs and seed gave different "
            f"ones: reset its state with {flag('setup')}, or name its generator with {flag('rng_function')}"
        )
    keys = _other_keys(firmware, run)
    for some in (keys[:_FEW_KEYS], keys[_FEW_KEYS:]):
        tried = replace(run[np.zeros(1 + len(some), np.intp)], keys=as_rows([run.keys[0].tobytes(), *some]))
        if not _all_alike(rig.run(tried)):
            return None
    return unread_key(firmware) or (
        f"{lead}, so its output must depend on the secret, but {len(keys) + 1} keys gave the same one: "
        f"see that {flag('args')} is its signature, and that it needs no {flag('setup')}"
    )


def _in_a_row(rig: Rig, inputs: Inputs) -> Replies:
    """These runs as a board makes them: each finds the RAM as the one before left it."""
    if not rig.abilities.repeatable:
        return rig.run(inputs)
    with RigSettings(timing=rig.settings()["timing"], keep_ram=True).open(rig.firmware, 1) as kept:
        return kept.run(inputs)


def _other_keys(firmware: Firmware, run: Inputs) -> list[bytes]:
    """Random keys, edge cases, and keys that start or end as the public input does, as a comparison needs."""
    operation, point = firmware.operation, run.points[0].tobytes()
    size = operation.size("secret")
    drawn = map(bytes, Plan(seed=0, operation=operation).random("other keys", 0, _MANY_KEYS, size))
    alike = (point[:size].ljust(size, b"\0"), point[-size:].rjust(size, b"\0"))
    return [*drawn, *operation.edge_cases("secret").values(), *alike]


def _all_alike(replies: Replies) -> bool:
    return bool((replies.outputs == replies.outputs[0]).all() and (replies.status == replies.status[0]).all())
