"""What "constant time" leaves out for outside code."""

from __future__ import annotations

import re

from ladderlab.core.wording import flag
from ladderlab.firmware.calling import GENERATOR_NAME, PREFIX
from ladderlab.rigs.sim.preflight import executed_functions
from ladderlab.rigs.sim.simulator import Simulator

_HELPER = re.compile(r"__(aeabi_(?!mem)|mspabi_|\w+[qhsd]i[234]$)")


def caveats(simulator: Simulator) -> list[str]:
    """Reasons why code in which nothing was found may still leak where it ships."""
    firmware = simulator.firmware
    if firmware.own is None:
        return []
    names = {it.name for it in firmware.program.symbols if it.is_code and not it.name.startswith(PREFIX)}
    generators = set() if firmware.own.rng_function else set(filter(GENERATOR_NAME.search, names))
    has_our_helpers = firmware.own.kind == "source" and not any(it.suffix == ".a" for it in firmware.objects)
    helpers = set(filter(_HELPER.match, names)) if has_our_helpers else set()
    executed = executed_functions(simulator) if generators or helpers else set()
    found = []
    if called := sorted(generators & executed - {firmware.function}):
        found.append(
            f"{firmware.function} calls {', '.join(called)}, but only the key was traced. If that gives it "
            f"random values, name the generator with {flag('rng_function')}, "
            "so that they count as secrets too"
        )
    if called := sorted(helpers & executed):
        found.append(
            f"this build calls the run-time helpers {', '.join(called)}. Your toolchain links its own, which "
            f"may branch on their operands: check the image that ships with {flag('elf')}, or build with "
            f"{flag('compiler')}"
        )
    return found
