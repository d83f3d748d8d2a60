"""Turns code without branches, written on any number of values, into a Cortex-M4 routine.

A value gets a register when it is made. Where none is free, the value whose next use is furthest away waits
on the stack. Every instruction is 32 bits wide, so none straddles two words, which would slow a load down.
"""

import re
from dataclasses import dataclass, field
from itertools import count, pairwise

from arm_code import WORD, Body, Statement, Statements, Value

REGISTERS = tuple(f"r{number}" for number in range(13))
RETURN_CYCLES = 4
FRAME_CYCLES = 6
"""What a frame adds: it pushes lr, moves sp twice, and returns by a load that waits for sp."""
ALWAYS_WIDE = re.compile(r"um|mul|movw|movt|(adc|sbc)s? \w+, \w+, #")
"""These instructions have 32 bits anyway, and the assembler refuses to be told so."""


@dataclass
class _Instruction:
    text: str
    written: tuple[str, ...]
    read: tuple[str, ...]

    @property
    def is_load(self) -> bool:
        return self.text.startswith("ldr")

    @property
    def address(self) -> str:
        return self.text.partition("[")[2]

    @property
    def wide(self) -> str:
        return self.text if ALWAYS_WIDE.match(self.text) else self.text.replace(" ", ".w ", 1)

    def needs_address_from(self, other: "_Instruction") -> bool:
        return self.address.partition(",")[0] in other.written


@dataclass
class Code(Statements):
    _constants: dict[int, Value] = field(default_factory=dict)

    def store(self, pointer: Value, words: list[Value]) -> None:
        for index, word in enumerate(words):
            self.emit(f"str {{0}}, [{{1}}, #{4 * index}]", word, pointer, results=0)

    def constant(self, number: int) -> Value:
        if number not in self._constants:
            if number < 0x100:
                value = self.compute(f"mov {{0}}, #{number}")
            elif (number ^ WORD).bit_count() <= 1:
                value = self.compute(f"mvn {{0}}, #{number ^ WORD:#x}")
            else:
                low = self.compute(f"movw {{0}}, #{number & 0xFFFF:#x}")
                (value,) = self.emit(f"movt {{0}}, #{number >> 16:#x}", low, in_place=1)
            self._constants[number] = value
        return self._constants[number]

    def multiply_add(self, a: Value, b: Value, *addends: Value) -> tuple[Value, ...]:
        """The low and the high word of a b plus at most two addends, which cannot overflow."""
        if not addends:
            return self.emit("umull {0}, {1}, {2}, {3}", a, b, results=2)
        if len(addends) == 1:
            addends += (self.compute("mov {0}, #0"),)
        return self.emit("umaal {0}, {1}, {2}, {3}", *addends, a, b, results=2, in_place=2)


class _Allocation:
    """Gives registers to the values of some code."""

    def __init__(self, code: Code, registers: tuple[str, ...]) -> None:
        self.instructions: list[_Instruction] = []
        self.frame_words = 0
        self._uses: dict[Value, list[int]] = {}
        for place, statement in enumerate(code.statements):
            for value in statement.operands:
                self._uses.setdefault(value, []).append(place)
        given = zip(code.arguments, registers, strict=False)
        self._held = {value: register for value, register in given if value in self._uses}
        # The register that has been free for longest is taken first, so that a load into it can move up.
        self._free = [register for register in registers if register not in self._held.values()]
        self._slots: dict[Value, int] = {}
        for statement in code.statements:
            self._translate(statement)

    def _take(self, kept: tuple[Value, ...]) -> str:
        if self._free:
            return self._free.pop(0)
        value = max((each for each in self._held if each not in kept), key=lambda each: self._uses[each][0])
        register = self._held.pop(value)
        if value not in self._slots:
            slot = self._slots[value] = next(slot for slot in count() if slot not in self._slots.values())
            self.frame_words = max(self.frame_words, slot + 1)
            self._insert_early(_Instruction(f"str {register}, [sp, #{4 * slot}]", (), (register,)))
        return register

    def _earliest(self, instruction: _Instruction) -> int:
        """The first place to which a load or a store could move from the end."""
        for place in range(len(self.instructions), 0, -1):
            other = self.instructions[place - 1]
            if (
                {*instruction.written, *instruction.read} & {*other.written}
                or {*instruction.written} & {*other.read}
                or instruction.address == other.address
            ):
                return place
        return 0

    def _insert_early(self, store: _Instruction) -> None:
        """Stores as early as it can without parting two loads, which frees the register for a load."""
        place = self._earliest(store)
        while place < len(self.instructions) and self.instructions[place].is_load:
            place += 1
        self.instructions.insert(place, store)

    def _append(self, instruction: _Instruction) -> None:
        """A load moves up to follow another where it can, since it then takes one cycle and not two."""
        end = len(self.instructions)
        places = range(max(1, self._earliest(instruction)), end + 1) if instruction.is_load else ()
        after_loads = (place for place in places if self.instructions[place - 1].is_load)
        self.instructions.insert(max(after_loads, default=end), instruction)

    def _translate(self, statement: Statement) -> None:
        operands = statement.operands
        for value in operands:
            if value not in self._held:
                register = self._held[value] = self._take(operands)
                self._append(
                    _Instruction(f"ldr {register}, [sp, #{4 * self._slots[value]}]", (register,), ())
                )
        read = [self._held[value] for value in operands]
        for place, value in enumerate(operands[: statement.in_place]):
            if len(self._uses[value]) > 1:
                original, copy = read[place], self._take(operands)
                self._append(_Instruction(f"mov {copy}, {original}", (copy,), (original,)))
                read[place] = copy

        written = read[: statement.in_place]
        for value in operands:
            self._uses[value].pop(0)
            if not self._uses[value]:
                self._slots.pop(value, None)
                if (register := self._held.pop(value)) not in written:
                    self._free.append(register)
        written += [self._take(operands) for _ in statement.results[statement.in_place :]]
        for value, register in zip(statement.results, written, strict=True):
            if value in self._uses:
                self._held[value] = register
            else:
                self._free.append(register)
        text = statement.text.format(*written, *read[statement.in_place :])
        self._append(_Instruction(text, tuple(written), tuple(read)))


def assemble(code: Code) -> Body:
    """Uses lr and a stack frame only if the other registers are too few."""
    allocation = _Allocation(code, REGISTERS)
    before, after, cycles = [], ["bx lr"], RETURN_CYCLES
    if allocation.frame_words:
        allocation = _Allocation(code, (*REGISTERS, "lr"))
        size = 4 * allocation.frame_words
        before, after = ["push {lr}", f"sub sp, #{size}"], [f"add sp, #{size}", "pop {pc}"]
        cycles += FRAME_CYCLES
    instructions = allocation.instructions
    for last, instruction in pairwise([_Instruction("", ("sp",), ()), *instructions]):
        waits = instruction.needs_address_from(last)
        if instruction.is_load:
            cycles += 1 + (waits or not last.is_load)
        else:
            cycles += 1
        cycles += waits and not last.is_load
    written = {register for instruction in instructions for register in instruction.written}
    clobbers = ", ".join(register for register in (*REGISTERS, "lr") if register in written)
    return Body([*before, *(instruction.wide for instruction in instructions), *after], clobbers, cycles)
