"""`cw bench`: its figures against other ways to get them, its rows and its output."""

import csv
import dataclasses
import io
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.cost.footprint import footprint
from ladderlab.assessments.cost.selection import select
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import variant_names
from ladderlab.rigs.sim.simulator import Simulator
from support.cli import cw

TARGETS = ["stm32f4", "stm32f0", "xmega", "msp430"]
PAGE = Path(__file__).resolve().parents[2] / "docs" / "overhead.md"
ONE_ROW = ("--target", "stm32f4", "--variant", "rand", "--no-validate")


@pytest.fixture(scope="module")
def m4():
    return ladderlab.bench(target="stm32f4", validate=False, ops=True)


def row_of(result, variant, field="fast"):
    (row,) = (row for row in result.rows if (row.variant, row.field) == (variant, field))
    return row


def chosen(target=None, variant=None, validate=None, field=None, timing=None):
    return [
        (setting.target.name, each.name, checked, setting.field, setting.timing)
        for setting, each, checked in select(target, variant, validate, field, timing)
    ]


def test_the_default_is_every_variant_with_and_without_validation_and_base_on_every_setting():
    rows = chosen()
    assert len(set(rows)) == len(rows)
    expected = {(t, v, checked) for t in TARGETS for v in variant_names() for checked in (False, True)}
    assert {row[:3] for row in rows} == expected
    assert {("xmega", "base", False, field, "atmega") for field in ("fast", "small")} <= set(rows)
    assert ("msp430", "base", False, "mpy16", "cpux") in rows


def test_each_option_narrows_the_rows():
    assert chosen(variant="rand", validate=True, field=" MPY16") == [
        ("msp430", "rand", True, "mpy16", "cpux")
    ]
    assert chosen(variant="rand", validate=False, timing="m0+") == [("stm32f0", "rand", False, "fast", "m0+")]
    assert chosen("CWNANO", "base", True) == [("cwnano", "base", True, "fast", "m0")]


def test_the_three_rows_of_de_santis_and_sigl(m4):
    published = {(row.variant, row.field): row.published for row in m4.rows if row.published}
    assert {key: (paper.cycles, paper.size) for key, paper in published.items()} == {
        ("base", "mul-only"): (1_658_083, 2952),
        ("base", "fast"): (1_423_667, 3750),
        ("rand", "fast"): (1_563_582, 3786),
    }
    theirs, ours = published["rand", "fast"], row_of(m4, "rand")
    assert (round(theirs.overhead_percent, 1), theirs.overhead_cycles) == (9.8, 139_915)
    # Algorithm 1 has one more multiplication in each step. Ours also pays for its call.
    assert theirs.overhead_multiplications == pytest.approx(1, abs=0.01)
    assert 1 < ours.overhead_multiplications < 1.15


def test_the_fused_field_stands_beside_lenngrens_record(m4):
    (row,) = (row for row in m4.rows if row.record)
    assert (row.variant, row.field, row.record.cycles) == ("base", "fused", 548_873)
    assert row.cycles < row.record.cycles
    assert "| Emil Lenngren | 548,873 |" in m4.to_markdown()
    assert "548873" in {line["record_cycles"] for line in csv.DictReader(io.StringIO(m4.to_csv()))}
    assert sum(each.field == "fused" for each in m4.operations) == 8


def test_cycles_are_those_of_cw_run_and_overheads_follow_from_them(m4):
    base, rand = row_of(m4, "base"), row_of(m4, "rand")
    assert (
        rand.cycles
        == cw("run", "--variant", "rand", "--key", "42" * 32, "--point", "09" + "00" * 31, "--json").json[
            "cycles"
        ]
    )
    assert rand.overhead_cycles == rand.cycles - base.cycles
    assert rand.overhead_percent == pytest.approx(100 * (rand.cycles / base.cycles - 1))
    assert base.milliseconds == pytest.approx(base.cycles / 7372.8)
    assert (base.overhead_cycles, base.generator_cycles, base.generator_size) == (0, 0, 0)
    assert row_of(m4, "base", "mul-only").overhead_cycles == 0


@pytest.mark.parametrize("target", TARGETS)
def test_sizes_and_generator_cycles_against_the_image(target):
    firmware = build_firmware(target, "rand")
    (row,) = ladderlab.bench(firmware=firmware).rows
    program, simulator = firmware.program, Simulator(firmware)

    reached = footprint(firmware, "x25519").symbols
    assert {"x25519", "fe_mul", "fe_invert", "chacha_block"} <= reached
    assert not {"main", "hal_init", "hal_send", "harness_key"} & reached
    code = sum({s.address: s.size for s in program.symbols if s.is_code and s.name in reached}.values())
    assert 0.9 * row.flash < code <= row.flash < row.size
    assert row.flash < sum(len(data) for _, data in program.segments)
    assert program.size("chacha_block") + 96 < row.generator_size < row.size / 4

    # `rand` draws 64 bytes in two calls. One call for all of them saves only the second's overhead.
    _, cycles = simulator.call("random_bytes", [simulator.scratch, 64])
    assert 0 < row.generator_cycles - cycles[0] < 200


