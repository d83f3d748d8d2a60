"""Writes MSP430X assembly and counts its cycles, so that code can wait for the multiplier.

clang's assembler knows neither the MSP430X instructions nor `mov @rN+, <memory>`; those become `.word`.
Arguments arrive in r12-r14, and a function preserves r4-r10.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

GENERATED_CONSTANTS = {"#0", "#1", "#2", "#4", "#8", "#-1"}
RETURN_CYCLES = 4


def is_register(operand: str) -> bool:
    return operand[0] == "r" or operand == "sp"


def number(register: str) -> int:
    return 1 if register == "sp" else int(register[1:])


def source_cycles(source: str) -> int:
    """The cycles of an instruction up to and including the one in which it reads `source`."""
    if is_register(source) or source in GENERATED_CONSTANTS:
        return 1
    return 2 if source[0] in "@#" else 3


def cycles(mnemonic: str, source: str, destination: str) -> int:
    if is_register(destination):
        return source_cycles(source)
    return source_cycles(source) + (2 if mnemonic == "mov" else 3)


class Routine:
    """One function. It saves whichever of r4-r10 it takes."""

    def __init__(self, prototype: str, arguments: int) -> None:
        self.prototype = prototype
        self.lines: list[str] = []
        self.clock = 0
        self.free = [f"r{n}" for n in range(4, 16) if not 12 <= n < 12 + arguments]
        self._lowest = 11

    def take(self) -> str:
        register = max(self.free, key=number)
        self.free.remove(register)
        self._lowest = min(self._lowest, number(register))
        return register

    def release(self, *registers: str) -> None:
        self.free += registers

    def comment(self, text: str) -> None:
        self.lines.append(f"/* {text} */")

    def emit(self, line: str, cost: int = 1) -> None:
        self.lines.append(line)
        self.clock += cost

    def op(self, mnemonic: str, source: str, destination: str) -> None:
        line = f"{mnemonic} {source}, {destination}"
        if mnemonic == "mov" and source.endswith("+") and not is_register(destination):
            offset, _, base = destination.strip("&)").partition("(")
            opcode = 0x40B0 | number(source[1:-1]) << 8 | number(base or "r2")
            line = f".word {opcode:#06x}, {offset} /* {line} */"
        self.emit(line, cycles(mnemonic, source, destination))

    def chain(self, mnemonic: str, sources: Iterable[str], destinations: Iterable[str]) -> None:
        """Adds or subtracts many words, low word first. Missing sources count as zero."""
        remaining = iter(sources)
        for index, destination in enumerate(destinations):
            self.op(mnemonic + "c" if index else mnemonic, next(remaining, "#0"), destination)

    def load(self, source: str) -> str:
        register = self.take()
        self.op("mov", source, register)
        return register

    def shift_left(self, register: str, bits: int) -> None:
        opcode = 0x0250 | (bits - 1) << 10 | number(register)
        self.emit(f".word {opcode:#06x} /* rlam #{bits}, {register} */", bits)

    def halve(self, register: str) -> None:
        self.emit(f".word {0x0350 | number(register):#06x} /* rrum #1, {register} */")

    @contextmanager
    def loop(self, times: int) -> Iterator[None]:
        counter = self.load(f"#{times}")
        start = self.clock
        self.lines.append("1:")
        yield
        self.op("sub", "#1", counter)
        self.emit("jz 2f", 2)
        self.emit("br #1b", (times - 1) * (self.clock - start + 3))  # A jump reaches only 1 KB.
        self.lines.append("2:")
        self.release(counter)

    def wait_until(self, cycle: int) -> None:
        while self.clock < cycle:
            self.emit("nop")

    def text(self) -> str:
        name = self.prototype.split("(")[0].split()[-1]
        body, saved = self.lines, 11 - self._lowest
        total = self.clock + RETURN_CYCLES
        if saved:
            push = f".word {0x150A | (saved - 1) << 4:#06x} /* pushm #{saved}, r10 */"
            pop = f".word {0x1700 | (saved - 1) << 4 | self._lowest:#06x} /* popm #{saved}, r10 */"
            body = [push, *body, pop]
            total += 2 * (2 + saved)
        return "\n".join(
            [
                f"/* {self.prototype}\n * Clobbers: r11-r15\n * Cycles: {total} (cpux)\n */",
                f'    .section .text.{name},"ax",@progbits',
                f"    .global {name}",
                f"    .type {name},@function",
                f"{name}:",
                *(f"    {line}" for line in [*body, "ret"]),
                f"    .size {name}, . - {name}\n",
            ]
        )


class Pointer:
    """A register that walks over words. `@r+` is a cycle faster than `x(r)`, so its place is tracked."""

    def __init__(self, code: Routine, register: str, position: int = 0) -> None:
        self.code, self.register, self.position = code, register, position

    def seek(self, word: int) -> None:
        distance = 2 * (word - self.position)
        if distance:
            self.code.op("add" if distance > 0 else "sub", f"#{abs(distance)}", self.register)
        self.position = word

    def at(self, word: int) -> str:
        """The operand that reads a word without moving."""
        distance = 2 * (word - self.position)
        return f"{distance}({self.register})" if distance else f"@{self.register}"

    def next(self) -> str:
        self.position += 1
        return f"@{self.register}+"
