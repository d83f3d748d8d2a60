"""Sets a scope's gain and phase: as asked, as remembered, or by measuring public runs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arguments import given
from ladderlab.core.errors import BuildError, InputError, RigError, warn
from ladderlab.core.progress import notes
from ladderlab.core.wording import option
from ladderlab.firmware.cache import cache_folder, digest, recall, remember
from ladderlab.rigs.chipwhisperer.gain import find_gain
from ladderlab.rigs.chipwhisperer.layout import Layout
from ladderlab.rigs.chipwhisperer.phase import Signature, choose_phase, restore_phase
from ladderlab.rigs.chipwhisperer.station import Station

Probe = Callable[[Layout], Iterator[NDArray[np.int16]]]
"""Gives samples of public runs, with the ADC running as for a layout. The first have full-size operands."""


class _Memory:
    """A setting that set itself, in a file of the cache. To lose the file costs only a new search."""

    def __init__(self, name: str, *key: object) -> None:
        self._path = cache_folder() / name / digest(*map(str, key))

    def recall(self) -> str:
        return (recall(self._path) or b"").decode()

    def keep(self, value: object) -> None:
        with suppress(BuildError):
            remember(self._path, str(value).encode())


class Tuning:
    """Both are set once. What set itself is remembered, so that the captures of several commands compare."""

    def __init__(
        self, station: Station, target: str, per_cycle: int, gain: float | None, phase: float | str | None
    ) -> None:
        self._station, self._scope, self._model = station, station.scope, station.scope.model
        self._key = station.scope.device.serial, target, per_cycle
        self.gain, self._phase, self._is_set = gain, phase, False
        self._check_gain()
        if not self._model.is_nano:
            self._scope.ask_for_phase(phase or 0, per_cycle)
        elif phase is not None and Signature.parse(phase) is None:
            raise InputError(
                f"the Nano's phase cannot be set to a number: leave out {option('phase')}, "
                "or give it as a capture has recorded it, such as 131.5/12.4"
            )

    def settings(self) -> dict[str, Any]:
        return given({"gain": self.gain, "phase": self._phase or None})

    def settle(self, probe: Probe, layouts: Collection[Layout]) -> None:
        """Set the gain and the phase for recording in these ways, unless they are set."""
        if self._is_set:
            return
        with self._scope.talking():
            if self._model.is_nano:
                self._phase = str(self._found_phase(partial(self._draw, probe, *layouts)))
            else:
                self.gain = self._found_gain(probe, layouts) if self.gain is None else self.gain
                self._scope.set_gain(self.gain)
        self._is_set = True

    def _check_gain(self) -> None:
        model, gain = self._model, self.gain
        if gain is not None and model.gains is None:
            raise InputError(f"the {model.name} has a fixed gain: leave out {option('gain')}")
        if gain is not None and model.gains is not None and not model.gains[0] <= gain <= model.gains[1]:
            low, high = model.gains
            raise InputError(
                f"the {model.name} takes a {option('gain')} from {low:g} to {high:g} dB, not {gain:g}"
            )

    def _found_gain(self, probe: Probe, layouts: Collection[Layout]) -> float:
        def peak_at(gain: float) -> float:
            self._scope.set_gain(gain)
            peaks = [int(np.abs(samples).max()) for layout in layouts for samples in probe(layout)]
            return max(peaks, default=0) / (1 << self._model.bits - 1)

        assert self._model.gains is not None
        thinnings = sorted({layout.thinning for layout in layouts})
        memory, known = _Memory("gain", *self._key, *([] if thinnings == [1] else thinnings)), None
        with suppress(ValueError):
            known = float(memory.recall())
        gain = find_gain(peak_at, self._model.gains, known)
        memory.keep(gain)
        notes.info(f"The gain is {gain:g} dB" + (" as before." if gain == known else ", set by itself."))
        if known not in (None, gain):
            warn(f"{known:g} dB no longer fits, so earlier captures do not compare with new ones")
        return gain

    def _draw(self, probe: Probe, layout: Layout) -> NDArray[np.int16]:
        self._station.redraw_phase()
        return next(probe(layout), np.zeros(1, np.int16))

    def _found_phase(self, draw: Callable[[], NDArray[np.int16]]) -> Signature:
        if asked := Signature.parse(self._phase):
            if not restore_phase(draw, asked):
                raise RigError(
                    f"no phase of this Nano gives the signal {asked}, so new traces would not compare with "
                    f"those that have it. Use the same board, or start anew without {option('phase')}"
                )
            return asked
        memory = _Memory("phase", *self._key)
        known = Signature.parse(memory.recall())
        phase = known if known and restore_phase(draw, known) else choose_phase(draw)
        memory.keep(phase)
        notes.info(f"The phase is {phase}" + (" as before." if phase == known else ", chosen by itself."))
        if known not in (None, phase):
            warn(f"the phase {known} does not come again, so earlier captures do not compare with new ones")
        return phase
