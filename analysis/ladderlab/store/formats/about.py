"""What an export says of its capture, as JSON in a place that its format has for text."""

import json
from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticUseDefault

from ladderlab.core.errors import InputError
from ladderlab.core.files import parse_json
from ladderlab.core.slices import SliceWindow
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.firmware.power_model import ModelDescription, PowerModel
from ladderlab.operations.stored import Curve, StoredSizes
from ladderlab.store.capture import Capture
from ladderlab.store.manifest import InputKind, PublicKey, Settings, Stored, StoredWindow
from ladderlab.store.stitching import stitched_runs

ABOUT = "ladderlab"
"""The name of the array or attribute that holds the text."""
RENEWED = ("source", "exact", "max_error", "notes")
"""The settings that each import works out anew, from its own findings and those of an earlier import."""

# An import has no rig, so the options that would open one are kept as `source_noise` and so on.
_RIG_OPTIONS = ("timing", "model", "noise", "jitter", "scope", "serial", "gain", "phase")
# Files that differ in these settings cannot be one capture.
_SHARED = ("samples_per_cycle", "scale", "offset", "source_origin")


def about_text(capture: Capture) -> str:
    facts = capture.to_json()
    names = (
        "origin",
        "target",
        "variant",
        "inputs",
        "frozen_rng",
        "window",
        "public_key",
        "settings",
    )
    about = {name: facts[name] for name in names} | capture.operation.naming
    if model := capture.model:
        about["settings"]["source_model" if capture.origin == "imported" else "model"] = model.reference
        about["model"] = _without_sources(model.describe().model_dump(exclude_defaults=True))
    return json.dumps(about)


def _without_sources(value: Any) -> Any:
    """A model's numbers alone, since an ETS file has only 64 KiB for the text."""
    if isinstance(value, dict):
        return {key: _without_sources(inner) for key, inner in value.items() if key != "source"}
    return [_without_sources(inner) for inner in value] if isinstance(value, list) else value


class About(Stored):
    """What an import takes from the text. Another tool may have written it, so a bad field is left out."""

    origin: str | None = None
    curve: Curve | None = None
    sizes: StoredSizes | None = None
    inputs: InputKind | None = None
    frozen_rng: bool = False
    window: StoredWindow | None = None
    public_key: PublicKey | None = None
    settings: Settings = Field(default_factory=dict)
    """Every setting is kept, since any of them may be a caveat."""
    model: ModelDescription | None = None

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(cls, value: Any, inner: ValidatorFunctionWrapHandler) -> Any:
        try:
            return inner(value)
        except ValidationError:
            raise PydanticUseDefault from None

    @classmethod
    def read(cls, text: str) -> Self:
        try:
            about = cls.parse(parse_json(text, ABOUT), ABOUT)
        except InputError:
            return cls()
        settings = {
            f"source_{name}" if name in _RIG_OPTIONS else name: value
            for name, value in about.settings.items()
        }
        if (origin := settings.pop("source_origin", about.origin)) in ("simulated", "measured"):
            settings["source_origin"] = origin
        return about.model_copy(update={"settings": settings})

    @property
    def power_model(self) -> PowerModel | None:
        """The model that the traces were simulated under, if the text has the one that its settings name."""
        model = self.model.restore() if self.model else None
        return model if model and model.reference == self.settings.get("source_model") else None

    @property
    def notes(self) -> list[str]:
        """What an earlier import of these traces assumed."""
        notes = self.settings.get("notes")
        return [str(note) for note in notes] if isinstance(notes, list) else []


def window_of_import(given: Window | None, kept: Window | None, samples: int) -> Window | None:
    """The steps that the user gave, or else the window that the file kept. Slices stay slices."""
    if not isinstance(kept, SliceWindow):
        return given or kept
    if given not in (None, kept.whole):
        raise InputError(f"the file says that it holds {kept}: leave {option('steps')} out")
    if samples % kept.samples(1):
        raise InputError(f"the file says that it holds {kept}, which traces of {samples:,} samples cannot")
    return kept


def joined_about(abouts: Sequence[About], units: Sequence[float]) -> About:
    """What holds for several files together: all that they agree on, and the caveats of each."""
    if len({(unit, *map(one.settings.get, _SHARED)) for one, unit in zip(abouts, units, strict=True)}) > 1:
        raise InputError("these files have different scales or settings: import them one by one")
    if len({(one.curve, one.sizes) for one in abouts if one.origin}) > 1:
        raise InputError("these files are of different operations: import them one by one")
    if len({one.window for one in abouts}) > 1 and any(one.window and one.window.slice for one in abouts):
        raise InputError("these files do not hold the same slices of the same steps: import them one by one")
    agreed = {name: value for name, value in abouts[0] if all(getattr(one, name) == value for one in abouts)}
    notes = [note for one in abouts for note in one.notes]
    settings: dict[str, Any] = {"max_error": max(one.settings.get("max_error", 0) for one in abouts)}
    for name in dict.fromkeys(name for one in abouts for name in one.settings if name not in RENEWED):
        values = [one.settings.get(name, "not set") for one in abouts]
        if values.count(values[0]) == len(values):
            settings[name] = values[0]
        else:
            notes.append(f"The files differ in {name}: {', '.join(dict.fromkeys(map(str, values)))}.")
    if runs := max(stitched_runs(one.settings) or 0 for one in abouts):
        settings["stitched"] = runs
    if len({one.frozen_rng for one in abouts}) > 1:
        notes.append("Some of the files were recorded with frozen randomness.")
    return About.model_validate(agreed | {"settings": settings | {"notes": notes}})
