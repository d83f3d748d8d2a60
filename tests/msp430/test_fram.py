"""The wait state and the cache of FRAM at 16 MHz."""

import random

import numpy as np
import pytest

import ladderlab
from ladderlab import _engine
from ladderlab.firmware.catalog import load_target
from ladderlab.rigs.sim.engine import Call, Job, Outcomes, Recording, load_image
from ladderlab.rigs.sim.models import load_model
from ladderlab.rigs.sim.probe import probe_for
from support.msp430 import CHIP, CODE, NOP, RAM, load, pack, registers, run, store
from support.planted import PLANTED_LINE, plant
from support.runs import random_inputs, rig

FRAM = "fram-16mhz"
TABLE, RET = 0x5000, 0x4130


def waits(words, values=None):
    fast, slow = run(words, values), run(words, values, timing=FRAM)
    assert registers(fast) == registers(slow)
    return slow.cycles - fast.cycles


def misses(addresses):
    """A line is lost once two other lines of its set have been used since it was."""
    lines, count = [address // 8 for address in addresses], 0
    for now, line in enumerate(lines):
        last = max((then for then in range(now) if lines[then] == line), default=None)
        count += last is None or len({other for other in lines[last + 1 : now] if other % 2 == line % 2}) >= 2
    return count


def test_straight_code_waits_once_for_each_four_words():
    assert [waits([NOP] * count) for count in (1, 4, 5, 64)] == [1, 1, 2, 16]
    assert waits([NOP] * 3 + load(RAM, 4)) == 2


@pytest.mark.parametrize(("words", "expected"), [(16, 4), (24, 6 * 10)])
def test_a_loop_of_four_lines_stays_in_the_cache(words, expected):
    loop = [NOP] * (words - 2) + [0x8314, 0x2400 - words]  # dec r4; jnz to the start
    assert waits(loop, {4: 10}) == expected


@pytest.mark.parametrize("seed", range(5))
def test_constants_share_the_cache_with_code_and_sram_passes_it_by(seed):
    rng, words, read = random.Random(seed), [], []
    for _ in range(100):
        address = rng.choice([RAM, TABLE, TABLE, TABLE]) + 2 * rng.randrange(16)
        line = rng.choice([load(address, 4), [0x5292, address, RAM], [0x5255, address + 1], [NOP]])
        read += [CODE + 2 * (len(words) + index) for index in range(len(line))]
        read += [address] if len(line) > 1 and address >= TABLE else []
        words += line
    assert waits(words) == misses(read)


def test_firmware_may_ask_for_the_one_wait_state_only_under_this_timing():
    assert run(store(0xA510, 0x140), timing=FRAM).cycles == 5
    for setting, timing in [(0xA510, "cpux"), (0xA520, FRAM)]:
        with pytest.raises(_engine.Failure, match="wait states are not modelled"):
            run(store(setting, 0x140), timing=timing)


def lookup(table, mask, timing=FRAM):
    """It reads `table`, and then reads it again at an index from the start of RAM."""
    words = [*load(RAM, 4), 0xF034, mask, *load(table, 5), 0x4455, table, 0x4582, RAM, RET]
    return load_image(CHIP, [(CODE, pack(words)), (TABLE, bytes(range(64)))], timing)


def job(indices):
    rows = np.array(indices, "<u2")[:, None].view(np.uint8)
    return Job(Call(CODE, [], RAM + 0x400, [(RAM, rows)], (RAM, 1)), len(rows), 1000, 1)


@pytest.mark.parametrize(
    ("table", "mask", "timing", "kinds"),
    [
        (TABLE, 63, FRAM, ["address", "cache"]),
        (TABLE, 7, FRAM, ["address"]),
        (RAM + 64, 63, FRAM, ["address"]),
        (TABLE, 63, "cpux", ["address"]),
    ],
    ids=["FRAM", "one line of FRAM", "SRAM", "no wait state"],
)
def test_a_secret_line_of_fram_is_time(table, mask, timing, kinds):
    engine = lookup(table, mask, timing)
    ((found, *_),) = engine.audit(job([5]), CODE, [(RAM, 2)], None)
    assert [kind for _, kind, _ in found] == kinds
    cycles = Outcomes(*engine.run(job(range(64)))).cycles
    assert np.ptp(cycles) > 0 if "cache" in kinds else np.ptp(cycles) == 0


@pytest.mark.parametrize("model", ["classic", "fitted"])
def test_lanes_that_read_different_lines_equal_runs_alone(model):
    engine, probe = lookup(TABLE, 63), probe_for(load_model(model, load_target("msp430")).leakage, noise=0)

    def record(indices):
        traces, seeds = np.zeros((len(indices), 32), np.int16), np.zeros((len(indices), 32), np.uint8)
        outcomes = Outcomes(*engine.run(job(indices), Recording(probe, 0, 32, seeds, True, traces)))
        assert outcomes.replies[:, 0].tolist() == list(indices)
        return np.column_stack([traces, outcomes.cycles])

    np.testing.assert_array_equal(record(range(64)), np.vstack([record([index]) for index in range(64)]))


@pytest.mark.parametrize(
    ("field", "cycles", "percent"),
    [("mpy32", 5_219_171, 15.2), pytest.param("mpy16", 7_979_298, 14.7, marks=pytest.mark.slow)],
)
def test_extra_cycles_of_x25519(field, cycles, percent):
    fast, slow = (
        rig("msp430", "base", field=field, timing=name).run(random_inputs(4)) for name in ("cpux", FRAM)
    )
    np.testing.assert_array_equal(slow.outputs, fast.outputs)
    assert set(slow.cycles.tolist()) == {cycles}
    assert round(100 * (cycles / fast.cycles[0] - 1), 1) == percent


@pytest.mark.slow
def test_milliseconds_are_at_16_mhz():
    table = ladderlab.bench(target="msp430", variant="base", validate=False, field="mpy32", timing=FRAM)
    assert table.clock_hz == 16_000_000


@pytest.mark.slow
@pytest.mark.parametrize(("storage", "kinds"), [("const", {"address", "cache"}), ("", {"address"})])
def test_the_timing_check_finds_a_planted_table(tmp_path, storage, kinds):
    table = f"static {storage} volatile uint8_t table[64] = {{1, 2, 3}};"
    line = f"{table} sink = table[0]; sink = table[(bits & 1) << 5];"
    found = ladderlab.timing(target="msp430", variant=plant(tmp_path, line), timing=FRAM, runs=16, jobs=1)
    assert {(finding.kind, finding.line) for finding in found.findings} == {
        (kind, PLANTED_LINE) for kind in kinds
    }
    assert bool(found.measured.spread) == ("cache" in kinds)
