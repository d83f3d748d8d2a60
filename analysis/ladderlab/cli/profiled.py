"""The figures that `cw attack profiled` prints beside those of every attack."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ladderlab.assessments.key_recovery.result import AttackResult


def profile_fields(result: "AttackResult") -> dict[str, str | None]:
    from ladderlab.assessments.key_recovery.ranking.result import ProfiledResult

    if not isinstance(result, ProfiledResult):
        return {}
    per_bit, rank = result.perceived_information, result.log2_rank
    return {
        "perceived information": None
        if per_bit is None
        else f"{per_bit:.3f} bits for each swap bit and trace",
        "by key bytes": f"{result.key_information:.1f} bits for each trace",
        "rank of the key": None if rank is None else f"2^{rank:.1f} of 2^{result.log2_candidates:.0f}",
        "shares": result.shares and f"found {result.shares}",
        "profile": f"{result.clone_runs:,} runs of the clone",
    }
