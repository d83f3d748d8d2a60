"""How a Husky takes the same slice of every step: one segment each, spaced by its cycle counter."""

from __future__ import annotations

from collections.abc import Callable

from ladderlab.core.errors import InputError
from ladderlab.core.slices import SliceWindow, uneven
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES, Layout, Part
from ladderlab.rigs.chipwhisperer.scope import Sampling, Scope, Segments

_COUNT_ERROR = 1
"""A scope's count of the trigger may be so many cycles off."""
# The limits of `adc.segment_cycles`, in ADC clocks.
_LEAST_GAP, _MOST_SPACING = 10, (1 << 20) - 1
# A Husky stores its samples in threes.
_WORD = 3


def segment_length(samples: int) -> int:
    """How many samples a Husky is asked for, to get so many."""
    return -(-max(samples, FEWEST_SAMPLES) // _WORD) * _WORD


def longest_slice(room: int, steps: int, per_cycle: int) -> int:
    """The most cycles of each of so many steps that fit into `room` samples."""
    each = room // steps // _WORD * _WORD
    return each // per_cycle if each >= FEWEST_SAMPLES else 0


def lay_out_slices(
    scope: Scope, per_cycle: int, window: SliceWindow, trigger_cycles: Callable[[Window], int]
) -> Layout:
    """Fit the slices into this scope's memory, or say why they do not fit."""
    name, cycles = scope.model.name, window.slice
    if not scope.segment_room:
        raise InputError(
            f"{option('slice')} needs segments that a cycle counter spaces, and the {name} has none: "
            f"record whole steps without {option('slice')}, or use a Husky"
        )
    if len(cycles) > (most := longest_slice(scope.segment_room, window.slices, per_cycle)):
        slower = f", a lower {option('samples_per_cycle')}" if per_cycle > 1 else ""
        raise InputError(
            f"the {name} holds {scope.segment_room:,} samples in segments, which is {most:,} cycles of each "
            f"of these steps, and this slice has {len(cycles):,}: give fewer {option('steps')}{slower} or "
            f"{option('slice', f'{cycles.start}:{cycles.start + most}')}"
        )
    step, samples = _step_cycles(window, trigger_cycles), len(cycles) * per_cycle
    segments = Segments(window.slices, step * per_cycle, segment_length(samples))
    if segments.number > 1 and segments.spacing > _MOST_SPACING:
        remedy = f"lower {option('samples_per_cycle')}" if step <= _MOST_SPACING else "record whole steps"
        raise InputError(
            f"the {name} counts at most {_MOST_SPACING:,} samples from one segment to the next, and a step "
            f"has {segments.spacing:,}: {remedy}"
        )
    if segments.number > 1 and segments.length + _LEAST_GAP > segments.spacing:
        most = longest_slice(segments.spacing - _LEAST_GAP, 1, per_cycle)
        raise InputError(
            f"the {name} needs a pause of {_LEAST_GAP} samples between two segments: "
            f"give a {option('slice')} of at most {most:,} of a step's {step:,} cycles"
        )
    part = Part(window, cycles.start * per_cycle, window.samples(per_cycle))
    return Layout(Sampling(per_cycle, scope.model.bits), [part], segments=segments)


def are_in_step(segments: Segments, high: int, per_cycle: int) -> bool:
    """Whether a run that held the trigger high for so many cycles had a step for each segment."""
    return abs(high - segments.number * segments.spacing // per_cycle) <= _COUNT_ERROR


def _step_cycles(window: SliceWindow, trigger_cycles: Callable[[Window], int]) -> int:
    """A step's length on the board, which may have wait cycles that the simulator lacks."""
    step = window.step_cycles(trigger_cycles(window.whole), _COUNT_ERROR)
    for number in sorted({window.start, window.stop - 1}):
        if abs((alone := trigger_cycles(Window(number, number + 1))) - step) > _COUNT_ERROR:
            raise uneven(f"on the board, step {number} takes {alone:,} cycles and the average step {step:,}")
    return step
