"""What a quick `cw check` finds in `lean` and `hardened`, on the smallest Weierstrass curve."""

from pages import quoted, table

import ladderlab
from ladderlab.report.check_result import CheckResult

VARIANTS = ("lean", "hardened")
TESTS = ("timing", "masks", "tvla-point", "tvla-key", "swap", "bivariate", "fault")


def _cell(result: CheckResult, test: str) -> str:
    (outcome,) = (each.outcome for each in result.results if each.check == test)
    functions = sorted({each.function for each in result.findings if each.check == test and each.function})
    return f"{outcome}, in {', '.join(quoted(functions))}" if functions else outcome


def weierstrass() -> str:
    results = [
        ladderlab.check(curve="p160", variant=variant, validate=True, only=TESTS, quick=True, seed=1)
        for variant in VARIANTS
    ]
    rows = [[f"`{test}`", *(_cell(result, test) for result in results)] for test in TESTS]
    return table(["Assessment", *quoted(VARIANTS)], rows, 3)
