"""Which files the parts of a variant came from, by the image's debug information. It needs no sources."""

from ladderlab.firmware.catalog import VARIANTS
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.variant import Parts


def part_files(firmware: Firmware) -> dict[str, str]:
    """For each part, the file that defines its function."""
    program = firmware.program
    return {part: program.locate(program.symbol(f"ladder_{part}")).file for part in Parts.model_fields}


def is_built_in(file: str) -> bool:
    """Whether one of `part_files` is one of ours."""
    folder, _, name = file.partition("/")
    return folder == VARIANTS.name and (VARIANTS / name).is_file()
