"""`cw tvla`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ladderlab.cli.arrays import array_path, save_array
from ladderlab.cli.options import (
    CaptureOptions,
    CaptureOrNone,
    ClusterAddress,
    FailOnLeak,
    FirmwareOptions,
    PlotFile,
    Waivers,
    option,
)
from ladderlab.cli.output import Output
from ladderlab.cli.peaks import show_peaks
from ladderlab.core.wording import counted, sentences

if TYPE_CHECKING:
    from ladderlab.assessments.tvla.result import TvlaResult

_STYLES = {True: "bold red", False: "bold green", None: "bold yellow"}


def command(
    firmware: FirmwareOptions,
    capture: CaptureOptions,
    out: Output,
    folder: CaptureOrNone = None,
    order: Annotated[
        int, option("--order", "1|2", "1 compares means (the default); 2 variances as well.")
    ] = 1,
    partition: Annotated[
        str | None,
        option(
            "--partition", "NAME", "Sort by a named value, with random keys: swap, scalar-bit or key-byte:N."
        ),
    ] = None,
    bivariate: Annotated[
        bool, option("--bivariate", None, "Test pairs of samples within a step. Alone, it sorts by the swap.")
    ] = False,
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

    firmware.refuse_beside(folder)
    plot = plot and require_writable(check_plot_path(plot))
    save = save and array_path(save, "t")
    result = tvla(
        folder,
        order=order,
        partition=partition,
        bivariate=bivariate,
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
        save_array(result.t, save)
    if plot is not None:
        result.save_plot(plot)
    out.fields({"t saved in": save, "plot": plot or "add --plot FILE.png for the full picture"})
    out.result({**result.to_json(), "saved": save, "plot": plot})
    if fail_on_leak:
        out.exit_on_leak(result.unwaived_leaks)


def _show(result: "TvlaResult", out: Output) -> None:
    from ladderlab.assessments.tvla.drawing import size_text, text_chart

    control, halves = result.control, {True: "confirmed by both halves", False: "not in both halves yet"}
    growth = [result.growth[-1], *result.growth[-2::-2]][::-1]
    wording = result.wording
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
            "set aside": f"{result.generator_samples:,} samples of our generator"
            if result.generator_samples
            else None,
            "leaking": f"{sum(peak.samples for peak in result.peaks):,} samples" if result.leaks else None,
            "control": control
            and f"{wording.control}, {'a' if control.leaks else 'no'} leak in {control.traces:,} "
            f"{wording.rows} (|t| {size_text(control.max_t)}, threshold {size_text(control.threshold)})",
            f"|t| by {wording.rows}": ", ".join(
                f"{size_text(look.max_t)} at {look.traces:,}" for look in growth
            )
            if len(growth) > 1
            else None,
        }
    )
    for flaw in result.flaws:
        left_out = f"The test leaves out {flaw.left_out:,} of them." if flaw.left_out else None
        out.say(sentences(flaw.sentence, left_out), "yellow")
    _show_peaks(result, out)
    if result.order == 2:
        first = result.at_order(1)
        out.say(f"At order 1: {first.verdict} Largest |t| {size_text(first.max_t)}.", _STYLES[first.leaks])
        if not any(peak.waived is None for peak in result.peaks):
            _show_peaks(first, out)


def _show_peaks(result: "TvlaResult", out: Output) -> None:
    from ladderlab.assessments.tvla.drawing import size_text

    notes = []
    if result.calibrated_lines:
        notes.append("The lines are placed by the board's calibration, and may be a few cycles off.")
    elif not result.exact_lines:
        notes.append(
            "The lines come from one simulated run, which these traces need not follow cycle for cycle."
        )
        if result.origin == "measured":
            notes.append("cw calibrate measures where the board's cycles fall.")
    show_peaks(result.peaks, out, "t", size_text, notes)
    for reason in dict.fromkeys(peak.waived for peak in result.peaks if peak.waived):
        count = sum(peak.waived == reason for peak in result.peaks)
        out.say(f"  waived at {counted(count, 'place')}: {reason}")
