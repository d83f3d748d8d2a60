"""Runs hand-encoded MSP430 instructions on the engine, and draws random ones."""

import random
import struct
from dataclasses import dataclass, field

from ladderlab.firmware.catalog import load_target
from ladderlab.rigs.sim.engine import load_image

CHIP = load_target("msp430").chip
CODE, RAM = 0x4400, 0x1C00
PC, SP, SR, CONSTANTS = range(4)
NUMBERS = [SP, SR, *range(4, 16)]
C, Z, N, V = 1, 2, 4, 0x100
MOV, ADD, ADDC, SUBC, SUB, CMP, DADD, BIT, BIC, BIS, XOR, AND = range(4, 16)
NOP = 0x4303


def pack(words):
    return struct.pack(f"<{len(words)}H", *(word & 0xFFFF for word in words))


def store(value, address, *, byte=False):
    """mov #value, &address: 4 cycles."""
    return [0x40B2 | byte << 6, value, address]


def load(address, register):
    """mov &address, register: 3 cycles, and it reads in the last."""
    return [0x4210 | register, address]


def registers(live):
    return dict(zip(NUMBERS, live.registers, strict=True))


def set_registers(live, values):
    live.registers = list((registers(live) | values).values())


def start(words, values=None, **options):
    live = load_image(CHIP, [(CODE, pack(words))], **options).live()
    live.pc = CODE
    set_registers(live, {SP: RAM + 0x400} | (values or {}))
    return live


def run(words, values=None, **options):
    """Steps through straight-line code."""
    live = start(words, values, **options)
    while live.pc != CODE + 2 * len(words):
        live.step()
    return live


WINDOW = 256
SLOT = 16
_EDGES = (0, 1, 2, 0x7F, 0x80, 0xFF, 0x100, 0x7FFF, 0x8000, 0xFFFE, 0xFFFF, 0x7FFFF, 0x80000, 0xFFFFF)


@dataclass
class Case:
    """One random instruction at `pc`, whose operands all lie in the `WINDOW` bytes at `ram`."""

    rng: random.Random
    pc: int
    ram: int
    bits: int
    """The width of the values in registers."""
    words: list = field(default_factory=list)
    tags: set = field(default_factory=set)
    """Its mnemonic, size and addressing modes, by which a test knows where an oracle is wrong."""

    def __post_init__(self):
        self.values = {number: self.value(self.bits) for number in range(4, 16)}
        self.values |= {SP: self.place() - 48, SR: self.rng.getrandbits(9) & (C | Z | N | V)}
        self.memory = pack([self.value(16) for _ in range(WINDOW // 2)])
        self._pointers = {SP}

    def __str__(self):
        values = {number: hex(value) for number, value in self.values.items()}
        return f"{' '.join(f'{word:04x}' for word in self.words)} at {self.pc:#x} with {values}"

    def value(self, bits):
        return (self.rng.choice(_EDGES) if self.rng.random() < 0.5 else self.rng.getrandbits(20)) % 2**bits

    def place(self, byte=False):
        return self.ram + self.rng.randrange(112, 160, 1 if byte else 2)

    def register(self):
        return self.rng.randrange(4, 16)

    def pointer(self, byte=False):
        number = self.rng.choice([SP, *range(4, 16)])
        if number not in self._pointers:
            self.values[number] = self.place(byte)
            self._pointers.add(number)
        else:
            self.tags.add("sp" if number == SP else "reused")
        return number

    def append(self, value):
        """Adds a word, and gives the four bits above it."""
        self.words.append(value & 0xFFFF)
        return value >> 16 & 15

    def operand(self, mode, byte=False):
        """The register, the As bits, and the bits that belong in an extension word."""
        self.tags.add(mode)
        if mode == "register":
            return self.register(), 0, 0
        if mode == "constant":
            return *self.rng.choice([(3, 0), (3, 1), (3, 2), (3, 3), (2, 2), (2, 3)]), 0
        if mode == "status":
            return SR, 0, 0
        if mode == "immediate":
            return PC, 3, self.append(self.value(20))
        if mode == "absolute":
            return SR, 1, self.append(self.place(byte))
        if mode == "symbolic":
            return PC, 1, self.append(self.place(byte) - self.pc - 2 * len(self.words))
        base = self.pointer(byte)
        if mode == "indexed":
            return base, 1, self.append(self.place(byte) - self.values[base])
        return base, {"indirect": 2, "increment": 3}[mode], 0
