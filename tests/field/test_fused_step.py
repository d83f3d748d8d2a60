"""The ladder step of `--field fused`: alone, in every variant, and under the commands."""

import random
import shutil

import pytest

import ladderlab
from ladderlab.assessments.cause import own_place
from ladderlab.firmware.folders import SOURCE_ROOT, VARIANTS
from ladderlab.operations.generator import stream
from ladderlab.operations.x25519.ladder import ladder_step
from release.files import KEY, OUTPUT, POINT, WRITTEN
from support.cli import cw
from support.field import Field
from support.field_headers import routine_headers
from support.field_operands import EDGES, P, single_values
from support.runs import built
from support.unicorn_arm import Machine

SLOW = pytest.mark.slow
STEP = "targets/cw308_stm32f4/fused/field_step.S"
HEAD = 40
"""The bytes of a `ladder` of 255 steps that lie before its nine elements."""


def fused(variant, validate=False):
    return built("stm32f4", variant, validate, "fused")


def step(field, rows):
    """The first two elements of a row hold the counters and the swap bits, in their last HEAD bytes."""
    return field.call_symbol("field_step", [], rows, field.address(2) - HEAD)


def with_difference(folder, text):
    """`rand`, with a `difference` part of the user's that has the name of the built-in one."""
    (folder / "difference_projective.c").write_text(text, encoding="utf-8")
    toml = folder / "mine.toml"
    toml.write_text('extends = "rand"\n[parts]\ndifference = "difference_projective.c"\n', encoding="utf-8")
    return ladderlab.build(variant=toml, field="fused")


def source_line(place):
    return (SOURCE_ROOT / place.file).read_text("utf-8").splitlines()[place.line - 1].split()


@pytest.mark.parametrize(("variant", "more"), [("base", 0), ("rand", 142)])
def test_a_step_from_edge_values_on_both_emulators(missing, variant, more):
    rng, values = random.Random(variant), single_values(300)
    rows = [(0, 0, *rng.choices(rng.choice((EDGES, values)), k=9)) for _ in range(600)]
    field = Field(firmware=fused(variant))
    results = step(field, rows)
    for before, after in zip(rows, results, strict=True):
        x, z = (before[8], 1) if variant == "base" else before[9:]
        assert tuple(value % P for value in after[2:6]) == ladder_step(before[2:6], x, 0, z).state
        assert after[:2] == (1 << 8 * (64 - HEAD + 2), 0), "steps_done is 1"
        assert after[8:] == before[8:]
    assert field.cycles == routine_headers("stm32f4", "fused")["field_step"].cycles["m4"] + more

    machine = Machine(missing, fused(variant))
    for before, after in zip(rows[:50], results, strict=False):
        assert machine.call("field_step", [machine.ram + 64 - HEAD], before)[2] == after


def test_a_step_overwrites_the_scratch_elements():
    rows = [(0, 0, 2, 3, 4, 5, stale, stale, 9, 0, 0) for stale in (0, 2**256 - 1)]
    first, second = step(Field(firmware=fused("base")), rows)
    assert first == second


def test_the_generators_block():
    seed, field = bytes(range(7, 39)), Field(firmware=fused("rand"))
    state = b"expand 32-byte k" + seed + (1).to_bytes(16, "little")
    halves = [int.from_bytes(state[at : at + 32], "little") for at in (0, 32)]
    ((low, high, *_),) = field.call_symbol("chacha_block", [0, 2], [(0, 0, *halves)])
    assert (high << 256 | low).to_bytes(64, "little") == stream(seed, 128)[64:]
    assert field.cycles == routine_headers("stm32f4", "fused")["chacha_block"].cycles["m4"]


@pytest.mark.parametrize(
    ("name", "validate"),
    [
        ("everything", True),
        pytest.param("everything", False, marks=SLOW),
        *(pytest.param(name, True, marks=SLOW) for name in ("blinded", "branching", "masked")),
    ],
)
def test_variants_that_were_written_for_the_release(tmp_path, name, validate):
    folder = shutil.copytree(WRITTEN / "variant", tmp_path / "variant")
    firmware = ladderlab.build(variant=folder / f"{name}.toml", field="fused", validate=validate)
    assert ladderlab.run(firmware=firmware, key=KEY, point=POINT, seed=1).output.hex() == OUTPUT


@SLOW
def test_an_edited_copy_of_a_built_in_difference_is_called_and_so_is_a_users_generator(tmp_path):
    text = (VARIANTS / "difference_projective.c").read_text("utf-8")
    text = text.replace("    fe_mul(", "    calls++;\n    fe_mul(", 1).replace(
        "\nvoid", "\nint calls;\nvoid", 1
    )
    text += "void chacha_block(uint32_t *out, const uint32_t *in) { out[0] = in[4]; }\n"
    firmware = with_difference(tmp_path, text)
    assert ladderlab.run(firmware=firmware, key=KEY, point=POINT, seed=1).output.hex() == OUTPUT
    program = firmware.program
    assert program.has("calls")
    assert program.locate(program.symbol("chacha_block"))[1].endswith("difference_projective.c")


def test_a_leak_is_listed_at_its_line_of_the_step():
    result = ladderlab.tvla(firmware=fused("base"), steps="4:5", traces=200, seed=1, jobs=1)
    assert result.leaks
    cause = next(peak.cause for peak in result.peaks if peak.function == "field_step")
    assert [frame.function for frame in cause.stack] == ["field_step", "next_step", "x25519"]
    assert own_place(cause).file == STEP


@SLOW
def test_the_public_point_shows_in_rand_lite_where_the_step_multiplies_by_it():
    result = ladderlab.tvla(firmware=fused("rand-lite"), steps="4:5", traces=1000, seed=1, jobs=1)
    assert source_line(result.peaks[0])[:2] == ["multiply_by", "U,"]


@SLOW
@pytest.mark.parametrize(("variant", "status"), [("rand", 0), ("naive", 1)])
def test_timing(variant, status):
    options = ("--field", "fused", "--validate", "--runs", 4, "--seed", 1, "--fail-on-leak")
    assert cw("timing", "--variant", variant, *options).status == status


@SLOW
def test_validation_sees_every_skip_in_a_step_and_that_of_its_call():
    result = ladderlab.fault(firmware=fused("rand", True), faults=500, seed=1, jobs=1)
    assert (result.aimed.reach, result.aimed.wrong_output) == ("every instruction", 0)


@SLOW
@pytest.mark.parametrize(
    ("attack", "variant", "steps"),
    [("cpa", "base", "0:12"), ("template", "base", "0:12"), ("horizontal", "rand", "0:64")],
)
def test_attacks(attack, variant, steps):
    options = ("--field", "fused", "--variant", variant, "--steps", steps, "--seed", 1, "--jobs", 1)
    assert cw("attack", attack, *options, "--fail-on-leak").status == 1
