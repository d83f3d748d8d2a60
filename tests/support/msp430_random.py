"""Random MSP430 instructions of each format. Each function fills in a `Case`."""

import random
from itertools import pairwise

from ladderlab.rigs.sim.engine import load_image
from support.msp430 import (
    CHIP,
    DADD,
    PC,
    SLOT,
    SP,
    SR,
    WINDOW,
    Case,
    pack,
    registers,
    set_registers,
)

INDEXED = ["indexed", "absolute", "symbolic"]
MEMORY = [*INDEXED, "indirect", "increment"]
SOURCES = [*MEMORY, "register", "register", "constant", "immediate", "status"]
RRC, SWPB, RRA, SXT, PUSH, CALL = range(6)
UNARY = ["rrc", "swpb", "rra", "sxt", "push", "call"]
BINARY = ["mov", "add", "addc", "subc", "sub", "cmp", "dadd", "bit", "bic", "bis", "xor", "and"]


def _modes(case, modes, extended):
    """Without an extension word, an absolute address lies in the low 64 KB."""
    return [mode for mode in modes if extended or case.ram <= 0xFFFF or mode != "absolute"]


def two_operands(case, extended=False):
    rng = case.rng
    kind = rng.choice([kind for kind in range(4, 16) if kind != DADD])
    size = rng.choice("bwa" if extended else "bw")
    case.words += [0] * (1 + extended)
    source, mode, source_high = case.operand(rng.choice(_modes(case, SOURCES, extended)), size == "b")
    places = _modes(case, [*INDEXED, "register", "register"], extended)
    destination, indexed, high = case.operand(rng.choice(places), size == "b")
    case.words[extended] = (
        kind << 12 | source << 8 | indexed << 7 | (size != "w") << 6 | mode << 4 | destination
    )
    if extended:
        case.words[0] = 0x1800 | source_high << 7 | (size != "a") << 6 | high
    case.tags |= {BINARY[kind - 4], size}
    if source == destination:
        case.tags.add("reused")
    if source_high & 2 and extended:
        case.tags.add("bit 8")


def one_operand(case, extended=False):
    rng = case.rng
    kind = rng.choice([RRC, SWPB, RRA, SXT, PUSH] + [CALL] * (not extended))
    size = (
        rng.choice("wa" if extended else "w")
        if kind in (SWPB, SXT, CALL)
        else rng.choice("bwa"[: 2 + extended])
    )
    case.words += [0] * (1 + extended)
    modes = SOURCES if kind >= PUSH else [*MEMORY, "register", "register"]
    register, mode, high = case.operand(rng.choice(_modes(case, modes, extended)), size == "b")
    byte_bit = size != "w" and kind not in (SWPB, SXT)
    case.words[extended] = 0x1000 | kind << 7 | byte_bit << 6 | mode << 4 | register
    if extended:
        case.words[0] = 0x1800 | (size != "a") << 6 | high
    case.tags |= {UNARY[kind], size}


def jump(case):
    case.append(0x2000 | case.rng.getrandbits(13))


def branch(case):
    """mov to the PC: BR and RET."""
    case.words.append(0)
    source, mode, _ = case.operand(case.rng.choice(_modes(case, [*MEMORY, "register", "immediate"], False)))
    case.words[0] = 0x4000 | source << 8 | mode << 4 | PC


def decimal_add(case):
    source, destination = case.register(), case.register()
    for number in (source, destination):
        case.values[number] = int(str(case.rng.choice((9999, 99, case.rng.randrange(10000)))), 16)
    case.append(DADD << 12 | source << 8 | case.rng.getrandbits(1) << 6 | destination)
    case.tags.add("dadd")


def reti(case):
    case.append(0x1300)
    offset = case.values[SP] - case.ram
    status = case.rng.getrandbits(16) & (0xF107 if case.bits > 16 else 0x107)
    case.memory = case.memory[:offset] + pack([status]) + case.memory[offset + 2 :]


def repeated(case):
    rng = case.rng
    size = rng.choice("bwa")
    counter, source, destination = rng.sample(range(4, 16), 3)
    repeat = rng.choice((0x80 | counter, rng.randrange(16)))
    word = rng.choice([0x1000 | RRC << 7, 0x1000 | RRA << 7, 0x5000 | source << 8, 0x5000 | destination << 8])
    zero_carry = word == 0x1000 and rng.getrandbits(1)
    case.words += [
        0x1800 | zero_carry << 8 | (size != "a") << 6 | repeat,
        word | (size != "w") << 6 | destination,
    ]
    case.tags |= {"add" if word >= 0x5000 else UNARY[word >> 7 & 7], size}


