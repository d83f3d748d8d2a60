"""Random classic instructions beside mspdebug's simulator."""

import re
import shutil
import subprocess

import pytest

from support import msp430_random as makers
from support.msp430 import PC, SP, SR, WINDOW, V, pack

ODD_STACK = [("sp, increment, b", None)]  # It lets a byte make the SP odd.
FORMS = {
    "two operands": (makers.two_operands, ODD_STACK),
    "one operand": (makers.one_operand, [*ODD_STACK, ("push, b", None)]),  # It pushes a whole word.
    "jump": (makers.jump, []),
    "branch": (makers.branch, []),
    "decimal": (makers.decimal_add, [("dadd", V)]),  # The manual leaves it undefined.
    "reti": (makers.reti, []),
}
NUMBERS = {"PC": PC, "SP": SP, "SR": SR} | {f"R{number}": number for number in range(4, 16)}


def on_mspdebug(cases):
    commands = []
    for case in cases:
        commands += [f"mw {case.pc:#x} {pack(case.words).hex(' ')}"]
        commands += [
            f"mw {case.ram + at:#x} {case.memory[at : at + 64].hex(' ')}" for at in range(0, WINDOW, 64)
        ]
        commands += [f"set {number} {value:#x}" for number, value in (case.values | {PC: case.pc}).items()]
        commands += ["step", f"md {case.ram:#x} {WINDOW}"]
    output = subprocess.run(
        ["mspdebug", "-n", "-q", "sim"],
        input="\n".join(commands) + "\n",
        text=True,
        capture_output=True,
        check=True,
    ).stdout
    for text in output.split("(mspdebug) step")[1:]:
        state, dump = text.split("(mspdebug)")[:2]
        values = dict(re.findall(r"\( *(\w+): (\w{5})\)", state))
        memory = bytes.fromhex("".join(re.findall(r"\w{5}: ((?:\w\w ){16})", dump)))
        yield {number: int(values[name], 16) for name, number in NUMBERS.items()}, memory


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("count", [250, pytest.param(1500, marks=pytest.mark.slow)])
def test_random_instructions(form, count, missing):
    if not shutil.which("mspdebug"):
        missing("mspdebug")
    maker, blind_spots = FORMS[form]
    cases = makers.draw(maker, count if "operand" in form else count // 4)
    assert makers.compare(cases, on_mspdebug(cases), blind_spots) > 0.7 * len(cases)
