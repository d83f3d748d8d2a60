"""A virtual scope's `adc`, `gain`, `clock`, `trigger` and `io`, with the real names and limits."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

from ladderlab.rigs.chipwhisperer.models import ScopeModel


@dataclass(frozen=True)
class Between:
    """The numbers from `low` to `high`, both included, that are of one of these Python types."""

    low: float
    high: float
    kinds: tuple[type, ...] = (int, float)

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, self.kinds) and self.low <= value <= self.high  # type: ignore[operator]

    def __str__(self) -> str:
        return f"a Python {self.kinds[-1].__name__} from {self.low:g} to {self.high:g}"


class ScopeSetting(NamedTuple):
    """The value that a setting starts with, and the values that it takes."""

    default: Any
    allowed: Container[Any]


class SettingGroup:
    """As in the package, a group of settings takes no new attribute and no value that it cannot honour."""

    _settings: dict[str, ScopeSetting]
    _changed: Callable[[str], None]

    def __init__(
        self, settings: dict[str, ScopeSetting], changed: Callable[[str], None] = lambda _: None, **fixed: Any
    ) -> None:
        defaults = {name: setting.default for name, setting in settings.items()}
        vars(self).update(defaults, _settings=settings, _changed=changed, **fixed)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the virtual scope has no setting {name!r} here")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._settings:
            raise AttributeError(f"the virtual scope has no setting {name!r} here that can be set")
        if value not in self._settings[name].allowed:
            raise ValueError(
                f"on this virtual scope {name} takes {self._settings[name].allowed}, not {value!r}"
            )
        vars(self)[name] = value
        self._changed(name)

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {getattr(self, name)}" for name in self._settings)


def _whole(low: int, high: int) -> Between:
    return Between(low, high, (int,))


def _nothing() -> None:
    """This stands for a method that has nothing to mend on a virtual scope."""


def adc_of(model: ScopeModel) -> SettingGroup:
    def clear_errors() -> None:
        vars(adc)["errors"] = False

    # As on the real scopes, too many samples fail only in the capture.
    samples = {"samples": ScopeSetting(5000, _whole(1, 2**32 - 1))}
    if model.is_nano:
        return SettingGroup(
            samples
            | {"clk_freq": ScopeSetting(7.5e6, (7.5e6, 15e6)), "clk_src": ScopeSetting("int", ("int",))}
        )
    settings = samples | {
        "offset": ScopeSetting(0, _whole(0, 2**32 - 1)),
        "decimate": ScopeSetting(1, _whole(1, 65_535)),
        "presamples": ScopeSetting(0, (0,)),
        "timeout": ScopeSetting(2, Between(0, 1e9)),
        "basic_mode": ScopeSetting("rising_edge", ("rising_edge",)),
        "stream_mode": ScopeSetting(False, (False, True) if model.stream_rate else ()),
    }
    fixed: dict[str, Any] = {"trig_count": 0, "oa": SimpleNamespace(hwMaxSamples=model.buffer)}
    if model.is_husky:
        settings |= {"bits_per_sample": ScopeSetting(12, (8, 12)), "segments": ScopeSetting(1, (1,))}
        fixed |= {"errors": False, "clear_clip_errors": clear_errors}
    adc: SettingGroup = SettingGroup(settings, **fixed)
    return adc


def gain_of(model: ScopeModel) -> SettingGroup:
    assert model.gains is not None
    return SettingGroup({"db": ScopeSetting(25, Between(*model.gains))})


def clock_of(model: ScopeModel) -> SettingGroup:
    def follow(name: str) -> None:
        if name == "adc_src":
            vars(clock)["_multiple"] = int(clock.adc_src[-1])
            if model.is_husky:
                vars(clock)["adc_mul"] = clock._multiple
        if name == "adc_mul":
            vars(clock)["_multiple"] = clock.adc_mul
        vars(clock)["adc_freq"] = clock.clkgen_freq * clock._multiple

    settings = {
        "clkgen_freq": ScopeSetting(7.37e6, Between(3.2e6, 200e6)),
        "adc_src": ScopeSetting("clkgen_x4", ("clkgen_x1", "clkgen_x4")),
    }
    if model.is_husky:
        settings |= {
            "adc_mul": ScopeSetting(4, _whole(1, 16)),
            "clkgen_src": ScopeSetting("system", ("system",)),
        }
    clock = SettingGroup(
        settings, follow, adc_locked=True, clkgen_locked=True, reset_adc=_nothing, _multiple=4
    )
    follow("")
    return clock


def trigger_of() -> SettingGroup:
    return SettingGroup({"triggers": ScopeSetting("tio4", ("tio4",))})


def io_of(model: ScopeModel, changed: Callable[[str], None]) -> SettingGroup:
    levels = ("high_z", "low", "high", "gpio_low", "gpio_high", "default", "disabled", None, False, True)
    settings = {pin: ScopeSetting("high_z", levels) for pin in ("nrst", "pdic", "pdid", "tio3")}
    settings |= {
        "tio1": ScopeSetting("serial_rx", ("serial_rx",)),
        "tio2": ScopeSetting("serial_tx", ("serial_tx",)),
    }
    if model.is_nano:
        return SettingGroup(settings | {"clkout": ScopeSetting(7.5e6, (7.5e6,))}, changed)
    return SettingGroup(settings | {"hs2": ScopeSetting("clkgen", ("clkgen",))}, changed)
