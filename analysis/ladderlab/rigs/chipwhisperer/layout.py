"""How a window gets into a scope: in its buffer, as a stream, or stitched from several runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.rigs.chipwhisperer.scope import Sampling, Scope, Segments

# A Husky misbehaves with fewer than 7 samples, and packs them in threes.
FEWEST_SAMPLES = 24
# A Husky's FIFO has failed when streaming with a slower ADC clock.
_HUSKY_STREAM_HZ = 10e6


class Part(NamedTuple):
    """What one run adds to a trace."""

    window: Window
    """The window for which the firmware raises the trigger."""
    offset: int
    samples: int


class Layout(NamedTuple):
    """How the ADC runs for one window, and the parts that make up each trace."""

    sampling: Sampling
    parts: list[Part]
    thinning: int = 1
    """How many ADC clocks pass for each sample that is kept."""
    segments: Segments | None = None
    """How its one part is cut up, for a window of slices."""

    @property
    def samples(self) -> int:
        return sum(part.samples for part in self.parts)

    def kept(self, samples: NDArray[np.int16], part: Part) -> NDArray[np.int16]:
        """The part's samples, out of those that the ADC took."""
        count = self.segments.number if self.segments else 1
        return samples.reshape(count, -1)[:, :: self.thinning][:, : part.samples // count].ravel()

    def span(self, part: Part) -> tuple[int, int]:
        """The offset and the count of samples to ask the ADC for."""
        if self.segments:
            return part.offset, self.segments.length
        return part.offset * self.thinning, max(part.samples * self.thinning, FEWEST_SAMPLES)


def lay_out(
    scope: Scope, per_cycle: int, window: Window, trigger_cycles: Callable[[Window], int], title: str
) -> Layout:
    """Fit a window into this scope.

    `trigger_cycles` tells how long the trigger stays high for a window. `title` is the operation's.
    """
    model, high = scope.model, trigger_cycles(window)
    skip, cycles = (
        (0, high) if window.unit == "steps" else (window.start, min(window.stop, high) - window.start)
    )
    if cycles <= 0:
        raise InputError(f"the window starts at cycle {skip:,}, but {title} takes only {high:,} cycles")
    whole, plain = Part(window, skip * per_cycle, cycles * per_cycle), Sampling(per_cycle, model.bits)
    if model.is_nano:
        return Layout(
            plain, _parts_by_steps(whole, scope.buffer, lambda each: trigger_cycles(each) * per_cycle)
        )
    if whole.samples <= scope.buffer:
        return Layout(plain, [whole])

    if stream := streaming(scope, per_cycle):
        return stream._replace(parts=[whole])
    size = scope.buffer - scope.buffer % per_cycle
    starts = range(0, whole.samples, size)
    return Layout(plain, [Part(window, whole.offset + at, min(size, whole.samples - at)) for at in starts])


def streaming(scope: Scope, per_cycle: int) -> Layout | None:
    """How this scope streams so many samples in each cycle, if it can. The layout has no parts yet."""
    model, rate = scope.model, scope.clock_hz * per_cycle
    thinning = int(-(-_HUSKY_STREAM_HZ // rate)) if model.is_husky else 1
    if rate * thinning > model.stream_rate:
        return None
    # A Husky keeps up at 8 bits, and barely at 12.
    bits = 8 if model.is_husky else model.bits
    return Layout(Sampling(per_cycle * thinning, bits, streams=True), [], thinning)


def _parts_by_steps(whole: Part, buffer: int, samples_of: Callable[[Window], int]) -> list[Part]:
    """The Nano has no offset, so the firmware moves its trigger instead."""
    window = whole.window
    if whole.offset == 0 and whole.samples <= buffer:
        return [whole]
    if window.unit == "steps":
        steps = window.stop - window.start
        for at_once in range(min(steps, buffer * steps // whole.samples), 0, -1):
            starts = range(window.start, window.stop, at_once)
            windows = [Window(start, min(start + at_once, window.stop)) for start in starts]
            parts = [Part(each, 0, samples_of(each)) for each in windows]
            if all(part.samples <= buffer for part in parts):
                return parts
    reason = "one step has more" if window.unit == "steps" else "this window is not just those"
    raise InputError(
        f"the Nano takes only the first {buffer:,} samples after the trigger, and {reason}: "
        "record less, or use a Lite, Pro or Husky"
    )
