"""`cw timing` as a user's CI sees it, and the measured half on a rig that is not exact."""

from dataclasses import replace

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.timing.inputs import make_groups
from ladderlab.assessments.timing.measured import measure
from ladderlab.campaign.plan import Plan
from ladderlab.core.progress import no_progress
from ladderlab.rigs.base import BOARD
from ladderlab.rigs.sim.rig import SimulatedRig
from support.cli import cw
from support.planted import plant

QUICK = ("--runs", 16, "--seed", 1)


def test_json_and_exit_status():
    passed = cw("timing", *QUICK, "--fail-on-leak", "--json")
    assert (passed.status, passed.json["constant_time"], passed.json["findings"]) == (0, True, [])
    cycles = ladderlab.run(key=bytes(32)).cycles
    assert passed.json["measured"]["points"][0]["cycles"] == [cycles] * 16

    failed = cw("timing", "--variant", "naive", *QUICK, "--fail-on-leak", "--json")
    (finding,) = failed.json["findings"]
    assert (failed.status, failed.json["constant_time"], failed.json["origin"]) == (1, False, "simulated")
    assert (finding["file"], finding["kind"], finding["waived"]) == ("variants/swap_branch.c", "branch", None)


def test_text_and_plot(tmp_path):
    done = cw("timing", "--variant", "naive", *QUICK, "--plot", tmp_path / "t.svg")
    assert done.status == 0
    assert all(text in done.out for text in ("Not constant time", "swap_branch.c:", "simulated", "###"))
    assert "<svg" in (tmp_path / "t.svg").read_text(encoding="utf-8")


def test_an_unfinished_run_exits_with_4(tmp_path):
    done = cw("timing", "--variant", plant(tmp_path, "if (l->step) __builtin_trap();"), "--fail-on-leak")
    assert done.status == 4
    assert "Inconclusive" in done.out


@pytest.mark.parametrize(("place", "status"), [('function = "ladder_swap"', 0), ('function = "fe_mul"', 1)])
def test_a_waiver_changes_the_exit_status_and_not_the_verdict(tmp_path, place, status):
    waivers = tmp_path / "waivers.toml"
    waivers.write_text(f'[[waiver]]\ncheck = "timing"\n{place}\nreason = "[red]A lab."\n', encoding="utf-8")
    arguments = ("timing", "--variant", "naive", *QUICK, "--fail-on-leak", "--waivers", waivers)
    done = cw(*arguments, "--json")
    assert (done.status, done.json["constant_time"]) == (status, False)
    assert ("matches no finding" in done.err) == bool(status)
    assert ("[red]A lab." in cw(*arguments).out) != bool(status)


def test_a_waiver_does_not_cover_what_was_not_checked(tmp_path):
    variant = plant(tmp_path, "sink = (uint8_t)(opaque(9999) / bits); if (l->step == 9) __builtin_trap();")
    waivers = tmp_path / "waivers.toml"
    waivers.write_text(
        '[[waiver]]\ncheck = "timing"\nfile = "planted.c"\nreason = "Seen."\n', encoding="utf-8"
    )
    assert cw("timing", "--variant", variant, "--fail-on-leak", "--waivers", waivers).status == 4


@pytest.mark.parametrize(
    "arguments",
    [
        ("--runs", 0),
        ("--runs", 10**9),
        ("--seed", -1),
        ("--plot", "t.bmp"),
        ("--waivers", "absent.toml"),
        ("--timing", "m0"),
    ],
)
def test_bad_input(arguments):
    done = cw("timing", *arguments)
    assert done.status == 2
    assert str(arguments[0]) in done.err or str(arguments[1]) in done.err


def test_groups_share_a_point_and_nothing_else():
    groups = make_groups(Plan("random-point", 1), 120)
    assert len({group.inputs.points.tobytes() for group in groups}) == len(groups) == 8
    for _, inputs in groups:
        assert len(np.unique(inputs.points, axis=0)) == 1
        assert len(np.unique(inputs.keys, axis=0)) == 16
        assert len(np.unique(inputs.seeds, axis=0)) >= 14


class Board(SimulatedRig):
    """Counts cycles the way a scope might."""

    abilities = BOARD

    def __init__(self, variant, count):
        super().__init__(ladderlab.build(variant=variant))
        self.count = count

    def run(self, inputs):
        replies = super().run(inputs)
        return replace(replies, cycles=self.count(replies.cycles))


def measured_on(variant, count):
    return measure(Board(variant, count), make_groups(Plan("random-point", 1), 32), no_progress)


@pytest.mark.parametrize(("variant", "leaks"), [("base", False), ("naive", True)])
def test_a_count_that_is_off_by_one_is_not_a_leak(variant, leaks):
    rng = np.random.default_rng(1)
    found = measured_on(variant, lambda cycles: cycles + rng.integers(-1, 2, len(cycles)))
    assert np.ptp(found.cycles) > 0
    assert (bool(found.spread), found.problem) == (leaks, None)


def test_a_scope_that_cannot_count_is_not_taken_for_constant_time():
    assert "did not count" in measured_on("naive", np.zeros_like).problem
