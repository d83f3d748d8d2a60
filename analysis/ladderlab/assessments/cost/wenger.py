"""Tables 2 to 4 of Wenger, Unterluggauer and Werner, "8/16/32 Shades of ECC" (2013).

They simulated cycle-true clones of three cores in a 130 nm process at 10 MHz, with and without their
multiply-accumulate extension. One run is a randomized ladder with four checks and y-recovery.
"""

from typing import NamedTuple

SOURCE = "Wenger et al. 2013"
CLOCK_HZ = 10_000_000


class Line(NamedTuple):
    """One row of Table 4."""

    program_bytes: int
    data_bytes: int
    """The stack is included."""
    area_gates: int
    """The core with its memories, in gate equivalents."""
    microwatts: int
    microjoules: int
    cycles: int
    """Tables 2 and 3 give them exactly for secp160r1. The others come from whole milliseconds."""
    operations: tuple[int, ...] = ()
    """The cycles of `OPERATIONS`."""


OPERATIONS = ("fe_add", "fe_mul", "fe_invert")

CORES = {
    ("xmega", "fast", "atmega"): "ATmega",
    ("msp430", "mpy16", "series-1"): "MSP430",
    ("stm32f0", "fast", "m0+"): "Cortex-M0+",
    ("xmega", "mac", "atmega-mac"): "ATmega with the extension",
    ("msp430", "mac", "series-1-mac"): "MSP430 with the extension",
    ("stm32f0", "mac", "m0+mac"): "Cortex-M0+ with the extension",
}
"""The target, field arithmetic and timing that match each of their cores, in the order of `TABLE`'s lines."""

TABLE = {
    "secp160r1": (
        Line(8358, 402, 21_701, 545, 503, 9_230_048, (291, 3024, 519_217)),
        Line(4788, 290, 18_048, 583, 337, 5_779_957, (163, 1905, 327_366)),
        Line(4256, 404, 27_840, 718, 202, 2_809_619, (62, 942, 162_500)),
        Line(5828, 402, 18_995, 666, 218, 3_268_486, (176, 984, 170_053)),
        Line(3898, 286, 16_786, 794, 194, 2_445_508, (150, 718, 123_939)),
        Line(3088, 408, 29_450, 1306, 161, 1_231_946, (62, 369, 64_859)),
    ),
    "secp192r1": (
        Line(10_238, 462, 22_054, 556, 839, 15_090_000),
        Line(5408, 330, 18_679, 581, 533, 9_180_000),
        Line(4860, 448, 28_092, 716, 329, 4_590_000),
        Line(6564, 462, 21_186, 670, 336, 5_020_000),
        Line(4142, 330, 18_468, 801, 283, 3_530_000),
        Line(3164, 444, 29_652, 1318, 241, 1_830_000),
    ),
    "secp224r1": (
        Line(12_570, 526, 26_109, 571, 1326, 23_210_000),
        Line(6294, 374, 20_792, 584, 819, 14_030_000),
        Line(5672, 496, 28_369, 716, 496, 6_930_000),
        Line(7600, 526, 21_564, 664, 500, 7_540_000),
        Line(4588, 370, 18_718, 805, 419, 5_210_000),
        Line(3352, 492, 29_929, 1330, 334, 2_510_000),
    ),
    "secp256r1": (
        Line(16_112, 590, 28_006, 548, 1914, 34_930_000),
        Line(8378, 418, 22_881, 580, 1286, 22_170_000),
        Line(7168, 540, 30_475, 719, 771, 10_730_000),
        Line(9596, 590, 23_684, 655, 779, 11_900_000),
        Line(6168, 416, 21_212, 791, 717, 9_070_000),
        Line(4124, 536, 32_034, 1339, 546, 4_080_000),
    ),
}
