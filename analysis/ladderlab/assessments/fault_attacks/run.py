"""`cw attack dfa` and `cw attack safe-error`: checks the options, most of which are for traces."""

from collections.abc import Mapping
from typing import Any

from ladderlab.assessments.fault_attacks.judge import assess
from ladderlab.assessments.fault_attacks.result import FaultAttackResult
from ladderlab.attacks import spelt
from ladderlab.campaign.choose import SHORTCUTS
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import one_of, refuse
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress
from ladderlab.core.wording import option
from ladderlab.rigs.scopes import SCOPES

_TAKEN = ("firmware", *SHORTCUTS, "key", "seed", "frozen_rng", "timing", "jobs", "quick")


def run_fault_attack(
    name: str,
    capture: object,
    engine: str,
    progress: Progress | None,
    recording: Mapping[str, Any],
    **more: Any,
) -> FaultAttackResult:
    """The arguments are those of `ladderlab.attack`."""
    name, options = spelt(name), {**more, **recording, "engine": None if engine == "native" else engine}
    if capture is not None:
        raise InputError(f"{name} runs its victim itself, and reads no capture: name the firmware instead")
    if one_of("scope", options.pop("scope", None) or "auto", SCOPES) == "hardware":
        raise InputError(
            f"{name} skips instructions, which only the simulator can do: drop {option('scope')}"
        )
    refuse({"point": options.get("point")}, f"does not go with {name}, which runs on the base point")
    refuse(
        {"cluster": options.get("cluster")}, f"does not go with {name}, which strikes one run after another"
    )
    refuse(
        {keyword: value for keyword, value in options.items() if keyword not in _TAKEN},
        f"does not go with {name}, which skips instructions on the simulator and reads no traces",
    )
    setup = Setup.choose({keyword: options.get(keyword) for keyword in _TAKEN} | {"inputs": "fixed"})
    with open_workers(options.get("jobs"), None, progress) as workers:
        return assess(name, setup, workers, quick=bool(options["quick"]))
