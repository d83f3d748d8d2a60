from pathlib import Path
from typing import Annotated

from ladderlab.cli.options import CaptureFolder, option
from ladderlab.cli.output import Output


def command(
    folder: CaptureFolder,
    file: Annotated[Path, option("--out", "FILE", "A new .npy, .npz, .ets, .trs or .cwp file.")],
    out: Output,
) -> None:
    """Write a capture in another tool's format, without its secrets."""
    from ladderlab.api.exchange import export_traces
    from ladderlab.store import open_capture

    capture = open_capture(folder)
    path = export_traces(capture, out=file, progress=out.progress)
    count, samples = capture.traces.shape
    if not capture.complete:
        out.warn(f"{capture.path} is unfinished: it has {count:,} of {capture.planned_traces:,} traces")
    out.result({"path": path, "origin": capture.origin, "traces": count, "samples": samples})
    out.say(f"Wrote {count:,} x {samples:,} {capture.origin} samples to {path}")
    if path.suffix.lower() == ".npy":
        out.say(
            "A .npy file holds the samples alone. A .npz file keeps points, groups and the public key too."
        )
