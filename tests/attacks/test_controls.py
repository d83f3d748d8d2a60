"""Which control an attack gets, when it can have none, and where its evidence lies."""

import shutil
from pathlib import Path

import pytest

import ladderlab
from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import VARIANTS
from support.cli import cw
from support.reports import only_attacks

ZOO = Path(__file__).parents[1] / "zoo"
SHORT = {"inputs": "fixed", "traces": 1, "steps": "136:168", "seed": 1, "jobs": 1}
ONCE = {"traces": 1, "steps": "0:36", "seed": 1, "jobs": 1}


def variant(folder, toml, **files):
    for name, text in files.items():
        (folder / f"{name}.c").write_text(text)
    (folder / "mine.toml").write_text(toml)
    return folder / "mine.toml"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("controls")
    ladderlab.capture(out=folder / "tested", variant="hardened", **SHORT)
    ladderlab.capture(out=folder / "plain", variant=ZOO / "variants/blinded.toml", **SHORT)
    return folder


def test_a_capture_with_the_plain_swap_is_a_control_under_any_name(folder):
    result = ladderlab.attack("horizontal", folder / "tested", control=folder / "plain")
    assert (result.outcome, result.no_control, result.evidence) == ("nothing found", None, ())
    assert result.reason.startswith(f"Nothing found in 1 trace {result.covered.phrase}. ")
    assert result.reason.endswith("With the plain swap the attack finds the leak.")


def test_other_firmware_is_no_control_and_neither_is_the_plain_swap_for_a_prediction(folder, tmp_path):
    other = ladderlab.capture(out=tmp_path / "rand", variant="rand", **SHORT)
    with pytest.raises(InputError, match="its steps is 255, not 391"):
        ladderlab.attack("horizontal", folder / "tested", control=other)
    with pytest.raises(InputError, match="its firmware is"):
        ladderlab.attack("template", folder / "tested", control=folder / "plain")


@pytest.mark.slow
def test_a_report_finds_that_control_in_a_folder(folder, tmp_path, monkeypatch):
    only_attacks(monkeypatch, "horizontal")
    report = ladderlab.evaluate(from_folder=folder, out=tmp_path / "out", only="horizontal", quick=True)
    outcomes = {cell.variant: cell.outcome for cell in report.cells if cell.assessment == "horizontal"}
    assert outcomes == {"hardened": "nothing found", "blinded": "leaks"}


@pytest.mark.slow
def test_a_control_that_could_fire_and_does_not_leaves_the_attack_open():
    result = ladderlab.attack("horizontal", variant="hardened", noise=200, **ONCE)
    assert (result.outcome, result.no_control) == ("inconclusive", None)
    assert result.reason.endswith("The attack fails with the plain swap too.")


def test_firmware_without_randomness_has_no_frozen_control():
    result = ladderlab.attack("cpa", variant="base", noise=200, **ONCE | {"steps": "0:4", "traces": 8})
    assert (result.outcome, "no randomness to freeze" in result.no_control) == ("inconclusive", True)


@pytest.mark.slow
def test_a_start_that_we_cannot_predict_is_not_covered(tmp_path):
    start = (
        (VARIANTS / "start_random.c")
        .read_text()
        .replace("draw_nonzero(lambda);", "draw_nonzero(lambda);" * 2)
    )
    mine = variant(tmp_path, 'extends = "rand"\nparts.start = "start_random.c"', start_random=start)
    result = ladderlab.attack("correlation", variant=mine, **ONCE)
    assert (result.outcome, "own start" in result.no_control) == ("inconclusive", True)
    assert ladderlab.attack("template", variant=mine, **ONCE).outcome == "nothing found"


@pytest.mark.slow
def test_a_variant_that_does_not_build_with_the_plain_swap_is_not_covered(tmp_path):
    swap = (VARIANTS / "swap_masked.c").read_text() + "volatile uint8_t shared;"
    start = (
        (VARIANTS / "start_random.c")
        .read_text()
        .replace("    fe *lambda", "extern volatile uint8_t shared;\nshared = 1;\nfe *lambda")
    )
    toml = 'extends = "hardened"\nparts.swap = "swap.c"\nparts.start = "start.c"'
    result = ladderlab.attack("horizontal", variant=variant(tmp_path, toml, swap=swap, start=start), **ONCE)
    assert (result.outcome, "does not build" in result.no_control) == ("inconclusive", True)


