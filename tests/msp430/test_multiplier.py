"""The MPY32 against Python's integers and TI's table of latencies (SLAU367, chapter 5)."""

import itertools
import random

import pytest

from ladderlab import _engine
from support.msp430 import NOP, load, registers, run, store

MPY, MPYS, MAC, MACS, OP2, RESLO, RESHI, SUMEXT = range(0x4C0, 0x4D0, 2)
MPY32L, MAC32L, OP2L, OP2H, CONTROL = 0x4D0, 0x4D8, 0x4E0, 0x4E2, 0x4EC
RESULTS = RES0, RES1, RES2, RES3 = range(0x4E4, 0x4EC, 2)
DELAY, DELAY_32 = 0x100, 0x200


def start_product(a, b, widths, mode=0):
    first = store(a, MPY + 2 * mode)
    if widths[0] == 32:
        first = store(a, MPY32L + 4 * mode) + store(a >> 16, MPY32L + 4 * mode + 2)
    return first + (store(b, OP2) if widths[1] == 16 else store(b, OP2L) + store(b >> 16, OP2H))


def read_all(words, addresses):
    reads = [word for index, address in enumerate(addresses) for word in load(address, 4 + index)]
    values = registers(run([*words, *[NOP] * 8, *reads]))
    return [values[4 + index] for index in range(len(addresses))]


@pytest.mark.parametrize("widths", list(itertools.product((16, 32), repeat=2)))
@pytest.mark.parametrize("mode", range(4))
def test_products(mode, widths):
    rng = random.Random(mode)
    signed, accumulates, bits = mode & 1, mode & 2, 32 if widths == (16, 16) else 64

    def draw(bits):
        return rng.choice(
            (0, 1, 2**bits - 1, 2 ** (bits - 1), 2 ** (bits // 2) - 1, *[rng.getrandbits(bits)] * 3)
        )

    for _ in range(80):
        a, b, before = draw(widths[0]), draw(widths[1]), draw(64)
        x, y = (
            value - (signed & value >> (width - 1)) * 2**width
            for value, width in zip((a, b), widths, strict=True)
        )
        total = x * y % 2**bits + (before % 2**bits if accumulates else 0)
        negative = signed & total >> (bits - 1)
        carry = total >> bits if accumulates else negative

        preset = [word for index in range(4) for word in store(before >> 16 * index, RESULTS[index])]
        results = RESULTS[: bits // 16]
        *words, extension, control = read_all(
            preset + start_product(a, b, widths, mode), [*results, SUMEXT, CONTROL]
        )
        assert sum(word << 16 * index for index, word in enumerate(words)) == total % 2**bits
        assert extension == (0xFFFF * negative if signed else carry)
        assert control == carry | mode << 4 | (widths[0] == 32) << 6 | (widths[1] == 32) << 7


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (store(0xFE, MPYS, byte=True) + store(3, OP2, byte=True), [0xFFFA, 0xFFFF, 0xFFFF, 0xFFFF]),
        (store(0xFE, MPY, byte=True) + store(3, OP2, byte=True), [0x02FA, 0, 0, 0]),
        (store(7, MPY) + store(2, OP2) + store(3, OP2), [21, 0, 0, 0]),  # The first operand stays.
        (
            store(1, MPY32L + 2) + store(5, MPY32L) + store(2, OP2),
            [10, 0, 0, 0],
        ),  # The last write sets its width.
        (store(7, MPY) + store(2, OP2) + store(9, OP2H), [14, 0, 0, 0]),  # OP2H alone is ignored.
    ],
)
def test_operand_rules(words, expected):
    assert read_all(words, RESULTS) == expected
    assert read_all(words, [RESLO, RESHI]) == expected[:2]


def fails(words, values=None):
    try:
        run(words, values)
    except _engine.Failure as failure:
        kind, _, message = failure.args
        assert kind == "multiplier"
        return message
    return None


def first_valid_cycle(words, address):
    """Counted from the last write. `mov @r5, r4` reads in its second cycle."""
    return next(2 + wait for wait in range(12) if not fails([*words, *[NOP] * wait, 0x4524], {5: address}))


def from_register(address):
    """mov r6, &address: 3 cycles."""
    return [0x4682, address]


WIDE_FIRST = store(1, MPY32L) + store(1, MPY32L + 2)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (store(1, MPY) + store(1, OP2), [3, 3, 4, 4, 3]),
        (WIDE_FIRST + store(1, OP2), [3, 5, 6, 7, 7]),
        (store(1, MPY) + store(1, OP2L) + from_register(OP2H), [2, 3, 4, 4, 4]),
        (WIDE_FIRST + store(1, OP2L) + [NOP] * 5 + store(1, OP2H), [2, 3, 5, 6, 6]),
        (WIDE_FIRST + store(1, OP2L) + from_register(OP2H), [2, 8 - 3, 10 - 3, 11 - 3, 11 - 3]),
    ],
)
def test_latencies(words, expected):
    assert [first_valid_cycle(words, address) for address in (*RESULTS, SUMEXT)] == expected


def test_the_patterns_of_libgcc_need_no_wait():
    assert not fails(start_product(3, 5, (16, 16)) + load(RESLO, 4) + load(RESHI, 5))
    reads = [word for address in RESULTS for word in load(address, 4)]
    assert not fails(WIDE_FIRST + from_register(OP2L) + from_register(OP2H) + reads)


def test_res0_does_not_wait_for_op2h():
    words = store(7, MPY) + store(6, OP2L)
    assert registers(run(words + load(RES0, 4)))[4] == 42
    assert "before OP2H" in fails(words + [NOP] * 20 + load(RES1, 4))


@pytest.mark.parametrize("address", [MAC32L, OP2, OP2L, RES0])
def test_an_early_write_is_an_error(address):
    product = start_product(3, 5, (32, 32))
    assert "1 cycle too early" in fails(product + [NOP] * 2 + store(1, address))
    assert not fails(product + [NOP] * 3 + store(1, address))


def test_delayed_writes_stall():
    twice = start_product(3, 5, (32, 32)) + start_product(7, 2, (32, 32), mode=2)
    assert read_all(store(DELAY, CONTROL) + twice, [RES0]) == [29]
    assert run(store(DELAY, CONTROL) + twice).cycles == 9 * 4 + 3
    assert "left undefined" in fails(store(DELAY | DELAY_32, CONTROL) + twice)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (start_product(3, 5, (16, 16), mode=2) + [NOP] * 9 + load(RES2, 4), "undefined"),
        (start_product(3, 5, (16, 16), mode=2) + start_product(3, 5, (32, 16), mode=2), "undefined"),
        (store(1, OP2L) + [NOP] * 20 + store(1, MPY), "between OP2L and OP2H"),
        (store(4, CONTROL), "not modelled"),
        (store(8, CONTROL), "not modelled"),
        (store(1, MPY + 1, byte=True), "not modelled"),
    ],
)
def test_what_the_manual_leaves_open_is_refused(words, reason):
    assert reason in fails(words)
