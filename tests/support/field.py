"""Calls the field routines of any target on the simulator."""

from functools import cache
from pathlib import Path

import numpy as np

from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import load_target, target_names
from ladderlab.operations.x25519 import X25519
from ladderlab.rigs.sim.simulator import Simulator

WRAPPERS = Path(__file__).resolve().parents[1] / "field" / "wrappers.c"
OPERATIONS = ("add", "sub", "mul", "mul_a24_add", "sqr", "invert", "reduce", "cswap")


def arithmetics(operation=X25519):
    """(target, field) for all of the catalogue, less the boards that only inherit theirs."""
    found = {}
    for target in map(load_target, target_names()):
        for field, files in target.fields_of(operation).items():
            sources = (target.chip["core"], *map(target.find, files))
            found.setdefault(sources, (target.name, field))
    return list(found.values())


@cache
def probed_firmware(target, field, operation=X25519):
    probes = [f"probe_{name}" for name in OPERATIONS]
    return build_firmware(
        target, "base", field=field, operation=operation, extra_sources=[WRAPPERS], keep=probes
    )


class Field:
    """One target's arithmetic. Its routines work on a row of elements in memory, called slots."""

    def __init__(self, target=None, field=None, *, firmware=None, operation=X25519, timing=None):
        self._simulator = Simulator(firmware or probed_firmware(target, field, operation), timing)
        self._size = self._simulator.firmware.operation.ladder.value_bytes

    def address(self, slot):
        return self._simulator.scratch + self._size * (1 + slot)

    def call(self, operation, slots, rows, *others):
        """Calls one of `OPERATIONS` as C does. The rest is as in `call_symbol`."""
        return self.call_symbol(f"probe_{operation}", slots, rows, *others)

    def call_symbol(self, name, slots, rows, *others):
        """Passes pointers to `slots`, then `others`. Each row holds the integers in the slots for one run.

        Returns the rows afterwards. Every run must take equal time and leave the memory beside them alone.
        """
        size = self._size
        guard = int.from_bytes(bytes(range(101, 101 + size)), "little")
        before = b"".join(value.to_bytes(size, "little") for row in rows for value in (guard, *row, guard))
        memory = np.frombuffer(before, np.uint8).reshape(len(rows), -1)
        start = self._simulator.scratch
        after, cycles = self._simulator.call(
            name,
            [*map(self.address, slots), *others],
            memory={start: memory},
            read=(start, memory.shape[1]),
        )
        assert len(set(cycles.tolist())) == 1, f"{name} does not take constant time"
        self.cycles = int(cycles[0])
        elements = after.reshape(len(rows), -1, size)
        assert (elements[:, [0, -1]] == memory[0, :size]).all(), f"{name} wrote outside its result"
        return [tuple(int.from_bytes(element, "little") for element in row[1:-1]) for row in elements]
