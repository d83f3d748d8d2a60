"""The multiply-accumulate extension on each core that has it, against Python's integers."""

import functools
import itertools
import random
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from ladderlab import _engine
from ladderlab.firmware.catalog import load_target
from ladderlab.firmware.leakage import Term
from ladderlab.rigs.sim.engine import Call, Job, Outcomes, Recording, load_image
from ladderlab.rigs.sim.models import load_model
from ladderlab.rigs.sim.probe import CLASS_PROBE, Probe, probe_for
from support import avr, msp430, thumb

board_of = functools.cache(load_target)
MULTIPLY = 1
"""The class of the cycle that accumulates."""


@functools.cache
def on_thumb(mode):
    switch = "".join(f"movs r7, #{value}; str r7, [r6];" for value in mode)
    return thumb.assemble(
        f"movs r6, #0x50; lsls r6, #24; {switch} ldm r0!, {{r1-r5}}; subs r0, #20;"
        "muls r1, r2, r1; stm r0!, {r1-r5}; bx lr"
    )


@functools.cache
def on_avr(mode):
    places = list(enumerate([18, 19, 0, 1, 2]))
    switch = [f"ldi r16, {value}; out 0x20, r16" for value in mode]
    loads, stores = [f"ldd r{r}, Z+{i}" for i, r in places], [f"std Z+{i}, r{r}" for i, r in places]
    return avr.assemble(";".join([*switch, "movw r30, r24", *loads, "mul r18, r19", *stores, "ret"]))[0]


def on_msp430(mode):
    places = [(register, msp430.RAM + 2 * index) for index, register in enumerate((4, 5, 6), 2)]
    lines = [
        *(msp430.store(value, 0x4F0) for value in mode),
        *(msp430.load(address, register) for register, address in places),
        [0x403D, msp430.RAM + 2, 0xAC3D],  # mov #RAM + 2, r13; dadd @r12+, r13
        *([0x4082 | register << 8, address] for register, address in places),
        [0x4130],
    ]
    return msp430.pack([word for line in lines for word in line])


class Extended(NamedTuple):
    """Its `program` writes some values to the mode register, and multiplies once. It reads two operands and
    three accumulators from the start of RAM, and leaves all five there."""

    target: str
    plain: str
    bits: int
    program: Callable
    top: str
    """The register of the highest accumulator."""

    @property
    def board(self):
        return board_of(self.target)

    @property
    def code(self):
        return self.board.chip["flash"][0]

    @property
    def ram(self):
        return self.board.chip["ram"][0]

    def engine(self, mode=(1,), timing=None):
        timing = timing or self.board.core.mac_timing
        return load_image(self.board.chip, [(self.code, self.program(mode))], timing)

    def job(self, cases):
        rows = np.array(cases, f"<u{self.bits // 8}").view(np.uint8)
        call = Call(self.code, [self.ram], self.ram + 0x400, [(self.ram, rows)], (self.ram, rows.shape[1]))
        return Job(call, len(rows), 1000, 1)

    def words(self, outcomes):
        assert not outcomes.failures
        return outcomes.replies.view(f"<u{self.bits // 8}").tolist()

    def results(self, cases, mode=(1,)):
        return self.words(Outcomes(*self.engine(mode).run(self.job(cases))))

    def expected(self, case):
        a, b, *words = case
        total = a * b + sum(word << self.bits * index for index, word in enumerate(words))
        return [a, b, *((total >> self.bits * index) % 2**self.bits for index in range(3))]

    def cases(self):
        """Every mix of the values at which carries change, and some random ones."""
        rng, top = random.Random(1), 2**self.bits - 1
        drawn = [[rng.getrandbits(self.bits) for _ in range(5)] for _ in range(100)]
        return drawn + [list(case) for case in itertools.product((0, 1, top - 1, top), repeat=5)]

    def record(self, cases, probe):
        traces, seeds = np.zeros((len(cases), 64), np.int16), np.zeros((len(cases), 32), np.uint8)
        self.engine().run(self.job(cases), Recording(probe, 0, 64, seeds, True, traces))
        return traces

    def multiplying_cycle(self):
        ((cycle,),) = np.nonzero(self.record(self.cases()[:1], CLASS_PROBE)[0] == MULTIPLY)
        return int(cycle)


