"""What the tests know of the virtual scopes' glitches."""

import numpy as np

EVERY_GLITCH = [
    *((model, kind) for model in ("Lite", "Pro", "Husky", "HuskyPlus") for kind in ("clock", "voltage")),
    ("Nano", "voltage"),
]
HUSKY_STEPS = 4592


def working(model, kind="clock"):
    """The keywords of a glitch that skips instructions on a virtual board."""
    width, offset = 22, -25 if kind == "clock" else 25
    if model.startswith("Husky"):
        width, offset = (each * HUSKY_STEPS // 100 for each in (width, offset))
    if model == "Nano":
        kind, width, offset = "voltage", 4, 0
    return {"glitch": kind, "glitch_width": width, "glitch_offset": offset}


def is_on(device):
    """Whether a glitch could reach the board, by the bits that NewAE's package writes."""
    if device.model.is_nano:
        return any(device.stored[0x2C][4:])
    registers = device.registers
    return bool(registers.byte("CW_IOROUTE", 4) & 3) or registers["CW_EXTCLK"] >> 5 & 3 == 3


def slow_down(device, every):
    """Give the board a wait cycle before each instruction of one class, more cheaply than `waits` does.

    The cycles' classes are taken once for each length of trigger, so the firmware must have a constant time.
    """
    from ladderlab.firmware.leakage import CLASSES
    from ladderlab.rigs.sim.probe import CLASS_PROBE
    from ladderlab.rigs.virtual.supply import _record

    supply, known = device.adc._supply, {}
    watch = supply.watch

    def waiting(board, data, cycles, per_cycle, seed):
        if board.glitch:
            effect, cycle = board.glitch
            board.glitch = effect, int(np.searchsorted(known[max(known)], cycle + 1))
            return watch(board, data, cycles, per_cycle, seed)
        before, seen = board.copy(), watch(board, data, cycles, per_cycle, seed)
        if seen.high not in known:
            classes = _record(before, data, CLASS_PROBE, range(seen.high), seed).power
            known[seen.high] = np.cumsum(1 + (classes == CLASSES.index(every)))
        return seen._replace(high=int(known[seen.high][-1]))

    supply.watch = waiting
