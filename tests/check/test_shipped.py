"""`lean` and `hardened` pass `cw check` with their waivers."""

import pytest

from ladderlab.firmware.catalog import VARIANTS
from support.cli import cw

pytestmark = pytest.mark.slow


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
