"""Takes routines out of an MSP430 image, to run them alone: with a carry removed, or on mspdebug."""

import re
import struct
import subprocess

import numpy as np

from ladderlab.firmware.code import Code
from ladderlab.firmware.cores.msp430x import CORE
from ladderlab.rigs.sim.engine import Call, Job, Outcomes, load_image
from support.msp430 import ADD, ADDC, CHIP, CODE, NOP, PC, RAM, SP, SR, SUB, SUBC, pack
from support.runs import as_rows

STACK = RAM + 256


def function_code(program, name):
    start = program.symbol(name)
    return Code(start, program.code_around(start).read(start, program.size(name)))


def instructions(code):
    """The offset and the words of each."""
    offset = 0
    while offset < len(code.data):
        words = code.words(code.start + offset)
        size = CORE.flow(words)[1]
        yield offset, words[: size // 2]
        offset += size


class Routine:
    """A routine without jumps or calls, which sets r from a and b. It is run on `pairs` of `size` bytes."""

    def __init__(self, firmware, name, pairs, size):
        self.code, self.timing = function_code(firmware.program, name), firmware.timing_name(None)
        self.size = size
        self.operands = as_rows((a | b << 8 * size).to_bytes(2 * size, "little") for a, b in pairs)

    def results(self, data=None, count=None):
        operands, result = self.operands[:count], RAM + 2 * self.size
        call = Call(CODE, [result, RAM, RAM + self.size], STACK, [(RAM, operands)], (result, self.size))
        simulator = load_image(CHIP, [(CODE, data or self.code.data)], self.timing)
        outcomes = Outcomes(*simulator.run(Job(call, len(operands), 10_000, 1)))
        assert not outcomes.failures
        return outcomes.replies

    def numbers(self):
        return [int.from_bytes(row, "little") for row in self.results()]

    def unreached_carries(self):
        """The offset of each instruction that can ignore its carry, and leave all results as they are."""
        right = self.results()
        for offset, (word, *_) in instructions(self.code):
            if plain := {ADDC: ADD, SUBC: SUB}.get(word >> 12):
                mutant = bytearray(self.code.data)
                struct.pack_into("<H", mutant, offset, plain << 12 | word & 0xFFF)
                if all(np.array_equal(self.results(bytes(mutant), n), right[:n]) for n in (256, None)):
                    yield offset


# For the register that starts a product: those that can take the first operand, whether each accumulates,
# the second operand, the result, and the bytes in an operand.
_PRODUCTS = {
    0x4C8: ({0x4C0: False, 0x4C4: True}, 0x4C8, 0x4CA, 2),
    0x4E2: ({0x4D0: False, 0x4D8: True}, 0x4E0, 0x4E4, 4),
}
_MULTIPLIER, _SUMEXT, _MULTIPLIER_BYTES = 0x4C0, 0x4CE, 48


class Mspdebug:
    """mspdebug's simulator. The multiplier's registers are plain memory there, so Python does its work."""

    def __init__(self, process):
        self._process = process

    @staticmethod
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(["mspdebug", "-n", "-q", "sim"], text=True, bufsize=1, **pipes)

    def send(self, command):
        self._process.stdin.write(command + "\n")

    def write(self, address, data):
        for at in range(0, len(data), 64):
            self.send(f"mw {address + at:#x} {data[at : at + 64].hex(' ')}")

    def read(self, address, size):
        self.send(f"md {address:#x} {size}")
        data = b""
        while len(data) < size:
            line = self._process.stdout.readline()
            assert line, "mspdebug has ended"
            if dump := re.match(r" +\w{5}:((?: \w\w)+) +\|", line):
                data += bytes.fromhex(dump[1])
        return data

    def run(self, code, registers):
        """Runs a routine without jumps up to its return. It lacks PUSHM and POPM, which are left out."""
        listing = [(NOP,) if words[0] & 0xFD00 == 0x1500 else words for _, words in instructions(code)]
        self.write(CODE, b"".join(map(pack, listing)))
        for number, value in {PC: CODE, SP: STACK, SR: 0, **registers}.items():
            self.send(f"set {number} {value:#x}")
        written, steps = [], 0
        for words in listing[:-1]:
            steps += 1
            if words[0] & 0xF08F == 0x4082:  # A move to an absolute address.
                written.append(words[-1])
                if words[-1] in _PRODUCTS:
                    self.send(f"step {steps}")
                    self._multiply(written)
                    written, steps = [], 0
        self.send(f"step {steps}")

    def _multiply(self, written):
        modes, second, result, size = _PRODUCTS[written[-1]]
        memory = self.read(_MULTIPLIER, _MULTIPLIER_BYTES)

        def value(address, length):
            return int.from_bytes(memory[address - _MULTIPLIER :][:length], "little")

        total = value(written[0], size) * value(second, size) + modes[written[0]] * value(result, 2 * size)
        carry, total = divmod(total, 1 << 16 * size)
        self.write(result, total.to_bytes(2 * size, "little"))
        self.write(_SUMEXT, pack([carry]))
