"""AVR instructions as text, in the spelling of the AVR Instruction Set Manual. Capstone 5 lacks this core."""

_FLAGS = "cznvshti"
_BRANCHES = {0: "lo eq mi vs lt hs ts ie", 1: "sh ne pl vc ge hc tc id"}
"""The conditions of `brbs` and of `brbc`, by flag."""
_POINTERS = {1: "Z+", 2: "-Z", 9: "Y+", 10: "-Y", 12: "X", 13: "X+", 14: "-X"}


def _family(mask: int, first: int, step: int, names: str, operands: str) -> list[tuple[int, int, str]]:
    """Instructions whose opcodes are `step` apart. A dash holds the place of one that is not among them."""
    named = enumerate(names.split())
    return [(mask, first + step * index, f"{name} {operands}") for index, name in named if name != "-"]


_FORMATS = [
    (0xFFFF, 0x0000, "nop"),
    (0xFF00, 0x0100, "movw r{pair_d}, r{pair_r}"),
    (0xFF00, 0x0200, "muls r{upper_d}, r{upper_r}"),
    *_family(0xFF88, 0x0300, 8, "mulsu fmul", "r{middle_d}, r{middle_r}"),
    *_family(0xFF88, 0x0380, 8, "fmuls fmulsu", "r{middle_d}, r{middle_r}"),
    *_family(0xFC00, 0x0400, 0x400, "cpc sbc add cpse cp sub adc and eor or mov", "r{d}, r{r}"),
    *_family(0xF000, 0x3000, 0x1000, "cpi sbci subi ori andi - - - - - - ldi", "r{upper_d}, {byte:#x}"),
    (0xD200, 0x8000, "ldd r{d}, {base}+{offset}"),
    (0xD200, 0x8200, "std {base}+{offset}, r{d}"),
    (0xFE0F, 0x9000, "lds r{d}, {second:#x}"),
    (0xFE0F, 0x9200, "sts {second:#x}, r{d}"),
    *((0xFE0F, 0x9000 + mode, f"ld r{{d}}, {pointer}") for mode, pointer in _POINTERS.items()),
    *((0xFE0F, 0x9200 + mode, f"st {pointer}, r{{d}}") for mode, pointer in _POINTERS.items()),
    *_family(0xFE0F, 0x9004, 2, "lpm elpm", "r{d}, Z"),
    *_family(0xFE0F, 0x9005, 2, "lpm elpm", "r{d}, Z+"),
    *_family(0xFE0F, 0x900F, 0x200, "pop push", "r{d}"),
    *_family(0xFE0F, 0x9400, 1, "com neg swap inc - asr lsr ror - - dec", "r{d}"),
    *((0xFFFF, 0x9408 + 16 * flag, f"se{name}") for flag, name in enumerate(_FLAGS)),
    *((0xFFFF, 0x9488 + 16 * flag, f"cl{name}") for flag, name in enumerate(_FLAGS)),
    *_family(0xFFFF, 0x9508, 16, "ret reti - - - - - - sleep break wdr - lpm elpm", ""),
    *_family(0xFFFF, 0x9409, 16, "ijmp eijmp", ""),
    *_family(0xFFFF, 0x9509, 16, "icall eicall", ""),
    *_family(0xFE0E, 0x940C, 2, "jmp call", "{far:#x}"),
    *_family(0xFF00, 0x9600, 0x100, "adiw sbiw", "r{top_pair}, {small:#x}"),
    *_family(0xFF00, 0x9800, 0x100, "cbi sbic sbi sbis", "{low_port:#x}, {bit}"),
    (0xFC00, 0x9C00, "mul r{d}, r{r}"),
    (0xF800, 0xB000, "in r{d}, {port:#x}"),
    (0xF800, 0xB800, "out {port:#x}, r{d}"),
    *_family(0xF000, 0xC000, 0x1000, "rjmp rcall", "{relative:#x}"),
    (0xF800, 0xF000, "br{condition} {near:#x}"),
    *_family(0xFE08, 0xF800, 0x200, "bld bst sbrc sbrs", "r{d}, {bit}"),
]
"""Each instruction's fixed bits, their value, and its text."""


def avr_text(words: tuple[int, ...], address: int) -> str | None:
    """The instruction that these words start with, at this address in bytes. It is None if there is none."""
    word, second = words[:2]
    text = next((text for mask, value, text in _FORMATS if word & mask == value), None)

    def target(field: int, bits: int) -> int:
        sign = 1 << bits - 1
        return address + 2 + 2 * ((field & sign - 1) - (field & sign))

    return (
        text
        and text.format(
            d=word >> 4 & 31,
            r=word >> 5 & 16 | word & 15,
            upper_d=16 + (word >> 4 & 15),
            upper_r=16 + (word & 15),
            middle_d=16 + (word >> 4 & 7),
            middle_r=16 + (word & 7),
            pair_d=2 * (word >> 4 & 15),
            pair_r=2 * (word & 15),
            top_pair=24 + 2 * (word >> 4 & 3),
            byte=word >> 4 & 0xF0 | word & 15,
            small=word >> 2 & 48 | word & 15,
            bit=word & 7,
            base="Y" if word & 8 else "Z",
            offset=word >> 8 & 32 | word >> 7 & 24 | word & 7,
            port=word >> 5 & 48 | word & 15,
            low_port=word >> 3 & 31,
            second=second,
            far=2 * ((word >> 3 & 62 | word & 1) << 16 | second),
            relative=target(word, 12),
            near=target(word >> 3, 7),
            condition=_BRANCHES[word >> 10 & 1].split()[word & 7],
        ).strip()
    )
