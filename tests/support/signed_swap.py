"""Calls `point_swap_signed` on the simulator, with and without a skipped instruction."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.engine import Call, Job, Outcomes, Recording
from ladderlab.rigs.sim.records import Fault
from ladderlab.rigs.sim.simulator import Simulator

P = 2**255 - 19
ROUTINE = "point_swap_signed"
PROBES = Path(__file__).resolve().parents[1] / "field" / "signed_swap_probes.c"
WORD_BITS = {"stm32f4": 32, "stm32f0": 32, "xmega": 8, "msp430": 16}
SIZES = (32, 32, 32, 32, 4, 4)
ARGUMENTS = (0, 64, 128, 132)
"""Where the two points and the two words start in packed operands."""
GUARD = bytes(range(101, 109))
HUNG = 20_000
"""Two swaps take fewer cycles on every core."""


class Operands(NamedTuple):
    px: int
    pz: int
    qx: int
    qz: int
    first: int
    second: int

    def packed(self):
        return b"".join(value.to_bytes(size, "little") for value, size in zip(self, SIZES, strict=True))

    @classmethod
    def unpacked(cls, row):
        return cls(*(int.from_bytes(part, "little") for part in np.split(row, np.cumsum(SIZES))[:-1]))

    def reduced(self):
        return Operands(*(value % P for value in self[:4]), *self[4:])


@cache
def probed_firmware(target, field, planted):
    """`planted` is a C file that replaces the weak `point_swap_signed`."""
    sources = [PROBES, planted] if planted else [PROBES]
    keep = [ROUTINE, "probe_portable", "probe_second_swap"]
    return build_firmware(target, "base", field=field, extra_sources=sources, keep=keep)


class Swap:
    def __init__(self, target, field=None, timing=None, planted=None):
        self.simulator = Simulator(probed_firmware(target, field, planted), timing, jobs=1)
        self.bits = WORD_BITS[target]

    def random(self, rng):
        return Operands(*(rng.getrandbits(bits) for bits in (255, 255, 255, 255, self.bits, self.bits)))

    def with_shares(self, operands, shares):
        top = 1 << self.bits - 1
        return operands._replace(
            first=operands.first % top + top * shares[0], second=operands.second % top + top * shares[1]
        )

    def expected(self, operands):
        """What signed_swap.h promises, modulo p."""
        px, pz, qx, qz, *words = operands
        words = [(word << 1 | word >> self.bits - 1) % 2**self.bits for word in words]
        rho = 0x801 | px >> 128 & 0x7FE
        s1, s2 = (rho * (2 * (word & 1) - 1) for word in words)
        results = [s1 * (p + q) + sign * s2 * (p - q) for sign in (1, -1) for p, q in ((px, qx), (pz, qz))]
        return Operands(*results, *words).reduced()

    def call(self, rows, function=ROUTINE):
        """The operands afterwards. Every run must take equal time and leave the memory beside them alone."""
        memory = np.frombuffer(b"".join(GUARD + row.packed() + GUARD for row in rows), np.uint8)
        memory, start = memory.reshape(len(rows), -1), self.simulator.scratch
        arguments = [start + len(GUARD) + at for at in ARGUMENTS]
        after, cycles = self.simulator.call(function, arguments, {start: memory}, (start, memory.shape[1]))
        assert len(set(cycles.tolist())) == 1, "the swap does not take constant time"
        self.cycles = int(cycles[0])
        assert all(bytes(row[:8]) == bytes(row[-8:]) == GUARD for row in after), "the swap wrote outside"
        return [Operands.unpacked(row[len(GUARD) :]) for row in after]

    def record(self, rows, probe):
        """A trace of each call, with a sample for each cycle."""
        self.call(rows[:1])
        simulator, memory = self.simulator, np.array([np.frombuffer(row.packed(), np.uint8) for row in rows])
        start, routine = simulator.scratch, simulator.firmware.program.symbol(ROUTINE)
        call = Call(routine, [start + at for at in ARGUMENTS], simulator.stack_top, [(start, memory)], (0, 0))
        seeds = np.random.default_rng(0).integers(0, 256, (len(rows), 16), np.uint8)
        traces = np.empty((len(rows), self.cycles), np.int16)
        simulator.run(Job(call, len(rows), HUNG, 1), Recording(probe, 0, self.cycles, seeds, False, traces))
        return traces

    def suspects(self, rng, rounds):
        """The source lines at which a skip is ever accepted though wrong, and those at which it is harmless
        more often for one value of the swap than for the other.

        Some skips are harmless by the luck of a carry. So each round tries all four pairs of shares on new
        points, and after two rounds only the instructions that lean to one side are tried further.
        """
        addresses = self.instructions()
        cycles, wrong = list(addresses), set()
        lean = dict.fromkeys(cycles, 0)
        for done in range(rounds):
            if done == 2:
                cycles = [cycle for cycle in cycles if lean[cycle]]
            operands = self.random(rng)
            for shares in product((0, 1), repeat=2):
                verdicts = self.skips(self.with_shares(operands, shares), cycles)
                for cycle, verdict in zip(cycles, verdicts, strict=True):
                    if verdict == "wrong":
                        wrong.add(cycle)
                    if verdict == "harmless":
                        lean[cycle] += 1 if shares[0] == shares[1] else -1
        # A skip that tells the swap leans by 2 in each round. Luck has a deviation of at most 1 in a round.
        telling = {cycle for cycle in cycles if abs(lean[cycle]) > 4 * rounds**0.5}
        locate = self.simulator.firmware.program.locate
        return [sorted({str(locate(addresses[cycle])) for cycle in found}) for found in (wrong, telling)]

    def instructions(self):
        """The first cycle and the address of each instruction that `skips` can strike."""
        blank, program = Operands(0, 0, 0, 0, 0, 0), self.simulator.firmware.program
        job = self._second_swap(blank)
        counters = self.simulator.program_counters(job, 0, int(self.simulator.run(job).cycles[0]))
        starts = np.flatnonzero(np.diff(counters.astype(np.int64), prepend=0))
        entry = starts[counters[starts] == program.symbol(ROUTINE)][1]
        self.call([blank])
        return {int(cycle): int(counters[cycle]) for cycle in starts if 0 <= cycle - entry < self.cycles}

    def skips(self, operands, cycles):
        """For a skip at each cycle: "harmless", "caught" by validation, or "wrong" and yet accepted."""
        faults = [Fault(cycle, "skip") for cycle in cycles]
        _, rows = self.simulator._engine.inject(self._second_swap(operands), faults)
        outcomes, right = Outcomes(*rows), self.expected(operands)
        return [
            _judge(Operands.unpacked(outcomes.replies[run]), right) if finished else "caught"
            for run, finished in enumerate(outcomes.finished)
        ]

    def _second_swap(self, operands):
        """The earlier swap has the same rho and masks, and one other sign: its leftovers are the worst."""
        earlier = operands._replace(first=operands.first ^ 1 << self.bits - 1, pz=operands.pz // 3)
        memory = np.frombuffer(earlier.packed() + operands.packed(), np.uint8)[None]
        simulator, size = self.simulator, sum(SIZES)
        start, probe = simulator.scratch, simulator.firmware.program.symbol("probe_second_swap")
        call = Call(probe, [start], simulator.stack_top, [(start, memory)], (start + size, size))
        return Job(call, 1, HUNG, 1)


def _judge(got, right):
    def same(a, b):
        return (a[0] * b[1] - a[1] * b[0]) % P == 0 and a[0] % P != 0

    if got[4:] != right[4:]:
        return "caught"
    if same(got[0:2], right[0:2]) and same(got[2:4], right[2:4]):
        return "harmless"
    inverted = same(got[0:2], right[2:4]) and same(got[2:4], right[0:2])
    # A step that doubles a point of order 4 leaves two points that differ by u, whatever the other one was.
    restarts = same(got[0:2], (1, 1)) or same(got[0:2], (-1, 1))
    return "wrong" if inverted or restarts else "caught"
