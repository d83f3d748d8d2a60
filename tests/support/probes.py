"""Firmware with the small functions of tests/simulator/small_functions.c in it."""

from functools import cache
from pathlib import Path

from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.simulator import Simulator

SOURCE = Path(__file__).parents[1] / "simulator" / "small_functions.c"
TARGETS = ["stm32f4", "stm32f0", "xmega", "msp430"]


@cache
def probed(target):
    names = ("load_byte", "copy_entry", "spin", "recurse")
    return Simulator(build_firmware(target, "base", extra_sources=[SOURCE], keep=names))
