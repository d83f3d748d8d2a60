"""Glitches a board at random times. The control is `base` on the same board, with the same setting."""

from __future__ import annotations

from dataclasses import replace

from ladderlab.assessments.control import twin_of
from ladderlab.assessments.faults.assessment import MAX_FAULTS
from ladderlab.assessments.faults.campaign import draw_faults
from ladderlab.assessments.faults.injecting import Injector
from ladderlab.assessments.faults.trial import Trial
from ladderlab.assessments.glitches.places import placed
from ladderlab.assessments.glitches.result import GlitchResult
from ladderlab.assessments.glitches.sweep import choose_glitch, outcome_of
from ladderlab.campaign import checks
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import whole_number
from ladderlab.rigs.glitch import Glitch, GlitchRequest

_SWEEP_TIMES = 500
MISCOUNT = 2
"""A scope's count of a trigger may be off by so many cycles."""


def glitch_board(setup: Setup, faults: int, asked: GlitchRequest, workers: Workers) -> GlitchResult:
    """So many glitched runs. If their faults were all caught, `base` gets the same glitches."""
    count = whole_number("faults", faults, 1, MAX_FAULTS)
    found = _campaign(setup, count, asked, workers)
    if found.escaped or found.glitch is None or found._doubt or not setup.image.target.folders:
        return found
    twin = replace(twin_of(found._setup, "unprotected"), window=None)
    return replace(found, _control=_campaign(twin, count, repeating(found.glitch), workers))


def repeating(glitch: Glitch) -> GlitchRequest:
    """The request that gives this glitch again, without a sweep."""
    return GlitchRequest(glitch.kind, glitch.width, glitch.offset, glitch.repeat, glitch.crowbar)


def _campaign(setup: Setup, count: int, asked: GlitchRequest, workers: Workers) -> GlitchResult:
    """The simulator says which cycles to strike, and those are stretched to the board's time."""
    assert setup.rig is not None
    injector = Injector(replace(setup, rig=setup.rig.moved_to("sim")), workers)
    run, span, seed = injector.run, injector.audit.span, setup.plan.seed
    widths = [width for _, width in injector.simulator.registers]
    trials: list[Trial] = []

    def times(number: int) -> list[int]:
        faults = draw_faults(injector.audit, widths, ["skip"], number, seed, injector.spared)
        return [fault.cycle for fault in faults]

    with setup.open_rig() as rig:
        healthy = checks.check_whole_runs(rig, run)
        right, measured = healthy.outputs[0].tobytes(), int(healthy.cycles[0])
        keeps_time = abs(measured - injector.cycles) <= MISCOUNT
        pace = measured / injector.cycles if rig.counts_cycles and not keeps_time else 1

        def on_board(cycle: int) -> int:
            return round((cycle - injector.rise) * pace)

        with rig.glitching(asked) as glitcher:
            cycles = list(map(on_board, times(_SWEEP_TIMES)))
            glitch, sweep = choose_glitch(glitcher, run, right, cycles, workers.progress)
            for cycle in times(count) if glitch else ():
                assert glitch is not None
                reply = glitcher.strike(run, glitch, on_board(cycle))
                outcome = outcome_of(reply, right)
                crash = "no-reply" if outcome == "crashed" else None
                output = reply if isinstance(reply, bytes) and reply != right else None
                trials.append(Trial(cycle - span[0], "glitch", None, None, None, outcome, crash, output))
                workers.progress(f"Glitching {setup.image.label}", len(trials), count)
    placing, trials, causes = placed(injector, trials, keeps_time)
    return GlitchResult(
        firmware=setup.image,
        timing=injector.simulator.timing,
        seed=seed,
        point=setup.plan.point,
        cycles=span[1] - span[0],
        registers=(),
        ram_bytes=0,
        trials=tuple(trials),
        origin=setup.origin,
        during=setup.during and str(setup.during),
        glitch=glitch,
        sweep=sweep,
        placing=placing,
        run_cycles=measured or None,
        simulated_cycles=injector.cycles,
        _swept=glitcher.shaped(0, 0),
        _causes=tuple(causes),
        _setup=replace(setup, rig=replace(setup.rig, serial=glitcher.serial)),
    )
