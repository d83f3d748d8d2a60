"""The conclusion, the chart and the terminal's matrix, on matrices that are made up."""

import random
from dataclasses import replace

import pytest

from ladderlab.assessments.assessment import all_assessments
from ladderlab.firmware.catalog import variant_names
from ladderlab.operations.catalog import load_operation
from ladderlab.report import evaluate, glossary
from ladderlab.report.rows import Row
from ladderlab.report.run_counts import why_runs_differ
from support.cli import cw
from support.reports import ENDINGS, X25519_COLUMNS, made_up, made_up_row

BASE = made_up_row(
    "base", 0, {"cpa": 12, "template": 1, "horizontal": 1, "low-order": 1, "tvla-key": "leaks"}
)
RAND = made_up_row("rand", 9, {"horizontal": 1, "low-order": 1})
CHECKED = made_up_row("rand with validation", 19.9, {"horizontal": 1, "low-order": "refused"})
LEAN = made_up_row("lean", 33, {"dfa": 40, "tvla-key": "waived"})
HARDENED = made_up_row("hardened", 97)


def concluded(*rows):
    (target,) = made_up(*rows).conclusion.targets
    return target


def test_it_says_what_each_countermeasure_costs_and_stops_and_what_breaks_it():
    assert concluded(BASE, RAND, CHECKED).variants == (
        "The constant-time ladder (base) takes 100,000 cycles. It holds against correlation, collision, "
        "profiled, DFA and safe error. The key falls to online template, horizontal and low-order with 1 "
        "trace; to CPA with 12 traces.",
        "Randomization (rand) takes 9.0% more cycles than base, and stops CPA and online template. It holds "
        "against correlation, collision, profiled, DFA and safe error. The key still falls to horizontal and "
        "low-order with 1 trace.",
        "Validation adds 10.0% to rand (+19.9% in all), and stops low-order. The key still falls to "
        "horizontal with 1 trace.",
    )


def test_it_names_the_cheapest_that_held_for_each_use_of_the_key():
    found = concluded(HARDENED, BASE, LEAN, RAND)
    assert (found.ephemeral, found.static) == ("lean", "hardened")
    assert found.verdicts[0].endswith("held is lean (+33.0%), apart from its waived leaks in TVLA (key).")
    assert "an attack took the key of each" in concluded(BASE, RAND).verdicts[0]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("partly", "only a part was covered by profiled"),
        ("inconclusive", "nothing is settled by profiled"),
        ("no control", "nothing is settled by profiled"),
        ("not run", "profiled did not run"),
        ("leaks", "a leak shows in profiled"),
    ],
)
def test_one_open_cell_keeps_a_row_from_holding_and_is_named(ending, words):
    result = made_up(made_up_row("hardened", 97, {"profiled": ending}))
    (found,) = result.conclusion.targets
    assert (found.ephemeral, found.static) == (None, None)
    assert all(verdict.endswith(f"hardened (+97.0%), but {words}.") for verdict in found.verdicts)
    assert ending == "leaks" or any("profiled" in limit for limit in result.conclusion.limits)


def test_a_report_that_leaves_out_an_attack_recommends_nothing():
    conclusion = made_up(made_up_row("base", 0, {"profiled": None})).conclusion
    (found,) = conclusion.targets
    assert (found.ephemeral, found.static) == (None, None)
    assert not any("base" in verdict for verdict in found.verdicts)
    assert "These assessments were left out: profiled." in conclusion.limits


def test_an_attack_that_succeeds_on_a_few_steps_does_not_leave_the_key_untaken():
    result = made_up(made_up_row("base", 0, {"template": "cut short"}))
    (found,) = result.conclusion.targets
    assert "no attack" not in " ".join([*found.verdicts, *found.variants]).lower()
    assert not result.figure().axes[0].lines


def test_an_attack_is_stopped_only_if_it_worked_on_the_same_kind_of_traces():
    noisier = [replace(cell, settings={"noise": 9}) for cell in RAND]
    for rows in ([RAND], [made_up_row("base", 0, otherwise="inconclusive"), RAND], [BASE, noisier]):
        assert "stops" not in concluded(*rows).variants[-1]


