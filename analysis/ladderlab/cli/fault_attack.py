"""What `cw attack dfa` and `cw attack safe-error` print under their verdict."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from ladderlab.cli.causes import show_cause
from ladderlab.cli.output import Output

if TYPE_CHECKING:
    from ladderlab.assessments.fault_attacks.result import FaultAttackResult
    from ladderlab.assessments.key_recovery.result import AttackResult


def print_fault_attack(out: Output, found: "AttackResult", plot: Path | None) -> None:
    result = cast("FaultAttackResult", found)
    out.fields(
        {
            "key": result.key and result.key.hex(),
            "faults": f"{result.faults:,}, after {result.clone_faults:,} on the clone"
            if result.faults
            else None,
            "glitch": result.glitch and str(result.glitch),
            "to repeat it": result.glitch and result.glitch.flags,
            "delay": None
            if result.delay is None
            else f"{result.delay} cycles, from {result.calibration_faults:,} glitches on our own keys",
            "bits right": None
            if result.bits_right is None
            else f"{result.bits_right:.1%} of {result.bits_scored}",
            "plot": plot,
        }
    )
    if result.skipped is not None:
        out.say("\nThe instruction:")
        out.say(f"  {result.skipped.place}: {result.skipped.text}")
        show_cause(result.skipped, out)
