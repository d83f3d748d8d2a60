"""The power models that a user can choose from: two built-in ones, or a file. See docs/power-models.md."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError, warn
from ladderlab.core.wording import choices, option
from ladderlab.firmware.folders import COMMON
from ladderlab.firmware.leakage import BUILT_IN_MODELS, CLASSIC, FITTED, Leakage
from ladderlab.firmware.power_model import KeptReference, PowerModel, split_reference
from ladderlab.firmware.target import Target
from ladderlab.firmware.tomlfile import read_toml

__all__ = [
    "FITTED_FILE",
    "ModelChoice",
    "PowerModel",
    "is_built_in",
    "load_model",
    "model_argument",
    "models_of_target",
]

FITTED_FILE = COMMON / "fitted.toml"
_FITTED_CORE = "armv7em"
"""The core of the chips whose traces `fitted` was made from."""
_FITTED_PERIPHERALS = ("stm32f0", "stm32f4")
"""Those chips are STM32s. Another maker's Cortex-M4 only borrows the model."""

ModelChoice = PathLike | PowerModel
"""What the keyword `model` takes: a built-in model's name, a file's path, or a model that is loaded."""


def load_model(choice: ModelChoice | None, target: Target) -> PowerModel:
    """The model that `choice` stands for on `target`. None gives the target's default."""
    if isinstance(choice, KeptReference):
        choice = choice.load()
    if choice is None:
        model = _built_in(target.model, target)
    elif isinstance(choice, PowerModel):
        model = choice
    elif isinstance(choice, str):
        model = _named(choice.strip(), target)
    elif isinstance(choice, os.PathLike):
        model = _from_file(os.fspath(choice))
    else:
        raise InputError(f"{option('model')} must be a model's name or a file's path, not {choice!r}")
    is_its_own = target.core.name == _FITTED_CORE and target.chip["peripherals"] in _FITTED_PERIPHERALS
    return replace(model, carried_over=model.name == FITTED and not is_its_own)


def models_of_target(target: Target) -> list[str]:
    """The names of the models that a verdict on this target must hold under, with its default first."""
    fitted = [FITTED] if target.core.name == _FITTED_CORE else []
    return list(dict.fromkeys([target.model, *fitted, CLASSIC]))


def is_built_in(model: PowerModel, target: Target) -> bool:
    """Whether the model's name alone gives its numbers. Another release's `fitted` may have other ones."""
    return model.name in BUILT_IN_MODELS and _built_in(model.name, target).hash == model.hash


def model_argument(model: PowerModel, target: Target) -> str:
    """What a suggested command gives as `--model` to get these numbers again."""
    if is_built_in(model, target):
        return model.name
    return model.reference if model.path is None else os.path.abspath(model.path)


def _named(text: str, target: Target) -> PowerModel:
    """The model of a name or a path. With a hash after it, as settings have, it must have those numbers."""
    name, digest = (text, None) if os.path.isfile(text) else split_reference(text)
    if name.lower() in BUILT_IN_MODELS:
        if os.path.isfile(text):
            the_file = option("model", os.path.join(os.curdir, text))
            warn(f"{option('model', text)} is the built-in model. For the file of that name, give {the_file}")
        model = _built_in(name.lower(), target)
    elif Path(name).name == name and not name.lower().endswith(".toml") and not os.path.exists(name):
        raise InputError(
            f"unknown power model {name!r}. {choices(name, BUILT_IN_MODELS)}, or the path of a .toml file"
        )
    else:
        model = _from_file(name)
    if digest not in (None, model.hash):
        raise InputError(
            f"the power model {name} has the hash {model.hash}, not {digest}. "
            "A capture that was made under the one that you name keeps it as model.toml"
        )
    return model


def _built_in(name: str, target: Target) -> PowerModel:
    return PowerModel(name, target.leakage if name == CLASSIC else _fitted())


@cache
def _fitted() -> Leakage:
    return Leakage.parse(read_toml(FITTED_FILE), FITTED_FILE)


def _from_file(text: str) -> PowerModel:
    path = Path(os.path.expanduser(text))
    if os.path.isdir(path):
        inside = [path / name for name in ("model.toml", "leakage.toml") if os.path.isfile(path / name)]
        hint = f". Did you mean {inside[0]}?" if inside else ""
        raise InputError(f"{path} is a folder, and {option('model')} takes a model's .toml file{hint}")
    if not os.path.exists(path):
        stem = path.name.lower().removesuffix(".toml")
        hint = f". The built-in model is {option('model', stem)}" if stem in BUILT_IN_MODELS else ""
        raise InputError(f"there is no power model's file at {path}{hint}")
    # A result must never pass a user's numbers off as a built-in model.
    name = f"./{path.name}" if path.name.lower() in BUILT_IN_MODELS else path.name
    return PowerModel(name, Leakage.parse(read_toml(path), path), path=path)
