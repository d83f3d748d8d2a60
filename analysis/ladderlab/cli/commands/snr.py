"""`cw snr`."""

from pathlib import Path
from typing import Annotated

from ladderlab.cli.arrays import array_path, save_array
from ladderlab.cli.options import CaptureOptions, CaptureOrNone, FirmwareOptions, PlotFile, option
from ladderlab.cli.output import Output
from ladderlab.cli.peaks import show_peaks


def command(
    firmware: FirmwareOptions,
    capture: CaptureOptions,
    out: Output,
    folder: CaptureOrNone = None,
    partition: Annotated[
        str | None,
        option(
            "--partition",
            "NAME",
            "swap (the default), scalar-bit or key-byte:N (the default for outside code). Keys are random.",
        ),
    ] = None,
    save: Annotated[Path | None, option("--save", "SNR.npy", "Save the ratio of every sample.")] = None,
    plot: PlotFile = None,
) -> None:
    """Measure the signal-to-noise ratio of the executed swap, or of a key byte."""
    from ladderlab.api.snr import snr
    from ladderlab.assessments.tvla.drawing import text_chart
    from ladderlab.core.files import require_writable
    from ladderlab.core.plotting import check_plot_path

    firmware.refuse_beside(folder)
    plot = plot and require_writable(check_plot_path(plot))
    save = save and array_path(save, "the ratio")
    result = snr(
        folder, partition=partition, progress=out.progress, **firmware.keywords(), **capture.keywords()
    )
    out.say(f"SNR of {result.subject}: {result.samples:,} samples, {result.classes} classes")
    out.say()
    for line in text_chart(result.snr.clip(0, result.max_snr), result.chance, text="{:.3g}".format):
        out.say(line)
    out.say()
    out.say(result.summary, "bold")
    show_peaks(result.peaks, out, "SNR", "{:.3g}".format)
    if save is not None:
        save_array(result.snr, save)
    if plot is not None:
        result.save_plot(plot)
    out.fields({"ratio saved in": save, "plot": plot or "add --plot FILE.png for the full picture"})
    out.result({**result.to_json(), "saved": save, "plot": plot})
