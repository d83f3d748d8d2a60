"""MSP430 instructions as text, in the spelling of TI's user's guide. Capstone 5 lacks this core."""

from collections.abc import Iterator

_REGISTERS = ("pc", "sp", "sr", *(f"r{number}" for number in range(3, 16)))
_BINARY = ("mov", "add", "addc", "subc", "sub", "cmp", "dadd", "bit", "bic", "bis", "xor", "and")
_UNARY = ("rrc", "swpb", "rra", "sxt", "push", "call")
_JUMPS = ("jne", "jeq", "jlo", "jhs", "jn", "jge", "jl", "jmp")
_ROTATIONS = ("rrcm", "rram", "rlam", "rrum")
_CONSTANTS = {(2, 2): 4, (2, 3): 8, (3, 0): 0, (3, 1): 1, (3, 2): 2, (3, 3): -1}
"""The registers and modes that stand for a number."""
_RETURNS = {0x4130: "ret", 0x0110: "reta", 0x1300: "reti"}


def msp430_text(words: tuple[int, ...], address: int) -> str | None:
    """The instruction that these words start with. It is None for those that work on 20-bit addresses."""
    word, rest = words[0], iter(words[1:])
    size, low, mode = ".b" if word & 0x40 else "", word & 15, word >> 4 & 3
    if word in _RETURNS:
        return _RETURNS[word]
    if word >= 0x4000:
        source = _source(word >> 8 & 15, mode, rest)
        destination = _indexed(low, rest) if word & 0x80 else _REGISTERS[low]
        return f"{_BINARY[(word >> 12) - 4]}{size} {source}, {destination}"
    if word >= 0x2000:
        return f"{_JUMPS[word >> 10 & 7]} {address + 2 + 2 * ((word & 0x1FF) - (word & 0x200)):#x}"
    if 0x1000 <= word < 0x1300:
        return f"{_UNARY[word >> 7 & 7]}{size} {_source(low, mode, rest)}"
    if word & 0xFD00 == 0x1500:
        count = (word >> 4 & 15) + 1
        return f"popm #{count}, r{low + count - 1}" if word & 0x200 else f"pushm #{count}, r{low}"
    if word & 0xF0F0 == 0x0050:
        return f"{_ROTATIONS[word >> 8 & 3]} #{(word >> 10) + 1}, {_REGISTERS[low]}"
    return None


def _source(register: int, mode: int, rest: Iterator[int]) -> str:
    if (register, mode) in _CONSTANTS:
        return f"#{_CONSTANTS[register, mode]}"
    if (register, mode) == (0, 3):
        return f"#{next(rest):#x}"
    name = _REGISTERS[register]
    return _indexed(register, rest) if mode == 1 else {0: name, 2: f"@{name}", 3: f"@{name}+"}[mode]


def _indexed(register: int, rest: Iterator[int]) -> str:
    value = next(rest)
    return (
        f"&{value:#x}" if register == 2 else f"{(value & 0x7FFF) - (value & 0x8000)}({_REGISTERS[register]})"
    )
