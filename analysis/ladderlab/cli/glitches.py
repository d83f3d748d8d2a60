"""The options of a glitch, and what `cw fault --scope hardware` prints above its table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from ladderlab.cli.options import OptionGroup, option
from ladderlab.cli.output import Output
from ladderlab.cli.summary import firmware_text

if TYPE_CHECKING:
    from ladderlab.assessments.glitches.result import GlitchResult

_STYLES = {"leaks": "bold red", "inconclusive": "bold yellow"}


@dataclass(frozen=True)
class GlitchOptions(OptionGroup):
    """How a board is glitched."""

    glitch: Annotated[
        str | None,
        option("--glitch", "KIND", "With --scope hardware: clock (the default), or voltage, as on a Nano."),
    ] = None
    glitch_width: Annotated[
        float | None,
        option(
            "--glitch-width",
            "X",
            "In percent of a cycle on a Lite or Pro, phase steps on a Husky, and steps of 8.3 ns on a Nano. "
            "Default: from a sweep.",
        ),
    ] = None
    glitch_offset: Annotated[
        float | None,
        option("--glitch-offset", "X", "Its place in the cycle, in the same unit. Default: from a sweep."),
    ] = None
    glitch_repeat: Annotated[
        int | None, option("--glitch-repeat", "N", "Glitch so many cycles in a row. Default: 1.")
    ] = None
    crowbar: Annotated[
        str | None, option("--crowbar", "WHICH", "For a voltage glitch: low (the default), high or both.")
    ] = None


def show_glitches(result: "GlitchResult", out: Output) -> None:
    out.say(f"Glitches in {firmware_text(result.firmware)} ({result.origin}): {result.outcome}")
    out.say(result.verdict, _STYLES.get(result.outcome, "bold"))
    runs, working = sum(it.runs for it in result.sweep), sum(it.faults > 0 for it in result.sweep)
    out.fields(
        {
            "sweep": f"{runs:,} runs at {len(result.sweep):,} settings, of which {working:,} made faults"
            if result.sweep
            else None,
            "glitch": result.glitch and str(result.glitch),
            "to repeat it": result.glitch and result.glitch.flags,
            "healthy run": result.run_cycles
            and f"{result.run_cycles:,} cycles, and {result.simulated_cycles:,} on the simulator",
            "source lines": result.placing and result.placing.grounds,
            "seed": result.seed,
        }
    )
