"""The assessments that `only` names."""

from collections.abc import Sequence

from ladderlab.assessments.assessment import Assessment, judging_assessments
from ladderlab.core.errors import InputError
from ladderlab.core.wording import choices, option


def chosen_assessments(only: str | Sequence[str] | None) -> list[Assessment]:
    """Those of these names, or all that judge. `tvla` names both t-tests, and `attacks` every attack."""
    every = judging_assessments()
    if only is None:
        return every
    text = only if isinstance(only, str) else ",".join(map(str, only))
    wanted = text.lower().replace("_", "-").replace(",", " ").split()
    known = list(dict.fromkeys(name for each in every for name in each.names))
    for name in wanted or [""]:
        if name not in known:
            raise InputError(f"unknown {option('only')} {name!r}. {choices(name, known)}")
    return [each for each in every if set(each.names) & set(wanted)]
