"""A firmware's cycles, and its overhead over `base`, as two columns of a report."""

from ladderlab.assessments.assessment import Assessment
from ladderlab.assessments.cost.result import BenchResult
from ladderlab.assessments.cost.survey import of_setup
from ladderlab.assessments.result import Result
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers


class Cost(Assessment):
    group = "Cost"

    def __init__(self, name: str, rank: int) -> None:
        self.name, self.title, self.rank = name, name.capitalize(), rank

    def run(self, setup: Setup, workers: Workers) -> Result:
        key = ("cost", setup.image.identity)
        if key not in workers.shared:
            workers.shared[key] = of_setup(setup, workers.progress)
        table: BenchResult = workers.shared[key]
        row = table.rows[0]
        sizes = {"flash": row.flash, "stack": row.stack}
        against = (
            "" if row.is_base or row.overhead_cycles is None else f": {row.overhead_cycles:+,} against base"
        )
        is_apart = setup.image.own and row.generator_cycles
        ours = f"Our generator takes {row.generator_cycles:,} of those cycles. " if is_apart else ""
        reason = (
            f"One {setup.image.operation.title} takes {row.cycles:,} cycles, "
            f"or {row.milliseconds:,.0f} ms at {table.clock_hz / 1e6:.2f} MHz{against}. {ours}It uses "
            + " and ".join(f"{size:,} bytes of {name}" for name, size in sizes.items() if size is not None)
            + "."
        )
        is_cycles = self.name == "cycles"
        if not is_cycles and row.overhead_percent is None:
            return Result.not_run(setup, "no base", "we have no `base` for this function to compare it with")
        return Result(
            setup,
            "counted",
            reason,
            table.covered,
            effort=f"{row.cycles:,}" if is_cycles else f"{row.overhead_percent:+.1f}%",
            value=row.cycles if is_cycles else row.overhead_percent,
            figures=row.to_json(),
            command=setup.command("bench", only=("scope", "serial")),
        )


ASSESSMENTS = (Cost("cycles", rank=10), Cost("overhead", rank=20))
