"""Takes one image's figures from the simulator and the linker."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from ladderlab.assessments.cost.footprint import footprint
from ladderlab.assessments.cost.published import find_record, multiplications_per_step
from ladderlab.assessments.cost.rows import NO_OVERHEAD, BenchRow, OperationRow
from ladderlab.assessments.cost.selection import Basis
from ladderlab.campaign.checks import check_whole_runs
from ladderlab.campaign.plan import Plan
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.engine import Job
from ladderlab.rigs.sim.generator import generator_cycles, generator_name
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.shared_key import JOIN, SPLIT
from ladderlab.rigs.sim.simulator import Simulator


@dataclass(frozen=True)
class Usage:
    """What an image takes, before it is compared with another."""

    cycles: int
    stack: int
    generator_cycles: int
    flash: int | None = None
    size: int | None = None
    generator_size: int | None = None
    ram: int | None = None
    generator_ram: int | None = None
    load_cycles: int = 0
    join_cycles: int = 0


def _inputs(firmware: Firmware) -> Inputs:
    return Plan("fixed", seed=0, operation=firmware.operation).inputs(0, 1)[0]


def measure_cost(firmware: Firmware, timing: str) -> Usage:
    """The cost of one run, whose output is checked. Only a variant that branches depends on the key."""
    inputs = _inputs(firmware)
    generator = generator_name(firmware)
    with SimulatedRig(firmware, timing=timing, jobs=1) as rig:
        cycles = int(check_whole_runs(rig, inputs).cycles[0])
        simulator = Simulator(firmware, timing, jobs=1)
        stack = _peak_stack(simulator, inputs)
        drawing = generator_cycles(simulator, inputs)
    usage, functions = Usage(cycles, stack, drawing), [firmware.function]
    if firmware.variant.key == "shares":
        functions += (SPLIT, JOIN)
        load, join = (
            int(simulator.call(name, arguments)[1][0])
            for name, arguments in ((SPLIT, ()), (JOIN, (simulator.scratch,)))
        )
        usage = replace(usage, load_cycles=load, join_cycles=join)
    if not firmware.objects:
        return usage
    whole, rest = (
        footprint(firmware, *functions),
        footprint(firmware, *functions, without=filter(None, [generator])),
    )
    usage = replace(usage, ram=whole.ram, generator_ram=whole.ram - rest.ram)
    return replace(usage, flash=whole.flash, size=whole.size, generator_size=whole.size - rest.size)


def _peak_stack(simulator: Simulator, inputs: Inputs) -> int:
    """The stack of the operation called on its own: a whole run's would include the harness's frames."""
    call = simulator.direct_call(inputs)
    return simulator.stack_top - int(simulator.run(Job(call, 1, simulator.limit, 1)).lowest_stack[0])


def _operation_cycles(simulator: Simulator, name: str) -> int:
    start = simulator.scratch
    operands = {start: np.arange(192, dtype=np.uint8)[np.newaxis]}
    pointers = [start + 64 * index for index in range(simulator.firmware.operation.sources.routines[name])]
    _, cycles = simulator.call(name, pointers, memory=operands, read=(start, 32))
    return int(cycles[0])


def row_alone(firmware: Firmware, timing: str, cost: Usage) -> BenchRow:
    """An image's row, with nothing that it is compared with."""
    return BenchRow(
        target=firmware.target.name,
        variant=firmware.variant.name,
        validate=firmware.validate,
        field=firmware.field,
        timing=timing,
        milliseconds=1000 * cost.cycles / firmware.target.clock_hz(timing),
        published=None,
        core=firmware.target.core.title,
        borrowed=firmware.borrowed,
        compiler=firmware.compiler,
        curve=firmware.curve,
        **NO_OVERHEAD,
        **asdict(cost),
    )


class Baseline:
    """`base` under one setting: what other images are compared with."""

    def __init__(self, basis: Basis) -> None:
        self._timing, self._paper, operation = basis.timing, basis.paper, basis.operation
        self._firmware = build_firmware(basis.target, "base", field=basis.field, operation=operation)
        self._cost = measure_cost(self._firmware, basis.timing)

        where = (basis.target.name, basis.field, basis.timing)
        simulator = Simulator(self._firmware, basis.timing)
        self._cycles = {name: _operation_cycles(simulator, name) for name in operation.sources.routines}
        self.operations = [
            OperationRow(*where, name, cycles, self._paper.operations.get(name), operation.name)
            for name, cycles in self._cycles.items()
        ]

    def compare(self, firmware: Firmware) -> BenchRow:
        """Measure an image, and make its row."""
        cost = self._cost if firmware == self._firmware else measure_cost(firmware, self._timing)
        extra = cost.cycles - self._cost.cycles
        is_plain, energy = not (firmware.validate or firmware.own), self._paper.microjoules_per_cycle
        build = (firmware.target.name, firmware.field, self._timing, firmware.variant.name)
        row = replace(
            row_alone(firmware, self._timing, cost),
            overhead_percent=100 * extra / self._cost.cycles,
            overhead_cycles=extra,
            overhead_multiplications=multiplications_per_step(
                extra - cost.generator_cycles, self._cycles["fe_mul"], self._firmware.operation
            ),
            published=None if firmware.own else self._paper.figures(firmware.variant.name, firmware.validate),
            record=find_record(*build) if is_plain else None,
            wait_percent=self._wait_percent(firmware, cost.cycles),
            estimated_microjoules=energy and energy * cost.cycles,
        )
        return row if firmware.curve else replace(row, **NO_OVERHEAD)

    def _wait_percent(self, firmware: Firmware, cycles: int) -> float | None:
        """A timing that is bound to one clock rate is that of a chip whose memory cannot keep up with it."""
        default = firmware.timing_name(None)
        if self._timing not in firmware.target.core.clock_rates or self._timing == default:
            return None
        with SimulatedRig(firmware, timing=default, jobs=1) as rig:
            without = int(rig.run(_inputs(firmware)).cycles[0])
        return 100 * (cycles - without) / without
