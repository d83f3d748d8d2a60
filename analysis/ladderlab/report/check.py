"""`cw check`."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ladderlab.assessments.effort import effort_for
from ladderlab.assessments.review import Review, Reviewed
from ladderlab.assessments.waivers import load_waivers, warn_of_unused
from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers, open_workers
from ladderlab.core.arguments import PathLike, one_of
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.report.check_result import CheckResult
from ladderlab.report.choice import chosen_assessments, concerning
from ladderlab.report.record import Recorder
from ladderlab.report.rows import row_of
from ladderlab.report.schedule import assess
from ladderlab.rigs.scopes import SCOPES


def check(
    *,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    quick: bool = False,
    only: str | Sequence[str] | None = None,
    key_use: str = "static",
    during: str | None = None,
    waivers: PathLike | None = None,
    traces: int | None = None,
    seed: int | None = None,
    scope: str = "sim",
    timing: str | None = None,
    model: PathLike | None = None,
    noise: float | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> CheckResult:
    """Run every assessment that applies on one firmware, on the simulator, under each of its power models.

    `.passed` is true only if each found nothing beside a control, or had all its findings waived. An attack
    that can have no control on this firmware may still fail it, and is otherwise listed in `.not_covered`.
    `.findings` has what was found, by source line and worst first.

    `only` names some of the assessments, and `model` one model. `traces` is for each t-test. With
    `key_use="ephemeral"`, what takes many runs of one key is listed and does not fail.
    `during="NAME:N"` keeps the t-tests and the faults to the Nth call of a function.
    """
    options = locals()
    with open_workers(jobs, cluster, progress) as workers:
        return _run(options, workers)


def _run(options: Mapping[str, Any], workers: Workers) -> CheckResult:
    if one_of("scope", options["scope"], SCOPES) == "hardware":
        raise InputError(
            f"a check looks inside the chip, so it runs on the simulator: drop {option('scope')}. "
            "`cw evaluate --scope hardware` runs what a board can do"
        )
    review = Review(load_waivers(options["waivers"]), options["key_use"], options["during"] is not None)
    assessments = chosen_assessments(options["only"])
    seed = secrets.randbits(32) if options["seed"] is None else options["seed"]
    base = Setup.choose({**options, "scope": "sim", "seed": seed, "traces": None})
    effort = partial(effort_for, quick=options["quick"], traces=options["traces"])
    effort(base)  # refuses a bad count before any work
    assessments = concerning(assessments, [base.image.operation], options["only"])
    row = row_of(base.image)
    reviewed: list[Reviewed] = []
    with TemporaryDirectory(prefix="ladderlab-", ignore_cleanup_errors=True) as folder:
        recorder = Recorder({row: base}, {row: Path(folder)}, effort, workers, options["model"] is None)
        workers.progress("Checking", 0, len(assessments))
        with closing(assess(recorder, row, assessments)) as results:
            for assessment, result, _ in results:
                reviewed.append(review.of(assessment, result))
                workers.progress("Checking", len(reviewed), len(assessments))
    reviewed.sort(key=lambda each: assessments.index(each.assessment))
    wanted = [it for it in review.waivers if any(it.is_for(each.name) for each in assessments)]
    warn_of_unused(wanted, {waiver for each in reviewed for waiver in each.used})
    return CheckResult(
        base.image,
        review.key_use,
        base.plan.seed,
        bool(options["quick"]),
        tuple(reviewed),
        during=base.during and str(base.during),
    )
