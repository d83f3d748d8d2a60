"""Counts as people type them."""

import pytest

import ladderlab
from ladderlab.core.counts import parse_count
from ladderlab.core.errors import InputError
from ladderlab.core.window import parse_span
from support.cli import cw


@pytest.mark.parametrize(
    "text",
    ["10000", " 10,000 ", "1e4", "1E+4", "10_000", "10 000", "10\u202f000", "10'000", "0.1e5", "10000.0"],
)
def test_ten_thousand(text):
    assert parse_count(text, "N") == 10_000


def test_a_long_seed_keeps_every_digit():
    assert parse_count(f"{3**160:,}", "N") == parse_count(str(3**160), "N") == 3**160


@pytest.mark.parametrize(
    "text", ["", "1,5", "1,00", "0,100", "1,000 000", "1.5", "1e-1", "1e999", "inf", "9" * 5000]
)
def test_what_is_no_count(text):
    with pytest.raises(InputError, match="N must be a whole number"):
        parse_count(text, "N")


@pytest.mark.parametrize("text", ["10.000", "1.000.000"])
def test_dots_between_thousands_are_ambiguous(text):
    with pytest.raises(InputError, match=f"write {text.replace('.', '')}"):
        parse_count(text, "N")


def test_the_ends_of_a_range():
    assert parse_span("1e3:10,000", 10**6, "cycles") == range(1000, 10_000)


def test_every_command_reads_them(tmp_path):
    made = cw("capture", "--traces", "1e1", "--seed", "1,000", "--steps", "0:1", "--out", tmp_path / "a")
    same = ladderlab.capture(traces=1e1, seed=1000, steps="0:1", out=tmp_path / "b")
    assert made.status == 0
    assert (ladderlab.open_capture(tmp_path / "a").traces[:] == same.traces[:]).all()
    refused = cw("fault", "--faults", "1,5")
    assert (refused.status, "--faults must be a whole number" in refused.err) == (2, True)
    assert "1e4" in cw("attack", "cpa", "--sweep", "--levels", "1,000,10,000").err
