"""The lines that stand under a finding, a peak or an attack's evidence."""

from typing import TYPE_CHECKING

from ladderlab.cli.output import Output

if TYPE_CHECKING:
    from ladderlab.assessments.key_recovery.sightings import Evidence
    from ladderlab.assessments.review import SourceFinding
    from ladderlab.assessments.tvla.peaks import Peak


def show_cause(found: "Evidence | Peak | SourceFinding", out: Output) -> None:
    """The instruction, the term of the power model that leaks, and the calls that led there."""
    if found.address is not None:
        out.say(f"    {found.address:#x}  {found.instruction or ''}".rstrip())
    if found.term:
        out.say(f"    {found.term}: {found.explanation}")
    if len(found.stack) > 1:
        out.say(f"    in {' < '.join(map(str, found.stack))}")
