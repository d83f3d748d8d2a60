"""The power models of a report. Its folder keeps them, so that a stopped run goes on under the same ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ladderlab.core import files
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.firmware.power_model import ModelDescription, PowerModel
from ladderlab.firmware.target import Target
from ladderlab.report.rows import Row
from ladderlab.rigs.sim.models import ModelChoice, is_built_in, load_model

_PLAN = "the plan of the unfinished evaluation"


@dataclass(frozen=True)
class ReportModels:
    """The model of each target, as this attempt's options choose it."""

    by_target: Mapping[Target, PowerModel]
    were_named: bool

    @classmethod
    def choose(cls, choice: ModelChoice | None, rows: Iterable[Row]) -> ReportModels:
        targets = dict.fromkeys(row.firmware.target for row in rows if row.firmware)
        return cls({target: load_model(choice, target) for target in targets}, choice is not None)

    def drawn(self) -> dict[str, Any]:
        """What the plan keeps of them."""
        kept = {target.reference: model.describe().model_dump() for target, model in self.by_target.items()}
        return {"models": kept, "models were named": self.were_named}

    def suit(self, drawn: Mapping[str, Any], *, folder_was_named: bool) -> bool:
        """Whether this attempt may go on from an earlier one, under the models of that one."""
        if not self.were_named:
            return folder_was_named or not drawn["models were named"]
        return all(_kept(drawn, target).hash == model.hash for target, model in self.by_target.items())

    def settled(self, drawn: Mapping[str, Any], folder: Path) -> dict[Target, PowerModel]:
        """The models of the first attempt. One that no name stands for gets a file in `folder`."""
        models = {}
        for target in self.by_target:
            model = _kept(drawn, target)
            if not is_built_in(model, target):
                path = folder / f"model-{model.hash}.toml"
                files.write_whole(path, model.file_content())
                model = model.describe().restore(path)
            models[target] = model
        return models


def _kept(drawn: Mapping[str, Any], target: Target) -> PowerModel:
    if target.reference not in drawn["models"]:
        return load_model(CLASSIC, target)
    return ModelDescription.parse(drawn["models"][target.reference], _PLAN).restore()