CHIPS = [
    Extended("stm32f0", "m0+", 32, on_thumb, "r5"),
    Extended("xmega", "atmega", 8, on_avr, "r2"),
    Extended("msp430", "series-1", 16, on_msp430, "r6"),
]
on_each_core = pytest.mark.parametrize("chip", CHIPS, ids=[chip.target for chip in CHIPS])


@on_each_core
def test_the_product_is_added_in_lanes_and_alone(chip):
    cases = chip.cases()
    expected = list(map(chip.expected, cases))
    assert chip.results(cases) == expected
    assert [chip.results([case])[0] for case in cases[::16]] == expected[::16]


@on_each_core
@pytest.mark.parametrize("mode", [(), (1, 2)], ids=["after reset", "switched off"])
def test_outside_the_mode_the_instruction_is_as_ever(chip, mode):
    cases = chip.cases()[:40]
    plain = chip.words(Outcomes(*chip.engine((), chip.plain).run(chip.job(cases))))
    assert chip.results(cases, mode) == plain != list(map(chip.expected, cases))


@on_each_core
def test_other_chips_have_no_mode_register(chip):
    outcomes = Outcomes(*chip.engine(timing=chip.plain).run(chip.job([[0] * 5])))
    assert outcomes.failures[0][0] == "unmapped"


@on_each_core
def test_buses_and_all_three_accumulators_leak(chip):
    before = np.array(chip.cases(), np.uint32)
    after = np.array(list(map(chip.expected, before.tolist())), np.uint32)
    cycle, ones = chip.multiplying_cycle(), np.vectorize(lambda value: int(value).bit_count())

    def counted(*names):
        return chip.record(before, Probe([Term(name, 0, 1.0) for name in names]))[:, cycle].tolist()

    flips = ones(before ^ after)[:, 2:].sum(axis=1).tolist()
    assert max(flips) > 2 * chip.bits
    assert counted("register_flips") == flips
    # The second term needs the general observer, and counts nothing in this cycle.
    assert counted("register_flips", "store_ones") == flips
    assert counted("result_low_ones") == ones(after[:, 2]).tolist()
    assert counted("result_high_ones") == ones(after[:, 3]).tolist()
    for bus in ("operand", "multiplier"):
        assert counted(f"{bus}_a_ones", f"{bus}_b_ones") == ones(before[:, :2]).sum(axis=1).tolist()


@on_each_core
@pytest.mark.parametrize("model", ["classic", "fitted"])
def test_lanes_leak_as_runs_alone_do(chip, model):
    cases, probe = chip.cases()[:33], probe_for(load_model(model, chip.board).leakage, noise=0)
    together = chip.record(cases, probe)
    assert len(set(together[:, chip.multiplying_cycle()])) > 8
    np.testing.assert_array_equal(together, np.vstack([chip.record([case], probe) for case in cases]))


@on_each_core
def test_marks_reach_each_word_that_a_secret_can_change(chip):
    size, top = chip.bits // 8, 2**chip.bits - 1
    engine, job = chip.engine(), chip.job([[top] * 5])

    def is_marked(secret, word):
        reading = job._replace(start=job.start._replace(read=(chip.ram + size * word, size)))
        ((found, complete, *_, marked, _),) = engine.audit(
            reading, chip.code, [(chip.ram + size * secret, size)], None
        )
        assert complete
        assert not found
        return marked

    reached = [[word for word in range(5) if is_marked(secret, word)] for secret in range(5)]
    assert reached == [[0, 2, 3, 4], [1, 2, 3, 4], [2, 3, 4], [3, 4], [4]]


@on_each_core
def test_a_fault_in_an_accumulator_stays_in_the_sum(chip):
    engine, case = chip.engine(), [3, 5, 7, 0, 0]
    top = [name for name, _ in engine.registers].index(chip.top)
    counters = engine.program_counters(chip.job([case]), 0, 64).tolist()
    start = counters.index(counters[chip.multiplying_cycle()])
    _, rows = engine.inject(chip.job([case]), [(start, "skip", 0, 0), (start, "register", top, 2)])
    assert chip.words(Outcomes(*rows)) == [case, [3, 5, 22, 0, 4]]


