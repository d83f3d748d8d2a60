"""Attacks that recover the key. Each module here is one attack, and defines `ATTACK`.

Attacks are blind: nothing in this package can import the store, the rigs or the judge.
"""

from __future__ import annotations

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

if TYPE_CHECKING:  # `cw --help` lists the attacks, and must not wait for NumPy
    from ladderlab.attacks.common.attack import Attack

FAULT_ATTACKS = ("dfa", "safe-error")
"""The attacks in `glitch/`, which skip instructions and read no traces."""
CHOSEN_POINT_ATTACKS = ("twist", "zero-value")
"""The attacks in `chosen/`, which send the victim points of their own."""


def attack_names() -> list[str]:
    """The modules' names, with hyphens. Packages and names that start with an underscore are helpers."""
    modules = pkgutil.iter_modules(__path__)
    return sorted(each.name.replace("_", "-") for each in modules if not each.ispkg and each.name[0] != "_")


def all_attack_names() -> list[str]:
    """`attack_names`, and the attacks that run their victim themselves."""
    return [*attack_names(), *FAULT_ATTACKS, *CHOSEN_POINT_ATTACKS]


def spelt(name: str) -> str:
    """An attack's name as it is listed, from any spelling that users may give."""
    return str(name).strip().lower().replace("_", "-")


def load_attack(name: str, engine: str = "native") -> Attack:
    """The attack of this name. A module lists its forms for other libraries, if any, in `BY_ENGINE`."""
    wanted = spelt(name)
    if wanted in FAULT_ATTACKS:
        raise InputError(
            f"{wanted} skips instructions and reads no traces, so it has no noise or traces to vary"
        )
    if wanted in CHOSEN_POINT_ATTACKS:
        raise InputError(f"a sweep repeats an attack on captures, and {wanted} runs its victim itself")
    if wanted not in attack_names():
        raise InputError(f"unknown attack {name!r}: choose from {', '.join(all_attack_names())}")
    module = import_module(f"{__name__}.{wanted.replace('-', '_')}")
    forms: dict[str, Attack] = getattr(module, "BY_ENGINE", {"native": module.ATTACK})
    if engine not in forms:
        raise InputError(f"{wanted} has no {option('engine')} {engine!r}: it runs on {', '.join(forms)}")
    return forms[engine]
