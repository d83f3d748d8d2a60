from typing import Annotated

from ladderlab.cli.options import FirmwareOptions, FrozenRng, Scope, Seed, Serial, option
from ladderlab.cli.output import Output
from ladderlab.cli.summary import firmware_text, generator_text
from ladderlab.core.arguments import given


def command(
    key: Annotated[
        str,
        option(
            "--key", "HEX", "The private key: for X25519 in RFC 7748's order, for other curves big-endian."
        ),
    ],
    firmware: FirmwareOptions,
    out: Output,
    point: Annotated[
        str | None,
        option(
            "--point",
            "HEX",
            "The point, as in RFC 7748 or SEC 1. Default: the base point, which gives the public key.",
        ),
    ] = None,
    seed: Seed = None,
    frozen_rng: FrozenRng = False,
    scope: Scope = None,
    serial: Serial = None,
) -> None:
    """Run the firmware once, and count its cycles."""
    from ladderlab.api.run import run

    result = run(
        key=key,
        seed=seed,
        frozen_rng=frozen_rng,
        scope="auto" if scope is None else scope,
        serial=serial,
        **firmware.keywords() | given({"point": point}),
    )
    out.result(result.to_json())
    out.say(firmware_text(result.firmware), "bold")
    check = "equal to the reference" if result.has_reference else "meaningless: the point is off the curve"
    if not result.firmware.operation.is_checked:
        check = "no reference: it repeats, and depends on the key"
    out.fields(
        {
            "output": result.output and f"{result.output.hex()} ({check})",
            "refused": result.refused,
            "cycles": "this scope cannot count them"
            if result.cycles is None
            else f"{result.cycles:,} ({result.origin})",
            "generator": generator_text(result.generator_cycles, result.cycles),
        }
    )