def stepped(target, code, values):
    """Steps through straight code. Gives the last instruction's cycles, and the registers that it changed."""
    board = board_of(target)
    engine = load_image(board.chip, [(board.chip["flash"][0], code)], board.core.mac_timing)
    live, names = engine.live(), [name for name, _ in engine.registers]
    live.pc, live.registers = board.chip["flash"][0], [values.get(name, 0) for name in names]
    live.write(board.chip["ram"][0], struct.pack("<2H", 3, 5))
    while live.pc < board.chip["flash"][0] + len(code):
        cycles, before = live.cycles, live.registers
        live.step()
    changed = {name: new for name, old, new in zip(names, before, live.registers, strict=True) if old != new}
    return live.cycles - cycles, changed


def test_the_m0_plus_takes_one_cycle_and_keeps_its_flags():
    values = {"r1": 3, "r2": 5, "r6": 0x5000_0000, "r7": 1, "n": 1, "z": 1}
    code = thumb.assemble("str r7, [r6]; muls r1, r2, r1; ldr r0, [r6]")
    assert stepped("stm32f0", code[:4], values) == (1, {"r3": 15})
    assert stepped("stm32f0", code, values) == (2, {"r0": 1})
    assert stepped("stm32f0", code[2:4], values) == (1, {"r1": 15, "n": 0, "z": 0})


def test_the_avr_takes_one_cycle_and_keeps_its_flags():
    values = {"r16": 1, "r18": 3, "r19": 5, "r0": 1, "r29": 0x21, "sreg": 0x3F, "sp": 0x3000}
    (code,) = avr.assemble("out 0x20, r16; mul r18, r19; in r3, 0x20")
    assert stepped("xmega", code[:4], values) == (1, {"r0": 16})
    assert stepped("xmega", code, values) == (1, {"r3": 1})
    assert stepped("xmega", code[2:4], values) == (1, {"r0": 15, "sreg": 0x3C})
    quick = ["ld r3, Y", "ld r3, Y+", "ld r3, -Y", "ldd r3, Y+5", "st Y, r3", "st Y+, r3", "std Y+5, r3"]
    others = ["push r3", "pop r3", "lds r3, 0x2000", "sts 0x2000, r3", "muls r18, r19"]
    cycles = [stepped("xmega", code, values)[0] for code in avr.assemble(*quick, *others)]
    assert cycles == [1] * len(quick) + [2] * len(others)


def test_the_msp430_takes_three_cycles_steps_its_pointers_and_keeps_its_flags():
    values, on = {"r12": msp430.RAM, "r13": msp430.RAM + 2, "sr": 0x107}, msp430.store(1, 0x4F0)
    changed = {"r4": 15, "r12": msp430.RAM + 2, "r13": msp430.RAM}
    assert stepped("msp430", msp430.pack([*on, 0xAC3D]), values) == (3, changed)
    assert stepped("msp430", msp430.pack([*on, *msp430.load(0x4F0, 7)]), values) == (3, {"r7": 1})
    # Any other form of DADD still adds decimal digits: dadd r7, r8.
    assert stepped("msp430", msp430.pack([*on, 0xA708]), {"r7": 9, "r8": 1}) == (1, {"r8": 0x10})
    with pytest.raises(_engine.Failure, match="only r4 to r15"):
        stepped("msp430", msp430.pack([*on, 0xAC31]), values)


@pytest.mark.parametrize("words", [msp430.store(1, 0x4C0), msp430.load(0x4CA, 4)])
def test_the_extended_msp430_has_no_peripheral_multiplier(words):
    with pytest.raises(_engine.Failure, match="which the multiply-accumulate extension replaces"):
        stepped("msp430", msp430.pack(words), {})


def test_a_secret_mode_is_a_finding():
    code = msp430.pack([0x4292, msp430.RAM, 0x4F0, 0x4130])  # mov &RAM, &0x4F0; ret
    engine = load_image(msp430.CHIP, [(msp430.CODE, code)], "series-1-mac")
    ((found, *_),) = engine.audit(CHIPS[2].job([[1] * 5]), msp430.CODE, [(msp430.RAM, 2)], None)
    assert found == [(msp430.CODE, "peripheral", 1)]
