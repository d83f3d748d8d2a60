"""The assessments that `only` names."""

from collections.abc import Sequence

from ladderlab.assessments.assessment import Assessment, judging_assessments
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import choices, option


def chosen_assessments(only: str | Sequence[str] | None) -> list[Assessment]:
    """Those of these names, or all that judge. `tvla` names both t-tests, and `attacks` every attack."""
    every = judging_assessments()
    if only is None:
        return every
    wanted = _names_in(only)
    known = list(dict.fromkeys(name for each in every for name in each.names))
    for name in wanted or [""]:
        if name not in known:
            raise InputError(f"unknown {option('only')} {name!r}. {choices(name, known)}")
    return [each for each in every if set(each.names) & set(wanted)]


def concerning(
    chosen: Sequence[Assessment], operations: Sequence[Operation], only: str | Sequence[str] | None
) -> list[Assessment]:
    """Those that are meant for any of these curves. One that `only` calls by its own name stays too."""
    named = _names_in(only or ())
    return [each for each in chosen if each.name in named or any(map(each.concerns, operations))]


def _names_in(only: str | Sequence[str]) -> list[str]:
    text = only if isinstance(only, str) else ",".join(map(str, only))
    return text.lower().replace("_", "-").replace(",", " ").split()
