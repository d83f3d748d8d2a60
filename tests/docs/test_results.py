"""`make results` can make each result of the manual, and the quick ones are current."""

import ast
import re
import shutil
import subprocess
import sys

import pytest

from support.manual import PAGES, ROOT

MARK = re.compile(r"(?m)^<!-- (\w+)\.(\w+) -->$")
PART = re.compile(r"(?ms)^<!-- (\w+\.\w+) -->\n(.*?)^<!-- \1 -->$")
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}


def results(*names, root):
    command = [sys.executable, root / "benchmarks" / "results.py", *names]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def clone(tmp_path):
    for folder in ("benchmarks", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("build"))
    shutil.copy(ROOT / "README.md", tmp_path)
    return tmp_path


def test_each_part_stands_once_is_filled_and_names_a_function():
    parts = [part for text in TEXTS.values() for part in PART.findall(text)]
    marks = [mark for text in TEXTS.values() for mark in MARK.findall(text)]
    assert len(marks) == 2 * len(parts) == 2 * len(set(marks)) > 0
    assert [name for name, text in parts if not text.strip()] == []
    for module, function in marks:
        source = ast.parse((ROOT / "benchmarks" / f"{module}.py").read_text(encoding="utf-8"))
        assert function in [node.name for node in source.body if isinstance(node, ast.FunctionDef)]


def test_no_table_under_a_heading_of_results_is_typed_by_hand():
    for page, text in TEXTS.items():
        for section in re.findall(r"(?ms)^#+ Results\n(.*?)(?=^#|\Z)", PART.sub("", text)):
            assert "\n|" not in section, page.name


def test_each_picture_is_shown_and_is_saved_by_a_benchmark():
    code = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "benchmarks").glob("*.py"))
    for picture in (ROOT / "docs" / "images").iterdir():
        assert f'"{picture.name}"' in code
        assert any(f"images/{picture.name})" in text for text in TEXTS.values())


def row_of(page, *start):
    """The remaining cells of the first row of a page's tables that starts with these."""
    line = next(
        it for it in TEXTS[ROOT / "docs" / page].splitlines() if it.startswith(f"| {' | '.join(start)} |")
    )
    return [cell.strip() for cell in line.split("|")[1 + len(start) : -1]]


def test_the_readme_repeats_the_figures_of_the_tables():
    def cycles(target):
        return int(row_of("overhead.md", target, "base")[0].replace(",", ""))

    def overhead(variant):
        return float(row_of("overhead.md", "stm32f4", variant)[4].rstrip("%"))

    seconds = row_of("performance.md", "`rand`, points", "0:8")[-1]
    readme = " ".join(TEXTS[ROOT / "README.md"].split())
    for words in (
        f"`rand` costs {overhead('rand'):.0f}%",
        f"three for {overhead('rand-lite'):.1f}%",
        f"used once, and costs {overhead('lean --validate'):.0f}%",
        f"static key, and costs {overhead('hardened --validate'):.0f}%",
        f"{cycles('stm32f4'):,} cycles on the Cortex-M4 ({cycles('stm32f4 fused'):,} with",
        f"{cycles('stm32f0') / 1e6:.2f} million on the M0",
        f"{cycles('msp430') / 1e6:.2f} million on the MSP430",
        f"{cycles('xmega atmega') / 1e6:.1f} million on the AVR",
        f"[{seconds} CPU seconds]",
    ):
        assert words in readme


def test_a_wrong_figure_is_put_right_and_nothing_else_changes(clone):
    page = clone / "docs" / "tvla.md"
    page.write_text(TEXTS[ROOT / "docs" / "tvla.md"].replace("| 7.53 |", "| 4.5 |"), encoding="utf-8")
    assert "thresholds.of_t ... changed" in results("docs/tvla.md", root=clone).stdout
    assert page.read_text(encoding="utf-8") == TEXTS[ROOT / "docs" / "tvla.md"]


@pytest.mark.slow
def test_a_picture_that_is_drawn_anew_counts_as_a_change(clone):
    (clone / "docs" / "images" / "base-tvla.png").write_bytes(b"")
    said = [results("pictures.base_tvla", root=clone).stdout for _ in range(2)]
    assert ("... changed" in said[0], "... the same" in said[1]) == (True, True)


def test_an_unknown_name_makes_nothing(clone):
    done = results("thresholds", "absent", root=clone)
    assert (done.returncode, done.stdout) == (2, "")
    assert "is called absent" in done.stderr


@pytest.mark.slow
def test_a_part_that_fails_is_kept_and_the_others_are_made(clone, monkeypatch):
    monkeypatch.delenv("LADDERLAB_TEST_DATA", raising=False)
    done = results("measured_ladders", "thresholds", root=clone)
    assert (done.returncode, "thresholds.of_t ... the same" in done.stdout) == (1, True)
    assert "set LADDERLAB_TEST_DATA" in done.stderr
    assert (clone / "docs" / "attacks.md").read_text(encoding="utf-8") == TEXTS[ROOT / "docs" / "attacks.md"]


@pytest.mark.slow
def test_the_exact_tables_that_are_quick_to_make_are_current(clone):
    done = results("cycles", "chosen_points.twist", root=clone)
    assert (done.returncode, done.stdout.count("... the same")) == (0, 3), done.stdout + done.stderr
