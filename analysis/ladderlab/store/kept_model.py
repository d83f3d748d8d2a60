"""model.toml: a capture's own copy of the power model that its traces were simulated under."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.firmware.leakage import CLASSIC, Leakage
from ladderlab.firmware.power_model import PowerModel, split_reference
from ladderlab.firmware.tomlfile import read_toml
from ladderlab.store.manifest import MODEL, NAME, NEWEST_FORMAT, Manifest, ModelFile


def write_model(folder: Path, model: PowerModel) -> dict[str, Any]:
    """Put `model` into a capture's folder, and give the fields of the manifest that follow from it."""
    checksum = files.write_synced(folder / MODEL, model.file_content())
    fields = {"model_file": ModelFile(checksum=checksum, carried_over=model.carried_over)}
    # A reader of format 1 would make this capture's clones under `classic`.
    return fields if model.name == CLASSIC else fields | {"format": NEWEST_FORMAT}


def unnamed_model(origin: object) -> str | None:
    """The model of stored work that names none. Release 0.1.0 simulated under `classic` alone."""
    return CLASSIC if origin == "simulated" else None


def read_model(folder: Path, manifest: Manifest) -> PowerModel | None:
    """The model that the capture keeps. Only one of format 1, or an import, may keep none."""
    named = manifest.settings.get("source_model" if manifest.origin == "imported" else "model")
    name, digest = split_reference(str(named or CLASSIC))
    if digest is None or manifest.model_file is None:
        if manifest.origin == "simulated" and (name != CLASSIC or manifest.format >= NEWEST_FORMAT):
            raise InputError(f"{folder / NAME} is damaged: it does not say which power model {MODEL} holds")
        return None
    path = files.checked(folder / MODEL, manifest.model_file.checksum)
    leakage = Leakage.parse(read_toml(path, files.JSON_LIMIT), path)
    model = PowerModel(name, leakage, manifest.model_file.carried_over, path)
    if model.hash != digest:
        raise InputError(f"{path} is not the power model that {NAME} names ({named})")
    return model
