"""Fits code without branches into the registers, when it has more bytes than there are registers."""

from collections import defaultdict, deque
from itertools import count

from avr_writer import Pointer, Writer


class Byte:
    """A variable. It has a register whenever an instruction names it."""


Operand = Byte | str | int
Instruction = tuple[str, tuple[Operand, ...]]


def allocate(asm: Writer, program: list[Instruction], registers: list[str], spills: Pointer) -> None:
    """Writes the program, whose instructions may change only their first operand.

    When the registers run out, the byte that is needed last goes to memory (Belady's rule), at the lowest
    free offset from `spills`. Loads and stores keep the flags, so that can happen within a carry chain.
    """
    uses: dict[Byte, deque[int]] = defaultdict(deque)
    variables = [
        [each for each in dict.fromkeys(operands) if isinstance(each, Byte)] for _, operands in program
    ]
    for time, named in enumerate(variables):
        for byte in named:
            uses[byte].append(time)
    free = list(registers)
    held: dict[Byte, str] = {}
    stored: dict[Byte, int] = {}

    def vacate() -> str:
        byte = max(held, key=lambda each: uses[each][0])
        if byte not in stored:
            stored[byte] = next(offset for offset in count() if offset not in stored.values())
            spills.store(held[byte], stored[byte])
        return held.pop(byte)

    for (mnemonic, operands), named in zip(program, variables, strict=True):
        for byte in named:
            if byte not in held:
                held[byte] = free.pop() if free else vacate()
                if byte in stored:
                    spills.load(stored[byte], into=held[byte])
        asm(mnemonic, *(held[each] if isinstance(each, Byte) else each for each in operands))
        for byte in named:
            uses[byte].popleft()
            if byte is operands[0] or not uses[byte]:
                stored.pop(byte, None)
            if not uses[byte]:
                free.append(held.pop(byte))
