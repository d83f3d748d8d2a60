"""Which rows a table has."""

import os
from typing import NamedTuple

from ladderlab.core.errors import InputError
from ladderlab.core.wording import choices
from ladderlab.firmware.catalog import Target, Variant, load_target, load_variant, target_names, variant_names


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
    target: str | None,
    variant: str | os.PathLike[str] | None,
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


def bases(target: str | Target | None, field: str | None, timing: str | None) -> list[list[Basis]]:
    """For each target that has any, the settings that match, with its defaults first."""
    if target is None:
        # A kit's board runs the code of the target that it extends, in the same cycles.
        targets = [each for each in map(load_target, target_names()) if len(each.folders) == 1]
    else:
        targets = [load_target(target)]
    found = [
        [Basis(each, name, rules) for name in each.fields for rules in each.chip["timings"]]
        for each in targets
    ]
    for what, title, wanted in (("field", "field arithmetic", field), ("timing", "timing", timing)):
        if wanted is None:
            continue
        known = dict.fromkeys(getattr(setting, what) for group in found for setting in group)
        if wanted.strip().lower() not in known:
            whose = ", ".join(group[0].target.name for group in found)
            raise InputError(f"there is no {title} {wanted!r} for {whose}. {choices(wanted, known)}")
        kept = ([s for s in group if getattr(s, what) == wanted.strip().lower()] for group in found)
        found = [group for group in kept if group]
    return found