@pytest.mark.slow
def test_low_order_finds_nothing_where_it_cannot_hurt(tmp_path):
    # The ladder runs on the base point in place of u = 1, and a factor of zero then gives the right result.
    start = (
        (VARIANTS / "start_random.c")
        .read_text()
        .replace(
            "    draw_nonzero(lambda);",
            """fe_set(lambda, 1);
        fe_sub(lambda, lambda, &l->u);
        is_low = fe_zero_mask(lambda);
        l->u.bytes[0] ^= is_low & 8;
        draw_nonzero(lambda);""",
        )
        .replace("static void draw", "uint8_t is_low;\nstatic void draw")
    )
    difference = (
        (VARIANTS / "difference_projective.c").read_text().rstrip().removesuffix("}")
        + """
        extern uint8_t is_low;
        for (uint8_t i = 0; i < 32 && l->step == LADDER_STEPS - 1; i++)
            l->scratch[0].bytes[i] &= (uint8_t)~is_low;
    }"""
    )
    toml = 'extends = "rand"\nparts.start = "start.c"\nparts.difference = "difference.c"'
    result = ladderlab.attack(
        "low-order", variant=variant(tmp_path, toml, start=start, difference=difference), **ONCE
    )
    assert result.outcome == "nothing found"
    assert result.reason.endswith("On base the attack finds the leak.")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["template", "correlation"])
def test_blinding_alone_does_not_hide_the_values(name, tmp_path):
    toml = 'extends = "base"\nsteps = 391\nrandomized = true\nscalar = "blinded"\n'
    toml += 'parts.scalar = "scalar_blinded.c"'
    result = ladderlab.attack(name, variant=variant(tmp_path, toml), **ONCE)
    assert (result.outcome, result.bits_right) == ("leaks", 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cpa", "template", "correlation"])
def test_a_copy_of_the_blinding_that_mixes_the_key_in_keeps_its_control(name, tmp_path):
    drawing = "random_bytes(factor, sizeof factor);"
    mixing = "for (uint8_t i = 0; i < FACTOR_BYTES; i++) factor[i] ^= key->bytes[i + 1];"
    scalar = (VARIANTS / "scalar_blinded.c").read_text().replace(drawing, drawing + mixing)
    mine = variant(tmp_path, 'extends = "hardened"\nscalar = "blinded"\nparts.scalar = "old.c"', old=scalar)
    options = {"steps": "0:16", "traces": 50 if name == "cpa" else 1, "frozen_rng": True}
    result = ladderlab.attack(name, variant=mine, **ONCE | options)
    assert (result.outcome, result.bits_right, result.bits_scored) == ("leaks", 1, 16)


@pytest.mark.parametrize("has_secrets", [True, False])
def test_the_evidence_names_the_instruction_its_calls_and_its_term(has_secrets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ladderlab.capture(out="traces", variant="base", **SHORT | {"steps": "0:12" if has_secrets else "0:8"})
    if not has_secrets:
        shutil.rmtree("traces/secret")
    name = "horizontal" if has_secrets else "template"
    first = cw("attack", name, "traces", "--json").json["evidence"][0]
    assert all(first[field] for field in ("address", "instruction", "term", "explanation"))
    assert first["stack"][-1]["function"] == "x25519"
    if has_secrets:
        assert (first["function"], first["caller"]) == ("point_cswap", "variants/swap_mask.c:6")
        assert f"{first['address']:#x}  {first['instruction']}" in cw("attack", name, "traces").out


@pytest.mark.slow
def test_the_evidence_in_outside_code_lies_in_its_swap():
    done = cw(
        "attack", "horizontal", "--source", ZOO / "own/x.c", "--function", "ladder", "--seed", 1, "--json"
    )
    first = done.json["evidence"][0]
    assert (done.json["outcome"], first["function"], Path(first["file"]).name) == (
        "key recovered",
        "cswap",
        "x.c",
    )
    assert first["term"]
