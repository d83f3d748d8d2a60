"""`cw check`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from ladderlab.cli.causes import show_cause
from ladderlab.cli.options import (
    ClusterAddress,
    During,
    FirmwareOptions,
    Jobs,
    KeyUse,
    Noise,
    Only,
    TestTraces,
    Waivers,
    option,
)
from ladderlab.cli.output import Output, printable
from ladderlab.cli.summary import OUTCOME_STYLES, firmware_text
from ladderlab.core.wording import counted

if TYPE_CHECKING:
    from ladderlab.assessments.review import SourceFinding
    from ladderlab.report.check_result import CheckResult

_ROWS_EACH = 3
"""So many findings of each assessment are printed."""
_STYLES = {True: "bold red", False: "bold green", None: "bold yellow"}


def command(
    firmware: FirmwareOptions,
    out: Output,
    quick: Annotated[
        bool, option("--quick", None, "Fewer traces and faults, over the same whole run.")
    ] = False,
    only: Only = None,
    key_use: KeyUse = "static",
    during: During = None,
    waivers: Waivers = None,
    traces: TestTraces = None,
    seed: Annotated[
        int | None, option("--seed", "N", "Makes the run repeatable. Default: drawn, and shown.")
    ] = None,
    model: Annotated[
        str | None,
        option("--model", "NAME|FILE", "Only this power model. Default: each that the target has."),
    ] = None,
    noise: Noise = None,
    scope: Annotated[
        str, option("--scope", "WHICH", "A check runs on the simulator, whatever is attached.")
    ] = "sim",
    fail_on_leak: Annotated[bool, option("--fail-on-leak", None, "A check always does this.")] = False,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
) -> None:
    """Does this firmware leak? Run every assessment on it, and list the findings by source line.

    The exit status is 0 if it passes, 1 for a leak that no waiver covers, and 4 if the check is inconclusive.
    """
    from ladderlab.report.check import check

    result = check(
        quick=quick,
        only=only or None,
        key_use=key_use,
        during=during,
        waivers=waivers,
        traces=traces,
        seed=seed,
        model=model,
        noise=noise,
        scope=scope,
        jobs=jobs,
        cluster=cluster,
        progress=out.progress,
        **firmware.keywords(),
    )
    out.say(f"Check of {firmware_text(result.firmware)}, {result.origin}, seed {result.seed}")
    out.say()
    _show_results(result, out)
    _show_findings(result, out)
    out.say(result.verdict, _STYLES[result.unwaived_leaks])
    out.result(result.to_json())
    out.exit_on_leak(result.unwaived_leaks)


def _show_results(result: "CheckResult", out: Output) -> None:
    from rich.text import Text

    rows = []
    for each in result.results:
        ran = each.outcome not in ("not run", "refused")
        covered = f"{each.effort} {each.covered.phrase}" if ran else each.reason
        if ran and each.standing in ("inconclusive", "not covered"):
            covered += f"\nIt is {each.standing}: {each.doubt or each.reason}"
        outcome = Text(printable(each.outcome), OUTCOME_STYLES.get(each.outcome, ""))
        rows.append([each.check, outcome, each.standing, covered])
    out.table(["check", "outcome", "standing", "covered"], rows)
    out.say()


def _show_findings(result: "CheckResult", out: Output) -> None:
    seen: Counter[str] = Counter()
    for finding in result.findings:
        if finding.waived is None:
            seen[finding.check] += 1
            if seen[finding.check] <= _ROWS_EACH:
                _show_finding(finding, out)
    notes = [
        f"{counted(count - _ROWS_EACH, 'more finding')} by {check}: see --json"
        for check, count in seen.items()
        if count > _ROWS_EACH
    ]
    waived = Counter(finding.waived for finding in result.findings if finding.waived)
    notes += [f"Waived at {counted(count, 'line')}: {reason}" for reason, count in waived.items()]
    for why in dict.fromkeys(finding.harmless for finding in result.public):
        names = dict.fromkeys(it.function or "unknown code" for it in result.public if it.harmless == why)
        notes.append(f"Listed as {why}, in {', '.join(names)}")
    for note in notes:
        out.say(note)
    if notes:
        out.say()


def _show_finding(finding: "SourceFinding", out: Output) -> None:
    where = f"{finding.file}:{finding.line}" if finding.file else "no source line"
    within = f", in {finding.function}" if finding.function else ""
    models = f" ({', '.join(finding.models)})" if finding.models else ""
    out.say(f"{where}{within}: {finding.check}: {finding.text}{models}", "bold" if finding.fails else None)
    show_cause(finding, out)
    out.say()
