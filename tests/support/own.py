"""The outside code that the tests of --source and --elf share."""

from functools import cache
from pathlib import Path

import ladderlab

FOLDER = Path(__file__).resolve().parents[1] / "own"
LADDER = FOLDER / "ladder.c"
TARGETS = ("stm32f4", "stm32f0", "xmega", "msp430")
KEY = "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4"
POINT = "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c"
OUTPUT = "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552"
"""The first vector of RFC 7748, section 5.2."""


@cache
def from_source(*macros, target="stm32f4", **options):
    return ladderlab.build(source=LADDER, define=macros, target=target, **options)


def randomized(*macros, **options):
    return from_source("RANDOMIZED", *macros, rng_function="random_bytes", **options)


def gcc_image(core):
    """ladder.c with -DRANDOMIZED, as GCC built it. own/gcc/Makefile has the commands."""
    return FOLDER / "gcc" / f"{core}.elf"


def output_of(firmware, **options):
    return ladderlab.run(firmware=firmware, key=KEY, point=POINT, **options).output.hex()


def line_of(comment):
    """The line of ladder.c that ends in this comment."""
    lines = LADDER.read_text(encoding="utf-8").splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"/* {comment} */"))


def written(folder, text, name="code.c"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name