def address_instruction(case):
    selector = case.rng.choice([0, 1, 2, 3, *range(6, 16)])
    case.words.append(0)
    high, low = case.register(), case.register()
    if selector in (0, 1):
        high = case.pointer()
    elif selector == 2:
        high = case.append(case.place())
    elif selector == 3:
        high = case.operand("indexed")[0]
    elif selector == 6:
        low = case.append(case.place())
    elif selector == 7:
        low = case.operand("indexed")[0]
    elif selector < 12:
        high = case.append(case.value(20))
    case.words[0] = high << 8 | selector << 4 | low
    case.tags.add("mov" if selector < 9 or selector == 12 else "arithmetic")
    if high == low:
        case.tags.add("reused")


def short_shift(case):
    case.append(case.rng.getrandbits(4) << 8 | 0x40 | case.rng.getrandbits(1) << 4 | case.register())
    case.tags |= {["rrc", "rra", "rla", "rru"][case.words[0] >> 8 & 3], "aw"[case.words[0] >> 4 & 1]}


def push_or_pop_many(case):
    lowest = case.register()
    more = case.rng.randrange(16 - lowest)
    pops = case.rng.getrandbits(1)
    case.append(
        0x1400 | pops << 9 | case.rng.getrandbits(1) << 8 | more << 4 | (lowest if pops else lowest + more)
    )


def calla(case):
    case.words.append(0)
    mode = case.rng.choice([*MEMORY, "register", "immediate"])
    register, bits, high = case.operand(mode)
    selector = {"absolute": 8, "symbolic": 9, "immediate": 11}.get(mode)
    case.words[0] = 0x1300 | (selector << 4 | high if selector else (4 + bits) << 4 | register)


def reta(case):
    case.append(0x0110)


def draw(maker, count, *, page=0, bits=16):
    """The code and the data lie in the 64 KB `page`, and registers hold values of `bits` bits."""
    rng = random.Random(page)
    code, ram = page << 16 | 0x4000, page << 16 | (0x1C00 if bits == 16 else 0xB000)
    cases = [Case(rng, code + SLOT * index, ram, bits) for index in range(count)]
    for case in cases:
        maker(case)
    return cases


def image(cases):
    """Jumps fill the gaps, or an oracle would translate all that follows as one block."""
    return b"".join(pack(case.words + [0x3FFF] * (SLOT // 2 - len(case.words))) for case in cases)


def _stepped(cases, timing=None):
    """One machine, just after each case."""
    code, ram = cases[0].pc, cases[0].ram
    chip = {**CHIP, "flash": [code, 0x7000], "ram": [ram, WINDOW]}
    live = load_image(chip, [(code, image(cases))], timing).live()
    for case in cases:
        live.pc = case.pc
        set_registers(live, case.values)
        live.write(ram, case.memory)
        live.step()
        yield live


def on_engine(cases):
    """For each case, the registers (the PC too) and the window of memory after it."""
    for live in _stepped(cases):
        yield registers(live) | {PC: live.pc}, live.read(cases[0].ram, WINDOW)


def cycles_on_engine(cases, timing):
    ends = [0, *(live.cycles for live in _stepped(cases, timing))]
    return [end - start for start, end in pairwise(ends)]


def compare(cases, oracle, blind_spots):
    """Checks the engine against `oracle`, and gives the number of cases that it could.

    `blind_spots` pairs tags with what not to compare on a case that has them all: some flags, or None for
    everything.
    """
    checked = 0
    for case, ours, theirs in zip(cases, on_engine(cases), oracle, strict=True):
        masks = [flags for tags, flags in blind_spots if set(tags.split(", ")) <= case.tags]
        if None in masks:
            continue
        for values, _ in (ours, theirs):
            values.update({number: value % 2**case.bits for number, value in values.items()})
            values[PC] &= ~1
            for flags in masks:
                values[SR] &= ~flags
        assert ours == theirs, f"{case}: {ours[0].items() ^ theirs[0].items() or 'memory'} differs"
        checked += 1
    return checked
