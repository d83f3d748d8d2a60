"""A side-channel testbed for X25519 on microcontrollers.

The names below and those of `ladderlab.labs` are the public interface. Every other submodule is internal.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `cw --help` does not wait for NumPy.
_PUBLIC = {
    "bench": "api.bench",
    "BenchResult": "assessments.cost.result",
    "attack": "api.attack",
    "attack_sweep": "api.attack",
    "BuildError": "core.errors",
    "Capture": "store",
    "InputError": "core.errors",
    "LadderlabError": "core.errors",
    "LadderlabWarning": "core.errors",
    "RigError": "core.errors",
    "SimulationError": "core.errors",
    "ttest": "api.ttest",
    "tvla": "api.tvla",
    "TvlaResult": "assessments.tvla.result",
    "build": "api.build",
    "capture": "api.capture",
    "challenge": "api.capture",
    "export_traces": "api.exchange",
    "import_traces": "api.exchange",
    "open_capture": "store",
    "plot": "api.plot",
    "run": "api.run",
    "evaluate": "report.evaluate",
    "Evaluation": "report.result",
    "doctor": "api.doctor",
    "flash": "api.flash",
    "virtual_scope": "api.virtual_scope",
    "timing": "api.timing",
    "TimingResult": "assessments.timing.result",
    "fault": "api.fault",
    "FaultResult": "assessments.faults.result",
}

__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'ladderlab' has no attribute {name!r}")
    return getattr(import_module(f"ladderlab.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
