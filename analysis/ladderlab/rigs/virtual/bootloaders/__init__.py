"""The chips' serial ROM bootloaders, by the name of their programmer."""

from ladderlab.rigs.virtual.bootloaders.base import Bootloader
from ladderlab.rigs.virtual.bootloaders.msp430 import Msp430Bootloader
from ladderlab.rigs.virtual.bootloaders.sam4s import SamBa
from ladderlab.rigs.virtual.bootloaders.stm32 import Stm32Bootloader

BOOTLOADERS: dict[str, type[Bootloader]] = {
    "msp430": Msp430Bootloader,
    "sam4s": SamBa,
    "stm32": Stm32Bootloader,
}
