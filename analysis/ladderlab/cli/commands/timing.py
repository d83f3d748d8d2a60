"""`cw timing`."""

from typing import TYPE_CHECKING, Annotated

from ladderlab.cli.options import (
    FailOnLeak,
    FirmwareOptions,
    Jobs,
    PlotFile,
    Scope,
    Seed,
    Serial,
    Waivers,
    option,
)
from ladderlab.cli.output import Output
from ladderlab.cli.summary import firmware_text, generator_text

if TYPE_CHECKING:
    from ladderlab.assessments.timing.result import TimingResult

_ROWS = 20
_BARS, _BAR_WIDTH = 8, 40
_STYLES = {False: "bold red", True: "bold green", None: "bold yellow"}


def command(
    firmware: FirmwareOptions,
    out: Output,
    runs: Annotated[int, option("--runs", "N", "How many runs to count the cycles of. Default: 128.")] = 128,
    plot: PlotFile = None,
    fail_on_leak: FailOnLeak = False,
    waivers: Waivers = None,
    seed: Seed = None,
    scope: Scope = None,
    serial: Serial = None,
    jobs: Jobs = None,
) -> None:
    """Check for constant time: count cycles, and trace the secrets to each branch and address."""
    from ladderlab.api.timing import timing
    from ladderlab.core.plotting import check_plot_path

    plot = plot and check_plot_path(plot)
    result = timing(
        runs=runs,
        waivers=waivers,
        seed=seed,
        scope="auto" if scope is None else scope,
        serial=serial,
        jobs=jobs,
        progress=out.progress,
        **firmware.keywords(),
    )
    _show(result, out)
    if plot is not None:
        out.fields({"plot": result.save_plot(plot)})
    out.result({**result.to_json(), "plot": plot})
    if fail_on_leak:
        out.exit_on_leak(result.unwaived_leaks)


def _show(result: "TimingResult", out: Output) -> None:
    from ladderlab.assessments.cause.frames import caller_in

    firmware = result.firmware
    out.say(f"Timing of {firmware_text(firmware)}")
    out.say(result.verdict, _STYLES[result.constant_time])
    varies = result.measured.min_cycles != result.measured.max_cycles
    marks = [f"{mark.function} ({mark.place})" for mark in result.declassified]
    out.fields(
        {
            "cycles": f"{result.measured.summary} ({result.origin})",
            "generator": generator_text(
                result.generator_cycles, None if varies else result.measured.max_cycles
            ),
            "traced": f"{' and '.join(result.secrets)} through {result.traced_runs} of the runs (simulated)",
            "forced": _forced_text(result),
            "declassified": ", ".join(marks) or None,
            "core": f"{firmware.target.chip['core']}, {result.timing} timing",
            "compiler": firmware.compiler or None,
        }
    )
    _show_histogram(result, out)
    shown = sorted(result.findings, key=lambda finding: finding.waived is not None)[:_ROWS]
    if not shown:
        return
    header = ["kind", "function", "line", "times", "secret"]
    if any(finding.waived for finding in shown):
        header.append("waived")
    rows = [
        [
            it.kind,
            it.function or "",
            it.place,
            f"{it.times:,}" if it.times else "",
            " and ".join(it.secrets),
            it.waived or "",
        ]
        for it in shown
    ]
    out.say()
    out.table(header, [row[: len(header)] for row in rows], right=[3])
    if len(result.findings) > _ROWS:
        out.say(f"  and {len(result.findings) - _ROWS:,} more: see --json")
    out.say()
    for finding in shown:
        calls = finding.cause.stack[1:] if finding.cause else ()
        caller = caller_in(calls)
        where = finding.place or finding.function
        out.say(f"  {where}{f', called from {caller}' if caller else ''}: {finding.meaning}")


def _forced_text(result: "TimingResult") -> str | None:
    from ladderlab.core.wording import counted

    code = result.code
    if not code.paths:
        return None
    text = f"{counted(code.paths, 'path')} that no input took"
    return (
        f"{text}, of which {code.paths_cut_short:,} crashed or did not end" if code.paths_cut_short else text
    )


def _show_histogram(result: "TimingResult", out: Output) -> None:
    import numpy as np

    cycles = result.measured.cycles
    if not len(cycles) or not np.ptp(cycles):
        return
    low, width = int(cycles.min()), int(np.ptp(cycles)) // _BARS + 1
    counts = np.bincount((cycles - low) // width)
    out.say()
    for index, count in enumerate(counts):
        bar = "#" * -(-_BAR_WIDTH * count // counts.max())
        out.say(f"  {'from ' if width > 1 else ''}{low + index * width:>11,}  {count:>5,}  {bar}".rstrip())
