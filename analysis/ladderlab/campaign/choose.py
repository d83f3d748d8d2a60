"""Finds the firmware and the window that a user's options name."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ladderlab.campaign.pool_size import with_pool
from ladderlab.core.arguments import given
from ladderlab.core.errors import InputError, SimulationError
from ladderlab.core.window import Span, Window, parse_span
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.recipe import Recipe
from ladderlab.rigs.scopes import attached_target
from ladderlab.rigs.sim.preflight import require_setup, run_cycles

SHORTCUTS = ("target", "curve", "variant", "validate")
"""The keywords that name one of our firmwares, in place of `firmware`."""

_DEFAULT_STEPS = 8
# Outside code marks no steps. A 32nd of its run is some nine steps, and a 16th is well past its set-up.
_DEFAULT_START_SHARE, _DEFAULT_LENGTH_SHARE = 16, 32
_SHORT_RUN = 100_000
"""A function that is no key agreement is recorded whole by default, if it takes at most so many cycles."""


def built(recipe: Recipe) -> Firmware:
    """The firmware of `recipe`, with a pool for the random bytes that it is seen to draw."""
    recipe = recipe.settled()
    firmware = recipe.build() if recipe.rng_function is None else with_pool(recipe.build)
    if firmware.own and firmware.own.setup:
        with suppress(SimulationError):  # the job that runs this code reports its crash
            require_setup(firmware)
    return firmware


def named_firmware(options: Mapping[str, Any]) -> Firmware | Recipe | None:
    """What `firmware`, or its `SHORTCUTS`, name. It is None if none is set."""
    firmware = options.get("firmware")
    shortcuts = given({name: options.get(name) for name in SHORTCUTS})
    if firmware is None:
        return Recipe(**shortcuts) if shortcuts else None
    if shortcuts:
        raise InputError("give either firmware, or target, curve, variant and validate, not both")
    if isinstance(firmware, str | os.PathLike):
        raise InputError(f"firmware must come from ladderlab.build(); for a name, write variant={firmware!r}")
    return firmware


def choose_firmware(options: Mapping[str, Any]) -> Firmware:
    """The firmware that the options name. On a scope, the default target is the attached one."""
    named = named_firmware(options) or Recipe()
    if isinstance(named, Firmware):
        return named
    named = named.settled()
    if named.target is None and named.elf is None:
        named = replace(named, target=attached_target(options.get("scope", "sim"), options.get("serial")))
    return built(named)


def choose_window(firmware: Firmware, steps: Span | None, cycles: Span | None, timing: str | None) -> Window:
    """The window of `steps` or `cycles`, or the default. On outside code, all steps are the whole run."""
    if steps is not None and cycles is not None:
        raise InputError(f"give either {option('steps')} or {option('cycles')}, not both")
    if cycles is None and firmware.own is None:
        span = parse_span((0, _DEFAULT_STEPS) if steps is None else steps, firmware.variant.steps, "steps")
        return Window(span.start, span.stop)
    if steps is not None and str(steps).strip().lower() != "all":
        raise InputError(
            f"{firmware.function} does not say where its steps are: "
            f"give {option('cycles', 'A:B')}, not {option('steps')}"
        )
    total = run_cycles(firmware, timing)
    if steps is None and cycles is None:
        if not firmware.operation.is_checked and total <= _SHORT_RUN:
            return Window(0, total, "cycles")
        start = total // _DEFAULT_START_SHARE
        return Window(start, start + max(1, total // _DEFAULT_LENGTH_SHARE), "cycles")
    span = parse_span("all" if cycles is None else cycles, total, "cycles")
    return Window(span.start, span.stop, "cycles")
