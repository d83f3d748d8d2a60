"""`lean` and `hardened` pass `cw check` with their waivers."""

from pathlib import Path

import pytest

from ladderlab.firmware.catalog import VARIANTS
from support.cli import cw

pytestmark = pytest.mark.slow
BYTEWISE = Path(__file__).parents[1] / "zoo" / "variants" / "bytewise.toml"


@pytest.mark.parametrize(
    ("variant", "key_use", "only"),
    [("lean", "ephemeral", ("tvla-key", "profiled")), ("hardened", "static", ("profiled", "fault"))],
)
def test_the_assessments_that_find_something_are_waived(variant, key_use, only):
    done = cw(
        *(
            "check",
            "--variant",
            variant,
            "--validate",
            "--key-use",
            key_use,
            "--quick",
            "--seed",
            1,
            "--json",
        ),
        *("--waivers", VARIANTS / "waivers" / f"{variant}.toml", *(f"--only={name}" for name in only)),
    )
    assert done.status == 0, done.json["verdict"]
    assert {each["standing"] for each in done.json["results"]} <= {"waived", "passes"}
    assert any(finding["waived"] for finding in done.json["findings"])
    assert "key recovered" not in {each["outcome"] for each in done.json["results"]}


@pytest.mark.parametrize(
    ("variant", "swap", "outcome"),
    [("rand", "ladder_swap", "key recovered"), (BYTEWISE, "add_sign", "leaks")],
)
def test_the_waiver_of_a_faint_swap_does_not_cover_a_lost_key(variant, swap, outcome, tmp_path):
    """The second key is ranked low, but not found."""
    waivers = tmp_path / "waivers.toml"
    waivers.write_text((VARIANTS / "waivers" / "lean.toml").read_text().replace("ladder_swap", swap))
    options = ("--variant", variant, "--only", "profiled", "--model", "fitted", "--quick", "--seed", 1)
    done = cw("check", *options, "--waivers", waivers, "--json")
    assert (done.status, done.json["outcome"]) == (1, outcome)
    assert {each["waived"] for each in done.json["findings"] if each["function"] == swap} == {None}
