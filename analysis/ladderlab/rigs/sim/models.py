"""The power models that a user can choose from: two built-in ones, or a file. See docs/power-models.md."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError, warn
from ladderlab.core.wording import choices, option
from ladderlab.firmware.folders import COMMON
from ladderlab.firmware.leakage import BUILT_IN_MODELS, CLASSIC, FITTED, Leakage
from ladderlab.firmware.target import Target
from ladderlab.firmware.tomlfile import read_toml

FITTED_FILE = COMMON / "fitted.toml"
_FITTED_CORE = "armv7em"
"""The core of the chips whose traces `fitted` was made from."""
_HASH_DIGITS, _SHOWN_DIGITS = 16, 8


@dataclass(frozen=True)
class PowerModel:
    """A model with all its numbers, so that whoever has one needs no file."""

    name: str
    """It is `classic`, `fitted`, or the name of a user's file without its folder."""
    leakage: Leakage = field(hash=False, repr=False)
    carried_over: bool = False
    """Whether it was fitted to a chip with another core than the one that it is used on."""

    @cached_property
    def hash(self) -> str:
        """A hash of the numbers alone. Names, sources, comments and the order of keys do not change it."""
        leakage, analogue = self.leakage, self.leakage.analogue
        numbers = {f"level {name}": level.value for name, level in leakage.levels}
        numbers |= {f"term {term.name} {term.offset}": term.weight for term in leakage.terms}
        numbers |= {f"tap {delay}": tap for delay, tap in enumerate(analogue.taps)}
        numbers["pulse_decay"] = analogue.pulse_decay.value
        numbers["noise"] = analogue.noise.value
        numbers["noise_correlation"] = analogue.noise_correlation.value
        # Zeros are left out, so that a model keeps its hash when the format gains a number that it lacks.
        text = json.dumps({name: float(value) for name, value in numbers.items() if value}, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:_HASH_DIGITS]

    @property
    def label(self) -> str:
        """What results call the model. A file may be edited, so its name comes with the start of its hash."""
        if self.name not in BUILT_IN_MODELS:
            return f"{self.name} ({self.hash[:_SHOWN_DIGITS]})"
        return f"{self.name} (carried over from another chip)" if self.carried_over else self.name


ModelChoice = PathLike | PowerModel
"""What the keyword `model` takes: a built-in model's name, a file's path, or a model that is loaded."""


def load_model(choice: ModelChoice | None, target: Target) -> PowerModel:
    """The model that `choice` stands for on `target`. None gives the target's default."""
    if isinstance(choice, PowerModel):
        return choice
    if choice is None:
        return _built_in(target.model, target)
    if not isinstance(choice, str | os.PathLike):
        raise InputError(f"{option('model')} must be a model's name or a file's path, not {choice!r}")
    if isinstance(choice, str) and (name := choice.strip().lower()) in BUILT_IN_MODELS:
        if os.path.isfile(choice.strip()):
            the_file = option("model", os.path.join(os.curdir, choice.strip()))
            warn(f"{option('model', name)} is the built-in model. For the file of that name, give {the_file}")
        return _built_in(name, target)
    path = _model_file(choice)
    # A result must never pass a user's numbers off as a built-in model.
    name = os.path.join(os.curdir, path.name) if path.name.lower() in BUILT_IN_MODELS else path.name
    return PowerModel(name, Leakage.parse(read_toml(path), path))


def _built_in(name: str, target: Target) -> PowerModel:
    if name == CLASSIC:
        return PowerModel(CLASSIC, target.leakage)
    return PowerModel(FITTED, _fitted(), carried_over=target.core.name != _FITTED_CORE)


@cache
def _fitted() -> Leakage:
    return Leakage.parse(read_toml(FITTED_FILE), FITTED_FILE)


def _model_file(choice: PathLike) -> Path:
    text = os.fspath(choice).strip()
    path = Path(os.path.expanduser(text))
    if os.path.isfile(path):
        return path
    if text and os.path.isdir(path):
        raise InputError(f"{path} is a folder, and {option('model')} takes a model's .toml file")
    if isinstance(choice, str) and path.name == text and not text.lower().endswith(".toml"):
        raise InputError(
            f"unknown power model {text!r}. {choices(text, BUILT_IN_MODELS)}, or the path of a .toml file"
        )
    hint = ""
    if (name := path.name.lower().removesuffix(".toml")) in BUILT_IN_MODELS:
        hint = f". The built-in model is {option('model', name)}"
    raise InputError(f"there is no power model's file at {path}{hint}")
