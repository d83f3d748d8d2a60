"""`cw check` as a user runs it."""

import shlex
from pathlib import Path

import pytest

import ladderlab
from support.cli import cw
from support.zoo import variant_with

ROOT = Path(__file__).resolve().parents[2]
POINT_TEST = ("check", "--variant", "rand", "--only", "tvla-point", "--traces", 256, "--seed", 1)


@pytest.fixture(scope="module")
def point_test():
    return cw(*POINT_TEST, "--json")


def source_line(finding):
    return (ROOT / finding["file"]).read_text(encoding="utf-8").splitlines()[finding["line"] - 1]


def waivers_for(findings, path):
    entry = '[[waiver]]\ncheck = "{check}"\nfile = "{file}"\nline = {line}\nreason = "[red]reviewed"\n'
    path.write_text("".join(entry.format(**finding) for finding in findings), encoding="utf-8")
    return path


def test_the_shared_secret_is_a_finding_and_the_point_s_own_copy_is_public(point_test):
    found = point_test.json
    assert (point_test.status, found["outcome"], found["passed"]) == (1, "leaks", False)
    lines = " ".join(map(source_line, found["findings"]))
    assert "fe_reduce(result)" in lines
    assert "memcpy(&l.u, point" not in lines
    assert "memcpy(&l.u, point" in " ".join(map(source_line, found["public"]))
    assert not any(finding["fails"] for finding in found["public"])
    assert found["findings"][0]["instruction"]
    assert found["findings"][0]["stack"][-1]["function"] == "x25519"


def test_the_result_says_what_it_covered_under_each_model(point_test):
    (result,) = point_test.json["results"]
    assert result["covered"]["window"] == "whole run"
    assert result["covered"]["models"] == ["fitted", "classic"]
    assert (
        "(whole run; point and seed varied; models fitted and classic; smallest effect 1." in result["reason"]
    )
    assert "timing" in point_test.json["left_out"]


@pytest.mark.slow
def test_waiving_every_line_passes_and_a_key_used_once_needs_no_waiver(point_test, tmp_path):
    findings = [each for each in point_test.json["findings"] if "classic" in each["models"]]
    quick = (*POINT_TEST, "--model", "classic")
    every = cw(*quick, "--waivers", waivers_for(findings, tmp_path / "all.toml"))
    assert (every.status, "[red]reviewed" in every.out, "Waived: tvla-point" in every.out) == (0, True, True)
    once = cw(
        *quick,
        "--key-use",
        "ephemeral",
        "--waivers",
        waivers_for(findings[1:], tmp_path / "some.toml"),
        "--json",
    )
    assert (once.status, once.json["results"][0]["standing"]) == (0, "listed")
    assert [each["line"] for each in once.json["findings"] if not each["waived"]] == [findings[0]["line"]]


@pytest.mark.slow
def test_a_result_s_command_and_a_cluster_repeat_it(point_test):
    (result,) = point_test.json["results"]
    again = cw(*shlex.split(result["command"])[1:], "--json").json
    assert {each["line"] for each in again["findings"]} == {
        each["line"] for each in point_test.json["findings"] if "fitted" in each["models"]
    }
    assert cw(*POINT_TEST, "--cluster", "local", "--json").json == point_test.json


@pytest.mark.slow
def test_a_public_leak_passes_and_the_same_store_of_a_secret_fails(tmp_path):
    difference = """volatile uint32_t sink;
void ladder_difference_prepare(ladder *l) { l->difference = l->added; }
void ladder_difference(ladder *l) {
    fe_mul(&l->added.z, &l->added.z, &l->difference.x);
    fe_mul(&l->added.x, &l->added.x, &l->difference.z);
    sink = l->u.words[1] ^ l->swaps[%s];
}"""
    options = {"only": "tvla-point", "traces": 500, "seed": 1, "model": "classic"}
    found = ladderlab.check(variant=variant_with(tmp_path, "difference", difference % 5), **options)
    assert any(each.fails and each.file.endswith("mine.c") for each in found.findings)
    # Validation works on the bare point for 50,000 cycles before the key is read.
    validated = ladderlab.check(variant="rand", validate=True, **options)
    assert {"check_point", "has_low_order", "find_group", "on_twist"} & {
        each.function for each in validated.public
    }
    assert not [each for each in validated.findings if each.file.endswith("twist.c")]


def test_constant_time_firmware_passes_the_timing_check_alone_and_says_what_was_left_out():
    done = cw("check", "--variant", "base", "--only", "Timing", "--quick")
    assert (done.status, "Not asked for: masks, tvla-point" in done.out) == (0, True)


def test_a_check_that_covers_nothing_does_not_pass():
    done = cw("check", "--variant", "base", "--only", "masks", "--json")
    assert (done.status, done.json["outcome"], done.json["not_covered"]) == (4, "inconclusive", ["masks"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "timng"], "Did you mean timing"),
        (["--only", ""], "unknown --only"),
        (["--only", "cycles"], "unknown --only"),
        (["--key-use", "once"], "static, ephemeral"),
        (["--scope", "hardware"], "runs on the simulator"),
        (["--traces", "0"], "--traces must be"),
        (["--waivers", "absent.toml"], "absent.toml"),
        (["--model", "fited"], "Did you mean fitted"),
    ],
)
def test_bad_options_are_refused_by_name(arguments, message):
    done = cw("check", *arguments)
    assert (done.status, message in done.err) == (2, True), done.err
