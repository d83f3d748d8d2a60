"""A glitched board as the victim of a fault attack. The simulator stays the clone on which it searches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction

from ladderlab.assessments.fault_attacks.devices import Glitcher, Strike, own_inputs
from ladderlab.assessments.glitches.campaign import MISCOUNT, repeating
from ladderlab.assessments.glitches.sweep import choose_glitch, why_no_fault
from ladderlab.attacks.glitch.bench import CannotAimError, Reply
from ladderlab.attacks.glitch.calibration import find_shift
from ladderlab.attacks.glitch.rehearsal import Aim, Rehearsal
from ladderlab.campaign import checks
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import as_rows
from ladderlab.rigs import base
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.glitch import Glitch, GlitchRequest

TRIES = 12
"""An attack may fire so many glitches for one skip. If one in two works, all fail once in 4,096 times."""
_REACH, _WIDE_REACH = 16, 400
"""The delay is sought within so many cycles, or within more on a board that differs from the simulator."""


class NoGlitchError(Exception):
    """The board's glitches cannot stand for skips. The message says why, as a clause."""


class BoardGlitcher(Glitcher):
    """Times stay the simulator's, which also tells which instruction each glitch was aimed at."""

    def __init__(
        self, setup: Setup, workers: Workers, rig: base.Glitcher, glitch: Glitch, pace: Fraction
    ) -> None:
        super().__init__(setup, workers)
        self._rig, self.glitch, self._pace = rig, glitch, pace
        self.shift, self.reach, self.is_uneven = 0, _REACH, False

    def run(self, key: bytes, point: bytes, seed: bytes, cycles: Sequence[int]) -> list[Reply]:
        self.progress("Calibrating the glitch", self.faults, self.faults + len(cycles))
        self.faults += len(cycles)
        return [self._fire(own_inputs(as_rows([key]), point, as_rows([seed])), cycle) for cycle in cycles]

    def strike(self, run: Inputs, cycles: Sequence[int]) -> list[Strike]:
        return [each._replace(reply=self._fire(run, each.cycle)) for each in super().strike(run, cycles)]

    def _fire(self, run: Inputs, cycle: int) -> Reply:
        return self._rig.strike(run, self.glitch, round(cycle * self._pace) + self.shift)


class Bay:
    """The board of one attack and its control. Both get the setting that the first of them has found."""

    def __init__(self, asked: GlitchRequest, workers: Workers) -> None:
        self._asked, self._workers = asked, workers

    @contextmanager
    def aimed(self, setup: Setup, rehearsal: Rehearsal, aim: Aim) -> Iterator[BoardGlitcher]:
        """The board with this firmware, calibrated for `aim` on the attacker's own keys."""
        table, own = rehearsal.timetable, next(rehearsal.runs(aim.step, swap=True))
        run = own_inputs(as_rows([own.key]), setup.image.operation.base_point, as_rows([own.seed]))
        with setup.open_rig() as rig:
            measured = checks.check_whole_runs(rig, run).cycles[0]
            with rig.glitching(self._asked) as glitcher:
                pace = glitcher.pace()
                if table.per_swap and (pace != 1 or not rig.counts_cycles):
                    raise CannotAimError("its time depends on the key, and the board was not seen to keep it")
                cycles = range(int(table.starts[0]), int(table.starts[-1]))
                glitch, sweep = choose_glitch(glitcher, run, own.public_key, cycles, self._workers.progress)
                if glitch is None:
                    raise NoGlitchError(why_no_fault(sweep, glitcher.shaped(0, 0).kind))
                self._asked = repeating(glitch)
                board = BoardGlitcher(setup, self._workers, glitcher, glitch, pace)
                if rig.counts_cycles and abs(measured - board.healthy(run)[0]) > MISCOUNT:
                    board.reach, board.is_uneven = _WIDE_REACH, True
                if not find_shift(rehearsal, board, aim):
                    raise NoGlitchError(
                        f"with `{glitch.flags}`, no delay within {board.reach} cycles makes the board answer "
                        "as the simulator does: try another setting"
                    )
                yield board
