"""What the attacks get from one simulated trace of code that is not one of our variants."""

from collections.abc import Sequence
from typing import Any

from libraries import MONOCYPHER, SODIUM, image
from pages import ROOT, quoted, table

import ladderlab
from attacks import KNOWN_POINT, SINGLE_TRACE, in_words


def _codes() -> dict[str, dict[str, Any]]:
    return {
        "Monocypher 4.0.2": MONOCYPHER | {"elf": image("build/agree-m4.elf")},
        "libsodium 1.0.20": SODIUM | {"elf": image("build/sodium-m4.elf")},
        "`tests/own/gcc/m0.elf`": {"elf": ROOT / "tests/own/gcc/m0.elf"},
    }


def _outcomes(names: Sequence[str], codes: dict[str, dict[str, Any]], **window: Any) -> str:
    rows = []
    for title, options in codes.items():
        firmware = ladderlab.build(**options)
        results = (ladderlab.attack(name, firmware=firmware, seed=1, **window) for name in names)
        rows.append([title, firmware.target.core.title, *map(in_words, results)])
    return table(["Code", "Core", *quoted(names)], rows, 2 + len(names))


def single_trace() -> str:
    return _outcomes(SINGLE_TRACE, _codes(), cycles="all")


def known_point() -> str:
    return _outcomes(KNOWN_POINT[1:], _codes())


def slow_cores() -> str:
    codes: dict[str, dict[str, Any]] = {
        "`tests/own/ladder.c`": {"source": ROOT / "tests/own/ladder.c", "target": "msp430"},
        "`tests/own/gcc/xmega.elf`": {"elf": ROOT / "tests/own/gcc/xmega.elf"},
    }
    return _outcomes(["correlation"], codes)
