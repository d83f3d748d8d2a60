"""The cores that the simulator models.

Each module without a leading underscore defines one as `CORE`, or several that are nearly alike as `CORES`.
"""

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
    modules = [import_module(f"{__name__}.{name}") for name in names]
    cores: list[Core] = [core for it in modules for core in getattr(it, "CORES", None) or [it.CORE]]
    return {core.name: core for core in sorted(cores, key=lambda core: core.position)}


def cores_of(elf_machine: str) -> list[Core]:
    """The cores whose images have this `e_machine`."""
    return [core for core in all_cores().values() if core.elf_machine == elf_machine]


def main_targets() -> tuple[str, ...]:
    """The name of the default board of each core that has one."""
    return tuple(core.default_target for core in all_cores().values() if not core.boardless)
