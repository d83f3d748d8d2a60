from ladderlab.cli.options import BuildOptions
from ladderlab.cli.output import Output
from ladderlab.cli.summary import firmware_text


def command(options: BuildOptions, out: Output) -> None:
    """Compile and link firmware."""
    from ladderlab.api.build import build

    firmware = build(**options.given())
    flash = sum(len(content) for _, content in firmware.program.segments)
    hex_file = firmware.hex if firmware.hex.exists() else None
    out.result({"elf": firmware.elf, "hex": hex_file, "flash_bytes": flash, **firmware.describe()})
    out.say(firmware_text(firmware), "bold")
    out.fields({"ELF": firmware.elf, "HEX": hex_file, "flash": f"{flash:,} bytes"})
