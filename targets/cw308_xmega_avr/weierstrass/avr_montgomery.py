"""Montgomery reduction without multiplications, for a prime that is a short sum of powers of two.

The lowest power is 1 or -1. So the multiple m of p that clears the lower half of a product T is that half
itself, as it stands once the other powers have been added. The code sums

    T + (m - R) p    if p ends in -1,        T - m p    if p ends in 1,

whose upper half lies from -p to p - 1. Each power of two has a carry chain of its own, and the chains take
turns on a block of bytes. One more byte on top gives the sign, as a mask.
"""

from avr_allocator import Byte, Instruction, Operand, allocate
from avr_counting import CountingWriter, count
from avr_frame import leave, point_into_frame
from avr_modular import SIZE, masked_prime
from avr_writer import Pointer
from prime import BITS, terms

ZERO, ONES = "r1", "r25"
REGISTERS = [f"r{number}" for number in (0, *range(2, 25), 30, 31)]
IS_NEGATIVE = terms()[0] < 0
"""Whether the multiple is m - R, which has ones above the bytes of m."""
CHAINS = {shift: sign * -terms()[0] for shift, sign in reversed(terms().items()) if shift}
"""The sign with which the multiple enters at each shift. The highest is first, since it frees bytes of m."""
WIDTHS = range(3, 13)
"""Wide blocks switch chains less often, and narrow ones need fewer registers. The generator tries these."""


class Reduction:
    """The program for one width of block. It reads T at X, and pops the result's address."""

    def __init__(self, width: int) -> None:
        self.program: list[Instruction] = []
        self.total: list[Byte] = []
        self.waiting: dict[int, Byte] = {}
        self.running: int | None = None
        self.write("clr", ZERO)
        self.write("ldi", ONES, 0xFF)
        # A block of m must be complete before any chain reads it.
        lower = range(0, SIZE, min(width, min(CHAINS) // 8))
        starts = [*lower, *range(SIZE, 2 * SIZE, width)]
        for start, end in zip(starts, [*starts[1:], 2 * SIZE + 1], strict=True):
            for shift in CHAINS:
                if shift // 8 < end:
                    self.add(shift, range(max(start, shift // 8), end))
            self.byte(end - 1)
        self.write("pop", "r27")
        self.write("pop", "r26")
        *result, mask = self.total[SIZE:]
        for i, byte in enumerate(result):
            self.write("adc" if i else "add", byte, masked_prime(self.write, i, mask, ONES))
            self.write("st", "X+", byte)

    def write(self, mnemonic: str, *operands: Operand) -> None:
        self.program.append((mnemonic, operands))

    def new(self, mnemonic: str, *operands: Operand) -> Byte:
        byte = Byte()
        self.write(mnemonic, byte, *operands)
        return byte

    def byte(self, place: int) -> Byte:
        """A byte of the sum, which is loaded as late as possible."""
        while len(self.total) <= place:
            self.total.append(self.new("ld", "X+") if len(self.total) < 2 * SIZE else self.new("clr"))
        return self.total[place]

    def multiple(self, place: int) -> Byte | str:
        if place >= SIZE:
            return ONES if IS_NEGATIVE else ZERO
        return self.total[place] if place >= 0 else ZERO

    def pause(self) -> None:
        """Frees the carry flag. The chain that was running keeps its carry in a byte."""
        if self.running is not None and len(self.total) <= 2 * SIZE:
            carry = self.waiting[self.running] = Byte()
            self.write("sbc", carry, carry)
        self.running = None

    def shifted(self, shift: int, places: range) -> list[Byte | str]:
        """Those bytes of the multiple times 2^shift. A shift within a byte is made from above, on copies."""
        whole, back = (shift + 7) // 8, -shift % 8
        term = [self.multiple(place - whole) for place in places]
        inside = [place - whole for place in places if place - whole < SIZE]
        if back and inside:
            self.pause()
            copies = [self.new("mov", self.multiple(place)) for place in (*inside, inside[-1] + 1)]
            for copy in copies[::-1] * back:
                self.write("ror", copy)
            term[: len(inside)] = copies[:-1]
        return term

    def add(self, shift: int, places: range) -> None:
        term = self.shifted(shift, places)
        if self.running != shift:
            self.pause()
            if shift in self.waiting:
                self.write("lsr", self.waiting.pop(shift))
            else:
                # The lowest power times -R is a 1 just where the highest power's chain begins.
                self.write("sec" if IS_NEGATIVE and shift == BITS else "clc")
            self.running = shift
        for place, byte in zip(places, term, strict=True):
            self.write("adc" if CHAINS[shift] > 0 else "sbc", self.byte(place), byte)


def reduce_and_leave(asm: CountingWriter, frame: Pointer, frame_size: int) -> None:
    """Ends a function whose product lies at the start of its frame. Spilled bytes replace those read."""

    def code(width: int) -> list[str]:
        trial = CountingWriter()
        allocate(trial, Reduction(width).program, REGISTERS, Pointer(trial, "Y"))
        return trial.lines

    asm.note("Montgomery reduction")
    frame.seek(0)
    point_into_frame(asm, frame, "X", 0)
    asm.lines += min([code(width) for width in WIDTHS], key=lambda lines: count(lines, asm.timings[0]))
    leave(asm, frame, frame_size)
