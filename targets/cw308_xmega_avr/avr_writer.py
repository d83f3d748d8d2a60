"""Writes AVR assembly: hands out registers, follows pointers and repeats code."""

from collections.abc import Iterator
from contextlib import contextmanager

PRODUCT = ["r0", "r1"]
CALL_SAVED = [f"r{number}" for number in (*range(2, 18), 28, 29)]


def _partner(register: str) -> str:
    return f"r{int(register[1:]) ^ 1}"


class Writer:
    """Call it with a mnemonic and operands to add an instruction.

    `compact` trades speed for size. `cycles` gives each function's header its cost on an ATmega2560 and
    on an XMEGA, from its first instruction to its return; tests hold the code to those figures.
    """

    def __init__(self, *, compact: bool, cycles: dict[str, tuple[int, int]]) -> None:
        self.compact, self.cycles = compact, cycles
        self.lines: list[str] = []
        self.zero = "r1"
        self._free: list[str] = []
        self._used: set[str] = set()

    def __call__(self, mnemonic: str, *operands: str | int) -> None:
        self.lines.append(f"    {mnemonic} {', '.join(map(str, operands))}".rstrip())

    def note(self, text: str) -> None:
        self.lines.append(f"    /* {text} */")

    def reset(self, *, zero: str) -> None:
        """Frees r2 to r25, apart from the one that holds zero."""
        self.zero = zero
        self._free = [f"r{number}" for number in range(2, 26) if f"r{number}" != zero]

    def claim(self, *registers: str) -> list[str]:
        for register in registers:
            self._free.remove(register)
        self._used.update(registers)
        return list(registers)

    def take(self, *, upper: bool = False) -> str:
        """A register, at best one that needs no saving and splits no pair. Only upper ones take constants."""
        fitting = [register for register in self._free if not upper or int(register[1:]) >= 16]
        return self.claim(min(fitting, key=lambda r: (self._is_dear(r), _partner(r) in self._free)))[0]

    def take_pair(self) -> list[str]:
        """Two registers that MOVW can fill."""
        fitting = [r for r in self._free if int(r[1:]) % 2 == 0 and _partner(r) in self._free]
        low = min(fitting, key=self._is_dear)
        return self.claim(low, _partner(low))

    def _is_dear(self, register: str) -> bool:
        return register in CALL_SAVED and register not in self._used

    def free(self, *registers: str) -> None:
        self._free.extend(registers)

    def constant(self, value: int) -> str:
        register = self.take(upper=True)
        self("ldi", register, value)
        return register

    def cleared(self) -> str:
        """A register set to zero. The carry flag survives."""
        register = self.take()
        self("clr", register)
        return register

    def chain(self, first: str, total: list[str], term: list[str]) -> None:
        """total += term or total -= term, with the term extended by zeros. `first` is add, adc or sub."""
        for i, register in enumerate(total):
            mnemonic = first if i == 0 else "sbc" if first == "sub" else "adc"
            self(mnemonic, register, term[i] if i < len(term) else self.zero)

    def save(self, registers: list[str]) -> None:
        for register in registers:
            self("push", register)

    def restore(self, registers: list[str]) -> None:
        for register in reversed(registers):
            self("pop", register)

    @contextmanager
    def symbol(self, name: str, comment: str, *, public: bool = False) -> Iterator[None]:
        """Code in a section of its own, which the linker drops if nothing uses it."""
        start = len(self.lines)
        self.lines.append(f'    .section .text.{name},"ax",@progbits')
        self.lines += [f"    .global {name}"] * public + [f"    .type {name},@function", f"{name}:"]
        yield
        self.lines.append(f"    .size {name}, . - {name}")
        if public:
            comment += f"\n * Clobbers: what C allows\n * Cycles: {self.cost(name, self.lines[start:])}\n"
        self.lines[start:start] = ["", f"/* {comment} */"]

    def cost(self, name: str, _body: list[str], /) -> str:
        """The cycles that a function's header states."""
        atmega, xmega = self.cycles[name]
        return f"{atmega} (atmega), {xmega} (xmega)"

    @contextmanager
    def function(self, name: str, comment: str, *, uses_y: bool = True) -> Iterator[None]:
        """A function that C can call: it saves the registers that its body takes, if C expects that."""
        with self.symbol(name, comment, public=True):
            self.reset(zero="r1")
            self._used = {"r28", "r29"} if uses_y else set()
            start = len(self.lines)
            yield
            saved = [register for register in CALL_SAVED if register in self._used]
            self.lines[start:start] = [f"    push {register}" for register in saved]
            self.restore(saved)
            self("ret")

    @contextmanager
    def repeat(self, count: int, *, rolled: bool = False) -> Iterator[None]:
        """Runs the body `count` times, in a loop if compact or `rolled`. The carry flag survives."""
        if self.compact or rolled:
            counter = self.constant(count)
            label = f".Lloop{len(self.lines)}"
            self.lines.append(f"{label}:")
            yield
            self("dec", counter)
            self("brne", label)
            self.free(counter)
        else:
            start = len(self.lines)
            yield
            self.lines[start:] *= count


class Pointer:
    """X, Y or Z, and the offset at which it stands in its buffer.

    An access at that offset moves it on, which is the XMEGA's fastest mode. Others use a displacement.
    """

    def __init__(self, asm: Writer, name: str, offset: int = 0) -> None:
        self.asm, self.name, self.offset = asm, name, offset
        low = 26 + 2 * "XYZ".index(name)
        self.registers = [f"r{low}", f"r{low + 1}"]

    def seek(self, offset: int) -> None:
        """Overwrites the flags."""
        distance, self.offset = offset - self.offset, offset
        if abs(distance) > 63:
            self.asm("subi", self.registers[0], -distance & 0xFF)
            self.asm("sbci", self.registers[1], -distance >> 8 & 0xFF)
        elif distance:
            self.asm("adiw" if distance > 0 else "sbiw", self.registers[0], abs(distance))

    def load(self, offset: int | None = None, into: str | None = None) -> str:
        """The byte at `offset`, or the next one, in `into` or in a new register."""
        register = into or self.asm.take()
        suffix, address = self._address(offset)
        self.asm("ld" + suffix, register, address)
        return register

    def store(self, register: str, offset: int | None = None) -> None:
        suffix, address = self._address(offset)
        self.asm("st" + suffix, address, register)

    def _address(self, offset: int | None) -> tuple[str, str]:
        if offset is None:
            self.offset += 1
            return "", f"{self.name}+"
        assert self.name != "X"
        assert 0 <= offset - self.offset < 64
        return "d", f"{self.name}+{offset - self.offset}"
