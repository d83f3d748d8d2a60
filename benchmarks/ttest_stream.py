"""`cw tvla` without a capture beside the simulator alone, in millions of samples per CPU-second.

Run `python benchmarks/ttest_stream.py [--quick]`; `rows()` gives the same as data. The simulator records the
same number of traces into memory, from inputs made beforehand. TVLA's time includes all else that it does:
its inputs, its whole runs, its looks at |t| and its control.
"""

from __future__ import annotations

import sys
import time
from typing import Any

import ladderlab
from ladderlab.campaign.choose import choose_window
from ladderlab.campaign.plan import Plan
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.sim.rig import SimulatedRig

CASES = (("0:8", 100_000), ("all", 10_000))
QUICK_CASES = (("0:8", 20_000),)

# Few enough that the traces of one call stay in the cache or near it, which favours the simulator.
_BATCH_SAMPLES = 8_000_000


def _simulator_rate(firmware: Firmware, steps: str, traces: int) -> float:
    window, (inputs, _) = choose_window(firmware, steps, None, None), Plan(seed=1).inputs(0, traces)
    with SimulatedRig(firmware, jobs=1, model="classic") as rig:
        samples = rig.samples(window)
        batch = 32 * max(_BATCH_SAMPLES // samples // 32, 1)
        began = time.process_time()
        for start in range(0, traces, batch):
            rig.record(inputs[start : start + batch], window)
        return traces * samples / (time.process_time() - began) / 1e6


def rows(quick: bool = False) -> list[dict[str, Any]]:
    """One for each window and order, on `rand` and the Cortex-M4."""
    firmware = ladderlab.build(target="stm32f4", variant="rand")
    found = []
    for steps, traces in QUICK_CASES if quick else CASES:
        for order in (1, 2):
            alone = _simulator_rate(firmware, steps, traces // 4)
            tvla, began = ladderlab.tvla, time.process_time()
            result = tvla(
                model="classic",
                firmware=firmware,
                steps=steps,
                traces=traces,
                order=order,
                seed=1,
                scope="sim",
                jobs=1,
            )
            rate = traces * result.samples / (time.process_time() - began) / 1e6
            row = {"steps": steps, "traces": traces, "order": order}
            found.append({**row, "simulator": alone, "tvla": rate, "share": rate / alone})
    return found


if __name__ == "__main__":
    for row in rows("--quick" in sys.argv):
        print(
            "steps {steps:>3}, {traces:>7,} traces, order {order}: "
            "simulator {simulator:5,.0f}, tvla {tvla:5,.0f} M/CPU-s ({share:.0%})".format(**row)
        )
