"""What `cw attack zero-value` and `cw attack twist` print among the fields of an attack."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ladderlab.assessments.key_recovery.result import AttackResult


def query_fields(result: "AttackResult") -> dict[str, object]:
    """There are none for any other attack."""
    from ladderlab.assessments.chosen_point.result import TwistResult, ZeroValueResult

    if isinstance(result, TwistResult):
        return {
            "queries": result.queries,
            "modulus": result.modulus,
            "residue": result.residue,
            "bits learnt": f"{result.bits_learnt:.1f}" if result.leaks else None,
        }
    if isinstance(result, ZeroValueResult) and result.queries:
        return {
            "queries": f"{result.queries:,}, after {result.clone_traces:,} traces of the clone",
            "separation": f"{result.separation:.3g} standard deviations in one trace",
            "guesses taken back": result.taken_back or None,
        }
    return {}
