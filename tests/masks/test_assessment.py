"""The assessment of the masks finds planted flaws at their files, and spares honest firmware."""

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.masks.assessment import Masks
from ladderlab.assessments.masks.birthday import digests, repeats
from ladderlab.campaign.setup import Setup
from support import masks
from support.cli import cw
from support.masks import FLAWED, HONEST, ZOO, assess


def blamed(result):
    return [(each.place.file.rpartition("/")[2], each.place.kind) for each in result.places]


@pytest.mark.parametrize("bits", [4, 12, 16])
def test_the_birthday_estimate_is_the_entropy_of_a_known_source(bits):
    random = np.random.default_rng(bits)
    weak = random.integers(0, 256, (1 << bits, 16), np.uint8)[random.integers(1 << bits, size=4096)]
    table = np.hstack([weak, random.integers(0, 256, (4096, 16), np.uint8)])
    found = repeats(digests(table, np.arange(32).reshape(2, 16)))
    assert list(found) == [0]
    assert found[0].bits == pytest.approx(bits, abs=0.4)
    assert np.array_equal(*weak[found[0].witnesses])


def test_fresh_masks_pass_beside_a_frozen_control():
    result = assess(variant="rand", runs=96)
    assert result.outcome == "nothing found"
    assert result.control.setup.inputs.frozen_rng
    assert f" {result.covered.phrase}. " in result.reason


def test_masks_drawn_once_are_named_where_they_are_drawn():
    result = assess(variant=ZOO / "variants/once.toml", runs=96)
    assert blamed(result) == [("start_once.c", "reused")]
    source = (ZOO / "variants/start_once.c").read_text(encoding="utf-8").splitlines()
    assert "random_bytes" in source[result.places[0].place.line - 1]


def test_firmware_without_randomness_is_excused():
    assert Masks().why_not(Setup.choose({"variant": "base"})).brief == "no randomness"
    assert Masks().why_not(Setup.choose({"variant": "rand"})) is None


@pytest.mark.slow
def test_the_check_names_a_weak_mask_with_its_entropy():
    variant = ZOO / "variants/weak.toml"
    done = cw("check", "--only", "masks", "--quick", "--seed", 1, "--jobs", 1, "--variant", variant, "--json")
    assert done.status == 1
    (finding,) = done.json["findings"]
    assert finding["file"].endswith("start_weak.c")
    assert "about 12 bits" in done.out


@pytest.mark.slow
@pytest.mark.parametrize("name", FLAWED)
def test_a_planted_flaw_is_named_at_its_file(name, tmp_path):
    kind, extends, part = FLAWED[name]
    runs = {"mu of 2 bytes": 1536}.get(name, 256 if kind == "weak" else 96)
    result = assess(variant=masks.variant(tmp_path, extends, part), runs=runs)
    assert result.outcome == "leaks"
    assert blamed(result) == [("planted.c", kind)]


@pytest.mark.slow
@pytest.mark.parametrize("name", HONEST)
def test_unusual_but_honest_masks_pass(name, tmp_path):
    assert assess(variant=masks.variant(tmp_path, *HONEST[name]), runs=96).outcome == "nothing found"


@pytest.mark.slow
def test_the_verdict_of_validation_is_no_use_of_a_mask(tmp_path):
    kind, extends, part = FLAWED["mu not used"]
    result = assess(variant=masks.variant(tmp_path, extends, part), validate=True, runs=96)
    assert blamed(result) == [("planted.c", kind)]


@pytest.mark.slow
def test_a_variant_that_only_claims_randomness_leaks(tmp_path):
    result = assess(variant=masks.variant(tmp_path, "base", masks.swap("", "")), runs=96)
    assert blamed(result) == [("start_plain.c", "unseeded")]


@pytest.mark.slow
def test_one_of_two_masks_is_found_reused_in_an_image(tmp_path):
    body = "if (calls++ % 2 == 0) rng(r, n); else { if (calls == 2) rng(kept, n); memcpy(r, kept, n); }"
    elf = ladderlab.build(**masks.outside(tmp_path, body)).elf
    assert blamed(assess(elf=elf, function="ladder", rng_function="rng", runs=96)) == [
        ("planted.c", "reused")
    ]
