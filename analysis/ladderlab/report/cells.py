"""Turns each assessment's result into the fields of a cell."""

from __future__ import annotations

import base64
import io
from typing import TYPE_CHECKING, Any

from ladderlab.assessments.key_recovery.control import with_control
from ladderlab.report.matrix import Verdict

if TYPE_CHECKING:
    from ladderlab.assessments.cost.result import BenchResult
    from ladderlab.assessments.faults.result import FaultResult
    from ladderlab.assessments.key_recovery.result import AttackResult
    from ladderlab.assessments.timing.result import TimingResult
    from ladderlab.assessments.tvla.result import TvlaResult
    from ladderlab.core.plotting import Drawable

Fields = dict[str, Any]

_MOST_LINES = 12


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def png(drawable: Drawable) -> str:
    """In Base64. A palette makes it a third of the size."""
    from PIL import Image

    full, small = io.BytesIO(), io.BytesIO()
    drawable.figure().savefig(full, format="tiff")
    Image.open(full).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        small, "png"
    )
    return base64.b64encode(small.getvalue()).decode()


def _verdict(leaks: bool | None, looked_at: str) -> Fields:
    verdict: Verdict = "inconclusive" if leaks is None else "leaks" if leaks else "nothing found"
    return {"verdict": verdict, "text": verdict + f" in {looked_at}" * (verdict == "nothing found")}


def _place(found: Any) -> str:
    return (
        f"{found.function or '?'}, {found.file}:{found.line}"
        if found.file
        else found.function or "unknown code"
    )


def not_run(why: str, reason: str = "") -> Fields:
    return {"verdict": "not run", "text": "not run", "detail": why, "reason": reason or f"Not run: {why}."}


def of_cost(result: BenchResult, column: str) -> Fields:
    row = result.rows[0]
    sizes = {"flash": row.flash, "stack": row.stack}
    reason = (
        f"One X25519 takes {row.cycles:,} cycles, or {row.milliseconds:,.0f} ms at 7.37 MHz"
        + f": {row.overhead_cycles:+,} against base" * (not row.is_base)
        + ". It uses "
        + " and ".join(f"{size:,} bytes of {name}" for name, size in sizes.items() if size is not None)
        + "."
    )
    value, text = (
        (row.cycles, f"{row.cycles:,}")
        if column == "cycles"
        else (row.overhead_percent, f"{row.overhead_percent:+.1f}%")
    )
    return {"verdict": "counted", "text": text, "value": value, "reason": reason, "origin": result.origin}


def of_timing(result: TimingResult) -> Fields:
    runs = len(result.measured.cycles)
    found = (*result.findings, *result.declassified)
    return {
        **_verdict(None if result.constant_time is None else not result.constant_time, counted(runs, "run")),
        "detail": counted(len(result.findings), "finding") * bool(result.findings),
        "reason": result.verdict,
        "origin": result.origin,
        "control": "The secret marks reached the output in every traced run." * bool(result.constant_time),
        "lines": tuple((_place(each), each.kind) for each in found[:_MOST_LINES]),
        "plots": (("Cycle counts", png(result)),),
    }


def of_tvla(both: TvlaResult) -> Fields:
    """A test at order 2. The first order that leaks is shown; if neither does, both are."""
    orders = [both.at_order(1), both]
    shown = next(([each] for each in orders if each.leaks), orders)
    strongest = max(shown, key=lambda each: each.max_t)
    controls = [
        f"At order {each.order}, with the randomness frozen, |t| reached {each.control.max_t:,.1f} in "
        f"{counted(each.control.traces, 'trace')}, against a threshold of {each.control.threshold:.2f}."
        for each in shown
        if each.control
    ]
    peaks = [
        (
            _place(peak) + f", from {peak.caller}" * bool(peak.caller),
            f"|t| = {abs(peak.t):,.1f} at sample {peak.sample:,}",
        )
        for peak in strongest.peaks[:_MOST_LINES]
    ]
    reasons = [
        f"{each.verdict} Largest |t| {each.max_t:,.1f}, threshold {each.threshold:.2f}." for each in shown
    ]
    return {
        **_verdict(both.unwaived_leaks, counted(both.traces, "trace")),
        "detail": (f"|t| = {strongest.max_t:,.0f}" + ", order 2" * (strongest.order == 2))
        * bool(strongest.leaks),
        "reason": " ".join(reasons),
        "origin": both.origin,
        "control": " ".join(controls),
        "lines": tuple(peaks),
        "plots": tuple((f"Welch's t at order {each.order}", png(each)) for each in shown),
    }


def of_attack(found: AttackResult, control: AttackResult | None, steps: str) -> Fields:
    """`steps` says which were attacked, unless all were."""
    result = found if control is None else with_control(found, control)
    traces = counted(result.traces, "trace")
    details = []
    if result.key is not None:
        details.append(f"from {traces}")
    elif result.leaks and result.bits_right is not None:
        details.append(f"{round(result.bits_right * result.bits_scored)} of {result.bits_scored} bits")
    elif result.leaks is None and control is not None and not control.leaks:
        details.append("its control fails too")
    plots = [("The attack", png(result))]
    if control is not None:
        plots.append(("Its control, with the randomness frozen", png(control)))
    return {
        "verdict": result.verdict,
        "text": result.verdict + f" in {traces}" * (result.verdict == "nothing found"),
        "detail": ", ".join([*details, steps] if steps else details),
        "reason": " ".join([result.reason, *(f"Warning: {each.rstrip('.')}." for each in result.warnings)]),
        "origin": result.origin,
        "control": ""
        if control is None
        else f"With the randomness frozen: {control.verdict}. {control.reason}",
        "plots": tuple(plots),
    }


def of_faults(result: FaultResult, control: FaultResult | None) -> Fields:
    """`control` is the same campaign on unprotected firmware, where `result` has no wrong output."""
    leaks = True if result.wrong_output else False if control and control.wrong_output else None
    others = f"Detected: {result.detected:,}. Crashed: {result.crashed:,}. Harmless: {result.harmless:,}."
    escapes = [
        (_place(each), counted(each.wrong_output, "wrong output")) for each in result.escapes[:_MOST_LINES]
    ]
    return {
        **_verdict(leaks, counted(result.faults, "fault")),
        "detail": f"{counted(result.wrong_output, 'wrong output')} in {result.faults:,}" * bool(leaks),
        "reason": f"{result.verdict} {others}",
        "origin": result.origin,
        "control": "" if control is None else f"On {control.subject}: {control.verdict}",
        "lines": tuple(escapes),
        "plots": (("Outcomes by the time of the fault", png(result)),),
    }
