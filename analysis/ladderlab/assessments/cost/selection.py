"""Which rows a table has."""

from typing import NamedTuple

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.wording import choices
from ladderlab.firmware.catalog import Target, Variant, load_target, load_variant, variant_names
from ladderlab.firmware.cores import main_targets
from ladderlab.firmware.target import PORTABLE


class Basis(NamedTuple):
    """The conditions under which rows are compared with one `base`."""

    target: Target
    field: str
    timing: str


class Choice(NamedTuple):
    setting: Basis
    variant: Variant
    validate: bool


def select(
    target: PathLike | Target | None,
    variant: PathLike | None,
    validate: bool | None,
    field: str | None,
    timing: str | None,
) -> list[Choice]:
    """The rows that match what is given; None matches all.

    Every variant runs under a target's first setting. Its other settings show the arithmetic, for which
    `base` without validation is enough.
    """
    variants = [load_variant(name) for name in (variant_names() if variant is None else [variant])]
    validations = (False, True) if validate is None else (validate,)
    chosen = []
    for first, *others in bases(target, field, timing):
        chosen += [Choice(first, each, checked) for checked in validations for each in variants]
        if not validate:
            chosen += [
                Choice(other, each, False) for other in others for each in variants if each.name == "base"
            ]
    return chosen


def bases(target: PathLike | Target | None, field: str | None, timing: str | None) -> list[list[Basis]]:
    """For each target that has any, the settings that match, with its defaults first."""
    # A kit's board is left out, since it runs the code of the target that it extends in the same cycles.
    targets = [load_target(name) for name in (main_targets() if target is None else [target])]
    found = [
        [Basis(each, name, rules) for name in _fields(each, field) for rules in _timings(each, name, timing)]
        for each in targets
    ]
    for what, title, wanted in (("field", "field arithmetic", field), ("timing", "timing", timing)):
        if wanted is None:
            continue
        known = dict.fromkeys(getattr(setting, what) for group in found for setting in group)
        if wanted.strip().lower() not in known:
            first = found[0][0]
            if what == "timing" and first.target.needs_extension(first.field):
                first.target.timing_name(wanted, first.field)  # It raises the error that names the cause.
            whose = ", ".join(group[0].target.name for group in found)
            raise InputError(f"there is no {title} {wanted!r} for {whose}. {choices(wanted, known)}")
        kept = ([s for s in group if getattr(s, what) == wanted.strip().lower()] for group in found)
        found = [group for group in kept if group]
    return found


def _timings(target: Target, field: str, wanted: str | None) -> list[str]:
    """Rules for a set-up that our firmware lacks have rows on request, or if they are the board's default."""
    default, *others = target.timings_for(field)
    return [default, *(name for name in others if wanted or name not in target.core.foreign_timings)]


def _fields(target: Target, wanted: str | None) -> list[str]:
    """The portable field only starts a board off, so it has rows on request, or if it is alone."""
    tuned = [name for name in target.fields if name != PORTABLE]
    return tuned if tuned and wanted is None else list(target.fields)
