"""Which rows a table has."""

from typing import NamedTuple

from ladderlab.assessments.cost.published import Paper, find_paper
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import choices
from ladderlab.firmware.catalog import Target, Variant, load_target, load_variant, variant_names
from ladderlab.firmware.cores import main_targets
from ladderlab.firmware.target import PORTABLE
from ladderlab.operations.catalog import DEFAULT_OPERATION


class Basis(NamedTuple):
    """The conditions under which rows are compared with one `base`."""

    target: Target
    field: str
    timing: str
    operation: Operation = DEFAULT_OPERATION

    @property
    def paper(self) -> Paper:
        return find_paper(self.operation.name, self.target.name, self.field, self.timing)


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
    operation: Operation = DEFAULT_OPERATION,
) -> list[Choice]:
    """The rows that match what is given; None matches all.

    Every variant runs under a target's first setting. Its other settings show the arithmetic, for which
    `base` without validation is enough, and the builds that a paper has measured there.
    """
    variants = [
        load_variant(name, operation) for name in (variant_names(operation) if variant is None else [variant])
    ]
    validations = (False, True) if validate is None else (validate,)
    chosen = []
    for first, *others in bases(target, field, timing, operation):
        chosen += [
            Choice(setting, each, checked)
            for setting in (first, *others)
            for checked in validations
            for each in variants
            if setting is first
            or (each.name, checked) == ("base", False)
            or setting.paper.figures(each.name, checked)
        ]
    return chosen


def bases(
    target: PathLike | Target | None,
    field: str | None,
    timing: str | None,
    operation: Operation = DEFAULT_OPERATION,
) -> list[list[Basis]]:
    """For each target that has any, the settings that match, with its defaults first."""
    # A kit's board is left out, since it runs the code of the target that it extends in the same cycles.
    targets = [load_target(name) for name in (main_targets() if target is None else [target])]
    found = [_settings(each, operation, field, timing) for each in targets]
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


def _settings(target: Target, operation: Operation, field: str | None, timing: str | None) -> list[Basis]:
    """Rules for another set-up than the board's have rows where a paper used them, and on request."""
    every = [
        Basis(target, name, rules, operation)
        for name in _fields(target, operation, field)
        for rules in target.timings_for(name)
    ]
    # Such a chip may lack what the other field arithmetics need, so those must be named.
    in_papers = {setting.timing for setting in every if setting.paper.variants}
    return [
        setting
        for setting in every
        if setting.timing == target.timings_for(setting.field)[0]
        or setting.timing not in target.core.foreign_timings
        or setting.paper.variants
        or (timing and (field or setting.timing not in in_papers))
    ]


def _fields(target: Target, operation: Operation, wanted: str | None) -> list[str]:
    """The portable field only starts a board off, so it has rows on request, or if it is alone."""
    names = list(target.fields_of(operation))
    tuned = [name for name in names if name != PORTABLE]
    return tuned if tuned and wanted is None else names
