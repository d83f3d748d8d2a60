"""`cw attack`."""

from collections.abc import Sequence
from typing import Any

from ladderlab.assessments.chosen_point.run import run_chosen_point_attack
from ladderlab.assessments.fault_attacks.run import run_fault_attack
from ladderlab.assessments.key_recovery.further import Allowance
from ladderlab.assessments.key_recovery.ranking.judge import QUICK_EFFORT, judge_of
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.key_recovery.run import assess
from ladderlab.assessments.key_recovery.sweep import AttackSweep, seeds_from, sweep
from ladderlab.attacks import CHOSEN_POINT_ATTACKS, FAULT_ATTACKS, load_attack, spelt
from ladderlab.core.arguments import PathLike, given, refuse
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.wording import listed
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.glitch import KEYWORDS
from ladderlab.store import Capture, open_capture


def attack(
    name: str,
    capture: Capture | PathLike | None = None,
    *,
    clone: str | None = None,
    control: Capture | PathLike | None = None,
    step_samples: int | None = None,
    traces: int | None = None,
    engine: str = "native",
    quick: bool = False,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    progress: Progress | None = None,
    **recording: Any,
) -> AttackResult:
    """Run an attack on a capture, using at most `traces` of its traces.

    `clone` is "sim" or "hardware"; by default it is of the capture's kind. `control` is a capture with frozen
    randomness or, for an attack that predicts nothing, of the same firmware with the plain swap. Without one,
    a failed attack is inconclusive. The firmware arguments say what an imported capture ran.
    `engine` may be "scared" or "lascar" for CPA. A clone has the capture's power model. For a
    capture that has none, such as a measured one, `model` chooses that of a simulated clone.

    Without a capture, this records one that suits the attack, and its control if one is needed, and keeps
    neither. `recording` then takes the keyword arguments of `ladderlab.capture`. On the simulator, and unless
    `traces` is given, a failed attack is repeated on fresh keys until 60% of right bits would show.

    "profiled" reads the whole run, and combines all `traces`. Its result also has `perceived_information` and
    `log2_rank`. With `quick` it learns from an eighth of the clone's usual runs.

    "dfa" and "safe-error" skip instructions on the simulator, and take no capture. Their keywords are the
    firmware's, `key`, `seed`, `frozen_rng`, `timing`, `jobs`, and `quick`, which goes for a few dozen bits.
    Only with `scope="hardware"`, they glitch a board, and take `serial` and the glitch's keywords of `fault`.

    "zero-value" and "twist" send points of their own to firmware on a Weierstrass curve, on any rig, and take
    no capture. For "zero-value", `traces` is for each query, `steps` says how many bits to go for, and
    `quick` goes for 40. "twist" reads only the output. Its result has `modulus`, `residue` and `bits_learnt`.
    """
    if spelt(name) in FAULT_ATTACKS:
        return run_fault_attack(spelt(name), locals())
    refuse({keyword: recording.get(keyword) for keyword in KEYWORDS}, f"is for {listed(FAULT_ATTACKS)}")
    if spelt(name) in CHOSEN_POINT_ATTACKS:
        return run_chosen_point_attack(spelt(name), locals())
    chosen = load_attack(name, engine)
    if not chosen.ranks:
        refuse({"quick": quick}, f"is for {listed([*FAULT_ATTACKS, 'profiled', 'zero-value'])}")
    options = {
        "firmware": firmware,
        "target": target,
        "variant": variant,
        "validate": validate,
        "curve": curve,
        "traces": traces,
    }
    allowance = Allowance(effort=QUICK_EFFORT if quick else 1.0)
    judge = judge_of(
        chosen, progress or no_progress, clone=clone, step_samples=step_samples, allowance=allowance
    )
    attacked, twin = (None if each is None else open_capture(each) for each in (capture, control))
    return assess(judge, attacked, twin, options, recording)


def attack_sweep(
    name: str,
    capture: Capture | PathLike | None = None,
    *,
    over: str = "noise",
    levels: Sequence[float] | None = None,
    seeds: int = 5,
    seed: int = 0,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    progress: Progress | None = None,
    **recording: Any,
) -> AttackSweep:
    """Repeat an attack on the simulator at each level of `over`: "noise" or "traces".

    Each level has `seeds` runs, with the seeds from `seed` on.
    `recording` takes the other keyword arguments of `ladderlab.capture`. A `capture` gives the firmware,
    the steps and the rig's settings, as far as these leave them open.
    """
    options = given(
        {"firmware": firmware, "target": target, "curve": curve, "variant": variant, "validate": validate}
        | {**recording}
    )
    like = None if capture is None else open_capture(capture)
    return sweep(
        load_attack(name), over, levels, seeds_from(seed, seeds), like, options, progress or no_progress
    )
