"""A finding says which secret decides it, and only the key and a right result let a check pass."""

import re
from pathlib import Path

import pytest

import ladderlab
from support.cli import cw
from support.planted import plant

ZOO = Path(__file__).parents[1] / "zoo"
GENERATOR = ("--source", ZOO / "own/x.c", "-DRNG", "--rng-function", "rng")


def timing(*options):
    return cw("timing", *options, "--seed", 1, "--fail-on-leak")


@pytest.mark.parametrize(
    ("value", "secrets"), [("bits", ("key",)), ("r", ("seed",)), ("(bits ^ r)", ("key", "seed"))]
)
def test_a_finding_names_its_secrets(tmp_path, value, secrets):
    line = f"uint8_t r; random_bytes(&r, 1); static volatile uint8_t table[2]; sink = table[{value} & 1];"
    (finding,) = ladderlab.timing(variant=plant(tmp_path, line, extends="rand"), runs=16, seed=1).findings
    assert (finding.secrets, finding.forced, finding.forced_at) == (secrets, False, None)


@pytest.mark.parametrize(
    "firmware",
    [(*GENERATOR, "--source", ZOO / "own/seedonly.c"), ("--variant", ZOO / "variants/delay.toml")],
    ids=["seedonly", "delay"],
)
def test_a_random_delay_is_a_finding_of_the_seed(firmware):
    done = timing(*firmware, "--runs", 16)
    assert done.status == 1
    assert "the seed, not the key, decides" in " ".join(done.out.split())
    assert "the key decides" not in done.out


def test_the_seed_does_not_satisfy_the_control():
    done = timing(*GENERATOR, "--source", ZOO / "own/stored.c", "--runs", 16)
    assert done.status == 4
    assert re.search("never reads the key.*--secret", " ".join(done.out.split()))


def test_firmware_that_is_never_right_is_inconclusive():
    """Among these runs is the key 0 on the point 0, whose result the code does get right."""
    done = timing("--source", ZOO / "own/early.c")
    assert done.status == 4
    assert "no run gave a right result" in " ".join(done.out.split())
