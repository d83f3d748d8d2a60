"""CPUX cycle counts, as TI's tables print them (SLAU445, tables 4-8 to 4-10 and 4-17 to 4-19)."""

import pytest

from support.msp430 import ADD, AND, BIT, CMP, CODE, MOV, RAM, SUB, start

DATA = RAM + 0x100
# The register and As bits of each source, and its word.
SOURCES = {
    "Rn": (4, 0, []),
    "#2": (3, 2, []),
    "#8": (2, 3, []),
    "@Rn": (4, 2, []),
    "@Rn+": (4, 3, []),
    "#N": (0, 3, [2]),
    "x(Rn)": (4, 1, [0]),
    "x(SP)": (1, 1, [0]),
    "EDE": (0, 1, [0]),
    "&EDE": (2, 1, [DATA]),
}
EXTENSIONS = {"": ([], 0), ".b": ([], 0x40), "x.w": ([0x1840], 0), "x.a": ([0x1800], 0x40)}
DESTINATIONS = {"Rm": (0x05, []), "PC": (0x00, []), "x(Rm)": (0x85, [0]), "&EDE": (0x82, [DATA])}


def cycles(words, values=None):
    live = start(words, {4: DATA, 5: DATA} | (values or {}))
    live.step()
    return live.cycles


def row(register, immediate, indirect, indexed, **special):
    counts = dict.fromkeys(("Rn", "#2", "#8"), register) | {"#N": immediate}
    counts |= dict.fromkeys(("@Rn", "@Rn+"), indirect) | dict.fromkeys(
        ("x(Rn)", "x(SP)", "EDE", "&EDE"), indexed
    )
    names = {"stack": "x(SP)", "absolute": "&EDE"}
    return counts | {names[name]: count for name, count in special.items()}


TWO_OPERANDS = [
    (["", ".b"], [MOV, ADD, CMP, AND], ["Rm"], row(1, 2, 2, 3)),
    (["", ".b"], [ADD, AND], ["x(Rm)", "&EDE"], row(4, 5, 5, 6)),
    (["", ".b"], [MOV, BIT, CMP], ["x(Rm)", "&EDE"], row(3, 4, 4, 5)),
    ([""], [MOV, ADD], ["PC"], row(3, 3, 4, 5)),
    (["x.w"], [MOV, ADD, CMP], ["Rm"], row(2, 3, 3, 4)),
    (["x.w"], [ADD], ["x(Rm)", "&EDE"], row(5, 6, 6, 7)),
    (["x.w"], [MOV, BIT, CMP], ["x(Rm)"], row(4, 5, 5, 6)),
    (["x.a"], [MOV, ADD, CMP], ["Rm"], row(2, 3, 4, 5)),
    (["x.a"], [ADD], ["x(Rm)", "&EDE"], row(7, 8, 9, 10)),
    (["x.a"], [MOV, BIT, CMP], ["x(Rm)"], row(5, 6, 7, 8)),
    (["x.w"], [AND], ["PC"], row(4, 4, 5, 6)),
    (["x.a"], [AND], ["PC"], row(4, 4, 6, 7)),
    (["x.w"], [MOV, ADD, SUB], ["PC"], row(4, 3, 5, 5)),
    (["x.a"], [MOV, ADD, SUB], ["PC"], row(4, 3, 6, 6)),
]


@pytest.mark.parametrize(("suffixes", "kinds", "destinations", "expected"), TWO_OPERANDS)
def test_two_operands(suffixes, kinds, destinations, expected):
    for extension, size in map(EXTENSIONS.get, suffixes):
        for kind in kinds:
            for destination, last in map(DESTINATIONS.get, destinations):
                counted = {
                    name: cycles(
                        [
                            *extension,
                            kind << 12 | register << 8 | size | mode << 4 | destination,
                            *words,
                            *last,
                        ]
                    )
                    for name, (register, mode, words) in SOURCES.items()
                }
                assert counted == expected


RRA, PUSH, CALL = 0x1100, 0x1200, 0x1280
ONE_OPERAND = [
    (RRA, "", row(1, None, 3, 4)),
    (RRA, "x.w", row(2, None, 4, 5)),
    (RRA, "x.a", row(2, None, 6, 7)),
    (PUSH, "", row(3, 3, 3, 4)),
    (PUSH, "x.w", row(4, 4, 4, 5, stack=6)),
    (PUSH, "x.a", row(5, 5, 6, 7, stack=8)),
    (CALL, "", row(4, 4, 4, 5, absolute=6)),
]


@pytest.mark.parametrize(("opcode", "suffix", "expected"), ONE_OPERAND)
def test_one_operand(opcode, suffix, expected):
    extension, size = EXTENSIONS[suffix]
    for name, (register, mode, words) in SOURCES.items():
        if opcode != RRA or not (name[0] == "#" or name == "EDE"):
            assert cycles([*extension, opcode | size | mode << 4 | register, *words]) == expected[name], name


OTHERS = {
    "jz, not taken": ([0x2405], 2),
    "jnz, taken": ([0x2005], 2),
    "reti": ([0x1300], 5),
    "rram #1": ([0x0155], 1),
    "rlam.a #4": ([0x0E45], 4),
    "pushm.w #7": ([0x156A], 9),
    "popm.w #7": ([0x1764], 9),
    "pushm.a #3": ([0x142A], 8),
    "popm.a #3": ([0x1628], 8),
    "mova Rn, Rm": ([0x04C5], 1),
    "mova #N, Rm": ([0x0085, 2], 2),
    "mova @Rn, Rm": ([0x0405], 3),
    "mova x(Rn), Rm": ([0x0435, 0], 4),
    "mova &EDE, Rm": ([0x0025, DATA], 4),
    "mova Rn, x(Rm)": ([0x0475, 0], 4),
    "mova Rn, PC": ([0x04C0], 3),
    "mova #N, PC": ([0x0080, CODE], 3),
    "mova x(Rn), PC": ([0x0430, 0], 6),
    "reta": ([0x0110], 5),
    "adda Rn": ([0x04E5], 1),
    "cmpa #N": ([0x0095, 2], 3),
    "calla Rn": ([0x1344], 5),
    "calla @Rn": ([0x1364], 6),
    "calla #N": ([0x13B0, CODE], 5),
    "calla x(Rn)": ([0x1354, 0], 5),
    "calla x(SP)": ([0x1351, 0], 6),
    "calla EDE": ([0x1390, 0], 7),
    "calla &EDE": ([0x1380, DATA], 7),
    "rpt #16 rrax": ([0x184F, 0x1105], 17),
    "rpt r6 addx": ([0x18C6, 0x5505], 5),
}


@pytest.mark.parametrize("name", OTHERS)
def test_others(name):
    words, expected = OTHERS[name]
    assert cycles(words, {6: 0x13}) == expected
