"""What the Cortex-M3, M23 and M33 have and lack, and the M3's multiplier."""

import re
import shutil
import subprocess

import pytest

from ladderlab import _engine
from support.thumb import (
    ARMV8,
    COMPUTATIONS,
    FLASH,
    M33,
    RAM,
    SP,
    TRANSFERS,
    assemble,
    assemble_each,
    powered,
)

CPUS = {
    "m0": ["-mcpu=cortex-m0"],
    "m3": ["-mcpu=cortex-m3"],
    "m4": ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"],
    "m23": ["-mcpu=cortex-m23"],
    "m33": ["-mcpu=cortex-m33", "-mfpu=fpv5-sp-d16"],
    "m33-nodsp": ["-mcpu=cortex-m33+nodsp", "-mfpu=fpv5-sp-d16"],
}


def started(core, line, registers=()):
    machine = powered(core, assemble(line, M33))
    machine.pc, machine.registers = FLASH, [*registers, *[0] * (SP - len(registers)), RAM + 2048]
    return machine


@pytest.mark.parametrize("core", CPUS)
def test_a_core_has_what_the_gnu_assembler_allows_it(core, tmp_path, missing):
    if not shutil.which("arm-none-eabi-as"):
        missing("arm-none-eabi-as (the package binutils-arm-none-eabi)")
    snippets = [*COMPUTATIONS, *TRANSFERS, *ARMV8, "b.w 1f; 1:", "cbz r0, 1f; nop; 1:", "dmb", "it eq; nopeq"]
    # The assembler lets any core name any special register, and wants a larger FPU for vmov.32.
    lines = [line.replace("?", "") for line in snippets if not re.search(r"msr|mrs|vmov\?\.32", line)]
    source = tmp_path / "lines.s"
    source.write_text("\n".join([".syntax unified; .thumb", *lines, ""]), encoding="utf-8")
    command = ["arm-none-eabi-as", *CPUS[core], source, "-o", tmp_path / "lines.o"]
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    theirs = {lines[int(number) - 2] for number in re.findall(r":(\d+): Error", errors)}

    code, spans = assemble_each(lines, flags=M33)
    origin, ours = powered(core, code), set()
    for line, (start, end) in zip(lines, spans, strict=True):
        machine = origin.snapshot()
        machine.pc, machine.registers = start, [0] * 5 + [RAM + 1024] + [0] * 7 + [RAM + 2048]
        try:
            while machine.pc != end:
                machine.step()
        except _engine.Failure as failure:
            assert "lack" in failure.args[2], line  # noqa: PT017
            ours.add(line)
    assert ours == theirs
    assert bool(ours) == (core != "m33")


@pytest.mark.parametrize("core", ["m23", "m33"])
@pytest.mark.parametrize(
    "line",
    [
        "sg",
        "bxns r1",
        "blxns r1",
        "tt r0, r1",
        "ttt r0, r1",
        "tta r0, r1",
        "ttat r0, r1",
        "vlstm r1",
        "vlldm r1",
    ],
)
def test_trustzone_is_refused_by_name(core, line):
    with pytest.raises(_engine.Failure, match=f"is {line.split()[0].upper()}, and TrustZone"):
        started(core, line).step()


@pytest.mark.parametrize(
    ("core", "line", "message"),
    [
        ("m33", "mrs r0, msp_ns", "Non-secure register, and TrustZone"),
        ("m4", "mrs r0, msplim", "of ARMv8-M"),
        ("m23", "mrs r0, basepri", "Main Extension"),
        ("m3", "msr apsr_g, r0", "DSP extension"),
        ("m23", "ldr r1, [r0]", "misaligned"),
        ("m33", "lda r1, [r0]", "misaligned"),
        ("m33", "stlh r1, [r0]", "misaligned"),
    ],
)
def test_refusals(core, line, message):
    with pytest.raises(_engine.Failure, match=message):
        started(core, line, [RAM + 1]).step()


@pytest.mark.parametrize("core", ["m23", "m33"])
def test_the_stack_stops_at_its_limit(core):
    machine = started(core, "msr msplim, r0; push {r0, r1}; push {r0}", [RAM + 2040])
    machine.step()
    machine.step()
    with pytest.raises(_engine.Failure, match="0x200007f4, below the limit 0x200007f8 in MSPLIM"):
        machine.step()


SMALL, WIDE = 0x7FFF, 0x12345678


@pytest.mark.parametrize(
    ("core", "line", "cycles"),
    [
        ("m3", "mul r0, r1, r2", [1, 1, 1, 1, 1]),
        ("m3", "mla r0, r1, r2, r3", [2, 2, 2, 2, 2]),
        ("m3", "umull r0, r3, r1, r2", [3, 3, 4, 5, 5]),
        ("m3", "smull r0, r3, r1, r2", [3, 3, 4, 5, 3]),
        ("m3", "umlal r0, r3, r1, r2", [4, 4, 5, 7, 7]),
        ("m3", "smlal r0, r3, r1, r2", [4, 4, 5, 7, 4]),
        ("m33", "umlal r0, r3, r1, r2", [1, 1, 1, 1, 1]),
        *((core, "udiv r0, r1, r2", [2, 5, 8, 5, 5]) for core in ("m3", "m23", "m33")),
        *((core, "lda r0, [r4]", [2] * 5) for core in ("m23", "m33")),
    ],
)
def test_cycles_by_operands(core, line, cycles):
    found = []
    for a, b in ((0, WIDE), (SMALL, SMALL), (WIDE, SMALL), (WIDE, WIDE), (2**32 - 5, 2**32 - 9)):
        machine = started(core, line, [0, a, b, 0, RAM])
        before = machine.cycles
        machine.step()
        found.append(machine.cycles - before)
    assert found == cycles


@pytest.mark.parametrize("line", ["umullne r0, r3, r1, r2", "mlane r0, r1, r2, r3"])
def test_a_slow_multiplication_whose_condition_fails_takes_one_cycle(line):
    machine = started("m3", line, [0, WIDE, WIDE])
    machine.step()
    before = machine.cycles
    machine.step()
    assert (machine.cycles - before, machine.registers[0]) == (1, 0)
