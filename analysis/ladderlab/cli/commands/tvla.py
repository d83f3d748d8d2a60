"""`cw tvla`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ladderlab.cli.options import (
    CaptureOptions,
    ClusterAddress,
    FailOnLeak,
    FirmwareOptions,
    PlotFile,
    Waivers,
    option,
)
from ladderlab.cli.output import Output
from ladderlab.core.errors import InputError
from ladderlab.core.wording import counted

if TYPE_CHECKING:
    from ladderlab.assessments.tvla.peaks import Peak
    from ladderlab.assessments.tvla.result import TvlaResult

_ROWS = 10
_CAUSES = 3
_STYLES = {True: "bold red", False: "bold green", None: "bold yellow"}


def command(
    firmware: FirmwareOptions,
    capture: CaptureOptions,
    out: Output,
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="A capture. Without one, traces are made and not stored.",
            show_default=False,
        ),
    ] = None,
    order: Annotated[
        int, option("--order", "1|2", "1 compares means (the default); 2 variances as well.")
    ] = 1,
    control: Annotated[
        Path | None, option("--control", "DIR", "A capture of the same set-up with --frozen-rng.")
    ] = None,
    save: Annotated[Path | None, option("--save", "T.npy", "Save the t of every sample.")] = None,
    plot: PlotFile = None,
    fail_on_leak: FailOnLeak = False,
    waivers: Waivers = None,
    calibration: Annotated[
        Path | None,
        option("--calibration", "FILE", "The board's file from cw calibrate, for the source lines of leaks."),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        option("--checkpoint", "FILE", "Keep a long run's sums here. The same command resumes it."),
    ] = None,
    engine: Annotated[str, option("--engine", "NAME", "native (the default), scared or lascar.")] = "native",
    cluster: ClusterAddress = None,
) -> None:
    """Test for leakage: Welch's t between fixed and random inputs, with a control."""
    from ladderlab.api.tvla import tvla
    from ladderlab.core.files import require_writable
    from ladderlab.core.plotting import check_plot_path

    if folder is not None and firmware.flags():
        raise InputError(f"{folder} has its own firmware: give either a capture, or {firmware.flags()[0]}")
    plot = plot and require_writable(check_plot_path(plot))
    if save is not None:
        save = require_writable(save.expanduser())
        if save.suffix.lower() != ".npy":
            raise InputError(f"cannot save t as {save}: end the name in .npy")
    result = tvla(
        folder,
        order=order,
        control=control,
        waivers=waivers,
        calibration=calibration,
        engine=engine,
        checkpoint=checkpoint,
        cluster=cluster,
        progress=out.progress,
        **firmware.keywords(),
        **capture.keywords(),
    )
    _show(result, out)
    if save is not None:
        _save(result, save)
    if plot is not None:
        result.save_plot(plot)
    out.fields({"t saved in": save, "plot": plot or "add --plot FILE.png for the full picture"})
    out.result({**result.to_json(), "saved": save, "plot": plot})
    if fail_on_leak:
        out.exit_on_leak(result.unwaived_leaks)


def _save(result: "TvlaResult", path: Path) -> None:
    import numpy as np

    from ladderlab.core.files import writing

    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            np.save(file, result.t)


def _show(result: "TvlaResult", out: Output) -> None:
    from ladderlab.assessments.tvla.drawing import size_text, text_chart

    control, halves = result.control, {True: "confirmed by both halves", False: "not in both halves yet"}
    growth = [result.growth[-1], *result.growth[-2::-2]][::-1]
    out.say(f"TVLA of {result.subject}: {result.samples:,} samples, order {result.order}")
    out.say()
    for line in text_chart(result.t, result.threshold):
        out.say(line)
    out.say()
    out.say(result.verdict, _STYLES[result.leaks])
    out.fields(
        {
            "largest |t|": size_text(result.max_t)
            + ("" if result.confirmed is None else f", {halves[result.confirmed]}"),
            "power model": ", ".join(result.covered.models) or None,
            "threshold": size_text(result.threshold),
            "leaking": f"{sum(peak.samples for peak in result.peaks):,} samples" if result.leaks else None,
            "control": control
            and f"with frozen randomness, {'a' if control.leaks else 'no'} leak in {control.traces:,} traces "
            f"(|t| {size_text(control.max_t)}, threshold {size_text(control.threshold)})",
            "|t| by traces": ", ".join(f"{size_text(look.max_t)} at {look.traces:,}" for look in growth)
            if len(growth) > 1
            else None,
        }
    )
    _show_peaks(result, out)
    if result.order == 2:
        first = result.at_order(1)
        out.say(f"At order 1: {first.verdict} Largest |t| {size_text(first.max_t)}.", _STYLES[first.leaks])
        if not any(peak.waived is None for peak in result.peaks):
            _show_peaks(first, out)


def _show_peaks(result: "TvlaResult", out: Output) -> None:
    """The strongest line of each call, so that one long routine does not fill the table."""
    from ladderlab.assessments.tvla.drawing import size_text

    calls: dict[object, Peak] = {}
    for peak in result.peaks:
        if peak.waived is None:
            calls.setdefault((peak.function, peak.caller) if peak.function else peak.sample, peak)
    shown = list(calls.values())[:_ROWS]
    columns: dict[str, list[object]] = {
        "t": [size_text(peak.t) for peak in shown],
        "sample": [f"{peak.sample:,}" for peak in shown],
        "step": [peak.step for peak in shown],
        "function": [peak.function for peak in shown],
        "line": [peak.file and f"{peak.file}:{peak.line}" for peak in shown],
        "called from": [peak.caller for peak in shown],
    }
    columns = {name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)}
    if shown:
        out.say()
        rows = [["" if cell is None else cell for cell in row] for row in zip(*columns.values(), strict=True)]
        out.table(list(columns), rows, right=range(2 + ("step" in columns)))
        if len(calls) > _ROWS:
            out.say(f"  and {len(calls) - _ROWS:,} more: see --json")
        if "function" in columns and result.calibrated_lines:
            out.say("  The lines are placed by the board's calibration, and may be a few cycles off.")
        elif "function" in columns and not result.exact_lines:
            out.say(
                "  The lines come from one simulated run, which these traces need not follow cycle for cycle."
            )
            if result.origin == "measured":
                out.say("  cw calibrate measures where the board's cycles fall.")
        out.say()
        _show_causes(shown, out)
    for reason in dict.fromkeys(peak.waived for peak in result.peaks if peak.waived):
        count = sum(peak.waived == reason for peak in result.peaks)
        out.say(f"  waived at {counted(count, 'place')}: {reason}")


def _show_causes(peaks: "list[Peak]", out: Output) -> None:
    """The instruction behind each of the strongest peaks, with its calls and the term that leaks."""
    placed = [peak for peak in peaks if peak.address is not None][:_CAUSES]
    for peak in placed:
        out.say(f"  Sample {peak.sample:,}: {peak.instruction or 'unknown code'}, at {peak.address:#x}")
        if peak.term:
            out.say(f"    {peak.term}: {peak.explanation}")
        out.say(f"    in {' < '.join(map(str, peak.stack))}")
    if placed:
        out.say()
