from pathlib import Path
from typing import Annotated

import typer

from ladderlab.cli.options import CurveName, option
from ladderlab.cli.output import Output
from ladderlab.cli.summary import describe_capture, suggest_next


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help=".npy, .npz, .h5, .mat, .ets, .trs, .trc, .cwp, .zip or .csv. Several are joined in order.",
        ),
    ],
    folder: Annotated[Path, option("--out", "DIR", "A new or empty folder for the capture.")],
    out: Output,
    curve: CurveName = None,
    points: Annotated[
        str | None,
        typer.Option(
            "--points",
            "--point",
            metavar="FROM",
            help="The input points: a field's name, a .npy or text file, or one point in hex.",
        ),
    ] = None,
    outputs: Annotated[str | None, option("--outputs", "FROM", "The results, likewise.")] = None,
    groups: Annotated[
        str | None, option("--groups", "FROM", "0 (fixed) or 1 (random) for each trace.")
    ] = None,
    public_key: Annotated[
        str | None, option("--public-key", "HEX", "What an attack checks its key against.")
    ] = None,
    key: Annotated[str | None, option("--key", "HEX", "The private key, to score attacks by.")] = None,
    steps: Annotated[
        str | None, option("--steps", "A:B|all", "The ladder steps that a trace covers.")
    ] = None,
    samples_per_cycle: Annotated[
        float | None, option("--samples-per-cycle", "X", "Samples in each clock cycle.")
    ] = None,
    array: Annotated[
        str | None, option("--array", "NAME", "The name or path of the array that holds the traces.")
    ] = None,
    column: Annotated[
        str | None, option("--column", "NAME|N|A:B|all", "Which columns of a CSV file hold the samples.")
    ] = None,
    layout: Annotated[
        str | None, option("--layout", "rows|columns", "Whether each row or each column is a trace.")
    ] = None,
    separator: Annotated[
        str | None, option("--separator", "NAME", "comma, semicolon, tab, space or bar. Default: detected.")
    ] = None,
    decimal: Annotated[
        str | None,
        option("--decimal", "point|comma", "A CSV file's decimal mark. The other groups thousands."),
    ] = None,
    header_lines: Annotated[
        int | None, option("--header-lines", "N", "The lines of a CSV file before its data.")
    ] = None,
    segment_samples: Annotated[
        int | None, option("--segment-samples", "N", "Cut a long record into traces of N samples.")
    ] = None,
) -> None:
    """Make a capture from another tool's trace file."""
    from ladderlab.api.exchange import import_traces
    from ladderlab.signal.flaws import in_words

    capture = import_traces(
        files,
        out=folder,
        curve=curve,
        points=points,
        outputs=outputs,
        groups=groups,
        public_key=public_key,
        key=key,
        steps=steps,
        samples_per_cycle=samples_per_cycle,
        array=array,
        column=column,
        layout=layout,
        separator=separator,
        decimal=decimal,
        header_lines=header_lines,
        segment_samples=segment_samples,
        progress=out.progress,
    )
    flaws = capture.flaws()
    out.result(capture.to_json() | {"flaws": [flaw.to_json() for flaw in flaws]})
    describe_capture(out, capture, flaws=in_words(flaws) or "none found")
    suggest_next(out, capture)
