"""The simulator beside bare Unicorn, on the same firmware, in millions per CPU-second.

    python benchmarks/simulator.py

Ours makes samples with leakage and noise, from the inputs to the finished array or sums: the serial
exchange and all that precedes a window are inside the time. Unicorn only executes instructions.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any
from unittest.mock import patch

import numpy as np

from ladderlab import _engine
from ladderlab.campaign.plan import Plan
from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.image import Firmware
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.sim.rig import SimulatedRig

TARGETS = ("stm32f4", "stm32f0", "xmega", "msp430")
MODELS = ("classic", "fitted")
WINDOWS = {"whole ladder": Window(0, 255), "default window": Window(0, 8)}
PLAN = Plan("random-point", seed=1)


@dataclass(frozen=True)
class Row:
    target: str
    job: str
    rate: float
    """Millions of samples or instructions per CPU-second, under `classic`."""
    unicorn: float | None = None
    fitted: float | None = None
    """The same rate under `fitted`."""


def best_rate(work: Callable[[], int], repeats: int = 5) -> float:
    """Millions of whatever `work` counts, per CPU-second, in the quickest of some tries."""
    rates = []
    for _ in range(repeats):
        start = time.process_time()
        count = work()
        rates.append(count / (time.process_time() - start) / 1e6)
    return max(rates)


def unicorn_rate(firmware: Firmware) -> tuple[float, int]:
    """Unicorn's rate, and the instructions of one X25519. RAM that is not executable is its fast case."""
    unicorn: Any = import_module("unicorn")
    arm_const = unicorn.arm_const

    chip, program = firmware.target.chip, firmware.program
    inputs, _ = PLAN.inputs(0, 1)
    out, key, point = (program.symbol("__stack_limit") // 8 * 8 + 32 * i for i in (1, 2, 3))
    done = chip["flash"][0] + chip["flash"][1] - 4

    def machine() -> Any:
        emulator = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        emulator.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
        emulator.mem_map(*chip["flash"], unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        for start, size in (chip["ram"], (0x40020000, 0x1000), (0x48000000, 0x1000)):
            emulator.mem_map(start, size, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for address, data in [
            *program.segments,
            (key, inputs.keys.tobytes()),
            (point, inputs.points.tobytes()),
        ]:
            emulator.mem_write(address, data)
        return emulator

    def x25519(emulator: Any) -> None:
        values = {"R0": out, "R1": key, "R2": point, "SP": program.symbol("__stack_top"), "LR": done | 1}
        for name, value in values.items():
            emulator.reg_write(getattr(arm_const, f"UC_ARM_REG_{name}"), value)
        emulator.emu_start(program.symbol("x25519") | 1, done)
        if emulator.mem_read(out, 32) != curve.x25519_many(inputs.keys, inputs.points).tobytes():
            raise RuntimeError("Unicorn computed another result")

    counted = machine()
    executed: list[None] = []
    counted.hook_add(unicorn.UC_HOOK_CODE, lambda *_: executed.append(None))
    x25519(counted)
    bare = machine()

    def work() -> int:
        for _ in range(runs := 10_000_000 // len(executed)):
            x25519(bare)
        return runs * len(executed)

    return best_rate(work), len(executed)


def recording_rate(rig: SimulatedRig, window: Window) -> float:
    count = max(64, 100_000_000 // rig.samples(window) // 64 * 64)
    return best_rate(lambda: rig.record(PLAN.inputs(0, count)[0], window)[0].size)


def rate_with(target: str, path: str, model: str) -> float:
    """On the default window, with the engine held to one set of vector instructions."""
    with patch.dict(os.environ, LADDERLAB_SIMD=path):
        rig = SimulatedRig(build_firmware(target, "rand"), model=model, jobs=1)
        return recording_rate(rig, WINDOWS["default window"])


def rows() -> list[Row]:
    found = []
    for target in TARGETS:
        firmware = build_firmware(target, "rand")
        classic, fitted = (SimulatedRig(firmware, model=model, jobs=1) for model in MODELS)
        peer, instructions = unicorn_rate(firmware) if target.startswith("stm32") else (None, 0)
        for name, window in WINDOWS.items():
            found.append(
                Row(target, name, recording_rate(classic, window), peer, recording_rate(fitted, window))
            )
        if peer:
            found.append(Row(target, "one run alone, no leakage", _alone_rate(classic, instructions), peer))
    return found


def _alone_rate(rig: SimulatedRig, instructions: int) -> float:
    inputs, _ = PLAN.inputs(0, 1)
    return best_rate(lambda: sum(instructions * int(np.sum(rig.run(inputs).has_output)) for _ in range(10)))


if __name__ == "__main__":
    print(f"Vector instructions: {_engine.simd()}")
    for row in rows():
        peer = f"  {row.rate / row.unicorn:5.1f} x Unicorn's {row.unicorn:.0f}" if row.unicorn else ""
        fitted = f"  fitted {row.fitted:.0f}" if row.fitted else ""
        print(f"{row.target:8} {row.job:26} {row.rate:6.0f}{fitted}{peer}", flush=True)
