"""`cw check` names each flaw of the zoo at its file, and firmware without the flaw loses that finding."""

from pathlib import Path

import pytest

from support.cli import cw
from support.zoo import ZOO, flawed, mended

pytestmark = pytest.mark.slow

# The variant, the assessment that must find its flaw, the flawed file, and the sound variant. Without a sound
# variant, the file itself has a form without the flaw.
CASES = [
    ("blinded", "swap", "swap_mask.c", "hardened"),
    ("bytewise", "profiled", "scalar_blinded.c", "hardened"),
    ("delay", "timing", "swap_delay.c", "base"),
    ("once", "masks", "start_once.c", "rand"),
    ("weak", "masks", "start_weak.c", "rand"),
    ("rare", "timing", "swap_rare.c", "base"),
    ("split", "bivariate", "swap_split.c", "rand"),
    ("table", "timing", "scalar_table.c", None),
    ("divide", "timing", "scalar_divide.c", None),
    ("shortcut", "timing", "difference_shortcut.c", None),
    ("logging", "timing", "start_logging.c", None),
    ("half", "masks", "start_half.c", None),
    ("counter", "masks", "start_counter.c", None),
    ("seldom", "masks", "start_seldom.c", None),
    ("stale", "masks", "swap_stale.c", None),
    ("narrow", "masks", "scalar_narrow.c", None),
    ("late", "swap", "swap_late.c", None),
    ("single", "swap", "swap_single.c", None),
    ("bare", "swap", "swap_bare.c", None),
    ("normal", "tvla-point", "difference_normal.c", None),
    ("backup", "tvla-key", "difference_backup.c", None),
]


def checked(only, *firmware):
    """The exit status of one assessment, and the files of its findings."""
    few = ("--traces", 500) if only.startswith("tvla") else ()
    done = cw("check", *firmware, "--only", only, "--quick", *few, "--seed", 1, "--json")
    assert done.status in (0, 1), done.out
    return done.status, {
        Path(each["file"] or "").name for each in done.json["findings"] if each["check"] == only
    }


def test_every_variant_of_the_zoo_is_a_case():
    assert {case[0] for case in CASES} == {path.stem for path in ZOO.glob("variants/*.toml")}


@pytest.mark.parametrize(("name", "only", "file", "sound"), CASES, ids=[case[0] for case in CASES])
def test_a_flaw_is_named_at_its_file_and_goes_with_it(name, only, file, sound, tmp_path):
    status, files = checked(only, "--variant", flawed(name))
    assert (status, file in files) == (1, True), files
    assert file not in checked(only, "--variant", sound or mended(tmp_path) / f"{name}.toml")[1]


def test_a_flaw_in_outside_code_is_named_at_its_file_and_goes_with_it(tmp_path):
    folders = (ZOO / "own", mended(tmp_path, "own"))
    found = [checked("timing", "--source", folder / "x.c", folder / "compare.c") for folder in folders]
    assert found == [(1, {"compare.c"}), (0, set())]


@pytest.mark.parametrize("wrapper", ["early.c", "stored.c"])
def test_outside_code_that_does_not_compute_with_our_key_never_passes(wrapper):
    done = cw("check", "--source", ZOO / "own" / "x.c", ZOO / "own" / wrapper, "--quick", "--json")
    assert (done.status, done.json["outcome"]) == (4, "inconclusive")
