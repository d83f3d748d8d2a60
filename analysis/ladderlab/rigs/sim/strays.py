"""What to tell the user when another toolchain's image reaches outside its flash and RAM."""

from __future__ import annotations

import re
from multiprocessing import parent_process

from ladderlab import _engine
from ladderlab.core.errors import warn
from ladderlab.core.wording import counted, listed, option
from ladderlab.firmware.calling import GENERATOR_NAME, PREFIX
from ladderlab.firmware.foreign import ForeignProgram
from ladderlab.firmware.image import Firmware

_ACCESS = re.compile(r"a (read|write|jump) (?:of|to) (?:the unmapped address )?(0x[0-9a-f]+)")
_GENERATORS = (0x5006_0800, 0x4002_5000, 0x420C_0800, 0x520C_0800, 0x4802_1800, 0x4000_D000, 0x4200_2800)
"""The first registers of the random generators of the STM32s, the nRF52 and the SAM D5x."""
_GENERATOR_BYTES = 0x400
_NRF52_VALUE = 0x4000_D508
_NEAR_NULL = 0x100
_WRITES_SHOWN = 3


def advice(firmware: Firmware, instruction: int, message: str) -> str | None:
    """What helps with the access that the engine's `message` tells of, if anything is known to."""
    program, found = firmware.program, _ACCESS.match(message)
    assert isinstance(program, ForeignProgram)
    if not found:
        return None
    access, address = found[1], int(found[2], 16)
    if address < _NEAR_NULL and not any(address in it for it in program.memory.peripherals):
        return (
            "That looks like a null pointer. If the image's start-up code or `main` would have set it, "
            f"call a function that does so with {option('setup')}"
        )
    if access == "jump":
        if any(address in it for it in program.memory.rams):
            return "Code runs in RAM only where a section of the image puts it, such as .ramfunc"
        return "Only the image's own code is simulated, and no ROM or bootloader: link that function in"
    if any(address in it for it in program.memory.peripherals):
        return _for_a_peripheral(firmware, instruction, address) if access == "read" else None
    if firmware.target.core.data_offset:
        return "The image has no RAM there"
    return (
        "The image has no section there. If the pointer is right and the chip has RAM there, name its bounds "
        "with a pair of the linker's symbols, such as __ram2_start and __ram2_end"
    )


def _for_a_peripheral(firmware: Firmware, instruction: int, address: int) -> str:
    program = firmware.program
    function = program.locate(instruction).function
    names = [function, *(call.function for call in program.inlined_at(instruction))]
    is_generator = address == _NRF52_VALUE or any(0 <= address - it < _GENERATOR_BYTES for it in _GENERATORS)
    is_under_test = program.function_start(instruction) == program.symbol(firmware.function)
    is_generator |= any(map(GENERATOR_NAME.search, names[is_under_test:]))
    stub = "with a constant or a variable in place of this register"
    has_ours = firmware.own is not None and firmware.own.rng_function
    if not is_generator or has_ours or function.startswith(PREFIX):
        return (
            f"Its value cannot be known, and changing a register with |= or &= reads it too. Build the image "
            f"{stub}, or test a {option('function')} that does not reach it"
        )
    if is_under_test:
        return (
            "If this is a hardware generator, read it in a function that is not inlined, and name that with "
            f"{option('rng_function')}. Otherwise build the image {stub}"
        )
    return (
        f"If this is a hardware generator, name {function}, or the function that draws from it, with "
        f"{option('rng_function')}. Otherwise build the image {stub}"
    )


def tell_of_writes(firmware: Firmware, engine: _engine.Simulator) -> None:
    """Warn once for each image. The process that starts a worker has made runs of its own."""
    program = firmware.program
    assert isinstance(program, ForeignProgram)
    if program.has_warned or not (writes := engine.ignored_writes()) or parent_process():
        return
    program.has_warned = True
    first = {address: instruction for instruction, address in reversed(writes)}
    places = [
        f"{address:#x} in {program.locate(first[address])}" for address in sorted(first)[:_WRITES_SHOWN]
    ]
    if rest := len(first) - len(places):
        places.append(counted(rest, "more register"))
    warn(
        f"writes to peripherals that are not simulated are ignored, such as {listed(places)}. "
        "What those peripherals would do, and the power that they would draw, is in no result"
    )
