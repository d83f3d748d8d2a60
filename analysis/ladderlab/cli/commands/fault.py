"""`cw fault`."""

from typing import TYPE_CHECKING, Annotated

from ladderlab.cli.glitches import GlitchOptions, show_glitches
from ladderlab.cli.options import (
    ClusterAddress,
    During,
    FirmwareOptions,
    Jobs,
    PlotFile,
    Seed,
    Serial,
    option,
)
from ladderlab.cli.output import Output
from ladderlab.cli.summary import firmware_text

if TYPE_CHECKING:
    from ladderlab.assessments.faults.aimed import AimedSkips
    from ladderlab.assessments.faults.result import FaultResult

_ROWS = 10


def command(
    firmware: FirmwareOptions,
    glitching: GlitchOptions,
    out: Output,
    faults: Annotated[
        int, option("--faults", "N", "How many runs, each with one random fault. Default: 1000.")
    ] = 1000,
    kind: Annotated[
        str | None, option("--kind", "KIND", "skip, register or memory. Default: a third of each.")
    ] = None,
    key: Annotated[str | None, option("--key", "HEX", "The key. Default: drawn from the seed.")] = None,
    point: Annotated[str | None, option("--point", "HEX", "The point. Default: drawn from the seed.")] = None,
    scope: Annotated[
        str, option("--scope", "WHICH", "sim (the default), or hardware, which glitches the attached board.")
    ] = "sim",
    serial: Serial = None,
    plot: PlotFile = None,
    seed: Seed = None,
    jobs: Jobs = None,
    during: During = None,
    cluster: ClusterAddress = None,
) -> None:
    """Inject skips and bit flips on the simulator, or glitch a board, and count the wrong outputs."""
    from ladderlab.api.fault import fault
    from ladderlab.assessments.glitches.result import GlitchResult
    from ladderlab.core.plotting import check_plot_path

    plot = plot and check_plot_path(plot)
    result = fault(
        faults=faults,
        kind=kind,
        during=during,
        key=key,
        point=point,
        seed=seed,
        scope=scope,
        serial=serial,
        jobs=jobs,
        cluster=cluster,
        progress=out.progress,
        **firmware.keywords(),
        **glitching.keywords(),
    )
    if isinstance(result, GlitchResult):
        show_glitches(result, out)
        _show_counts(result, out)
        out.say()
        out.say("Not tried: aimed glitches, other settings, two in one run, and any after the last check.")
    else:
        _show(result, out)
    if plot is not None:
        out.fields({"plot": result.save_plot(plot)})
    out.result({**result.to_json(), "plot": plot})


def _show(result: "FaultResult", out: Output) -> None:
    firmware = result.firmware
    out.say(f"Faults in {firmware_text(firmware)}")
    out.say(result.verdict, "bold red" if result.escaped else "bold")
    out.fields(
        {
            "struck": f"{result.cycles:,} cycles, {len(result.registers)} registers and flags, "
            f"{result.ram_bytes:,} bytes of RAM",
            "spared": f"{result.generator_cycles:,} of those cycles, which are our generator's"
            if result.generator_cycles
            else None,
            "crashes": ", ".join(f"{count:,} {kind}" for kind, count in result.crashes.items()) or None,
            "core": f"{firmware.target.chip['core']}, {result.timing} timing",
            "compiler": firmware.compiler or None,
            "seed": result.seed,
        }
    )
    _show_counts(result, out)
    if result.aimed and result.aimed.skips:
        _show_aimed(result.aimed, out)
    out.say()
    out.say("Not tried: two faults in one run, aimed bit flips, and faults after the last check.")
    out.say("A harmless run can also give a key bit away, by being harmless: see `cw attack safe-error`.")
    if result.escaped and not firmware.validate and firmware.variant.parts:
        out.say("Add --validate to see what checks would catch.")


def _show_counts(result: "FaultResult", out: Output) -> None:
    if not result.faults:
        return
    by_kind = [result.counts(kind) for kind in result.kinds]
    rows = [
        [
            outcome.replace("_", " "),
            *(f"{counts[outcome]:,}" for counts in by_kind),
            f"{count:,}",
            f"{count / result.faults:.1%}",
            "{:.1%} to {:.1%}".format(*result.interval(outcome)),
        ]
        for outcome, count in result.counts().items()
    ]
    out.say()
    out.table(["", *result.kinds, "all", "share", "95% interval"], rows, right=range(1, len(by_kind) + 4))
    if result.escapes:
        out.say()
        out.say("Where the random faults behind wrong outputs struck:")
        lines = [
            [it.wrong_output, it.faults, it.function or "", f"{it.file}:{it.line}" if it.file else ""]
            for it in result.escapes[:_ROWS]
        ]
        out.table(["wrong", "of", "function", "line"], lines, right=(0, 1))
        if len(result.escapes) > _ROWS:
            out.say(f"  and {len(result.escapes) - _ROWS:,} more lines: see --json")


def _show_aimed(aimed: "AimedSkips", out: Output) -> None:
    counts = ", ".join(f"{count:,} {outcome.replace('_', ' ')}" for outcome, count in aimed.counts.items())
    out.say()
    out.say(f"Aimed, with {aimed.scope}: {counts}.")
    lines = [
        [
            it.wrong_output,
            it.function or "",
            f"{it.file}:{it.line}" if it.file else "",
            it.cause.instruction or "",
        ]
        for it in aimed.escapes
    ]
    if lines:
        out.table(["wrong", "function", "line", "such as"], lines[:_ROWS], right=(0,))
    if len(lines) > _ROWS:
        out.say(f"  and {len(lines) - _ROWS:,} more lines: see --json")
