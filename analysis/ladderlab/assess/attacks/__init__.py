"""Attacks that recover the key. Each module here is one attack, and defines `ATTACK`."""

from __future__ import annotations

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from ladderlab.errors import InputError

if TYPE_CHECKING:
    from ladderlab.assess.attacks.frame.attack import Attack


def attack_names() -> list[str]:
    """The modules' names, with hyphens. Packages and names that start with an underscore are helpers."""
    modules = pkgutil.iter_modules(__path__)
    return sorted(each.name.replace("_", "-") for each in modules if not each.ispkg and each.name[0] != "_")


def load_attack(name: str, engine: str = "native") -> Attack:
    """A module that can also run through other libraries lists those forms in `BY_ENGINE`."""
    wanted = str(name).strip().lower().replace("_", "-")
    if wanted not in attack_names():
        raise InputError(f"unknown attack {name!r}: choose from {', '.join(attack_names())}")
    module = import_module(f"{__name__}.{wanted.replace('-', '_')}")
    forms: dict[str, Attack] = getattr(module, "BY_ENGINE", {"native": module.ATTACK})
    if engine not in forms:
        raise InputError(f"{wanted} has no --engine {engine!r}: it runs on {', '.join(forms)}")
    return forms[engine]
