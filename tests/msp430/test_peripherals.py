"""A set-up that would leave a board dead must fail on the simulator too."""

import pytest

from ladderlab import _engine
from support.msp430 import load, run, start, store

SET_UP = {
    "watchdog": store(0x5A80, 0x15C),
    "trigger pin": store(2, 0x204, byte=True),
    "uart pins": store(3, 0x20D, byte=True),
    "clock pin": store(0x40, 0x32A),
    "unlock pins": store(0, 0x130),
    "unlock clocks": store(0xA500, 0x160),
    "bypass": store(0x1401, 0x168),
    "sources": store(0x0155, 0x164),
    "dividers": store(0, 0x166),
    "faults": store(0, 0x16A) + store(0, 0x102),
    "baud": store(2, 0x5C6),
    "oversampling": store(1, 0x5C8),
    "release": store(0x80, 0x5C0),
}
SEND = store(ord("A"), 0x5CE)


def set_up(without=None):
    return [word for name, words in SET_UP.items() if name != without for word in words]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("watchdog", "watchdog"),
        ("uart pins", "P2.0"),
        ("clock pin", "fail-safe"),
        ("unlock pins", "LOCKLPM5"),
        ("unlock clocks", "CSCTL0 locks"),
        ("bypass", "fail-safe"),
        ("sources", "HFXT"),
        ("dividers", "divided"),
        ("faults", "fail-safe"),
        ("baud", "230400"),
        ("oversampling", "230400"),
        ("release", "UCSWRST"),
    ],
)
def test_each_step_of_the_set_up_is_needed(step, reason):
    with pytest.raises(_engine.Failure, match=reason):
        run(set_up(step) + SEND)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (store(0x0080, 0x15C), "password"),
        (store(0x0010, 0x140), "password"),
        (store(0xA510, 0x140), "wait states"),
        (store(0, 0x161, byte=True) + store(0, 0x166), "CSCTL0 locks"),
        (store(3, 0x5C6), "only while UCSWRST"),
        (store(0x8080, 0x5C0) + SEND, "8N1"),
        (load(0x340, 4), "unmapped address 0x340"),
    ],
)
def test_misuse(words, reason):
    with pytest.raises(_engine.Failure, match=reason):
        run(set_up() + words)


@pytest.mark.parametrize(("without", "pulse"), [(None, 4), ("trigger pin", 0)])
def test_echo_and_trigger(without, pulse):
    wait = [0xB392, 0x5DC, 0x27FD]  # bit #1, &UCA0IFG; jz back
    echo = [0x4292, 0x5CC, 0x5CE]
    blink = store(2, 0x202, byte=True) + store(0, 0x202, byte=True)
    loop = wait + echo + blink
    live = start([*set_up(without), *loop, 0x3C00 | -(len(loop) + 1) & 0x3FF])
    replies, lengths, _, cycles, *_ = live.exchange(b"hi", 1000)
    assert bytes(replies[0, : lengths[0]]) == b"hi"
    assert cycles[0] == 2 * pulse
