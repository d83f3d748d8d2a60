"""The swaps that a run executes, read from the firmware's own scalar part."""

import numpy as np

from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.errors import InputError
from ladderlab.firmware.image import Firmware
from ladderlab.operations.x25519.points import ORDER, TWIST_ORDER
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.shared_key import variables_at_entry
from ladderlab.rigs.sim.simulator import Simulator

# These follow the struct `ladder` in variants/ladder.h, whose field elements are aligned to the core's word.
_SWAPS_AT = 7
_ELEMENT_BYTES = 32
_KEY_ELEMENT, _POINT_ELEMENT, _ELEMENTS = 4, 6, 9
_SHARES = "ladder_shares"
"""A scalar part may leave the swaps here instead, as variants/shares.h describes."""


def executed_swaps(firmware: Firmware, inputs: Inputs, *, jobs: int | None = 1) -> Mask:
    """For each run and each ladder step, whether the two points change places.

    The simulator calls the image's `ladder_scalar` as a run does, so any blinding is followed. Each run
    starts from the state after a reset. The swaps must spell a scalar that does what the key does.
    """
    if firmware.own:
        raise InputError("outside code marks no ladder steps, so the swaps that it executes are not known")
    steps = firmware.variant.steps
    if not len(inputs):
        return np.zeros((0, steps), np.bool_)
    keys = firmware.operation.draw("secret", inputs.keys)
    swaps = _set_by_scalar_part(Simulator(firmware, jobs=jobs), inputs, keys)
    if _spell_keys(swaps, keys):
        return swaps
    if firmware.variant.scalar == "key":
        # The part has masked the bits that it stores, and the variant says that its scalar is the key.
        bits = np.unpackbits(keys, axis=1, count=steps + 1, bitorder="little").astype(np.bool_)
        return np.ascontiguousarray((bits[:, :-1] ^ bits[:, 1:])[:, ::-1])
    raise InputError(
        f"the swaps that {firmware.label} executes are not known: what its ladder_scalar() leaves in "
        "l->swaps does not spell the key plus a multiple of the group's order. "
        "Mask the bits in ladder_swap_prepare() instead"
    )


def _set_by_scalar_part(simulator: Simulator, inputs: Inputs, clamped_keys: Rows) -> Mask:
    firmware, state_at = simulator.firmware, simulator.scratch
    steps, word = firmware.variant.steps, firmware.target.core.word_bytes
    swap_bytes = -(-steps // 8)
    elements_at = -(-(_SWAPS_AT + swap_bytes) // word) * word
    key_at, point_at, size = (
        elements_at + _ELEMENT_BYTES * element for element in (_KEY_ELEMENT, _POINT_ELEMENT, _ELEMENTS)
    )
    state = np.zeros((len(inputs), size), np.uint8)
    state[:, key_at : key_at + _ELEMENT_BYTES] = clamped_keys
    state[:, point_at : point_at + _ELEMENT_BYTES] = inputs.points
    state[:, point_at + _ELEMENT_BYTES - 1] &= 0x7F
    memory = {**variables_at_entry(simulator, inputs), state_at: state}
    ram_at, end = simulator.ram.start, state_at + _SWAPS_AT + swap_bytes
    ram, _ = simulator.call("ladder_scalar", (state_at, state_at + key_at), memory, (ram_at, end - ram_at))
    packed = ram[:, -swap_bytes:]
    if firmware.program.has(_SHARES):
        shares = ram[:, firmware.program.symbol(_SHARES) - ram_at :][:, : firmware.program.size(_SHARES)]
        first, second = np.split(shares, 2, axis=1)
        packed = packed ^ (first ^ second)[:, ::-1][:, :swap_bytes]
    return np.unpackbits(packed, axis=1, count=steps).astype(np.bool_)


def _spell_keys(swaps: Mask, clamped_keys: Rows) -> bool:
    """Whether each run's scalar is its key or the key's negative, modulo the curve's order or the twist's."""
    scalars = np.packbits(np.logical_xor.accumulate(swaps, axis=1)[:, ::-1], axis=1, bitorder="little")
    for scalar_bytes, key_bytes in zip(scalars, clamped_keys, strict=True):
        scalar, key = (int.from_bytes(each.tobytes(), "little") for each in (scalar_bytes, key_bytes))
        if all((scalar + sign * key) % order for sign in (1, -1) for order in (ORDER, TWIST_ORDER)):
            return False
    return True
