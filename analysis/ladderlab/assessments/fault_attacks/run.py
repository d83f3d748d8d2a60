"""`cw attack dfa` and `cw attack safe-error`: checks the options, most of which are for traces."""

from collections.abc import Mapping
from typing import Any

from ladderlab.assessments.fault_attacks.judge import assess
from ladderlab.assessments.fault_attacks.result import FaultAttackResult
from ladderlab.assessments.key_recovery.live import taken_options
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import open_workers
from ladderlab.rigs.glitch import KEYWORDS, GlitchRequest

_BECAUSE = {
    "point": "runs on the base point",
    "cluster": "strikes one run after another",
    "": "skips instructions and reads no traces",
}


def run_fault_attack(name: str, arguments: Mapping[str, Any]) -> FaultAttackResult:
    """The `arguments` are those of `ladderlab.attack`."""
    options = taken_options(name, arguments, ("scope", "serial", "quick", *KEYWORDS), _BECAUSE)
    asked = GlitchRequest.among(options)
    setup = Setup.choose(options | {"inputs": "fixed", "scope": "hardware" if asked else "sim"})
    with open_workers(options.get("jobs"), None, arguments["progress"]) as workers:
        return assess(name, setup, workers, quick=bool(options["quick"]), asked=asked)
