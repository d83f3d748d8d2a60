"""What the table of answers does not show: the hints, and the calls of the first release's notebooks."""

from types import SimpleNamespace

import numpy as np
import pytest

from ladderlab.labs import CheckFailed, Lab, write_variant
from ladderlab.operations import x25519 as curve


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def swaps_of(lab):
    return curve.swap_bits(lab._key)


@pytest.mark.parametrize(("number", "exercise", "count"), [(1, 5, 255), (3, 3, 24), (4, 2, 24), (7, 2, 255)])
def test_an_earlier_notebook_hands_in_bits(number, exercise, count):
    lab = Lab(number)
    bits = [int(bit) for bit in swaps_of(lab)[:count]]
    lab.check(exercise, swaps_of(lab)[:count], count)
    lab.check(exercise, bits, count)
    bits[-1] ^= 1
    with pytest.raises(CheckFailed, match=f"1 of {count} bits are wrong"):
        lab.check(exercise, bits, count)
    with pytest.raises(CheckFailed, match="must be the function"):
        lab.check(exercise, bits, np.ones(count))


def test_a_count_that_was_cut_down_is_told_to_round():
    lab = Lab(1)
    count = swaps_of(lab).count("1") - 0.0001
    lab.check(3, count)
    with pytest.raises(CheckFailed, match=r"use round\(\)"):
        lab.check(3, int(count))


def test_the_right_numbers_without_scared_do_not_pass():
    with pytest.raises(CheckFailed, match="must be a scared"):
        Lab(3).check(4, SimpleNamespace(results=np.ones(3), processed_traces=9), np.ones(3))


def test_wrong_groups_do_not_pass_on_the_simulator():
    lab = Lab(6)
    upper = [int(bit) ^ (at == 9) for at, bit in enumerate(swaps_of(lab))]
    with pytest.raises(CheckFailed, match="the groups are not"):
        lab.check(3, lambda groups: [group == groups[0] for group in groups], upper)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("", "is a gap still empty"),
        ("l->step = bits", "it does not build.\n"),
        ("for (volatile uint8_t i = bits; i < 9 || l; i++) {}", "never finishes"),
        ("((volatile uint8_t *)l)[1 << 24] = bits;", "it crashes"),
        ("l->doubled.x.bytes[0] ^= bits;", "does not compute X25519"),
    ],
)
def test_each_failure_of_c_has_its_own_hint(body, hint):
    code = f'#include "ladder.h"\nvoid ladder_swap(ladder *l, uint8_t bits) {{ {body} }}'
    with pytest.raises(CheckFailed, match=hint):
        Lab(8).check(1, write_variant("tried", extends="naive", swap=code))


def test_a_built_in_variant_is_no_answer():
    with pytest.raises(CheckFailed, match="one of ladderlab's"):
        Lab(8).check(1, "base")
