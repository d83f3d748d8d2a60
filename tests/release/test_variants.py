"""Variants that a user wrote against the release's headers and built-in parts."""

import shutil

import pytest

import ladderlab
from release.files import KEY, OUTPUT, POINT, TARGETS, WRITTEN


def build_and_run(name, **options):
    folder = shutil.copytree(WRITTEN / "variant", "variant")
    firmware = ladderlab.build(variant=f"{folder}/{name}.toml", **options)
    assert ladderlab.run(firmware=firmware, key=KEY, point=POINT, seed=1).output.hex() == OUTPUT
    return firmware.variant


@pytest.mark.parametrize("validate", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_a_variant_that_uses_every_declaration_computes_x25519(target, validate):
    variant = build_and_run("everything", target=target, validate=validate)
    assert (variant.name, variant.title) == ("every.thing_1", "Uses all that the headers declare")
    assert (variant.steps, variant.randomized, variant.scalar) == (255, True, "key")


@pytest.mark.parametrize("name", ["branching", "blinded", "masked"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_variant_that_names_built_in_parts_computes_x25519(target, name):
    assert build_and_run(name, target=target).name == name


@pytest.mark.parametrize("name", ["naive", "base", "rand-lite", "rand", "hardened"])
def test_a_built_in_variant_can_be_extended(name, tmp_path):
    (tmp_path / "mine.toml").write_text(f'extends = "{name}"\n')
    assert ladderlab.run(variant="mine.toml", key=KEY, point=POINT, seed=1).output.hex() == OUTPUT
