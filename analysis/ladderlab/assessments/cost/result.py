"""The overhead table."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from ladderlab.assessments.cost.published import Published
from ladderlab.core.plotting import Drawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLOCK_HZ = 7_372_800
NOTE = "Our counts are simulated. The published ones were measured on silicon by their authors."
MEASURED_NOTE = (
    "Our cycles are a board's trigger count. Stack, RNG cycles and field operations are simulated."
)


@dataclass(frozen=True)
class BenchRow:
    """One whole X25519. Sizes are bytes. Overheads are over `base` on the same target, field and timing."""

    target: str
    variant: str
    validate: bool
    field: str
    timing: str
    cycles: int
    milliseconds: float
    flash: int | None
    """None, like the other sizes, for an image that was not linked here."""
    size: int | None
    """text + data + bss"""
    stack: int
    overhead_percent: float
    overhead_cycles: int
    overhead_multiplications: float
    """The overhead without the generator's cycles, as field multiplications in each of 255 steps."""
    generator_cycles: int
    """The random generator's share of `cycles`."""
    generator_size: int | None
    """The random generator's share of `size`."""
    published: Published | None
    core: str = ""
    compiler: str = ""

    @property
    def label(self) -> str:
        return self.variant + " --validate" * self.validate

    @property
    def is_base(self) -> bool:
        return self.label == "base"


@dataclass(frozen=True)
class OperationRow:
    """One field routine, from its first instruction to its return."""

    target: str
    field: str
    timing: str
    operation: str
    cycles: int
    published_cycles: int | None


@dataclass(frozen=True)
class BenchResult(Drawable):
    """What `cw bench` prints. `operations` is empty unless they were asked for."""

    rows: tuple[BenchRow, ...]
    operations: tuple[OperationRow, ...] = ()
    origin: Literal["simulated", "measured"] = "simulated"

    @property
    def note(self) -> str:
        return NOTE if self.origin == "simulated" else MEASURED_NOTE

    def to_json(self) -> dict[str, Any]:
        return {
            "origin": self.origin,
            "note": self.note,
            "clock_hz": CLOCK_HZ,
            "rows": [asdict(row) for row in self.rows],
            "operations": [asdict(row) for row in self.operations],
        }

    def to_csv(self) -> str:
        """One line for each row and each operation. Numbers are plain, and what is unknown is empty."""
        from ladderlab.assessments.cost.tables import as_csv

        return as_csv(self)

    def to_markdown(self) -> str:
        """The tables that `cw bench` prints."""
        from ladderlab.assessments.cost.tables import as_markdown

        return as_markdown(self)

    def figure(self) -> Figure:
        from ladderlab.assessments.cost.chart import draw

        return draw(self)
