"""What `--validate` buys against random faults, and what the fault attacks get from each variant."""

from itertools import product
from typing import cast

from pages import quoted, table

import ladderlab
from attacks import TARGETS
from ladderlab.assessments.fault_attacks.result import FaultAttackResult
from ladderlab.attacks import FAULT_ATTACKS
from ladderlab.firmware.catalog import variant_names

FAULTS, MANY_FAULTS = 1000, 12_000


def random() -> str:
    def row(variant: str) -> list[object]:
        bare, checked = (
            ladderlab.fault(variant=variant, validate=on, faults=FAULTS, seed=1) for on in (False, True)
        )
        return [f"`{variant}`", bare.wrong_output, checked.wrong_output, checked.detected, checked.crashed]

    header = ["Variant", "Wrong outputs", "With `--validate`: wrong", "Detected", "Crashed"]
    return table(header, map(row, variant_names()))


def rare() -> str:
    def row(variant: str) -> list[object]:
        result = ladderlab.fault(variant=variant, validate=True, faults=MANY_FAULTS, seed=1)
        return [f"`{variant} --validate`", result.wrong_output]

    return table(["Firmware", f"Wrong outputs in {MANY_FAULTS:,} faults"], map(row, ("lean", "hardened")))


def _cell(result: FaultAttackResult) -> str:
    words = f"{result.outcome}: {result.faults} skips"
    if result.key is None and result.bits_right is not None:
        words += f", {round(result.bits_right * result.bits_scored)} of {result.bits_scored} bits"
    return words + (f", {result.refusals} refused" if result.refusals else "")


def attacked() -> str:
    def row(target: str, variant: str, validate: bool) -> list[str]:
        firmware = ladderlab.build(target=target, variant=variant, validate=validate)
        results = (ladderlab.attack(name, firmware=firmware, seed=1) for name in FAULT_ATTACKS)
        cells = (_cell(cast(FaultAttackResult, result)) for result in results)
        return [*quoted([target, variant + (" --validate" if validate else "")]), *cells]

    on_m4 = product(TARGETS[:1], ("base", "rand", "lean", "hardened"), (False, True))
    cases = [*on_m4, *product(TARGETS[1:], ["rand"], [False])]
    return table(["Target", "Firmware", *quoted(FAULT_ATTACKS)], [row(*case) for case in cases], 4)
