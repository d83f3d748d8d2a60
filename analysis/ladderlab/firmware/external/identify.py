"""Which core an image was built for, and by which compiler."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import Target, load_target
from ladderlab.firmware.elf import MAX_FILE_BYTES, Program
from ladderlab.firmware.external.interface import CORES

_TARGETS = {"armv6m": "stm32f0", "armv7em": "stm32f4", "avr": "xmega", "msp430x": "msp430"}
_MODELLED = "The simulator has the Cortex-M0, M0+ and M4, the XMEGA with 128 KB or more, and the MSP430X"

# Values of Tag_CPU_arch in Arm's "Addenda to the ABI", and of Tag_FP_arch for the M7's FPv5.
_ARM_CORES = {11: "armv6m", 12: "armv6m", 13: "armv7em"}
_ARM_OTHERS = {
    16: "a Cortex-M23 (ARMv8-M)",
    17: "a Cortex-M33 (ARMv8-M)",
    21: "a Cortex-M55 or M85 (ARMv8.1-M)",
}
_ARMV7, _FPV5 = 10, (7, 8)
# The XMEGAs whose return addresses take three bytes, as e_flags numbers them.
_AVR_CORES = (106, 107)
_MSP430_ATTRIBUTES = re.compile(rb"mspabi\x00\x01.{4}((?:..)*)", re.DOTALL)
_MSP430_MODELS = {6: "code", 8: "data"}


def choose_target(program: Program, function: str, asked: str | None) -> Target:
    """The target whose core and leakage model run this image: the one `asked` for, if it can."""
    try:
        core = {"arm": _arm_core, "avr": _avr_core, "msp430": _msp430_core}[program.machine](
            program, function
        )
    except InputError:
        raise
    except Exception as error:  # pyelftools fails in many ways on a damaged file
        raise InputError(f"{program.path} has damaged build attributes ({error})") from error
    if asked is None:
        if core is None:
            raise InputError(
                f"{program.path} does not say which Arm core it is for: give --target stm32f4 for an M4, "
                "or --target stm32f0 for an M0 or M0+. No other is modelled"
            )
        return load_target(_TARGETS[core])
    target = load_target(asked)
    # An M4 runs the code of an M0.
    runs_on = ("armv6m", "armv7em") if core in (None, "armv6m") else (core,)
    if target.chip["core"] not in runs_on:
        raise InputError(
            f"{program.path} is for the wrong architecture: it has {CORES.get(core or '', 'Arm')} code, and "
            f"{target.name} has a {CORES[target.chip['core']]} core. Leave out --target"
        )
    return target


def _refuse(program: Program, what: str) -> InputError:
    return InputError(f"{program.path} is for {what}, so a verdict here would not hold for it. {_MODELLED}")


def _arm_core(program: Program, function: str) -> str | None:
    tags: dict[str, Any] = {}
    for section in program.open().iter_sections("SHT_ARM_ATTRIBUTES"):
        for vendor in section.iter_subsections("aeabi"):  # type: ignore[attr-defined]
            for part in vendor.iter_subsubsections():
                tags |= {attribute.tag: attribute.value for attribute in part.iter_attributes()}
    if "TAG_CPU_ARCH" not in tags:
        return None
    architecture = tags["TAG_CPU_ARCH"]
    # GCC writes the architecture as the CPU's name. Only its debug information tells an M7 from an M4.
    names = f"{tags.get('TAG_CPU_NAME', '')} {_producer(program, function)}".lower()
    if architecture == _ARMV7 and tags.get("TAG_CPU_ARCH_PROFILE") == ord("M"):
        raise _refuse(program, "a Cortex-M3, whose long multiplications take a time that depends on the data")
    if architecture not in _ARM_CORES:
        raise _refuse(program, _ARM_OTHERS.get(architecture, "an Arm core that is not a Cortex-M"))
    if "cortex-m7" in names or tags.get("TAG_FP_ARCH") in _FPV5:
        raise _refuse(program, "a Cortex-M7, which has caches and issues two instructions at once")
    return _ARM_CORES[architecture]


def _avr_core(program: Program, function: str) -> str:
    family = program.open()["e_flags"] & 0x7F
    if family not in _AVR_CORES:
        name = f"avrxmega{family - 100}" if family > 100 else f"avr{family}"
        raise _refuse(program, f"an AVR of the family {name}, which has another memory map or stack layout")
    return "avr"


def _msp430_core(program: Program, function: str) -> str:
    if found := _MSP430_ATTRIBUTES.search(_section(program, ".MSP430.attributes")):
        tags = dict(zip(found[1][::2], found[1][1::2], strict=True))
        for tag, model in _MSP430_MODELS.items():
            if tags.get(tag, 1) > 1:
                raise InputError(
                    f"{program.path} uses the MSP430X's large {model} model, and functions are called here "
                    "with 16-bit addresses: build it with the small model"
                )
    return "msp430x"


def _section(program: Program, name: str) -> bytes:
    section = program.open().get_section_by_name(name)
    return b"" if section is None or section.data_size > MAX_FILE_BYTES else bytes(section.data())


def _producer(program: Program, function: str) -> str:
    """The compiler and options of the function's own source file, if the debug information has them."""
    with suppress(Exception):
        elf = program.open()
        if sum(section.data_size for section in elf.iter_sections()) <= 4 * MAX_FILE_BYTES:
            dwarf = elf.get_dwarf_info(follow_links=False)
            ranges = dwarf.get_aranges()
            if ranges and (offset := ranges.cu_offset_at_addr(program.symbol(function))) is not None:
                unit = dwarf.get_CU_at(offset).get_top_DIE()
                return str(unit.attributes["DW_AT_producer"].value.decode("utf-8", "replace"))
    return ""


def _short(text: str) -> str | None:
    """Such as "GCC 12.2.1" from any of the ways in which a compiler signs its work."""
    for name, pattern in (
        ("GCC", r"GCC: \(.*\) (\d[\d.]*)|GNU C\S* (\d[\d.]*)"),
        ("clang", r"clang version (\d[\d.]*)"),
    ):
        if found := re.search(pattern, text):
            return f"{name} {found[1] or found[2]}"
    return None


def compiler_of(program: Program, function: str) -> str:
    """That of the function if the image tells; otherwise every compiler that had a part in the image."""
    producer = _producer(program, function)
    if name := _short(producer):
        return " ".join([name, *re.findall(r"(?<!\S)-O\w*", producer)[-1:]])
    comments = []
    with suppress(Exception):
        comments = _section(program, ".comment").decode("utf-8", "replace").split("\0")
    names = dict.fromkeys(filter(None, map(_short, comments)))
    other = producer or next((text for text in comments if text and not text.startswith("Linker")), "")
    return " and ".join(list(names)[:3]) or re.sub(r"[^ -~]", "?", other)[:60] or "an unknown compiler"
