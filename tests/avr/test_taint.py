"""Secrets are followed through registers, flags, the multiplier and memory."""

import random
import struct

import numpy as np
import pytest

from ladderlab.rigs.sim.engine import Call, Job, Outcomes
from support.avr import RAM, assemble, power_on

# r16 is secret. r17 is public.
PROLOGUE = f"lds r16, {RAM}; ldi r17, 0x35;"
BRCS, BREQ, BRMI, BRVS, BRLT, BRHS, BRTS = (f".short {0xF000 + bit}" for bit in range(7))


def call(secrets):
    return Job(Call(0, [], RAM + 0x200, [(RAM, secrets)], (RAM + 1, 8)), len(secrets), 10_000, 1)


def findings(code, secret=0x5A):
    ((found, complete, *_),) = power_on(code).audit(call(np.array([[secret]], np.uint8)), 0, [(RAM, 1)], None)
    assert complete
    return found


CASES = {
    f"add r17, r16; {BRCS}": ["branch"],
    f"cpi r16, 5; {BRLT}": ["branch"],
    f"mul r16, r16; {BRCS}": ["branch"],
    f"cp r16, r17; cpc r17, r17; {BREQ}": ["branch"],
    f"bst r16, 2; {BRTS}": ["branch"],
    f"lsr r16; in r0, 0x3f; clc; out 0x3f, r0; {BRCS}": ["branch"],
    "mul r16, r17; sbrc r1, 0; nop": ["skip"],
    "cpse r16, r17; nop": ["skip"],
    "lsl r16; sbc r17, r17; sbrs r17, 7; nop": ["skip"],
    "push r16; pop r17; out 1, r17; sbic 1, 3; nop": ["skip"],
    "mov r30, r16; ldi r31, 0x21; ld r0, Z; sbrs r0, 0; nop": ["address", "skip"],
    "mov r26, r16; ldi r27, 0x22; st X+, r17": ["address"],
    "mov r30, r16; clr r31; lpm": ["address"],
    "sts 0x604, r16": ["peripheral"],
    # What only looks secret.
    f"eor r16, r16; {BREQ}": [],
    f"sub r16, r16; {BRCS}": [],
    f"add r16, r17; dec r17; {BREQ}; {BRLT}": [],
    f"lsl r16; tst r17; {BRVS}; {BRLT}": [],
    f"lsr r16; clc; {BRCS}": [],
    "andi r16, 0x0e; sbrs r16, 0; nop": [],
    "andi r16, 0x40; lsl r16; sbrs r16, 6; nop": [],
    "cpse r16, r16; nop": [],
}


def test_findings_are_exactly_these():
    codes = assemble(*(f"{PROLOGUE} {text}; ret" for text in CASES))
    found = {text: [kind for _, kind, _ in findings(code)] for text, code in zip(CASES, codes, strict=True)}
    assert found == CASES


@pytest.mark.parametrize("seed", range(2))
def test_a_bit_that_varies_with_the_secret_is_never_called_public(seed):
    """Random arithmetic runs on all 256 secrets, in lanes as alone. A skip then tests each result bit."""
    rng = random.Random(seed)
    binary = ["add", "adc"] * 4 + ["sub", "sbc", "and", "or", "eor", "cp", "cpc", "mov", "mul", "fmulsu"]
    forms = [f"{name} {{d}}, {{r}}" for name in binary]
    forms += [f"{name} {{d}}, {{k}}" for name in ("subi", "sbci", "andi", "ori", "cpi", "andi")]
    forms += [f"{name} {{d}}" for name in ("com", "neg", "swap", "inc", "dec", "asr", "lsr", "ror")]
    forms += ["bst {d}, 3", "bld {d}, 6", "movw r24, r16", "adiw r24, 33", "sbiw r24, 9", "out 0x3f, {d}"]
    results = ["r0", "r1", "r16", "r17", "r18", "r24", "r25", "r2"]
    epilogue = "in r2, 0x3f;" + "".join(f"sts {RAM + 1 + i}, {name};" for i, name in enumerate(results))
    epilogue += "".join(f"sbrs {name}, {bit}; nop;" for name in results for bit in range(8)) + "ret"

    def instruction():
        d, r = rng.choices(["r16", "r17", "r18"], k=2)
        return rng.choice(forms).format(d=d, r=r, k=rng.getrandbits(8)) + ";"

    bodies = ["".join(instruction() for _ in range(rng.randint(1, 8))) for _ in range(150)]
    public_bits = 0
    for body, code in zip(bodies, assemble(*(PROLOGUE + body + epilogue for body in bodies)), strict=True):
        first_skip = len(code) - 2 - 4 * 64
        without_skips = power_on(code[:first_skip] + struct.pack("<H", 0x9508))
        rows = Outcomes(*without_skips.run(call(np.arange(256, dtype=np.uint8)[:, None]))).replies
        alone = Outcomes(*without_skips.run(call(np.array([[3], [200]], np.uint8)))).replies
        assert (rows[[3, 200]] == alone).all(), body
        bits = np.unpackbits(rows, axis=1, bitorder="little")
        varying = set(np.flatnonzero((bits != bits[0]).any(axis=0)).tolist())
        secret = {(address - first_skip) // 4 for address, _, _ in findings(code, rng.getrandbits(8))}
        assert varying <= secret, body
        public_bits += 64 - len(secret)
    assert public_bits > 150 * 24
