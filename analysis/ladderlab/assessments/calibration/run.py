"""One calibration from end to end: the runs, what their buses carried, the fit, and its files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ladderlab.assessments.calibration.aligning import fit_aligned
from ladderlab.assessments.calibration.drawing import Curves
from ladderlab.assessments.calibration.result import CalibrationResult
from ladderlab.assessments.calibration.runs import (
    DEFAULT_RUNS,
    FEWEST_RUNS,
    MOST_RUNS,
    WHOLE_RUN,
    Runs,
    record_runs,
    stored_runs,
)
from ladderlab.assessments.calibration.stretch import Stretch, choose_stretch
from ladderlab.assessments.calibration.waits import fit_rule
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core import files
from ladderlab.core.arguments import refuse, whole_number
from ladderlab.core.errors import InputError, LadderlabError, warn
from ladderlab.core.wording import option, sentences
from ladderlab.firmware.calibration import build_calibration
from ladderlab.firmware.catalog import Target, load_target
from ladderlab.firmware.leakage import TERMS, Cycles
from ladderlab.firmware.leakage_text import leakage_toml
from ladderlab.firmware.recipe import DEFAULT_TARGET
from ladderlab.rigs.scopes import attached_target, resolve_scope
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.buses import Buses
from ladderlab.rigs.sim.fitting import LeakageFit
from ladderlab.rigs.sim.models import PowerModel, load_model
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.store import Capture
from ladderlab.store.alignment import Alignment, write_alignment

LEAST_EXPLAINED = 0.1
"""A fit must explain this share. Unrelated runs give under 5%, and an uncalibrated model some 20%."""

_RECORDING = ("target", "seed", "noise", "jitter", "samples_per_cycle", "serial", "gain", "phase")


def calibrate(
    capture: Capture | None, out: Path | None, options: Mapping[str, Any], workers: Workers
) -> CalibrationResult:
    """Fit a capture, or else new runs on the rig that the keywords of `ladderlab.calibrate` ask for."""
    if out is not None:
        _check_out(out)
    traces = options["traces"]
    count = DEFAULT_RUNS if traces is None else whole_number("traces", traces, FEWEST_RUNS, MOST_RUNS)
    if capture is None:
        setup = _rig_setup(options)
    else:
        recording = {name: options[name] for name in _RECORDING} | {"scope": options["scope"] != "auto"}
        refuse(recording, "is for recording new traces, and a capture has its own: give one or the other")
        runs = stored_runs(capture, count)
        setup = runs.setup
    target = setup.image.target
    timing = setup.image.timing_name(setup.timing if options["timing"] is None else options["timing"])
    others = [load_model(None, target), load_model(options["model"], target)]
    if capture is None:
        runs = record_runs(setup, count, workers)

    result, alignment = _fitted(runs, Simulator(setup.image, timing, workers.threads), others, workers)
    if out is not None:
        files.write_whole(out, leakage_toml(result._leakage, _header(result)).encode())
    kept = None
    if capture is not None and not setup.sees_inside:
        try:
            kept = write_alignment(capture, alignment)
        except LadderlabError as error:
            warn(f"the capture does not keep its alignment: {error}")
    return replace(result, out=out, alignment=kept)


def _check_out(out: Path) -> None:
    if out.suffix.lower() != ".toml" and not os.path.isdir(out):
        raise InputError(f"cannot save a model as {out}: end the name in .toml")
    files.require_writable(out)


def _rig_setup(options: Mapping[str, Any]) -> Setup:
    scope = resolve_scope(options["scope"], options["serial"], options["gain"], options["phase"])
    named = options["target"]
    target: Target = load_target(
        (attached_target(scope, options["serial"]) or DEFAULT_TARGET) if named is None else named
    )
    firmware, asked = build_calibration(target), {**options, "scope": scope}
    if scope != "sim":
        # On a board, these two choose only what it is compared with.
        asked |= {"timing": None, "model": None}
    plan = Plan("random-point", options["seed"], operation=firmware.operation)
    return Setup(firmware, RigSettings.choose(asked, firmware), plan, WHOLE_RUN)


def _fitted(
    runs: Runs, simulator: Simulator, others: list[PowerModel], workers: Workers
) -> tuple[CalibrationResult, Alignment]:
    """The fit of these runs. The first of the `others` is the target's default model."""
    stretch, buses = choose_stretch(runs, simulator), Buses(simulator, runs.inputs, runs.window)
    counts = {}
    for term in TERMS:
        counts[term] = buses.counts(term, stretch.predicted)
        workers.progress("Following the buses", len(counts), len(TERMS))
    samples, predicted = runs.samples(stretch.measured), np.array(stretch.predicted)
    if not np.ptp(samples[: len(samples) // 2], axis=0).any():
        raise _explains_nothing("every trace is the same", runs, stretch)
    workers.progress("Fitting", 0, 1)
    classes = Buses(simulator, runs.inputs[:1], runs.window).classes(stretch.predicted)[0]
    fit, seen = fit_aligned(samples, counts, classes)
    workers.progress("Fitting", 1, 1)

    if fit.explained < LEAST_EXPLAINED or not len(seen):
        why = f"the fit explains {fit.explained:.0%} of how the traces differ, which is next to nothing"
        raise _explains_nothing(why, runs, stretch)
    measured = fit.cycles[seen] + stretch.measured.start
    lags = measured + stretch.window.start - predicted[seen]
    rule = fit_rule(classes, seen, lags)
    by_rule = rule.lag(classes)[seen]
    # Further on, the scope's delay cannot be told from the cycles that the board has lost since the trigger.
    delay = round(rule.start) if stretch.predicted.start == 0 else None

    firmware = runs.setup.image
    cycles = Cycles(
        core=firmware.target.core.name, timing=simulator.timing, delay=delay or 0, waits=rule.waits
    )
    source = f"fitted to {len(runs.rows):,} {runs.setup.origin} runs of {firmware.subject}"
    leakage = fit.to_leakage(others[0].leakage, source)
    prediction = fit.predict(fit.terms, fit.response)
    result = CalibrationResult(
        explained=fit.explained,
        default_model=others[0].label,
        explained_by={model.label: _share(fit, model) for model in dict.fromkeys(others)},
        cycles_measured=int(measured[-1] - measured[0]) + 1,
        cycles_predicted=int(seen[-1] - seen[0]) + 1,
        timing=simulator.timing,
        delay=delay,
        waits=dict(rule.waits),
        rule_error=float(np.abs(by_rule - lags).mean()),
        noise=fit.noise,
        noise_correlation=fit.noise_correlation,
        signal=float(prediction.std()),
        phase=fit.phase,
        traces=len(runs.rows),
        stretch=(stretch.predicted.start, stretch.predicted.stop),
        window_cycles=len(stretch.window),
        out=None,
        alignment=None,
        _leakage=leakage if delay is None else leakage.model_copy(update={"cycles": cycles}),
        _setup=runs.setup,
        _curves=Curves(
            predicted[seen],
            lags,
            by_rule,
            stretch.measured[fit.scored.start : fit.scored.stop],
            fit.second_half.samples.std(axis=1),
            (fit.second_half.samples - prediction).std(axis=1),
        ),
    )
    return result, Alignment(cycles=cycles, predicted=predicted[seen].tolist(), measured=measured.tolist())


def _share(fit: LeakageFit, model: PowerModel) -> float:
    return fit.share_of(model.leakage.terms, model.leakage.analogue.taps)


def _explains_nothing(why: str, runs: Runs, stretch: Stretch) -> LadderlabError:
    checks = (
        f"Lower {option('noise')}, or raise {option('traces')}."
        if runs.setup.sees_inside
        else "Check that the scope's Measure input is on the board's shunt, that the board runs from the "
        f"scope's clock, and that the gain is not too low. "
        f"If the signal is only weak, raise {option('traces')}."
    )
    late = None
    if stretch.predicted.start and not runs.setup.sees_inside:
        late = (
            f"The stretch starts {stretch.predicted.start:,} cycles after the trigger, where the board "
            "may be too far from the simulator to be found: record a window that starts with varying data."
        )
    return LadderlabError(sentences(f"{why}, so no model is written.", checks, late))


def _header(result: CalibrationResult) -> str:
    return (
        f"A power model that `cw calibrate` fitted to {result.subject}.\n"
        f"It explains {result.explained:.0%} of the held-out variance above the noise, and "
        f"{result.default_model} explains {result.explained_by_default:.0%}.\n"
        "Give it to --model to simulate with it. docs/power-models.md explains each number."
    )
