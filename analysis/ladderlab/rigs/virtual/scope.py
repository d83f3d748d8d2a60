"""The package's own scope object on a virtual device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ladderlab.core.arguments import number, one_of, whole_number
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.rigs.chipwhisperer.package import import_package, require_husky_support
from ladderlab.rigs.sim.models import ModelChoice, load_model
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.device import Device
from ladderlab.rigs.virtual.husky import Husky
from ladderlab.rigs.virtual.libusb import only_on_the_bus
from ladderlab.rigs.virtual.lite import Lite
from ladderlab.rigs.virtual.nano import Nano
from ladderlab.rigs.virtual.supply import Supply


def make_device(
    firmware: Firmware,
    model: str,
    noise: float = 1.0,
    seed: int | None = None,
    *,
    power_model: ModelChoice | None = None,
    waits: Mapping[str, int] | None = None,
    delay: int = 0,
) -> Device:
    """A scope of this model, with a board that runs `firmware`."""
    name = {each.lower(): each for each in MODELS}.get(str(model).strip().lower(), model)
    chosen = MODELS[one_of("model", name, MODELS)]
    leakage = load_model(power_model, firmware.target).leakage
    supply = Supply(leakage, firmware.target.core, number("noise", noise, 0, 1000), waits, delay)
    random = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    kind = Nano if chosen.is_nano else Husky if chosen.is_husky else Lite
    return kind(chosen, Board(firmware.target, firmware.program.segments), supply, random)


def open_scope(device: Device, firmware: Firmware) -> Any:
    """Connect the package's class for this model to `device`, and set it up."""
    scopes = import_package().scopes
    if device.model.is_husky:
        require_husky_support()
    real: Any = scopes.CWNano if device.model.is_nano else scopes.OpenADC
    with only_on_the_bus([device]):
        scope = real()

    def con(*_: object, **__: object) -> bool:
        """Connect again, and never to a real scope."""
        device.holder = None
        with only_on_the_bus([device]):
            real.con(scope)
        # A script may keep only its target, and the package closes a scope that nothing refers to.
        scope._get_usart().scope = scope
        if device.model.is_husky:
            scope.clock.pll._reset_time = 0
        if not device.model.is_nano:
            _read_gain_back_as_set(scope.gain)
        return True

    def default_setup(verbose: bool = True) -> None:
        """Set the package's defaults, without printing what has changed."""
        real.default_setup(scope, **({} if device.model.is_nano else {"verbose": False}))

    # The package's programmers check the exact class, so these go on the object and not in a subclass.
    vars(scope).update(origin="simulated", firmware=firmware, con=con, default_setup=default_setup)
    vars(scope).update(get_name=lambda: f"Virtual ChipWhisperer {device.model.name}")
    if not device.model.is_nano:
        vars(scope).update(reset_clock_phase=lambda: None)
    con()
    default_setup()
    return scope


def _read_gain_back_as_set(gain: Any) -> None:
    """Make `gain.db` give the number that it was set to, where a real scope gives its nearest step."""
    real, asked = type(gain), dict[float, float]()

    def set_db(decibels: float) -> None:
        real._set_gain_db(gain, decibels)
        asked[real._get_gain_db(gain)] = decibels

    def get_db() -> float:
        step = real._get_gain_db(gain)
        return asked.get(step, step)

    vars(gain).update(_set_gain_db=set_db, _get_gain_db=get_db)
