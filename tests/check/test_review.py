"""The rules by which results pass or fail a firmware, on results that are made by hand."""

from dataclasses import replace
from itertools import permutations

import pytest

from ladderlab.assessments.assessment import Assessment
from ladderlab.assessments.combine import under_each_model
from ladderlab.assessments.place import Cause, Frame, Place, Sighting
from ladderlab.assessments.result import WHOLE_RUN, Coverage, Result
from ladderlab.assessments.review import Review, unwaived_leaks
from ladderlab.assessments.waivers import Waiver
from ladderlab.campaign.setup import Setup

STACK = (Frame("fe_mul", "targets/m4/mul.S", 7), Frame("step", "mine.c", 40), Frame("x25519", "mine.c", 90))
IN_LIBRARY = Sighting(Place(*STACK[0][:3], "order-1", "mine.c:40"), "|t| = 9", Cause(0x100, "umull", STACK))
ELSEWHERE = Sighting(Place("other", "mine.c", 3), "|t| = 8")


class Test(Assessment):
    __test__ = False
    name, title, wants_whole_run = "tvla-point", "Test", True

    def run(self, setup, workers):
        raise NotImplementedError


@pytest.fixture(scope="module")
def made():
    base = Setup.choose({"variant": "rand", "steps": "0:1"})

    def make(outcome, *places, model="classic", effect=0.1, **fields):
        setup, covered = base.under(model), Coverage(WHOLE_RUN, ("point",), (model,), effect)
        control = Result(setup.frozen(), "leaks", "") if outcome == "nothing found" else None
        finding = None if outcome in ("nothing found", "inconclusive") else outcome
        return Result(
            setup, finding, f"Said {covered.phrase}.", covered, control=control, places=places, **fields
        )

    return make


def standing(result, *waivers, key_use="static", assessment=None):
    entries = [Waiver(**{"check": "tvla", "reason": "reviewed", **fields}) for fields in waivers]
    return Review(entries, key_use).of(assessment or Test(), result).standing


def test_a_finding_stands_at_the_line_that_calls_the_library(made):
    (finding,) = Review().of(Test(), made("leaks", IN_LIBRARY, replace(IN_LIBRARY, text="weaker"))).findings
    assert (finding.function, finding.file, finding.line, finding.text) == ("step", "mine.c", 40, "|t| = 9")
    assert (finding.address, finding.instruction, finding.stack) == (0x100, "umull", STACK)


@pytest.mark.parametrize(
    ("outcome", "in_reach", "wanted"),
    [("leaks", False, "waived"), ("leaks", True, "fails"), ("key recovered", False, "fails")],
)
def test_a_waiver_for_a_faint_leak_lapses_when_the_key_is_lost(made, outcome, in_reach, wanted):
    results = [made("leaks", ELSEWHERE, model="fitted"), made(outcome, ELSEWHERE, key_in_reach=in_reach)]
    for result in map(under_each_model, permutations(results)):
        assert standing(result, {"function": "other", "covers_key": False}) == wanted
        assert standing(result, {"function": "other"}) == "waived"


def test_a_finding_stands_where_its_assessment_has_traced_the_flaw_to(made):
    traced = replace(IN_LIBRARY, place=Place(*STACK[2][:3]), is_blamed=True)
    (finding,) = Review().of(Test(), made("leaks", traced)).findings
    assert (finding.function, finding.line, finding.address) == ("x25519", 90, 0x100)


@pytest.mark.parametrize(
    ("waiver", "wanted"),
    [
        ({"function": "fe_mul"}, "waived"),
        ({"caller": "mine.c:40"}, "waived"),
        ({"file": "mine.c", "line": 40}, "waived"),
        ({"function": "step", "check": "tvla-point"}, "waived"),
        ({"function": "x25519"}, "fails"),
        ({"function": "step", "check": "tvla-key"}, "fails"),
        ({"function": "step", "kind": "order-2"}, "fails"),
    ],
)
def test_a_waiver_names_the_instruction_s_line_or_the_finding_s(made, waiver, wanted):
    assert standing(made("leaks", IN_LIBRARY), waiver) == wanted


def test_waivers_pass_nothing_that_they_do_not_name(made):
    mul = {"function": "fe_mul"}
    assert standing(made("leaks", IN_LIBRARY, ELSEWHERE), mul) == "fails"
    assert standing(made("leaks"), mul) == "fails"
    assert standing(made("key recovered", replace(IN_LIBRARY, harmless="public")), mul) == "fails"
    assert standing(made("leaks", IN_LIBRARY, doubt="the runs fall out of step"), mul) == "inconclusive"
    open_under_one = under_each_model([made("leaks", IN_LIBRARY), made("inconclusive", model="fitted")])
    assert (open_under_one.outcome, standing(open_under_one, mul)) == ("leaks", "inconclusive")


def test_only_a_controlled_no_over_the_whole_run_passes(made):
    quiet = made("nothing found", replace(IN_LIBRARY, harmless="public"))
    assert standing(quiet) == "passes"
    assert standing(replace(quiet, covered=Coverage("steps 0:8"))) == "inconclusive"
    assert standing(made("inconclusive")) == standing(made("not run")) == "inconclusive"
    assert standing(made("inconclusive", no_control="it is outside code")) == "not covered"
    assert standing(made("key recovered", no_control="it is outside code")) == "fails"


def test_a_key_that_is_used_once_is_spared_only_what_needs_many_runs(made):
    many = Test()
    many.needs_static_key = True
    leak = made("leaks", IN_LIBRARY)
    assert standing(leak, key_use="ephemeral", assessment=many) == "listed"
    assert standing(leak, assessment=many) == standing(leak, key_use="ephemeral") == "fails"


@pytest.mark.parametrize(
    "pair", list(permutations(["key recovered", "leaks", "inconclusive", "nothing found"], 2))
)
def test_the_worse_model_decides(made, pair):
    order = ["key recovered", "leaks", "inconclusive", "nothing found"]
    both = under_each_model([made(pair[0], model="fitted", effect=0.2), made(pair[1])])
    assert both.outcome == min(pair, key=order.index)
    assert (both.covered.models, both.covered.smallest_effect) == (("fitted", "classic"), 0.2)
    assert both.reason.startswith(
        f"Said {both.covered.phrase}. Under fitted: {pair[0]}; under classic: {pair[1]}"
    )


@pytest.mark.parametrize(
    ("standings", "wanted"),
    [
        (["passes", "waived", "listed", "not covered"], False),
        (["passes", "inconclusive"], None),
        (["inconclusive", "fails"], True),
        (["not covered"], None),
        ([], None),
    ],
)
def test_the_exit_status_follows_from_the_standings(standings, wanted):
    assert unwaived_leaks(standings) is wanted
