"""The swaps that a run executes, read from the firmware's own scalar part."""

import numpy as np

from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.errors import InputError
from ladderlab.core.ladder import Ladder
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.shared_key import variables_at_entry
from ladderlab.rigs.sim.simulator import Simulator

_SWAPS_AT = 7
"""Where the swap bits lie in every curve's struct `ladder`. Its field elements follow, from a whole word."""
_SHARES = "ladder_shares"
"""A scalar part may leave the swaps here instead, as variants/shares.h describes."""


def executed_swaps(firmware: Firmware, inputs: Inputs, *, jobs: int | None = 1) -> Mask:
    """For each run and each ladder step, whether the two points change places.

    The simulator calls the image's `ladder_scalar` as a run does, so any blinding is followed. Each run
    starts from the state after a reset. The swaps must spell a scalar that does what the key does.
    """
    if firmware.own:
        raise InputError("outside code marks no ladder steps, so the swaps that it executes are not known")
    ladder = firmware.ladder
    assert ladder is not None
    if not len(inputs):
        return np.zeros((0, ladder.steps), np.bool_)
    swaps = _set_by_scalar_part(Simulator(firmware, jobs=jobs), ladder, inputs)
    if _spell_keys(ladder, swaps, inputs.keys):
        return swaps
    if not ladder.blinded:
        # The part has masked the bits that it stores, and the variant says that its scalar is the key.
        runs = zip(inputs.keys, inputs.points, inputs.seeds, strict=True)
        bits = "".join(ladder.executed_swaps(*(row.tobytes() for row in run)) for run in runs)
        return np.frombuffer(bits.encode(), np.uint8).reshape(len(inputs), -1) == ord("1")
    raise InputError(
        f"the swaps that {firmware.label} executes are not known: what its ladder_scalar() leaves in "
        "l->swaps does not spell the key plus a multiple of the group's order. "
        "Mask the bits in ladder_swap_prepare() instead"
    )


def _set_by_scalar_part(simulator: Simulator, ladder: Ladder, inputs: Inputs) -> Mask:
    firmware, state_at = simulator.firmware, simulator.scratch
    word, swap_bytes = firmware.target.core.word_bytes, -(-(ladder.steps + ladder.closing_swaps) // 8)
    elements_at = -(-(_SWAPS_AT + swap_bytes) // word) * word
    elements, key_at = ladder.scalar_part_input(inputs.keys, inputs.points)
    state = np.hstack([np.zeros((len(inputs), elements_at), np.uint8), elements])
    memory = {**variables_at_entry(simulator, inputs), state_at: state}
    ram_at, end = simulator.ram.start, state_at + _SWAPS_AT + swap_bytes
    arguments = (state_at, state_at + elements_at + key_at)
    ram, _ = simulator.call("ladder_scalar", arguments, memory, (ram_at, end - ram_at))
    packed = ram[:, -swap_bytes:]
    if firmware.program.has(_SHARES):
        shares = ram[:, firmware.program.symbol(_SHARES) - ram_at :][:, : firmware.program.size(_SHARES)]
        first, second = np.split(shares, 2, axis=1)
        packed = packed ^ (first ^ second)[:, ::-1][:, :swap_bytes]
    return np.unpackbits(packed, axis=1, count=ladder.steps).astype(np.bool_)


def _spell_keys(ladder: Ladder, swaps: Mask, keys: Rows) -> bool:
    """Whether each run's scalar does what its key does."""
    scalars = np.packbits(np.logical_xor.accumulate(swaps, axis=1)[:, ::-1], axis=1, bitorder="little")
    return all(
        ladder.acts_as(int.from_bytes(scalar.tobytes(), "little"), key.tobytes())
        for scalar, key in zip(scalars, keys, strict=True)
    )
