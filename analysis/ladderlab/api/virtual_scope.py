"""A ChipWhisperer for those who have none."""

from collections.abc import Mapping
from typing import Any

from ladderlab.campaign.choose import choose_firmware
from ladderlab.core.arguments import PathLike
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.package import import_package
from ladderlab.rigs.sim.models import ModelChoice


def virtual_scope(
    target: PathLike | None = None,
    variant: PathLike | None = None,
    *,
    curve: str | None = None,
    validate: bool = False,
    firmware: Firmware | None = None,
    model: str = "Husky",
    noise: float = 1.0,
    seed: int | None = None,
    power_model: ModelChoice | None = None,
    waits: Mapping[str, int] | None = None,
    delay: int = 0,
) -> Any:
    """What `chipwhisperer.scope()` gives, but on a simulated board that already runs this firmware.

    Connect with `chipwhisperer.target(scope, chipwhisperer.targets.SimpleSerial2)`. `model` is Nano, Lite,
    Pro, Husky or HuskyPlus, and brings that scope's limits. `seed` makes the noise repeatable.

    The other keywords make the board differ from the simulator, as a real one does. `power_model` is
    `classic`, `fitted` or a model's file, in place of the target's default. `waits` adds idle cycles before
    each cycle of a class, such as `{"load": 1}`. The samples lag behind the trigger by `delay` cycles.
    """
    firmware = choose_firmware(locals())
    import_package()
    # This module needs the package.
    from ladderlab.rigs.virtual.scope import make_device, open_scope

    device = make_device(firmware, model, noise, seed, power_model=power_model, waits=waits, delay=delay)
    return open_scope(device, firmware)
