"""Which rig, and how it records. Every job opens its rig from these settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

from ladderlab.core.arguments import given, number, refuse, thread_count, whole_number
from ladderlab.core.progress import notes
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import BOARD, SIMULATOR, SIMULATOR_KEEPING_RAM, Abilities, Rig
from ladderlab.rigs.chipwhisperer import usb
from ladderlab.rigs.chipwhisperer.phase import Signature
from ladderlab.rigs.scopes import Scope, chosen_scope, resolve_scope
from ladderlab.rigs.sim.kept import KeptRamRig
from ladderlab.rigs.sim.models import PowerModel, load_model
from ladderlab.rigs.sim.rig import SimulatedRig

_ABILITIES: dict[Scope, Abilities] = {"sim": SIMULATOR, "hardware": BOARD}
_RANGES = {"noise": (0, 1000), "jitter": (0, 1000), "gain": (-15, 65)}
_MOST_SAMPLES_PER_CYCLE = 16


def _phase(value: object) -> float | str:
    """A phase as it was typed or passed. The scope checks its range."""
    if signature := Signature.parse(value):
        return str(signature)
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    return number("phase", value, -255, 255)


@dataclass(frozen=True)
class RigSettings:
    """Each field is a keyword of the public functions. None leaves a setting to the rig."""

    scope: Scope = "sim"
    timing: str | None = None
    noise: float | None = None
    jitter: float | None = None
    samples_per_cycle: int | None = None
    serial: str | None = None
    gain: float | None = None
    model: PowerModel | None = None
    keep_ram: bool = False
    phase: float | str | None = None
    """A number in the scope's own unit, or the signature of a Nano's phase."""

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `options` that are set and are settings, other than the scope."""
        return given({field.name: options.get(field.name) for field in fields(cls)[1:]})

    @classmethod
    def choose(cls, options: Mapping[str, Any], firmware: Firmware) -> RigSettings:
        """The settings among a user's options, checked, for a rig that is to run `firmware`."""
        asked, scope = cls.among(options), options.get("scope", "auto")
        asked |= {name: number(name, asked[name], *reach) for name, reach in _RANGES.items() if name in asked}
        if (rate := asked.get("samples_per_cycle")) is not None:
            asked["samples_per_cycle"] = whole_number("samples_per_cycle", rate, 1, _MOST_SAMPLES_PER_CYCLE)
        if "phase" in asked:
            asked["phase"] = _phase(asked["phase"])
        if asked.pop("keep_ram", False):
            asked["keep_ram"] = True
        if not firmware.flashable:
            if chosen_scope(scope) == "hardware" or asked.keys() & {"serial", "gain", "phase"}:
                firmware.require_flashable()
            scope = "sim"
        model = asked.pop("model", None)
        chosen = cls(
            resolve_scope(scope, asked.get("serial"), asked.get("gain"), asked.get("phase")), **asked
        )
        if chosen.scope == "sim":
            if chosen.timing is None and firmware.timing_note:
                notes.info(firmware.timing_note)
            return replace(chosen, model=load_model(model, firmware.target))
        noisy = chosen.noise not in (None, 1)
        why = f"is for the simulator, and this runs on a board: add {option('scope', 'sim')}"
        refuse({"timing": chosen.timing, "model": model, "noise": noisy, "jitter": bool(chosen.jitter)}, why)
        refuse({"keep_ram": chosen.keep_ram}, "is for the simulator: a board keeps its RAM anyway")
        return chosen

    @classmethod
    def recorded(
        cls, origin: str, settings: Mapping[str, Any], model: PowerModel | None
    ) -> RigSettings | None:
        """The rig whose `origin`, `settings()` and `model` these are. An import has none."""
        scopes = [scope for scope, abilities in _ABILITIES.items() if abilities.origin == origin]
        return cls(scopes[0], **cls.among({**settings, "model": model})) if scopes else None

    @property
    def abilities(self) -> Abilities:
        return SIMULATOR_KEEPING_RAM if self.keep_ram else _ABILITIES[self.scope]

    def options(self) -> dict[str, Any]:
        """The keywords that choose these settings."""
        return given({field.name: getattr(self, field.name) for field in fields(self)})

    def moved_to(self, scope: Scope) -> RigSettings:
        """The settings that carry over to another device of this kind, or of the other kind."""
        if scope == "sim":
            return replace(self, scope=scope, serial=None, gain=None, phase=None)
        # A Nano's signature holds only for the board that gave it.
        phase = None if isinstance(self.phase, str) else self.phase
        return RigSettings(scope, samples_per_cycle=self.samples_per_cycle, gain=self.gain, phase=phase)

    def shared_by(self, firmwares: Sequence[Firmware]) -> RigSettings:
        """The settings that give all of `firmwares` one scope, and a gain at which none clips."""
        if self.scope == "sim":
            return self
        shared, gains = replace(self, serial=usb.choose(self.serial).serial), []
        for firmware in firmwares if self.gain is None else ():
            with shared.open(firmware) as rig:
                if "gain" not in rig.settings():
                    break
                gains.append(rig.settings()["gain"])
        return replace(shared, gain=min(gains, default=self.gain))

    def open(self, firmware: Firmware, jobs: int | None = None) -> Rig:
        threads = thread_count(jobs)
        if self.keep_ram:
            return KeptRamRig(firmware, jobs=threads, **self._of_simulator())
        if self.scope == "sim":
            return self.simulator(firmware, threads)
        from ladderlab.rigs.chipwhisperer.rig import HardwareRig

        return HardwareRig(
            firmware,
            serial=self.serial,
            gain=self.gain,
            phase=self.phase,
            samples_per_cycle=self.samples_per_cycle or 1,
        )

    def simulator(self, firmware: Firmware, jobs: int = 1) -> SimulatedRig:
        """The simulator that is most like this rig, and starts each run from the state after a reset."""
        return SimulatedRig(firmware, jobs=jobs, **self._of_simulator())

    def _of_simulator(self) -> dict[str, Any]:
        return self.among(replace(self.moved_to("sim"), keep_ram=False).options())

    def is_same(self, keyword: str, value: Any) -> bool:
        """Whether `value` is this setting's. A serial number may be shortened."""
        mine = getattr(self, keyword)
        if keyword == "phase":
            return (mine or 0) == _phase(value)
        return mine in (None, value) or (keyword == "serial" and usb.is_short_for(value, str(mine)))
