import dataclasses

import numpy as np
import pytest

from ladderlab import InputError
from ladderlab.campaign.plan import FROZEN_SEED, KINDS, Plan
from ladderlab.core.window import parse_span
from ladderlab.operations import x25519 as curve


def table(plan, start, stop):
    inputs, groups = plan.inputs(start, stop)
    return np.column_stack([*dataclasses.astuple(inputs), groups])


def distinct(rows):
    return len(np.unique(rows, axis=0))


@pytest.mark.parametrize("kind", KINDS)
def test_a_trace_depends_only_on_the_seed_and_its_number(kind):
    whole = table(Plan(kind, 5), 0, 1000)
    for start, stop in [(0, 1), (255, 257), (256, 512), (300, 1000), (7, 7), (256, 256)]:
        assert np.array_equal(table(Plan(kind, 5), start, stop), whole[start:stop])
    assert not np.array_equal(table(Plan(kind, 6), 0, 1000), whole)


@pytest.mark.parametrize(
    ("kind", "varied", "kept"), [(KINDS[0], "points", "keys"), (KINDS[1], "keys", "points")]
)
def test_groups_differ_in_one_input_only(kind, varied, kept):
    inputs, groups = Plan(kind, 1).inputs(0, 4000)
    assert 1850 < groups.sum() < 2150
    assert 1850 < (groups[1:] != groups[:-1]).sum() < 2150
    assert distinct(getattr(inputs, kept)) == distinct(getattr(inputs[groups == 0], varied)) == 1
    assert distinct(getattr(inputs[groups == 1], varied)) == groups.sum()
    assert distinct(np.vstack([inputs.seeds, inputs.noise_seeds])) == 8000
    assert all(curve.on_curve(point.tobytes()) for point in inputs.points[:20])
    assert all(curve.clamp(key.tobytes()) == key.tobytes() for key in inputs.keys[:50])


def test_a_frozen_generator_leaves_the_noise_free():
    inputs, _ = Plan(seed=1, frozen_rng=True).inputs(0, 10)
    assert inputs.seeds.tobytes() == FROZEN_SEED * 10 == bytes(range(32)) * 10
    assert distinct(inputs.noise_seeds) == 10


def test_the_default_seed_is_long_and_fresh():
    first, second = Plan(), Plan()
    assert first.key != second.key
    assert first.seed.bit_length() > 200


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        ("0:8", (0, 8)),
        (" 3 : 4 ", (3, 4)),
        ("ALL", (0, 255)),
        ("250:", (250, 255)),
        (range(2, 5), (2, 5)),
        ((1, 2), (1, 2)),
    ],
)
def test_spans(span, expected):
    assert parse_span(span, 255, "steps") == range(*expected)


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ("8", "0:8"),
        ("3:3", "empty"),
        ("0:256", "past the end"),
        ("-1:3", "A:B"),
        ("1:2:3", "A:B"),
        ("", "A:B"),
    ],
)
def test_bad_spans(span, cause):
    with pytest.raises(InputError, match=cause):
        parse_span(span, 255, "steps")
