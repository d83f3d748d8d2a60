"""`cw bench`."""

from typing import Annotated

from ladderlab.cli.options import FirmwareOptions, PlotFile, Serial, option
from ladderlab.cli.output import Output
from ladderlab.core.errors import InputError

_FORMATS = ("table", "csv", "markdown")
_FILTERS = {"target", "curve", "variant", "validate", "field", "timing"}


def command(
    firmware: FirmwareOptions,
    out: Output,
    no_validate: Annotated[
        bool, option("--no-validate", None, "Leave out the rows with validation.")
    ] = False,
    ops: Annotated[bool, option("--ops", None, "Add the cycles of each field operation.")] = False,
    layout: Annotated[
        str | None, option("--format", "NAME", "table (the default), csv or markdown. See also --json.")
    ] = None,
    plot: PlotFile = None,
    scope: Annotated[
        str | None, option("--scope", "WHICH", "sim (the default), or hardware to count cycles on a board.")
    ] = None,
    serial: Serial = None,
) -> None:
    """Cycles, flash and stack of each variant, beside the published figures.

    Here the default is every target and variant, with and without validation. --curve chooses
    another curve than X25519, and each other firmware option narrows the rows.
    """
    from ladderlab.api.bench import bench
    from ladderlab.assessments.cost.tables import as_text
    from ladderlab.core.plotting import check_plot_path

    if layout is not None and out.as_json:
        raise InputError("give either --json or --format, not both")
    layout = "table" if layout is None else layout.strip().lower()
    if layout not in _FORMATS:
        raise InputError(f"unknown --format {layout!r}: choose from {', '.join(_FORMATS)}, or use --json")
    if no_validate and firmware.validate:
        raise InputError("give either --validate or --no-validate, not both")
    if plot is not None:
        check_plot_path(plot)

    if scope is None:
        scope = "sim" if serial is None else "hardware"
    # Any other option describes one particular image.
    keywords = firmware.given() if firmware.given().keys() <= _FILTERS else firmware.keywords()
    if no_validate:
        keywords["validate"] = False
    result = bench(**keywords, ops=ops, scope=scope, serial=serial, progress=out.progress)

    if layout == "table":
        for line, is_heading in as_text(result):
            out.say(line, "bold" if is_heading else None)
    else:
        out.say((result.to_csv() if layout == "csv" else result.to_markdown()).rstrip("\n"))
    if plot is not None:
        out.note(f"Saved the plot as {result.save_plot(plot)}")
    out.result(result.to_json())
