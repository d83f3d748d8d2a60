"""What the package promises its callers, and the rules that keep its parts apart."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ladderlab
from support.cli import cw

PACKAGE = Path(ladderlab.__file__).parent
KEY = "11" * 32


@pytest.mark.parametrize(
    ("job", "options", "keyword"),
    [
        ("capture", {"traces": 0}, "traces"),
        ("capture", {"samples_per_cycle": 99}, "samples_per_cycle"),
        ("capture", {"steps": "3"}, "steps"),
        ("capture", {"inputs": "random-point", "point": KEY}, "point"),
        ("capture", {"gain": 20}, "gain"),
        ("capture", {"jobs": 0}, "jobs"),
        ("tvla", {"order": 3}, "order"),
        ("tvla", {"engine": "scared"}, "engine"),
        ("tvla", {"timing": "m0"}, "timing"),
        ("timing", {"runs": 0}, "runs"),
        ("fault", {"kind": "laser"}, "kind"),
        ("run", {"key": "12"}, "key"),
        ("build", {"rng_function": "rng"}, "rng_function"),
        ("evaluate", {"noise": -1}, "noise"),
    ],
)
def test_an_error_names_a_keyword_in_python_and_a_flag_in_cw(job, options, keyword, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ladderlab.InputError, match=f"`{keyword}[`=]") as raised:
        getattr(ladderlab, job)(**options)
    assert "--" not in str(raised.value)
    done = cw(job, *(f"--{name.replace('_', '-')}={value}" for name, value in options.items()))
    assert (done.status, f"--{keyword.replace('_', '-')}" in done.err, "`" in done.err) == (2, True, False)


def modules(*left_out):
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.relative_to(PACKAGE).parts[0] not in left_out:
            yield path.relative_to(PACKAGE).as_posix(), ast.parse(path.read_text(encoding="utf-8"))


def test_no_error_below_the_command_spells_a_flag():
    raised = [
        (name, node)
        for name, tree in modules("cli")
        for node in ast.walk(tree)
        if isinstance(node, ast.Raise)
    ]
    assert len(raised) > 200
    for name, node in raised:
        # A whole command is a remedy for any caller.
        text = re.sub(r"cw \w+[^`]*", "", ast.unparse(node))
        assert not re.search(r"(?<![\w-])--[a-z]", text), f"{name}:{node.lineno}"


def test_nothing_downstream_of_a_rig_asks_which_rig_it_was():
    compared = [
        (name, node)
        for name, tree in modules("rigs", "store", "labs", "cli")
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and re.search(r"'(simulated|measured)'", ast.unparse(node))
    ]
    assert [f"{name}:{node.lineno}" for name, node in compared] == []


@pytest.mark.slow
def test_a_type_checker_knows_every_public_name(tmp_path):
    pytest.importorskip("mypy")
    lines = [f"reveal_type(ladderlab.{name})" for name in ladderlab.__all__]
    (tmp_path / "user.py").write_text(
        "\n".join(["import ladderlab", *lines, "ladderlab.tvla(order='2').max_t.upper()", "ladderlab.tval"])
    )
    said = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", "--ignore-missing-imports", "user.py"],
        cwd=tmp_path,
        env={"MYPYPATH": str(PACKAGE.parent)},
        capture_output=True,
        text=True,
    ).stdout
    assert said.count("Revealed type is") == len(lines)
    assert 'Revealed type is "Any"' not in said
    assert said.count(": error:") == 3, said