def test_a_refusal_stops_an_attack_although_it_leaves_no_traces():
    traced = [replace(cell, settings={"noise": 1}) for cell in RAND]
    assert "stops low-order." in concluded(traced, CHECKED).variants[-1]


def test_any_matrix_gets_a_true_conclusion():
    draw, seen = random.Random(1), set()
    for _ in range(150):
        rows = {
            (target, label): (
                draw.uniform(-5, 200),
                {each.name: draw.choice(ENDINGS) for each in draw.sample(X25519_COLUMNS, draw.randrange(4))},
            )
            for target in draw.sample(["stm32f4", "xmega"], draw.randint(1, 2))
            for label in draw.sample(["base", "rand", "rand with validation", "mine"], draw.randint(1, 4))
        }
        result = made_up(
            *(made_up_row(label, *rest, target=target) for (target, label), rest in rows.items())
        )
        many_runs = {each.name for each in X25519_COLUMNS if each.needs_static_key}
        for found in result.conclusion.targets:
            for use, spared in (("ephemeral", many_runs), ("static", ())):
                holding = [
                    (overhead, label)
                    for (target, label), (overhead, endings) in rows.items()
                    if target == found.target
                    and all(
                        ending in ("held", "refused", "waived") or (name in spared and ending != 1)
                        for name, ending in endings.items()
                    )
                ]
                assert getattr(found, use) == min(holding, default=(0, None))[1]
                seen.add(bool(holding))
        assert "secure" not in str(result.conclusion)
    assert seen == {True, False}


def test_the_chart_sets_cost_against_the_cheapest_attack():
    slow = made_up_row("mine", 20, {"cpa": 700, "dfa": 40})
    axes = made_up(BASE, slow, HARDENED, made_up_row("lean", 33, otherwise="not run")).figure().axes[0]
    heights = {label.get_text(): label.get_position()[1] for label in axes.get_yticklabels()}
    points = [tuple(line.get_xydata()[0]) for line in axes.lines]
    assert points == [(0, 1), (20, 40), (97, heights["key not\ntaken"])]
    assert "log scale" in axes.get_xlabel()


def test_a_row_with_fewer_runs_gets_its_reason():
    fewer = [replace(cell, effort="32 runs") if cell.assessment == "timing" else cell for cell in HARDENED]
    (cards,) = made_up(made_up_row("lean", 33), fewer)._scorecards.values()
    (note,) = why_runs_differ(cards, from_captures=False)
    assert note.startswith("In timing: ")
    assert "refuses" in note


def test_every_assessment_and_variant_has_its_line_and_its_work():
    assert {each.name for each in all_assessments()} == set(glossary._ASSESSMENTS)
    names = {name for curve in (None, "p256") for name in variant_names(load_operation(curve))}
    assert names == set(glossary._VARIANTS)
    lines = [*glossary._ASSESSMENTS.values(), *(glossary.row_line(Row("stm32f4", it)) for it in names)]
    assert {line.work for line in lines} == {None, *glossary.WORKS}


@pytest.mark.parametrize("count", [1, 4, 10])
def test_the_terminal_gets_80_columns_that_end_in_the_conclusion_and_the_path(count, monkeypatch):
    names = ["rand with validation", "a-name-that-is-as-long-as-it-may", *"cdefghij"]
    result = made_up(*(made_up_row(name, 9, {"cpa": 12, "swap": "partly"}) for name in names[:count]))
    monkeypatch.setattr(evaluate, "evaluate", lambda **_: result)
    out = cw("evaluate").out
    assert max(map(len, out.splitlines())) <= 80
    assert (out.count("key recovered"), out.count("steps 0:40")) == (count, count)
    assert result.conclusion.targets[0].verdicts[-1] in " ".join(out.split())
    assert out.endswith(": report.html\n")
    assert cw("evaluate", "--json").json["conclusion"] == result.conclusion.to_json()