@pytest.mark.parametrize("target", TARGETS)
def test_stack_against_a_painted_one(target):
    firmware = build_firmware(target, "base")
    (row,) = ladderlab.bench(firmware=firmware).rows
    simulator, depth = Simulator(firmware), 1024
    paint = np.random.default_rng(0).integers(0, 256, (4, depth), np.uint8)
    bottom = simulator.stack_top - depth
    after, _ = simulator.call("x25519", [simulator.scratch] * 3, {bottom: paint}, (bottom, depth))
    written = depth - np.flatnonzero((after != paint).any(axis=0))[0]
    # The bottom of a frame may be reserved and never written.
    assert row.stack - 8 <= written <= row.stack + 1


def test_operations_add_up_to_most_of_the_whole(m4):
    cost = {row.operation: row.cycles for row in m4.operations if row.field == "fast"}
    counts = {"fe_mul": 5, "fe_sqr": 4, "fe_add": 3, "fe_sub": 4, "fe_mul_a24_add": 1, "point_cswap": 1}
    total = 255 * sum(cost[name] * count for name, count in counts.items()) + cost["fe_invert"]
    assert 0.85 * row_of(m4, "base").cycles < total < row_of(m4, "base").cycles


def test_every_format_gives_the_same_figures_and_says_that_they_are_simulated(m4):
    row = row_of(m4, "rand")
    report = cw("bench", *ONE_ROW, "--json").json
    assert (report["origin"], report["rows"], report["operations"]) == (
        "simulated",
        [dataclasses.asdict(row)],
        [],
    )

    whole, *operations = csv.DictReader(io.StringIO(cw("bench", *ONE_ROW, "--ops", "--format", "csv").out))
    assert (whole["cycles"], whole["published_cycles"], whole["origin"]) == (
        str(row.cycles),
        "1563582",
        "simulated",
    )
    assert {line["operation"]: line["published_cycles"] for line in operations}["fe_mul"] == "546"

    for layout in ("table", "Markdown"):
        text = " ".join(cw("bench", *ONE_ROW, "--format", layout).out.split())
        for expected in (f"{row.cycles:,}", "1,563,582", "+9.8%", "De Santis", "STM32F411", "are simulated"):
            assert expected in text


def test_the_table_fits_a_terminal():
    assert max(map(len, cw("bench", "--target", "stm32f4", "--ops").out.splitlines())) < 80


def test_the_plot(tmp_path, m4):
    assert cw("bench", *ONE_ROW, "--plot", tmp_path / "cost.png").status == 0
    assert (tmp_path / "cost.png").read_bytes().startswith(b"\x89PNG")
    (axes,) = m4.figure().axes
    assert [bar.get_width() for bar in axes.containers[0]] == pytest.approx(
        [(row.cycles - row.generator_cycles) / 1e6 for row in m4.rows]
    )


def test_a_users_variant_is_compared_with_base_and_its_name_stays_text(tmp_path, m4):
    variant = tmp_path / "mine.toml"
    variant.write_text('name = "my_own_"\nextends = "rand"\n', encoding="utf-8")
    result = ladderlab.bench(target="stm32f4", variant=variant, validate=False)
    assert result.rows == (dataclasses.replace(row_of(m4, "rand"), variant="my_own_", published=None),)
    assert r"| my\_own\_ |" in result.to_markdown()


def test_an_image_that_was_not_linked_here_has_no_sizes(m4):
    built = build_firmware("stm32f4", "rand")
    result = ladderlab.bench(firmware=type(built).restore(built.describe(), built.elf))
    (row,) = result.rows
    assert (row.cycles, row.flash, row.size) == (row_of(m4, "rand").cycles, None, None)
    assert row.generator_cycles == row_of(m4, "rand").generator_cycles
    assert "| - |" in result.to_markdown()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "z80"], "unknown target 'z80'"),
        (["--variant", "rnad"], "Did you mean rand?"),
        (["--field", "tiny"], "no field arithmetic 'tiny'"),
        (["--target", "stm32f4", "--timing", "m0"], "no timing 'm0' for stm32f4"),
        (["--field", "small", "--timing", "m0+"], "no timing 'm0+' for xmega"),
        (["--format", "xml"], "unknown --format 'xml'"),
        (["--format", "csv", "--json"], "not both"),
        (["--validate", "--no-validate"], "not both"),
        (["--plot", "cost.txt"], "cannot save a plot"),
    ],
)
def test_bad_options_are_refused_by_name(arguments, message):
    finished = cw("bench", *arguments)
    assert finished.status == 2
    assert message in finished.err


@pytest.mark.slow
def test_the_docs_show_the_current_table_and_every_paper_is_beaten():
    result = ladderlab.bench(ops=True)
    beside_papers = [row for row in result.rows if row.published]
    assert len(beside_papers) == 10
    assert all(row.cycles <= row.published.cycles for row in beside_papers)
    assert result.to_markdown() in PAGE.read_text(encoding="utf-8"), "run make results ONLY=overhead"


def test_the_prefetch_rules_have_rows_only_on_request(m4):
    assert {row.timing for row in m4.rows} == {"m4"}
    asked = ladderlab.bench(
        target="stm32f4", variant="base", field="fast", validate=False, timing="m4-prefetch"
    )
    assert [row.timing for row in asked.rows] == ["m4-prefetch"]
    assert 0.95 * row_of(m4, "base").cycles < asked.rows[0].cycles < row_of(m4, "base").cycles
