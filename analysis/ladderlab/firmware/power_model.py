"""A power model with its name and hash, in the forms in which it is stored and sent."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from ladderlab.core.schema import Schema
from ladderlab.firmware.leakage import BUILT_IN_MODELS, Leakage
from ladderlab.firmware.leakage_text import leakage_toml

_HASH_DIGITS, _SHOWN_DIGITS = 16, 8
_REFERENCE = re.compile(rf"(.+)@([0-9a-f]{{{_HASH_DIGITS}}})", re.DOTALL)


@dataclass(frozen=True)
class PowerModel:
    """A model with all its numbers, so that whoever has one needs no file."""

    name: str
    """It is `classic`, `fitted`, or the name of a user's file without its folder."""
    leakage: Leakage = field(hash=False, repr=False)
    carried_over: bool = False
    """Whether it was fitted to a chip with another core than the one that it is used on."""
    path: Path | None = field(default=None, compare=False, repr=False)
    """A file with these numbers, which a suggested command can name."""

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

    @property
    def reference(self) -> str:
        """What settings call the model: NAME@HASH."""
        return f"{self.name}@{self.hash}"

    def describe(self) -> ModelDescription:
        return ModelDescription(name=self.name, carried_over=self.carried_over, leakage=self.leakage)

    def file_content(self) -> bytes:
        """The model as a file that `--model` reads."""
        return leakage_toml(self.leakage).encode()


class ModelDescription(Schema):
    """A whole model inside a JSON file, such as a checkpoint."""

    name: str
    carried_over: bool
    leakage: Leakage

    def restore(self, path: Path | None = None) -> PowerModel:
        return PowerModel(self.name, self.leakage, self.carried_over, path)


def split_reference(text: str) -> tuple[str, str | None]:
    """The name and the hash in a `PowerModel.reference`. Any other text is a name without a hash."""
    found = _REFERENCE.fullmatch(text)
    return (found[1], found[2]) if found else (text, None)


class KeptReference(str):
    """The reference in a capture's settings, which also leads to the capture's copy of the model.

    So `ladderlab.capture(**capture.settings)` records under that model, whatever became of its first file.
    """

    load: Callable[[], PowerModel | None]

    @classmethod
    def to(cls, reference: str, load: Callable[[], PowerModel | None]) -> Self:
        made = cls(reference)
        made.load = load
        return made
