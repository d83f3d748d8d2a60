"""Every instruction gives the same in vector lanes as alone, and never hides a secret."""

import random

import numpy as np
import pytest

from ladderlab.firmware.catalog import load_target
from ladderlab.rigs.sim.engine import Call, Job, Outcomes, Recording, load_image
from ladderlab.rigs.sim.probe import probe_for
from support.thumb import (
    CHIPS,
    COMPUTATIONS,
    CONDITIONS,
    FLASH,
    RAM,
    TRANSFERS,
    assemble,
    assemble_each,
    random_word,
)

STATE_BYTES = 1024


def calling(function, rows):
    call = Call(function, [RAM], RAM + 2 * STATE_BYTES, [(RAM, rows)], (RAM, STATE_BYTES))
    return Job(call, len(rows), 100_000, 1)


def random_rows(rng, count):
    words = [[random_word(rng) for _ in range(STATE_BYTES // 4)] for _ in range(count)]
    return np.array(words, "<u4").view(np.uint8)


def program(rng, lines, *, addresses_differ):
    """Runs each line on fresh operands, and adds what it leaves to a checksum in r9."""
    text = ["push {lr}; mov r7, r0"]
    for line in lines:
        text += [f"addw r8, r7, #{4 * rng.randrange(240)}; ldm r8, {{r0-r4, r6}}; msr apsr_nzcvqg, r6"]
        text += ["and r5, r6, #0xF0; and r6, r6, #3" if addresses_differ else "mov r5, #0; mov r6, #1"]
        text += ["add r5, r7; add r5, #512", line, "mrs r1, apsr; vmov r2, s1"]
        text += [f"add r9, {register}, r9, ror #7" for register in ("r0", "r1", "r2", "r3", "r5")]
    return assemble(";".join([*text, "str r9, [r7]; pop {pc}"]))


def record(simulator, rows, cycles):
    traces = np.zeros((len(rows), cycles), np.int16)
    probe, seeds = probe_for(load_target("stm32f4").leakage, noise=0), np.zeros((len(rows), 32), np.uint8)
    outcomes = Outcomes(
        *simulator.run(calling(FLASH, rows), Recording(probe, 0, cycles, seeds, True, traces))
    )
    assert not outcomes.failures
    return np.hstack([traces, outcomes.replies, outcomes.cycles[:, None]])


STEADY = [line for line in COMPUTATIONS if "div" not in line]
PREDICABLE = [line for line in STEADY if not line.startswith(("mrs", "msr", "vmov? d0"))]


@pytest.mark.parametrize(
    ("lines", "conditional", "addresses_differ"),
    [
        (STEADY + TRANSFERS, False, False),
        (PREDICABLE, True, False),
        ([line for line in TRANSFERS if "r6]" not in line or "b?" in line], False, True),
        # These part the lanes, a few at a time.
        (["udiv? r0, r1, r2", "ldr? r0, [r5, r6]"], False, True),
        (["ldr? r0, [r5]", "b? 1f; adds r0, #1; 1:", "stm? r5!, {r0, r1}"], True, False),
    ],
)
def test_lanes_equal_runs_alone(lines, conditional, addresses_differ):
    rng = random.Random(1)
    lines = [line.replace("?", rng.choice(CONDITIONS) * conditional) for line in lines]
    simulator = load_image(CHIPS["m4"], [(FLASH, program(rng, lines, addresses_differ=addresses_differ))])
    rows, cycles = random_rows(rng, 70), 30 * len(lines)
    together = record(simulator, rows, cycles)
    assert len(np.unique(together, axis=0)) == len(rows)
    np.testing.assert_array_equal(together, np.vstack([record(simulator, row[None], cycles) for row in rows]))


@pytest.mark.parametrize("seed", range(4))
def test_flags_that_are_read_survive_the_writes_that_are_left_out(seed):
    rng = random.Random(seed)
    writers = [
        "adds r0, r0, r1",
        "adcs r1, r2",
        "subs r2, r2, r3",
        "sbcs r3, r0",
        "eors r0, r2",
        "muls r1, r3, r1",
    ]
    writers += [
        "lsls r2, r0, #3",
        "lsrs r3, r1, #1",
        "movs r4, #0",
        "uxth r4, r0",
        "ldr r3, [r7, #8]",
        "mov r8, r0",
    ]
    readers = [f"add{condition} r1, r1, #1" for condition in CONDITIONS]
    readers += ["mrs r5, apsr; add r9, r5, r9, ror #7", "b 1f; adds r0, r0, r1; 1:", "eorsmi r0, r1"]
    lines = [
        ";".join([*rng.choices(writers, k=rng.randrange(1, 6)), rng.choice(readers)]) for _ in range(300)
    ]
    simulator = load_image(CHIPS["m4"], [(FLASH, program(rng, lines, addresses_differ=False))])
    rows, cycles = random_rows(rng, 16), 40 * len(lines)
    alone = np.vstack([record(simulator, row[None], cycles) for row in rows])
    np.testing.assert_array_equal(record(simulator, rows, cycles), alone)


SECRET = RAM + 512
# r1 and the flags get secret bits where the word after the public operands says so.
PROLOGUE = """push {lr}; mov r7, r0; ldm r7, {r0-r6}; ldrd r8, r9, [r7, #512]; and r8, r5; and r9, r5
eor r1, r8; eor r6, r9; msr apsr_nzcvqg, r6"""
REPORT = ";".join(
    [
        "mrs r1, apsr; stm r7, {r0, r1, r3}",
        *(
            f"lsls.w r8, {register}, #{31 - bit}; bmi.w 1f; 1:"
            for register in ("r0", "r1", "r3")
            for bit in range(32)
        ),
        "pop {pc}",
    ]
)


def secret_bits(lines, rows):
    """For each line: which bits of r0, the APSR and r3 are marked, which differ, and the findings."""
    code, spans = assemble_each([f"{PROLOGUE}; {line}; ldr pc, [r7, #28]" for line in lines])
    report = FLASH + len(code)
    simulator = load_image(CHIPS["m4"], [(FLASH, code + assemble(REPORT))])
    rows.view("<u4")[:, 7] = report | 1
    for line, (start, _) in zip(lines, spans, strict=True):
        (findings, complete, *_, outcome), *_ = simulator.audit(
            calling(start, rows[:1]), start, [(SECRET, 8)], None
        )
        assert complete, (line, Outcomes(*outcome).failures)
        marked = sum(1 << (address - report - 8) // 8 for address, _, _ in findings if address >= report)
        results = Outcomes(*simulator.run(calling(start, rows))).replies[:, :12]
        varying = int.from_bytes(np.bitwise_or.reduce(results ^ results[0]).tobytes(), "little")
        yield line, marked, varying, [kind for address, kind, _ in findings if address < report]


def rows_with_secret(rng, mask):
    rows = random_rows(rng, 32)
    rows[:, :512] = rows[0, :512]
    rows.view("<u4")[:, 5] = mask
    return rows


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize("mask", [1, 0x20, 0x8000, 0x2000_0000, 0x4001_0000, 0x8000_0000, 0xFFFF_FFFF])
def test_a_bit_that_depends_on_a_secret_is_marked(mask, conditional):
    rng = random.Random(conditional)
    lines = [line.replace("?", rng.choice(CONDITIONS) * conditional) for line in COMPUTATIONS]
    # With r1 and r2 exchanged, the secret is the second operand.
    lines += [line.replace("r1", "@").replace("r2", "r1").replace("@", "r2") for line in lines]
    for line, marked, varying, findings in secret_bits(lines, rows_with_secret(random.Random(mask), mask)):
        assert findings or not varying & ~marked, line


def test_what_is_reported_and_what_is_not():
    expected = {
        "udiv r0, r1, r2": ["variable-time"],
        "cbz r1, 1f; nop; 1:": ["branch"],
        "and r1, #4; ldr r0, [r7, r1]": ["address"],
        "and r1, #4; add r1, r7; stm r1, {r0}": ["address"],
        "cmp r1, r2; ldreq r0, [r7]": ["skip"],
        "cmp r1, r2; moveq r0, #1": [],
        "umaal r0, r3, r1, r1; lsl r0, r1": [],
        "eors r1, r1; beq 1f; 1:": [],
        "cmp r2, r2; sbcs r1, r1; beq 1f; 1:": [],
        "lsrs r1, #24; cmp r1, #256; bhs 1f; 1:": [],
    }
    found = secret_bits(list(expected), rows_with_secret(random.Random(1), 0xFFFF_FFFF))
    assert {line: findings for line, _, _, findings in found} == expected
