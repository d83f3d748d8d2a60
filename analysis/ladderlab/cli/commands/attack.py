"""`cw attack`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ladderlab.attacks import FAULT_ATTACKS, all_attack_names
from ladderlab.cli.causes import show_cause
from ladderlab.cli.chosen_point import query_fields
from ladderlab.cli.fault_attack import print_fault_attack
from ladderlab.cli.glitches import GlitchOptions
from ladderlab.cli.options import CaptureOptions, FailOnLeak, FirmwareOptions, OptionGroup, PlotFile, option
from ladderlab.cli.output import Output
from ladderlab.cli.profiled import profile_fields
from ladderlab.core.errors import InputError

if TYPE_CHECKING:
    from ladderlab.assessments.key_recovery.result import AttackResult
    from ladderlab.assessments.key_recovery.sweep import AttackSweep

_STYLES = {True: "bold red", False: "bold green", None: "bold yellow"}
_BITS_IN_A_LINE = 64


@dataclass(frozen=True)
class AttackOptions(OptionGroup):
    clone: Annotated[
        str | None,
        option("--clone", "WHICH", "The clone rig: sim or hardware. Default: of the capture's kind."),
    ] = None
    control: Annotated[
        Path | None,
        option(
            "--control", "DIR", "A capture with --frozen-rng, or with the plain swap. A failure needs one."
        ),
    ] = None
    step_samples: Annotated[
        int | None, option("--step-samples", "N", "The length of a step, for a trace that starts with one.")
    ] = None
    engine: Annotated[
        str | None, option("--engine", "NAME", "For cpa: native (the default), scared or lascar.")
    ] = None
    quick: Annotated[
        bool,
        option(
            "--quick", None, "For dfa, safe-error, profiled and zero-value: do as little as a quick check."
        ),
    ] = False


@dataclass(frozen=True)
class SweepOptions(OptionGroup):
    over: Annotated[
        str | None, option("--over", "WHAT", "What --sweep varies: noise (the default) or traces.")
    ] = None
    levels: Annotated[str | None, option("--levels", "A,B,...", "The values that --sweep tries.")] = None
    seeds: Annotated[int | None, option("--seeds", "N", "Runs of --sweep at each level. Default: 5.")] = None

    def keywords(self) -> dict[str, Any]:
        if self.levels is None:
            return self.given()
        if re.search(r"\d,0\d\d", self.levels):
            raise InputError("in --levels a comma ends a number, so write ten thousand as 10000 or 1e4")
        try:
            return self.given() | {"levels": [float(word) for word in re.findall(r"[^\s,;]+", self.levels)]}
        except ValueError:
            raise InputError(
                f"--levels must be numbers with commas between them, not {self.levels!r}"
            ) from None


def command(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help=", ".join(all_attack_names()), show_default=False),
    ],
    attacking: AttackOptions,
    firmware: FirmwareOptions,
    recording: CaptureOptions,
    sweeping: SweepOptions,
    glitching: GlitchOptions,
    out: Output,
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="A capture. Without one, a suitable one is recorded and not kept."
        ),
    ] = None,
    sweep: Annotated[
        bool, option("--sweep", None, "Plot success against noise or traces, on the simulator.")
    ] = False,
    plot: PlotFile = None,
    fail_on_leak: FailOnLeak = False,
) -> None:
    """Try to recover the key from a capture, by skipping instructions, or with chosen points."""
    from ladderlab.api.attack import attack, attack_sweep
    from ladderlab.core.plotting import check_plot_path

    if plot is not None:
        check_plot_path(plot)
    if not sweep:
        if sweeping.flags():
            raise InputError(f"{sweeping.flags()[0]} goes with --sweep")
        options = attacking.keywords() | glitching.keywords() | firmware.keywords() | recording.keywords()
        result = attack(name, folder, progress=out.progress, **options)
        _print_result(out, result, plot and result.save_plot(plot))
        if fail_on_leak:
            out.exit_on_leak(result.leaks)
        return

    if unused := attacking.flags() or glitching.flags() or (["--fail-on-leak"] if fail_on_leak else []):
        raise InputError(f"{unused[0]} does not go with --sweep")
    options = sweeping.keywords() | firmware.keywords() | recording.keywords()
    swept = attack_sweep(name, folder, progress=out.progress, **options)
    _print_sweep(out, swept, swept.save_plot(plot or _new_file(f"{swept.attack}-{swept.over}")))


def _new_file(stem: str) -> Path:
    path, number = Path(f"{stem}.png"), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}.png")
    return path


def _print_result(out: Output, result: "AttackResult", plot: Path | None) -> None:
    for warning in result.warnings:
        out.warn(warning)
    out.result(result.to_json() | {"plot": plot})
    subject = f" on {result.subject}" if result.subject else ""
    out.say(f"{result.attack}{subject} ({result.origin}): {result.verdict}", _STYLES[result.leaks])
    out.say(result.reason)
    if result.attack in FAULT_ATTACKS:
        print_fault_attack(out, result, plot)
        return
    if result.verdict == "refused" or not result.traces:
        out.fields({**query_fields(result), "plot": plot})
        return
    start = "" if result.first_step is None else f" from step {result.first_step}"
    out.fields(
        {
            "key": result.key and result.key.hex(),
            "traces": f"{result.traces:,}",
            **query_fields(result),
            "attempts": f"{result.attempts}, of which the first is shown" if result.attempts > 1 else None,
            "power model": ", ".join(result.covered.models) or None,
            "steps": f"{len(result.swap_bits)}{start}, {result.step_samples:,} samples each",
            "cut rightly": None
            if result.steps_confidence is None
            else f"{result.steps_confidence:.1%} likely",
            "bits right": None if result.bits_right is None else f"{result.bits_right:.1%} before the search",
            **profile_fields(result),
            "polarity": None if result.polarity_known else "open: every bit may be inverted",
            "plot": plot,
        }
    )
    if result.evidence:
        out.say("\nThe evidence, strongest first:")
    for each in result.evidence:
        out.say(f"  {each.place}: {each.text}")
        show_cause(each, out)
    out.say("\nSwap bits. Under each is its confidence, in nines: 0 is below 90%, 2 is 99%, 9 is certain.")
    nines = [str(sum(value >= 1 - 0.1**n for n in range(1, 10))) for value in result.confidence]
    for at in range(0, len(nines), _BITS_IN_A_LINE):
        out.say(f"  {at + (result.first_step or 0):>4}  {result.swap_bits[at : at + _BITS_IN_A_LINE]}")
        out.say(f"        {''.join(nines[at : at + _BITS_IN_A_LINE])}", "dim")


def _print_sweep(out: Output, swept: "AttackSweep", plot: Path) -> None:
    def between(interval: tuple[float, float]) -> str:
        return f"{interval[0]:.0%} to {interval[1]:.0%}"

    out.result(swept.to_json() | {"plot": plot})
    out.say(f"{swept.attack} on {swept.subject} ({swept.origin})", "bold")
    out.fields({"power model": ", ".join(swept.models)})
    rows = [
        (
            f"{point.level:g}",
            f"{point.keys} of {swept.seeds}",
            between(point.key_interval),
            f"{point.bits_right:.1%}",
            between(point.bits_interval),
        )
        for point in swept.points
    ]
    out.table((swept.over, "keys", "95% interval", "bits right", "95% interval"), rows, right=range(5))
    out.say(f"Plot: {plot}")
