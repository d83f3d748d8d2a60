"""What the fault attacks get from each variant: the table of docs/attacks-fault.md.

python benchmarks/fault_attacks.py [TARGET:VARIANT[:validate] ...]
"""

import sys
from typing import cast

import ladderlab
from ladderlab.assessments.fault_attacks.result import FaultAttackResult
from ladderlab.attacks import FAULT_ATTACKS

CASES = (
    *(
        f"stm32f4:{variant}{form}"
        for variant in ("base", "rand", "lean", "hardened")
        for form in ("", ":validate")
    ),
    *(f"{target}:rand" for target in ("stm32f0", "xmega", "msp430")),
)


def cell(result: FaultAttackResult) -> str:
    words = f"{result.outcome}: {result.faults} skips"
    if result.key is None and result.bits_right is not None:
        words += f", {round(result.bits_right * result.bits_scored)} of {result.bits_scored} bits"
    return words + (f", {result.refusals} refused" if result.refusals else "")


if __name__ == "__main__":
    print(f"| Target | Firmware | {' | '.join(f'`{name}`' for name in FAULT_ATTACKS)} |\n|---|---|---|---|")
    for case in sys.argv[1:] or CASES:
        target, variant, *checks = case.split(":")
        firmware = ladderlab.build(target=target, variant=variant, validate=bool(checks))
        results = (ladderlab.attack(name, firmware=firmware, seed=1) for name in FAULT_ATTACKS)
        cells = " | ".join(cell(cast(FaultAttackResult, result)) for result in results)
        print(f"| `{target}` | `{variant}{' --validate' if checks else ''}` | {cells} |", flush=True)
