"""The MSP430 from before the MSP430X: its cycles beside mspdebug's simulator, and what it lacks."""

import re
import shutil
import subprocess

import pytest

import ladderlab
from ladderlab import _engine
from ladderlab.core.errors import SimulationError
from support import msp430_random as makers
from support.msp430 import NOP, PC, RAM, load, pack, registers, run, start, store

MPY, MAC, OP2, RESLO, SUMEXT, MPY32L, OP2L, RES0 = 0x4C0, 0x4C4, 0x4C8, 0x4CA, 0x4CE, 0x4D0, 0x4E0, 0x4E4


def cycles(words, values, timing="series-1"):
    live = start(words, values, timing=timing)
    live.step()
    return live.cycles


def cycles_on_mspdebug(cases):
    commands = ["simio add tracer clock"]
    for case in cases:
        commands += [f"mw {case.pc:#x} {pack(case.words).hex(' ')}"]
        commands += [f"set {number} {value:#x}" for number, value in (case.values | {PC: case.pc}).items()]
        commands += ["simio config clock clear", "step", "simio info clock"]
    script = "\n".join(commands) + "\n"
    done = subprocess.run(
        ["mspdebug", "-n", "-q", "sim"], input=script, text=True, capture_output=True, check=True
    )
    return [int(count) for count in re.findall(r"^MCLK: +(\d+)", done.stdout, re.MULTILINE)]


def test_cycles_of_random_instructions(missing):
    if not shutil.which("mspdebug"):
        missing("mspdebug")
    forms = [makers.two_operands, makers.one_operand, makers.branch] * 4 + [makers.jump, makers.reti]
    cases = makers.draw(lambda case: case.rng.choice(forms)(case), 500)
    for case, ours, theirs in zip(
        cases, makers.cycles_on_engine(cases, "series-1"), cycles_on_mspdebug(cases), strict=True
    ):
        # mspdebug charges a generated constant as the addressing mode that encodes it.
        assert ours == theirs or "constant" in case.tags, f"{case}: {case.tags}"


@pytest.mark.parametrize("opcode", [0x5005, 0x5085, 0x1200, 0x1280], ids=["add", "to memory", "push", "call"])
def test_generated_constants_count_as_registers(opcode):
    shift = 8 * (opcode >= 0x4000)
    sources = [(4, 0), (3, 0), (3, 1), (3, 2), (3, 3), (2, 2), (2, 3)]
    counts = {cycles([opcode | register << shift | mode << 4, 0], {5: RAM}) for register, mode in sources}
    assert len(counts) == 1


def test_the_papers_inner_loop_takes_13_cycles():
    # mov @r12+, &MAC; mov @r13+, &OP2; add r4, r5; add @r14, r6
    words = [0x4CB2, MAC, 0x4DB2, OP2, 0x5405, 0x5E26]
    assert run(words, {12: RAM, 13: RAM, 14: SUMEXT}, timing="series-1").cycles == 13


@pytest.mark.parametrize(
    ("words", "gain"),
    [
        ([0x4485, 0], 1),  # mov r4, 0(r5)
        ([0x44B5, 0], 1),  # mov @r4+, 0(r5)
        ([0x3C05], 1),  # jmp
        ([0x2405], 1),  # jz, not taken
        ([0x1224], 1),  # push @r4
        ([0x1214, 0], 1),  # push 0(r4)
        ([0x12B0, 0x4400], 1),  # call #0x4400
        ([0x5485, 0], 0),  # add r4, 0(r5)
        ([0x4425], 0),  # mov @r4, r5
        ([0x4130], 0),  # ret
    ],
)
def test_what_the_extension_gains(words, gain):
    values = {4: RAM, 5: RAM}
    assert cycles(words, values) - cycles(words, values, "series-1-mac") == gain


@pytest.mark.parametrize("timing", ["series-1", "series-1-mac"])
@pytest.mark.parametrize(
    "words",
    [[0x156A], [0x1764], [0x0155], [0x04C5], [0x0110], [0x1344], [0x1840, 0x4405], [0x184F, 0x1105]],
    ids=["pushm", "popm", "rram", "mova", "reta", "calla", "movx", "rpt"],
)
def test_msp430x_instructions_are_refused(words, timing):
    with pytest.raises(_engine.Failure, match=f"{words[0]:#06x} is an MSP430X instruction"):
        cycles(words, {}, timing)


@pytest.mark.parametrize("words", [store(1, MPY32L), store(1, OP2L), load(RES0, 4)])
def test_32_bit_products_are_refused(words):
    with pytest.raises(_engine.Failure, match="multiplier for 32-bit products"):
        cycles(words, {})


def test_16_bit_products_work():
    live = run([*store(3, MPY), *store(5, OP2), NOP, *load(RESLO, 4)], timing="series-1")
    assert registers(live)[4] == 15


@pytest.mark.slow
def test_an_image_that_needs_the_msp430x_is_told_what_runs():
    with pytest.raises(
        SimulationError, match=r"series-1 MSP430 does not have\. .*field='mpy16'.*curve='secp"
    ):
        ladderlab.run(target="msp430", variant="base", key="11" * 32, timing="series-1")
