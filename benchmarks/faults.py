"""What `--validate` buys against faults: the table of docs/faults.md.

python benchmarks/faults.py [FAULTS [TARGET]]
"""

import sys
from dataclasses import dataclass

import ladderlab
from ladderlab.assessments.faults.result import FaultResult
from ladderlab.firmware.catalog import variant_names


@dataclass(frozen=True)
class Row:
    bare: FaultResult
    checked: FaultResult


def measure(target: str, variant: str, faults: int) -> Row:
    bare, checked = (ladderlab.build(target=target, variant=variant, validate=on) for on in (False, True))
    without = ladderlab.fault(firmware=bare, faults=faults, seed=1)
    return Row(without, ladderlab.fault(firmware=checked, faults=faults, seed=1))


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    target = sys.argv[2] if len(sys.argv) > 2 else "stm32f4"
    print("| Target | Variant | Wrong outputs | With `--validate`: wrong | detected | crashed |")
    print("|---|---|--:|--:|--:|--:|")
    for variant in variant_names():
        row = measure(target, variant, count)
        counts = (row.bare.wrong_output, row.checked.wrong_output, row.checked.detected, row.checked.crashed)
        print(f"| `{target}` | `{variant}` | {' | '.join(map(str, counts))} |", flush=True)
