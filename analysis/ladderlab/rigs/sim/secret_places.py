"""Where the secrets lie in RAM. What a set-up makes of them, such as a key schedule, is secret too."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ladderlab.core.arrays import Mask
from ladderlab.core.operation import SEED_BYTES, Operation
from ladderlab.firmware.external.pool import Pool
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.variant import KEY_SHARES
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.caller import Caller, Spans
from ladderlab.rigs.sim.engine import Call, Outcomes
from ladderlab.rigs.sim.other_rams import OtherRams

_RUNS = 32
"""A byte that holds one bit of a secret is the same in so many runs once in 2^31 times."""


def given_secrets(firmware: Firmware, caller: Caller | None) -> dict[str, Spans]:
    """The copies of the "key" and the "seed" that a run is given. `caller` is None if it places no buffer."""
    program, size = firmware.program, firmware.operation.size("secret")
    key, seed = map(firmware.harness_symbol, ("harness_key", "random_seed"))
    keys = [(program.symbol(key), size)] if program.has(key) else []
    if firmware.variant.key == "shares":
        keys = [(program.symbol(KEY_SHARES), program.size(KEY_SHARES))]
    secrets: dict[str, Spans] = {"key": [*keys, *(caller.spans("secret") if caller else ())]}
    if program.has(seed) and (firmware.own is None or firmware.own.rng_function):
        pool = Pool.of(firmware)
        waiting = [(pool.content.start, len(pool.content))] if pool else []
        secrets["seed"] = [(program.symbol(seed), SEED_BYTES), *waiting]
    return secrets


def derived_by_setup(
    caller: Caller,
    operation: Operation,
    run: Callable[[Call, int, Spans], Outcomes],
    ram_start: int,
    others: OtherRams,
) -> dict[str, Spans]:
    """The bytes below the set-up's stack that change with the "key", and others that do with the "seed"."""
    random, extreme = np.random.default_rng(0), Inputs.extreme(operation)
    alike = extreme[np.zeros(_RUNS, np.intp)]
    keys = operation.draw("secret", random.integers(0, 256, alike.keys.shape, np.uint8))
    keys[: len(extreme)] = extreme.keys
    seeds = random.integers(0, 256, (_RUNS, SEED_BYTES), np.uint8)

    def changing(inputs: Inputs, size: int) -> Mask:
        call = caller.setup_alone(inputs)._replace(read=(ram_start, size), results=())
        ram = run(call, _RUNS, others.stretches).replies
        return np.asarray((ram != ram[0]).any(axis=0))

    lowest = min(int(run(caller.setup_alone(extreme), len(extreme), []).lowest_stack.min()), caller.stack_top)
    by_key = changing(replace(alike, keys=keys), lowest - ram_start)
    by_seed = changing(replace(alike, seeds=seeds), lowest - ram_start) & ~by_key
    rams = [*others.ranges, range(ram_start, lowest)]
    return {"key": _spans(by_key, rams), "seed": _spans(by_seed, rams)}


def _spans(marked: Mask, rams: list[range]) -> Spans:
    found = []
    for ram, part in zip(rams, np.split(marked, np.cumsum([len(ram) for ram in rams])), strict=False):
        edges = np.flatnonzero(np.diff(part, prepend=False, append=False)).reshape(-1, 2).tolist()
        found += [(ram.start + first, stop - first) for first, stop in edges]
    return found
