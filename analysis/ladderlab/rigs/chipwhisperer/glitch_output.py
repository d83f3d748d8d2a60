"""A scope's glitch output: its ranges, its setting, and how it is switched off."""

from __future__ import annotations

import weakref
from contextlib import closing, suppress
from typing import Any

from ladderlab.core.arguments import refuse
from ladderlab.core.errors import InputError, RigError
from ladderlab.core.wording import option
from ladderlab.rigs.chipwhisperer import package
from ladderlab.rigs.chipwhisperer.scope import Scope
from ladderlab.rigs.glitch import Dial, Glitch, GlitchRequest

NANO_STEP_HZ = 120e6
_NANO_LONGEST = 60
"""The Nano's crowbar is held for at most so many steps, which is 0.5 µs."""
_MOST_PERCENT = 49.8
# A Lite is unreliable at 0, and may fire twice at an offset below -45.
_WIDTH_PERCENTS, _OFFSET_PERCENTS = tuple(range(4, 47, 6)), tuple(range(-44, 45, 8))
_TRANSISTORS = {"low": "lp", "high": "hp", "both": "both"}


class GlitchOutput:
    """To make this changes nothing on the scope. Whoever calls `switch_on` must call `switch_off`."""

    def __init__(self, scope: Scope, asked: GlitchRequest) -> None:
        self._scope, self._asked, self._is_nano = scope, asked, scope.model.is_nano
        self._kind = asked.kind or ("voltage" if self._is_nano else "clock")
        if self._is_nano:
            if self._kind != "voltage":
                raise InputError(f"the Nano cannot glitch the clock: use {option('glitch', 'voltage')}")
            why = f"is not for the Nano, whose one crowbar gives one pulse: use {option('glitch_width')}"
            refuse({"glitch_repeat": asked.repeat, "crowbar": asked.crowbar}, why)
        self._unit, widths, offsets = self._dials()
        self.widths = self._held(widths, "glitch_width", asked.width)
        self.offsets = self._held(offsets, "glitch_offset", asked.offset)
        self.glitch: Glitch | None = None
        """The glitch that the next `arm` would fire."""
        self._may_be_on = False
        self._connection = weakref.ref(scope.handle._getNAEUSB().usbtx.handle)

    def shaped(self, width: float, offset: float) -> Glitch:
        if self._is_nano:
            return Glitch(self._kind, width, offset, self._unit)
        crowbar = (self._asked.crowbar or "low") if self._kind == "voltage" else None
        return Glitch(self._kind, width, offset, self._unit, self._asked.repeat or 1, crowbar)

    def switch_on(self, glitch: Glitch) -> None:
        """The output comes last, since the module gives stray pulses while its phases move."""
        handle, is_new = self._scope.handle, self.glitch is None
        self._may_be_on, self.glitch = True, None
        if self._is_nano:
            handle.glitch.repeat = int(glitch.width)
            self.glitch = glitch
            return
        if is_new:
            handle.vglitch_setup("disabled", default_setup=False)
            if self._scope.model.is_husky:
                handle.glitch.num_glitches = 1
        handle.io.vglitch_disable()
        handle.io.hs2 = "clkgen"
        if self._scope.model.is_husky and not handle.glitch.mmcm_locked:
            raise RigError(f"the glitch clock of {self._scope.device} does not lock: plug the scope in again")
        handle.glitch.width, handle.glitch.offset = glitch.width, glitch.offset
        handle.glitch.repeat = glitch.repeat
        # The package only logs some writes that fail, and in another mode the crowbar would stay closed.
        mode = handle.glitch.output, handle.glitch.trigger_src, handle.glitch.repeat
        if glitch.crowbar and mode != ("glitch_only", "ext_single", glitch.repeat):
            raise RigError(f"{self._scope.device} did not take the glitch's setting: plug it in again")
        if glitch.crowbar:
            handle.io.vcc_glitcht = _TRANSISTORS[glitch.crowbar]
        else:
            handle.glitch.output = "clock_xor"
            handle.io.hs2 = "glitch"
        self.glitch = glitch

    def aim(self, cycle: int) -> None:
        """Fire so many of the target's cycles after the trigger."""
        assert self.glitch is not None
        if self._is_nano:
            cycle = round(cycle * NANO_STEP_HZ / self._scope.clock_hz + self.glitch.offset)
        self._scope.handle.glitch.ext_offset = cycle

    def release_crowbar(self) -> None:
        """Open the transistors for a moment after a glitch, in case the module has left them closed."""
        if self.glitch and self.glitch.crowbar:
            self._scope.handle.io.vglitch_reset()

    def switch_off(self) -> None:
        """Ctrl-C waits until this is done."""
        interrupt, self.glitch = None, None
        while self._may_be_on:
            try:
                self._disable_by_any_means()
                self._may_be_on = False
            except KeyboardInterrupt as error:
                interrupt = error
        if interrupt:
            raise interrupt

    def _disable_by_any_means(self) -> None:
        """The package drops its connection after some errors, and a scope keeps its settings without one."""
        with suppress(Exception):
            self._disable(self._scope.handle)
            return
        with suppress(Exception):
            self._scope.handle.dis()
        # The package only lets go of its USB handle, which an error's traceback then keeps open.
        if connection := self._connection():
            with suppress(Exception):
                connection.close()
        try:
            with closing(Scope(self._scope.device)) as again:
                self._disable(again.handle)
        except Exception as error:
            self._may_be_on = False
            raise RigError(
                f"lost {self._scope.device} while its glitch was on ({package.brief(error)}): "
                "unplug it to switch the glitch off, and plug it in again"
            ) from error

    def _disable(self, handle: Any) -> None:
        handle.glitch_disable()
        if handle.glitch.repeat if self._is_nano else (handle.io.vcc_glitcht or handle.io.hs2 == "glitch"):
            raise RigError("it still reads as on")

    def _dials(self) -> tuple[str, Dial, Dial]:
        if self._is_nano:
            # Its jitter is more than a cycle, so a sweep over the offset would show nothing.
            period = round(NANO_STEP_HZ / self._scope.clock_hz)
            widths = Dial(1, _NANO_LONGEST, 0, tuple(range(1, 35, 3)))
            return "steps of 8.3 ns", widths, Dial(0, period - 1, 0, (0,))
        if not self._scope.model.is_husky:
            percent = Dial(-_MOST_PERCENT, _MOST_PERCENT, 1, _WIDTH_PERCENTS)
            return "percent of a cycle", percent, percent._replace(coarse=_OFFSET_PERCENTS)
        steps = int(self._scope.handle.glitch.phase_shift_steps)
        return (
            f"phase steps, {steps} in a cycle",
            Dial(-steps, steps, 0, tuple(steps * each // 100 for each in _WIDTH_PERCENTS)),
            Dial(-steps, steps, 0, tuple(steps * (each + 48) // 96 for each in _OFFSET_PERCENTS)),
        )

    def _held(self, dial: Dial, keyword: str, value: float | None) -> Dial:
        if value is None:
            return dial
        where = f"the {self._scope.model.name} counts in {self._unit}"
        return dial._replace(coarse=(dial.checked(keyword, value, where),))
