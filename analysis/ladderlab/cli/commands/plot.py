from pathlib import Path
from typing import Annotated

from ladderlab.cli.options import CaptureFolder, During, option
from ladderlab.cli.output import Output


def command(
    folder: CaptureFolder,
    out: Output,
    file: Annotated[
        Path | None, option("--out", "FILE", "A .png, .svg or .pdf file. Default: traces.png in the capture.")
    ] = None,
    traces: Annotated[
        str | None, option("--traces", "N|A:B", "The first N traces, or those from A, without B. Default: 3.")
    ] = None,
    samples: Annotated[str | None, option("--samples", "A:B", "Only these samples, without B.")] = None,
    during: During = None,
) -> None:
    """Draw some traces of a capture."""
    from ladderlab.api.plot import plot

    drawing = plot(folder, traces=traces, samples=samples, during=during)
    path = drawing.save_plot(file or drawing.capture.path / "traces.png")
    out.result({"path": path, **drawing.to_json()})
    out.say(
        f"Drew {len(drawing.traces)} of {len(drawing.capture.traces):,} {drawing.origin} traces in {path}"
    )
