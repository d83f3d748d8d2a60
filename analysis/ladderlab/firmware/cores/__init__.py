"""The cores that the simulator models. Each module without a leading underscore defines one, as `CORE`."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from ladderlab.firmware.cores._base import Core, Flow, Image, Section
from ladderlab.firmware.cores._passing import Value

__all__ = ["Core", "Flow", "Image", "Section", "Value", "all_cores", "cores_of", "main_targets"]


@cache
def all_cores() -> Mapping[str, Core]:
    """Every core by its name, in the order of tables."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    cores: list[Core] = [import_module(f"{__name__}.{name}").CORE for name in names]
    return {core.name: core for core in sorted(cores, key=lambda core: core.position)}


def cores_of(elf_machine: str) -> list[Core]:
    """The cores whose images have this `e_machine`."""
    return [core for core in all_cores().values() if core.elf_machine == elf_machine]


def main_targets() -> tuple[str, ...]:
    """The name of each core's default target."""
    return tuple(core.default_target for core in all_cores().values())
