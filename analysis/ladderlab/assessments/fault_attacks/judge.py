"""Teaches each fault attack on a clone, lets it strike, and sets a failure beside its control."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ladderlab.assessments.control import NO_PLAIN_BUILD, Twin, twin_of, why_no_twin
from ladderlab.assessments.fault_attacks.board import TRIES, Bay, NoGlitchError
from ladderlab.assessments.fault_attacks.devices import Glitcher
from ladderlab.assessments.fault_attacks.result import FaultAttackResult
from ladderlab.assessments.fault_attacks.scoring import Scene, judged
from ladderlab.attacks.glitch import dfa, dfa_aiming, safe_error, safe_error_aiming
from ladderlab.attacks.glitch.bench import Bench, CannotAimError, Haul, Victim
from ladderlab.attacks.glitch.rehearsal import Rehearsal
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.errors import InputError
from ladderlab.core.wording import counted, sentences
from ladderlab.rigs.glitch import GlitchRequest

_Adapter = Callable[[Bench, Rehearsal], Callable[[Victim, bytes], Haul]]
"""Gives an attack, from a bench that allows for misses and a rehearsal on the board."""

_NO_SLIP = "no skip on the clone gave a wrong output that the attack can explain"


def assess(
    name: str, setup: Setup, workers: Workers, *, quick: bool, asked: GlitchRequest | None = None
) -> FaultAttackResult:
    """Attack the fixed key of `setup`. A control always goes for a few dozen bits only.

    A rig that glitches needs `asked`.
    """
    if setup.image.ladder is None:
        raise InputError(f"{name} does not apply: it needs the ladder of a key agreement, and this is none")
    bay = None
    if setup.rig and setup.rig.abilities.glitches:
        assert asked is not None
        bay = Bay(asked, workers)
    try:
        return _ATTACKS[name](setup, workers, quick, bay)
    except NoGlitchError as error:
        grounds = f"The attack could not be made. The glitches are of no use, since {error}."
        return FaultAttackResult(name, setup, None, grounds, setup.image.subject)
    except CannotAimError as error:
        grounds = "The attack did not strike the victim."
        return FaultAttackResult(name, setup, None, grounds, setup.image.subject, no_control=str(error))


def _rehearsed(setup: Setup, workers: Workers, quick: bool) -> tuple[Glitcher, Rehearsal]:
    glitcher, ladder = Glitcher(setup, workers), setup.image.ladder
    assert ladder is not None
    return glitcher, Rehearsal(Bench(setup.image.operation, ladder, glitcher, quick))


def _judged_on(bay: Bay | None, scene: Scene, rehearsal: Rehearsal, adapted: _Adapter) -> FaultAttackResult:
    """Play `scene` as it is, or on the board, with the attack that is `adapted` to that."""
    if bay is None:
        return judged(scene)
    with bay.aimed(scene.setup, rehearsal, scene.aim) as board:
        attack = adapted(replace(scene.bench, tries=TRIES), rehearsal.on(board))
        result = judged(scene._replace(glitcher=board, attack=attack))
    return replace(
        result,
        clone_faults=scene.glitcher.faults,
        glitch=board.glitch,
        delay=-board.shift,
        calibration_faults=board.faults,
        _doubt=None if result.refusals or result.wrong_outputs else "no glitch made a fault in the victim",
    )


def _struck_by_dfa(
    setup: Setup, glitcher: Glitcher, rehearsal: Rehearsal, lesson: dfa.Lesson, bay: Bay | None
) -> FaultAttackResult:
    bench = rehearsal.bench
    scene = Scene("dfa", setup, glitcher, bench, lesson.aim, partial(dfa.attack, bench, lesson))
    result = _judged_on(bay, scene, rehearsal, lambda patient, _: partial(dfa.attack, patient, lesson))
    # One explained output would have been a leak, so no share of right bits is what this attack needs.
    covered = replace(result._covered, smallest_effect=1, effect_unit="wrong output")
    doubt = (
        "it could not explain the victim's wrong outputs"
        if result.wrong_outputs and not result.leaks
        else result._doubt
    )
    return replace(result, _covered=covered, _doubt=doubt)


def _dfa(setup: Setup, workers: Workers, quick: bool, bay: Bay | None) -> FaultAttackResult:
    """Firmware whose clone releases nothing of use gets the skip that works on it without validation."""
    glitcher, rehearsal = _rehearsed(setup, workers, quick)
    own = dfa_aiming.learn(rehearsal)
    if own.slip is not None:
        result = _struck_by_dfa(setup, glitcher, rehearsal, own, bay)
        grounds = f"A skip on the clone gives a wrong output that the attack can explain ({own.slip})."
        return replace(result, _grounds=sentences(result._grounds, grounds))
    if why_no_twin(setup, "unvalidated"):
        raise CannotAimError(_NO_SLIP)
    twin = twin_of(setup, "unvalidated")
    its_glitcher, its_rehearsal = _rehearsed(twin, workers, True)
    if (its_lesson := dfa_aiming.learn(its_rehearsal)).slip is None:
        raise CannotAimError(f"{_NO_SLIP}, even without validation")
    control = _struck_by_dfa(twin, its_glitcher, its_rehearsal, its_lesson, bay)
    lesson = dfa_aiming.carried_over(its_lesson, its_rehearsal, own, rehearsal)
    result = _struck_by_dfa(setup, glitcher, rehearsal, lesson, bay)
    result = replace(result, clone_faults=glitcher.faults + its_glitcher.faults)
    if result.leaks:
        return result
    assert result.skipped is not None
    assert control.skipped is not None
    doubt = result._doubt
    if result.skipped.place[:3] != control.skipped.place[:3]:
        doubt = doubt or "its skips hit another source line"
    result = replace(result, _control=control, _twin="unvalidated", _doubt=doubt)
    if own.unexplained:
        others = f"{counted(own.unexplained, 'other skip')} on the clone released a wrong output"
        result = replace(result, warnings=(f"{others}, which this attack cannot use: see `cw fault`",))
    if result.outcome == "nothing found" and result.refusals:
        grounds = f"Without validation the same skip gives swap bits away: {control.bits_scored} were read."
        return replace(result, _finding="refused", _grounds=sentences(result._grounds, grounds))
    return result


def _struck_by_safe_error(setup: Setup, workers: Workers, quick: bool, bay: Bay | None) -> FaultAttackResult:
    glitcher, rehearsal = _rehearsed(setup, workers, quick)
    bench, lesson = rehearsal.bench, safe_error_aiming.learn(rehearsal)
    scene = Scene("safe-error", setup, glitcher, bench, lesson.aim, partial(safe_error.attack, bench, lesson))
    result = _judged_on(
        bay,
        scene,
        rehearsal,
        lambda patient, board: partial(safe_error.attack, patient, safe_error_aiming.weighed(lesson, board)),
    )
    if not lesson.tells:
        grounds = (
            "No skip on the clone is harmless for just one value of the swap bit: the victim got the nearest."
        )
        return replace(result, _grounds=sentences(result._grounds, grounds))
    where = "" if lesson.period == 1 else f", in one step of every {lesson.period}"
    grounds = f"A skip on the clone is harmless for just one value of the swap bit{where}."
    doubt = None if result.leaks else "a skip tells the swap bit on the clone"
    return replace(result, _grounds=sentences(result._grounds, grounds), _doubt=doubt)


def _safe_error(setup: Setup, workers: Workers, quick: bool, bay: Bay | None) -> FaultAttackResult:
    """The control is the same firmware with the plain swap, or `base` if that does not build."""
    result = _struck_by_safe_error(setup, workers, quick, bay)
    if result.leaks:
        return result
    if setup.image.own:
        return replace(result, no_control="outside code cannot be built with the plain swap")
    if (why := why_no_twin(setup, "plain swap")) not in (None, NO_PLAIN_BUILD):
        return replace(result, _grounds=sentences(result._grounds, f"It has no control: {why}."))
    twin: Twin = "unprotected" if why else "plain swap"
    return replace(
        result, _control=_struck_by_safe_error(twin_of(setup, twin), workers, True, bay), _twin=twin
    )


_ATTACKS: dict[str, Callable[[Setup, Workers, bool, Bay | None], FaultAttackResult]] = {
    "dfa": _dfa,
    "safe-error": _safe_error,
}
