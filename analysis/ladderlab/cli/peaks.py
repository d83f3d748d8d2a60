"""The table of peaks that `cw tvla` and `cw snr` print."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ladderlab.cli.output import Output

if TYPE_CHECKING:
    from ladderlab.assessments.tvla.peaks import Peak

_ROWS = 10
_CAUSES = 3


def show_peaks(
    peaks: "Sequence[Peak]",
    out: Output,
    heading: str,
    text: Callable[[float], str],
    notes: Sequence[str] = (),
) -> None:
    """The strongest line of each call, so that one long routine does not fill the table.

    `heading` and `text` name and spell a peak's height. `notes` say how far the lines can be trusted.
    """
    calls: dict[object, Peak] = {}
    for peak in peaks:
        if peak.waived is None:
            calls.setdefault((peak.function, peak.caller) if peak.function else peak.sample, peak)
    shown = list(calls.values())[:_ROWS]
    columns: dict[str, list[object]] = {
        heading: [text(peak.t) for peak in shown],
        "sample": [f"{peak.sample:,}" for peak in shown],
        "step": [peak.step for peak in shown],
        "function": [peak.function for peak in shown],
        "line": [peak.file and f"{peak.file}:{peak.line}" for peak in shown],
        "called from": [peak.caller for peak in shown],
    }
    columns = {name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)}
    if shown:
        out.say()
        rows = [["" if cell is None else cell for cell in row] for row in zip(*columns.values(), strict=True)]
        out.table(list(columns), rows, right=range(2 + ("step" in columns)))
        if len(calls) > _ROWS:
            out.say(f"  and {len(calls) - _ROWS:,} more: see --json")
        for note in notes if "function" in columns else ():
            out.say(f"  {note}")
        out.say()
        _show_causes(shown, out)


def _show_causes(peaks: "list[Peak]", out: Output) -> None:
    """The instruction behind each of the strongest peaks, with its calls and the term that leaks."""
    placed = [peak for peak in peaks if peak.address is not None][:_CAUSES]
    for peak in placed:
        out.say(f"  Sample {peak.sample:,}: {peak.instruction or 'unknown code'}, at {peak.address:#x}")
        if peak.term:
            out.say(f"    {peak.term}: {peak.explanation}")
        out.say(f"    in {' < '.join(map(str, peak.stack))}")
        if partner := getattr(peak, "partner", None):
            out.say(f"    paired with {partner}")
    if placed:
        out.say()
