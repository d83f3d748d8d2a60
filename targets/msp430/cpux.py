"""Writes MSP430 assembly and counts its cycles, so that code can wait for the multiplier.

clang's assembler knows neither the MSP430X instructions nor `mov @rN+, <memory>`; those become `.word`.
Arguments arrive in r12-r14, and a function preserves r4-r10.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

GENERATED_CONSTANTS = {"#0", "#1", "#2", "#4", "#8", "#-1"}
RETURN_CYCLES = 4
PUSH_AND_POP_CYCLES = 3 + 2

# The timings that a routine can be written for. All but the first lack the MSP430X instructions.
CPUX, SERIES_1, SERIES_1_MAC = "cpux", "series-1", "series-1-mac"
# The cycles that each takes beyond those of the CPUX. A store is a move to memory.
SURCHARGES: dict[str, dict[str, int]] = {
    CPUX: {},
    SERIES_1: {"store": 1, "return": -1},
    SERIES_1_MAC: {"push": -1, "jump": -1, "return": -1},
}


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
    """One function. It saves whichever of r4-r10 it takes.

    It uses only instructions that all of `timings` have, and states its cycles for each. `clock` counts
    those of the CPUX. No chip with the multiplier is faster, so a wait by that clock is long enough on all.
    """

    def __init__(self, prototype: str, arguments: int, timings: Sequence[str] = (CPUX,)) -> None:
        self.prototype, self.timings = prototype, timings
        self.extended = set(timings) == {CPUX}
        self.lines: list[str] = []
        self.clock = 0
        self.free = [f"r{n}" for n in range(4, 16) if not 12 <= n < 12 + arguments]
        self._taken: set[int] = set()
        self._executed = Counter({"return": 1})  # The kinds of instruction in SURCHARGES.

    def take(self, register: str | None = None) -> str:
        register = register or max(self.free, key=number)
        self.free.remove(register)
        self._taken.add(number(register))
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
        is_store = mnemonic == "mov" and not is_register(destination)
        self._executed["store"] += is_store
        if is_store and source.endswith("+"):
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
        if not self.extended:
            for _ in range(bits):
                self.op("add", register, register)
            return
        opcode = 0x0250 | (bits - 1) << 10 | number(register)
        self.emit(f".word {opcode:#06x} /* rlam #{bits}, {register} */", bits)

    def halve(self, register: str) -> None:
        if self.extended:
            self.emit(f".word {0x0350 | number(register):#06x} /* rrum #1, {register} */")
        else:
            self.emit("clrc")
            self.emit(f"rrc {register}")

    @contextmanager
    def loop(self, times: int) -> Iterator[None]:
        counter = self.load(f"#{times}")
        start, before = self.clock, self._executed.copy()
        self.lines.append("1:")
        yield
        self.op("sub", "#1", counter)
        self.emit("jz 2f", 2)
        self.emit("br #1b", (times - 1) * (self.clock - start + 3))  # A jump reaches only 1 KB.
        self.lines.append("2:")
        self._executed["jump"] += 1
        for kind, count in (self._executed - before).items():
            self._executed[kind] += (times - 1) * count
        self.release(counter)

    def wait_until(self, cycle: int) -> None:
        while self.clock < cycle:
            self.emit("nop")

    def saved(self) -> list[int]:
        """The numbers of the registers that it pushes, in order. PUSHM takes them without a gap."""
        taken = [n for n in range(10, 3, -1) if n in self._taken]
        return list(range(10, taken[-1] - 1, -1)) if taken and self.extended else taken

    def total(self, timing: str) -> int:
        """The cycles from its first instruction to the end of its return."""
        count = len(self.saved())
        saving = 2 * (2 + count) if count and self.extended else PUSH_AND_POP_CYCLES * count
        executed = self._executed + Counter(push=count)
        surcharge = sum(more * executed[kind] for kind, more in SURCHARGES[timing].items())
        return self.clock + saving + RETURN_CYCLES + surcharge

    def text(self) -> str:
        name = self.prototype.split("(")[0].split()[-1]
        saved = self.saved()
        if saved and self.extended:
            count = len(saved)
            push = [f".word {0x150A | (count - 1) << 4:#06x} /* pushm #{count}, r10 */"]
            pop = [f".word {0x1700 | (count - 1) << 4 | saved[-1]:#06x} /* popm #{count}, r10 */"]
        else:
            push, pop = [f"push r{n}" for n in saved], [f"pop r{n}" for n in reversed(saved)]
        totals = ", ".join(f"{self.total(timing)} ({timing})" for timing in self.timings)
        return "\n".join(
            [
                f"/* {self.prototype}\n * Clobbers: r11-r15\n * Cycles: {totals}\n */",
                f'    .section .text.{name},"ax",@progbits',
                f"    .global {name}",
                f"    .type {name},@function",
                f"{name}:",
                *(f"    {line}" for line in [*push, *self.lines, *pop, "ret"]),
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
