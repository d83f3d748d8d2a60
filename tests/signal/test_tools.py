"""The public tools, on arrays as users bring them."""

import subprocess
import sys

import numpy as np
import pytest

from ladderlab import InputError
from ladderlab.signal import align, find_clusters, find_period, find_steps, snr
from support.ladders import alternating_steps, made_up_steps

BITS = np.random.default_rng(0).random(40) < 0.5
ROWS = np.round(6 * made_up_steps(BITS, 300, leak=5)).clip(-127, 127)
SHIFTS = np.arange(40) % 7
FORMS = {
    "list": lambda values: values.tolist(),
    "int8": lambda values: values.astype(np.int8),
    "uint8": lambda values: (values + 128).astype(np.uint8),
    "big-endian": lambda values: values.astype(">i2"),
    "float16": lambda values: values.astype(np.float16),
    "float32": lambda values: values.astype(np.float32),
    "by columns": np.asfortranarray,
    "tiny": lambda values: values * 1e-15,
    "huge": lambda values: values * 1e30,
    "offset": lambda values: values + 1e12,
}
TOOLS = {
    "find_period": (find_period, "trace", ROWS.ravel()),
    "find_steps": (find_steps, "trace", ROWS.ravel()),
    "align": (align, "traces", ROWS),
    "find_clusters": (find_clusters, "rows", ROWS),
    "snr": (lambda traces: snr(traces, BITS), "traces", ROWS),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_type_and_unit_gives_the_same_answers_and_is_left_alone(form):
    late = np.stack([np.roll(row, shift) for row, shift in zip(ROWS, SHIFTS, strict=True)])
    trace, rows, shifted = given = [form(each.copy()) for each in (ROWS.ravel(), ROWS, late)]
    assert find_period(trace) == 300
    found = find_steps(trace)
    assert found.starts.tolist() == list(range(0, 12_000, 300))
    np.testing.assert_allclose(found.rows, rows, rtol=0, atol=1e-6 * np.ptp(np.asarray(rows, float)))
    aligned = align(shifted)
    assert aligned.starts.tolist() == SHIFTS.tolist()
    np.testing.assert_array_equal(aligned.rows[:, :290], np.asarray(rows)[:, :290])
    best = find_clusters(rows)[0]
    assert np.sum(best.labels == BITS) in (0, 40)
    np.testing.assert_array_equal(best.log_odds > 0, best.labels)
    np.testing.assert_allclose(snr(rows, BITS), snr(ROWS, BITS), rtol=1e-6, atol=1e-12)
    for after, before in zip(given, (ROWS.ravel(), ROWS, late), strict=True):
        np.testing.assert_array_equal(after, form(before))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda values: values[None], "must be a .-D array"),
        (lambda values: None, "must hold real numbers"),
        (lambda values: 3.0, "must be a .-D array"),
        (lambda values: values[:0], "needs at least"),
        (lambda values: values * 1j, "must hold real numbers"),
        (lambda values: values.astype(str), "must hold real numbers"),
        (lambda values: [[1, 2], [3]], "must all have the same length"),
        (lambda values: np.where(values == 5, np.nan, values), "holds NaN"),
        (lambda values: np.where(values == 5, np.inf, values), "holds NaN or infinity"),
        (lambda values: np.ma.masked_equal(values, 5), "has masked values"),
    ],
)
@pytest.mark.parametrize(("tool", "keyword", "values"), TOOLS.values(), ids=TOOLS)
def test_a_bad_array_is_refused_by_name(tool, keyword, values, spoil, message):
    with pytest.raises(InputError, match=f"`{keyword}` {message}"):
        tool(spoil(values))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: find_period(np.arange(63)), "at least 64 samples"),
        (lambda: find_period(ROWS[0], expected_steps=0), "`expected_steps` must be a whole number"),
        (lambda: find_steps(ROWS[0], count=2.5), "`count` must be a whole number"),
        (lambda: find_steps(ROWS[0], count=100), "too few for `count=100`"),
        (lambda: find_steps(ROWS[0], count=4, step_samples=100), "too few for `count=4`"),
        (lambda: find_steps(ROWS[0], step_samples=301), "`step_samples` must be from 4"),
        (lambda: align(ROWS, ROWS[0, 1:]), "`reference` has 299 samples"),
        (lambda: align(ROWS, np.ones(300)), "`reference` is flat"),
        (lambda: align(np.ones((2, 300))), "the first trace is flat"),
        (lambda: align(ROWS, max_shift=300), "`max_shift` must be a whole number from 0 to 299"),
        (lambda: find_clusters(ROWS[:3]), "at least 4 rows"),
        (lambda: find_clusters(np.ones((4097, 1))), "up to 4,096 rows"),
    ],
)
def test_a_bad_option_or_size_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("length", [64, 300, 1000, 3000])
@pytest.mark.slow
def test_short_noise_has_no_period_and_no_steps(length):
    for trace in np.random.default_rng(0).normal(size=(10, length)):
        assert find_period(trace) is None
        with pytest.raises(InputError, match="found no steps"):
            find_steps(trace)


@pytest.mark.parametrize("length", [22, 100, 333, 1000])
def test_three_repeats_are_enough(length):
    assert find_period(np.tile(np.random.default_rng(0).normal(size=length), 3)) == length


def test_the_expected_number_of_steps_decides_between_a_step_and_its_double():
    trace = alternating_steps()
    assert [find_period(trace, expected_steps=steps) for steps in (None, 128, 255)] == [400, 400, 200]


def test_a_trace_is_aligned_to_a_reference_within_the_limit_and_its_edge_is_repeated():
    pattern = np.random.default_rng(0).normal(size=200)
    found = align([np.roll(pattern, -60)], pattern, max_shift=60)
    assert found.starts.tolist() == [-60]
    np.testing.assert_array_equal(found.rows[0], np.append(np.full(60, pattern[60]), pattern[60:]))
    assert abs(align([np.roll(pattern, -60)], pattern).starts[0]) <= 25


def test_noise_and_constants_have_no_clusters():
    assert find_clusters(np.random.default_rng(0).normal(size=(64, 200))) == []
    assert find_clusters(np.ones((40, 30))) == []


def test_the_package_imports_only_the_core_and_the_engine():
    code = "import sys; from ladderlab.signal import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.split(".")[1] for name in loaded.split() if name.startswith("ladderlab.")} == {
        "_engine",
        "core",
        "signal",
    }
