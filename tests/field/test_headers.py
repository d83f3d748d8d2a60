"""The cycle cost that opens each assembly routine is the one that the simulator counts."""

import numpy as np
import pytest

from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.simulator import Simulator
from support.field import arithmetics
from support.field_headers import routine_headers

ROUTINES = {"fe_add", "fe_sub", "fe_mul", "fe_sqr", "fe_mul_a24_add", "fe_reduce", "point_cswap"}


@pytest.mark.parametrize(("target", "field"), [each for each in arithmetics() if each[1] != "portable"])
def test_stated_cycles_are_the_counted_ones(target, field):
    stated = routine_headers(target, field)
    headers = {name: header for name, header in stated.items() if name in ROUTINES or name.startswith("gcd_")}
    assert set(headers) >= ROUTINES

    firmware = build_firmware(target, "base", field=field)
    counted = {name: {} for name in headers}
    for timing in set(firmware.target.chip["timings"]) - set(firmware.target.core.foreign_timings):
        simulator = Simulator(firmware, timing)
        start = simulator.scratch
        for name, header in headers.items():
            arguments = [start + 64 * index for index in range(header.parameters)]
            _, cycles = simulator.call(
                name, arguments, memory={start: np.ones((1, 192), np.uint8)}, read=(start, 32)
            )
            counted[name][timing] = int(cycles[0])
    assert {name: header.cycles for name, header in headers.items()} == counted
