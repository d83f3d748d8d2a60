"""Power models' files, as a user might write them."""

from pathlib import Path

from ladderlab.firmware.catalog import TARGETS, load_target
from ladderlab.rigs.sim import models

CLASSIC_M4 = (TARGETS / "cw308_stm32f4" / "leakage.toml").read_text(encoding="utf-8")


def with_gain(gain):
    """The text of the Cortex-M4's `classic`, whose own gain is 8."""
    return CLASSIC_M4.replace("gain = { value = 8", f"gain = {{ value = {gain}")


def model_file(name="mine.toml", gain=16):
    path = Path(name)
    path.write_text(with_gain(gain), encoding="utf-8")
    return path


def refit(monkeypatch):
    """Gives `fitted` other numbers, as a later release might."""
    other = models.load_model(model_file("refitted.toml", 5), load_target("stm32f4")).leakage
    monkeypatch.setattr(models, "_fitted", lambda: other)
