"""The range of each rig's samples, by which clipping is told."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ladderlab.rigs.chipwhisperer.models import MODELS


def rails_of(origin: str, settings: Mapping[str, Any]) -> tuple[int, int] | None:
    """The lowest and the highest sample that a rig with these settings gives. An import's are not known."""
    if origin == "simulated":
        return np.iinfo(np.int16).min, np.iinfo(np.int16).max
    model, bits = MODELS.get(str(settings.get("scope"))), settings.get("bits")
    if origin == "measured" and model is not None and isinstance(bits, int) and 1 <= bits <= model.bits:
        return model.rails(bits)
    return None
