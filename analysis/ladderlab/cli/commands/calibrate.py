"""`cw calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ladderlab.cli.options import PlotFile, RigOptions, Seed, TargetName, Timing, option
from ladderlab.cli.output import Output
from ladderlab.core.wording import command as command_text
from ladderlab.core.wording import counted, quoted

if TYPE_CHECKING:
    from ladderlab.assessments.calibration.result import CalibrationResult

_NOTABLE_WAIT = 0.005
"""Smaller waits would be printed as 0.00."""


def command(
    rig: RigOptions,
    out: Output,
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="A capture with its secret/. Without one, the rig runs calibration firmware.",
            show_default=False,
        ),
    ] = None,
    file: Annotated[Path | None, option("--out", "FILE.toml", "Write the model here, for --model.")] = None,
    target: TargetName = None,
    timing: Timing = None,
    traces: Annotated[
        int | None, option("--traces", "N", "How many runs, of which half are fitted. Default: 1000.")
    ] = None,
    seed: Seed = None,
    plot: PlotFile = None,
) -> None:
    """Fit a power model to your board, or to a capture.

    The model is scored beside the target's default, and beside --model if that is given.
    """
    from ladderlab.api.calibrate import calibrate
    from ladderlab.core.files import require_writable
    from ladderlab.core.plotting import check_plot_path

    plot = plot and require_writable(check_plot_path(plot))
    result = calibrate(
        folder,
        out=file,
        target=target,
        timing=timing,
        traces=traces,
        seed=seed,
        progress=out.progress,
        **rig.keywords(),
    )
    _show(result, out)
    out.fields(
        {
            "model": result.out or "add --out FILE.toml to keep it",
            "plot": result.save_plot(plot) if plot else "add --plot FILE.png for the full picture",
        }
    )
    _suggest(result, out)
    out.result({**result.to_json(), "plot": plot})


def _show(result: "CalibrationResult", out: Output) -> None:
    start, stop = result.stretch
    waits = [f"{wait:+.2f} {name}" for name, wait in result.waits.items() if abs(wait) >= _NOTABLE_WAIT]
    others = ", ".join(
        f"{share:.0%} by {name}" + (" (the default)" if name == result.default_model else "")
        for name, share in result.explained_by.items()
    )
    out.say(f"Calibration from {result.subject}")
    out.say(f"The fitted model explains {result.explained:.0%} of the held-out runs' signal.", "bold")
    out.fields(
        {
            "beside": others,
            "stretch": f"only cycles {start}:{stop} were fitted, of the window's {result.window_cycles:,}"
            if stop - start < result.window_cycles
            else None,
            "cycles": f"{result.cycles_measured:,} measured, {result.cycles_predicted:,} predicted by "
            f"{result.timing} ({result.cycles_measured / result.cycles_predicted - 1:+.1%})",
            "waits": f"{', '.join(waits) or 'none'}; off by {result.rule_error:.1f} cycles on average",
            "delay": "not known, since the stretch does not start at the trigger"
            if result.delay is None
            else counted(result.delay, "cycle"),
            "noise": f"{result.noise:.3g}, beside a signal of {result.signal:.3g}; "
            f"it correlates {result.noise_correlation:.2f} from cycle to cycle",
        }
    )


def _suggest(result: "CalibrationResult", out: Output) -> None:
    if result.origin == "simulated":
        out.say("These runs come from the simulator's power model, not from a chip.")
    if result.alignment:
        out.say(f"`{command_text('tvla', result.alignment.parent)}` will use this alignment.")
    if result.out:
        out.say(f"To simulate with the model, add --model {quoted(result.out)}")
        if result.origin == "measured" and result.delay is not None:
            out.say(
                f"To place this board's leaks in the source, give cw tvla --calibration {quoted(result.out)}"
            )
