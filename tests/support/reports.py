"""Makes a report cheap, where a test is about something else than its attacks, and makes reports up."""

from pathlib import Path

from ladderlab.assessments.assessment import judging_assessments
from ladderlab.assessments.key_recovery import assessment as key_recovery
from ladderlab.assessments.result import Coverage
from ladderlab.core.wording import counted
from ladderlab.operations.catalog import load_operation
from ladderlab.report.cell import Cell
from ladderlab.report.choice import concerning
from ladderlab.report.result import Evaluation


def only_attacks(monkeypatch, *names):
    monkeypatch.setattr(
        key_recovery, "ASSESSMENTS", [it for it in key_recovery.ASSESSMENTS if it.name in names]
    )


_ENDINGS = {
    "held": ("nothing found", "passes", True),
    "refused": ("refused", "passes", True),
    "partly": ("nothing found", "passes", False),
    "inconclusive": ("inconclusive", "inconclusive", True),
    "no control": ("inconclusive", "not covered", True),
    "not run": ("not run", "not covered", False),
    "leaks": ("leaks", "fails", True),
    "cut short": ("leaks", "fails", False),
    "waived": ("leaks", "waived", True),
    "waived key": ("key recovered", "waived", True),
}
ENDINGS = (*_ENDINGS, 1, 40)
"""How a made-up cell can end. A number is a key from so many traces."""
X25519_COLUMNS = concerning(judging_assessments(), [load_operation(None)], None)


def made_up_row(label, overhead, endings=(), *, otherwise="held", target="stm32f4"):
    """The cells of a row. `endings` has those that do not end `otherwise`, and None leaves one out."""
    variant = label.removesuffix(" with validation")
    row = (target, variant, variant != label)
    cycles = round(1000 * (100 + overhead))
    cells = [
        Cell(*row, "cycles", "counted", f"{cycles:,}", value=cycles),
        Cell(*row, "overhead", "counted", f"{overhead:+.1f}%", value=overhead),
    ]
    for each in X25519_COLUMNS:
        if (ending := dict(endings).get(each.name, otherwise)) is None:
            continue
        verdict, standing, complete = _ENDINGS.get(ending, ("key recovered", "fails", True))
        effort = counted(ending if isinstance(ending, int) else 50, "trace")
        text = f"nothing found in {effort}" if verdict == "nothing found" else verdict
        covered = Coverage("whole run" if complete else "steps 0:40")
        cells.append(
            Cell(
                *row,
                each.name,
                verdict,
                text,
                covered=covered,
                standing=standing,
                effort=effort,
                complete=complete,
            )
        )
    return cells


def made_up(*rows):
    cells = tuple(cell for row in rows for cell in row)
    return Evaluation(Path("report.html"), tuple(dict.fromkeys(it.row for it in cells)), cells, {}, 0)
