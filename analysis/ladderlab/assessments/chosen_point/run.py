"""`cw attack zero-value` and `cw attack twist`: checks the options."""

from collections.abc import Mapping
from typing import Any

from ladderlab.assessments.chosen_point import twist, zero_value
from ladderlab.assessments.chosen_point.assessment import TWIST, ZERO_VALUE
from ladderlab.assessments.chosen_point.result import ChosenPointResult
from ladderlab.assessments.key_recovery.live import taken_options
from ladderlab.attacks.glitch.bench import QUICK_BITS
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import refuse, whole_number
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

_OF_TRACES = ("model", "noise", "jitter", "samples_per_cycle", "gain", "phase", "traces", "steps", "quick")
_MOST_TRACES = 1000
"""More traces in a query would not help: the clone cannot teach a zero that is so faint."""
_BECAUSE = {
    "point": "chooses its own points",
    "inputs": "chooses its own points",
    "cluster": "makes one query after another",
    "clone": "uses the victim's rig as its clone",
    "control": "records its own control",
}


def run_chosen_point_attack(name: str, arguments: Mapping[str, Any]) -> ChosenPointResult:
    """The `arguments` are those of `ladderlab.attack`."""
    reads_power = name == zero_value.NAME
    otherwise = "records one step of each run" if reads_power else "reads one output and no traces"
    taken = ("scope", "serial", *(_OF_TRACES if reads_power else ()))
    options = taken_options(name, arguments, taken, {**_BECAUSE, "": otherwise})
    steps = options.pop("steps", None)
    setup = Setup.choose(options | {"inputs": "fixed", "scope": options.get("scope") or "auto"})
    if excuse := ZERO_VALUE.why_not_sent(setup) if reads_power else TWIST.why_not(setup):
        raise InputError(excuse.reason)
    with open_workers(options.get("jobs"), None, arguments["progress"]) as workers:
        if reads_power:
            return zero_value.assess(_with_steps(setup, steps, quick=options["quick"]), workers)
        return twist.assess(setup, workers)


def _with_steps(setup: Setup, steps: object, *, quick: bool) -> Setup:
    if setup.traces is not None:
        whole_number("traces", setup.traces, 1, _MOST_TRACES)
    if quick:
        refuse({"steps": steps}, f"does not go with {option('quick')}, which goes for {QUICK_BITS} steps")
    setup = setup.changed(steps=(0, QUICK_BITS) if quick else "all" if steps is None else steps)
    if setup.window and setup.window.start:
        raise InputError(
            f"{zero_value.NAME} makes each point from all the bits before it, so {option('steps')} must "
            f"start at 0, not {setup.window.start}"
        )
    return setup
