import numpy as np
import pytest

from ladderlab.core.errors import SimulationError
from ladderlab.rigs.sim.engine import Call, Job
from support.probes import SOURCE, TARGETS, probed

pytestmark = pytest.mark.parametrize("target", TARGETS)
UNMAPPED = {"stm32f4": 0x30000000, "stm32f0": 0x30000000, "xmega": 0x8000, "msp430": 0x3000}


def test_lanes_may_load_and_store_at_addresses_of_their_own(target):
    simulator, rng = probed(target), np.random.default_rng(1)
    tables, indices = rng.integers(0, 256, (50, 64), np.uint8), rng.integers(0, 64, (50, 2), np.uint8)
    table, index = simulator.scratch, simulator.scratch + 64
    after, _ = simulator.call("copy_entry", [table, index], {table: tables, index: indices}, (table, 64))
    tables[range(50), indices[:, 1]] = tables[range(50), indices[:, 0]]
    assert np.array_equal(after, tables)


def test_an_unmapped_read_names_its_address_and_line(target):
    with pytest.raises(SimulationError, match=rf"small_functions\.c:4\b.*{UNMAPPED[target]:#x}") as error:
        probed(target).call("load_byte", [UNMAPPED[target]])
    assert probed(target).firmware.program.locate(error.value.address).function == "load_byte"


def test_a_stack_that_reaches_the_data_is_an_error(target):
    simulator = probed(target)
    with pytest.raises(SimulationError, match=r"small_functions\.c.*the stack reached") as error:
        simulator.call("recurse", [simulator.scratch], {simulator.scratch: np.zeros((1, 1), np.uint8)})
    assert error.value.kind == "stack"


def test_an_endless_loop_ends_at_the_cycle_limit(target):
    simulator = probed(target)
    line = 1 + [("ENDLESS" in line) for line in SOURCE.read_text().splitlines()].index(True)
    call = Call(simulator.firmware.program.symbol("spin"), [], simulator.stack_top, [], (0, 0))
    with pytest.raises(SimulationError, match=rf"small_functions\.c:{line}\b.*cycle limit"):
        simulator.run(Job(call, runs=9, limit=10_000, threads=1))
