from pathlib import Path
from typing import Annotated

from ladderlab.cli.options import CaptureOptions, ClusterAddress, FirmwareOptions, option
from ladderlab.cli.output import Output
from ladderlab.cli.summary import describe_capture, suggest_next
from ladderlab.core.errors import InputError

_CAVEATS = {"simulated": "These traces come from the simulator's leakage model, not from a chip."}


def command(
    firmware: FirmwareOptions,
    options: CaptureOptions,
    out: Output,
    folder: Annotated[
        Path | None, option("--out", "DIR", "A new or empty folder. Default: a new one in captures/.")
    ] = None,
    resume: Annotated[bool, option("--resume", None, "Finish a capture that was stopped.")] = False,
    students: Annotated[
        int | None, option("--challenge", "N", "Make a capture without secrets for each of N students.")
    ] = None,
    answers: Annotated[
        Path | None, option("--answers", "DIR", "Where --challenge keeps the keys. Default: beside --out.")
    ] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Record power traces.

    By default: 2,000 traces (fewer where they would pass 200 MB) of ladder steps 0:8, fixed-vs-random-point.
    """
    from ladderlab.api.capture import capture, challenge

    if students is None:
        if answers is not None:
            raise InputError("--answers goes with --challenge N")
        made = capture(
            out=folder,
            resume=resume,
            cluster=cluster,
            progress=out.progress,
            **firmware.keywords(),
            **options.keywords(),
        )
        out.result(made.to_json())
        describe_capture(out, made)
        if made.origin in _CAVEATS:
            out.say(_CAVEATS[made.origin])
        suggest_next(out, made)
        return

    if cluster is not None:
        raise InputError("--challenge does not go with --cluster, whose workers would be sent the keys")
    if options.seed is not None or options.key is not None:
        raise InputError(
            "--challenge takes neither --seed nor --key: each student gets a key that nobody can guess"
        )
    result = challenge(
        students,
        out=folder,
        answers=answers,
        resume=resume,
        progress=out.progress,
        **firmware.keywords(),
        **options.keywords(),
    )
    facts = result.to_json()
    out.result(facts)
    out.say(f"A {result.origin} capture for each of {students:,} students, without secrets", "bold")
    out.fields(
        {
            "each": f"{facts['traces']:,} x {facts['samples']:,} samples of {result.captures[0].window}",
            "hand out": f"{result.captures[0].path}"
            + (f" to {result.captures[-1].path.name}" if students > 1 else ""),
            "keep": f"{result.answers.parent}: the keys are in {result.answers.name}",
        }
    )
