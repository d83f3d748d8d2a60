"""Opens the rows of a test: those of a capture, or those that a user's options ask a rig for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ladderlab.assessments.effort import MAX_TRACES
from ladderlab.assessments.named.labels import RANDOM_KEYS
from ladderlab.assessments.named.plainest import plainest_byte
from ladderlab.assessments.named.rows import RigRows
from ladderlab.assessments.named.values import KeyByte, NamedValue, Swap
from ladderlab.campaign.recording import DEFAULT_TRACES
from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import refuse, whole_number
from ladderlab.core.errors import InputError
from ladderlab.core.slices import refuse_slices
from ladderlab.core.wording import option


def chosen_setup(value: NamedValue | None, options: Mapping[str, Any]) -> tuple[Setup, NamedValue]:
    """The setup that the keywords of a public function ask for. Keys are random unless `inputs` says no.

    It comes with `value` as a value of its operation, or with the default one.
    """
    setup = Setup.choose({**options, "inputs": options["inputs"] or RANDOM_KEYS})
    refuse_slices(setup.window, "sorting by a named value")
    value = value_in(setup, value)
    value.require_fit(setup)
    if setup.plan.kind == RANDOM_KEYS:
        remedy = f", or add {option('inputs', 'fixed')}" if value.by_step else ""
        refuse(
            {"key": options["key"] is not None},
            f"has no use, since each run gets a random key: drop it{remedy}",
        )
    elif not value.by_step:
        raise InputError(
            f"{option('inputs', setup.plan.kind)} has one key, so {value.words} cannot sort its traces: "
            f"drop {option('inputs')}"
        )
    return setup, value


def value_in(setup: Setup, value: NamedValue | None) -> NamedValue:
    """The default is the swap. Outside code marks no steps, and gets the byte that its window shows best."""
    if value is None:
        return (
            KeyByte(plainest_byte(setup), setup.image.operation)
            if setup.firmware and setup.firmware.own
            else Swap()
        )
    return value.within(setup.image.operation) if setup.firmware else value


@contextmanager
def on_rig(setup: Setup, value: NamedValue, jobs: int) -> Iterator[tuple[Setup, RigRows]]:
    """The setup as its rig records it, and its rows. The rig is held until this ends."""
    runs = whole_number(
        "traces", setup.traces or DEFAULT_TRACES, 1, MAX_TRACES // max(_rows(setup, value), 1)
    )
    with setup.open_rig(jobs) as rig:
        setup = replace(setup.on(rig), traces=runs)
        source = RigRows.of(rig, setup, value, jobs)
        rig.announce(source.window, runs)
        yield setup, source


def _rows(setup: Setup, value: NamedValue) -> int:
    return len(setup.window.steps or ()) if value.by_step and setup.window else 1
