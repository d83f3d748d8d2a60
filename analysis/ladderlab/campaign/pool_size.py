"""Gives outside code a pool of random bytes that holds what it draws, as far as its RAM allows."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ladderlab.core.errors import BuildError, InputError, SimulationError, warn
from ladderlab.core.wording import option
from ladderlab.firmware.calling import POOL_BLOCK
from ladderlab.firmware.external.pool import Pool
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.engine import Call, Outcomes
from ladderlab.rigs.sim.simulator import Simulator

MOST_POOL_BYTES = 32 << 10
"""A board fills this in a fraction of a second, which every run must wait for."""
_SPARE_BYTES, _SPARE_SHARE = 256, 4
"""Other inputs may draw more, as when a sample is rejected: the pool has 256 bytes and a quarter to spare."""
_STACK_BYTES, _STACK_SHARE = 256, 4
"""They may need more stack, too, and a block that is made during the run does. The pool leaves it as much."""


class _Needs(NamedTuple):
    drawn: int
    """The most bytes that a run takes."""
    room: int
    """The bytes of RAM that a larger pool may take."""
    replies: tuple[bytes, ...]


def with_pool(build: Callable[[int], Firmware]) -> Firmware:
    """The firmware that `build` makes with the right size of pool, in bytes."""
    smallest = build(POOL_BLOCK)
    assert smallest.own is not None
    name = smallest.own.rng_function
    try:
        needs = _needs(smallest)
    except SimulationError:  # the job that runs this code reports its crash
        return smallest
    if not needs.drawn:
        raise InputError(
            f"{smallest.function} takes no bytes from {name}, so it would not be randomized from our seed. "
            f"See that it calls {name}, that the call is not inlined, and that "
            f"{option('rng_args')} is its signature"
        )
    size = min(needs.drawn + needs.drawn // _SPARE_SHARE + _SPARE_BYTES, MOST_POOL_BYTES)
    if smallest.has_harness:  # an image's RAM can grow
        size = min(size, POOL_BLOCK + needs.room)
    firmware, size = _largest(build, size, needs) or (smallest, POOL_BLOCK)
    if size < needs.drawn:
        limit = "at most" if size == MOST_POOL_BYTES else f"in the RAM left on {firmware.target.name}"
        warn(
            f"{firmware.function} draws {needs.drawn:,} bytes from {name}, and our generator's pool holds "
            f"{size:,} {limit}. The others are made during the run, {POOL_BLOCK} at a time, "
            "and those pauses can hide the steps from an attack"
        )
    return firmware


def _largest(build: Callable[[int], Firmware], size: int, needs: _Needs) -> tuple[Firmware, int] | None:
    """The first of ever smaller pools with which the code runs as before. A heap can be in the way."""
    while (size := size // POOL_BLOCK * POOL_BLOCK) > POOL_BLOCK:
        with suppress(BuildError, InputError, SimulationError):
            now = _needs(firmware := build(size))
            if now.replies == needs.replies and now.room >= min(needs.room, 0):
                return firmware, size
        size //= 2
    return None


@lru_cache(maxsize=64)
def _needs(firmware: Firmware) -> _Needs:
    simulator, inputs = Simulator(firmware, jobs=1), Inputs.extreme(firmware.operation)
    job, header = simulator.job(inputs), getattr(Pool.of(firmware), "header", None)
    if header is None:  # the linker dropped a generator that nothing calls
        return _Needs(0, 0, ())
    if isinstance(job.start, Call):
        outcomes = simulator.run(job)
        reading = job._replace(start=job.start._replace(read=(header.start, len(header)), results=()))
        headers = [row.tobytes() for row in simulator.run(reading).replies]
    else:
        machines = [simulator.live() for _ in range(len(inputs))]
        runs = zip(machines, job.start, strict=True)
        outcomes = Outcomes.joined(
            [
                simulator.checked(Outcomes(*machine.exchange(row.tobytes(), job.limit)))
                for machine, row in runs
            ]
        )
        headers = [machine.read(header.start, len(header)) for machine in machines]
    lowest = int(outcomes.lowest_stack.min())
    room = lowest - simulator.scratch - (simulator.stack_top - lowest) // _STACK_SHARE - _STACK_BYTES
    return _Needs(max(map(Pool.drawn, headers)), room, tuple(row.tobytes() for row in outcomes.replies))
