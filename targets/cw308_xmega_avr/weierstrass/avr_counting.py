"""Counts the cycles of code without branches, so that a header can state them for any prime."""

from avr_writer import Writer

TIMINGS = ("atmega", "xmega", "atmega-mac")
_CYCLES = {
    "ld": (2, 2, 1),
    "ldd": (2, 3, 1),
    "st": (2, 1, 1),
    "std": (2, 2, 1),
    "push": (2, 1, 2),
    "pop": (2, 2, 2),
    "mul": (2, 2, 1),
    "fmulsu": (2, 2, 2),
    "adiw": (2, 2, 2),
    "sbiw": (2, 2, 2),
    "ret": (5, 5, 5),
}
"""For each of `TIMINGS`. The other instructions that we use take one cycle."""


def count(lines: list[str], timing: str) -> int:
    total = 0
    for line in lines:
        mnemonic = line.split()[0]
        if mnemonic.isalpha():
            # A displacement of zero assembles to the plain load or store.
            is_plain = line.endswith("+0") or "+0," in line
            total += _CYCLES.get(mnemonic[:2] if is_plain else mnemonic, (1, 1, 1))[TIMINGS.index(timing)]
    return total


class CountingWriter(Writer):
    """Unrolls everything, and states each function's cycles under `timings`. It tunes for the first."""

    def __init__(self, *timings: str) -> None:
        super().__init__(compact=False, cycles={})
        self.timings = timings

    def cost(self, _name: str, body: list[str], /) -> str:
        return ", ".join(f"{count(body, timing)} ({timing})" for timing in self.timings)
