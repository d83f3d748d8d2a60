"""`cw flash`."""

from ladderlab.cli.options import BuildOptions, Scope, Serial
from ladderlab.cli.output import Output
from ladderlab.cli.summary import firmware_text


def command(firmware: BuildOptions, out: Output, scope: Scope = None, serial: Serial = None) -> None:
    """Write firmware to the attached board. The other commands do that by themselves when it is needed."""
    from ladderlab.api.flash import flash

    scope = "auto" if scope is None else scope
    result = flash(scope=scope, serial=serial, **firmware.keywords())
    out.result(result.to_json())
    out.say(f"Flashed {firmware_text(result.firmware)}", "bold")
    out.fields({"scope": f"{result.scope} {result.serial}", "board": result.firmware.target.title})
