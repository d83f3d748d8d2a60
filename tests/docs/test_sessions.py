"""The tutorial, and every other page's `console` blocks, run as they are printed."""

import doctest
import re
import shlex

import pytest

from support.cli import cw
from support.manual import PAGES, ROOT, blocks

LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
SESSIONS = {page: "".join(blocks(page.read_text(encoding="utf-8"), "console")) for page in PAGES}


def test_the_tutorial_is_among_them():
    assert "$ cw attack" in SESSIONS[ROOT / "docs" / "tutorial.md"]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if SESSIONS[page]], ids=lambda page: page.name)
def test_a_page_shows_what_its_commands_print(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status = 0
    for part in re.split(r"(?m)^\$ ", SESSIONS[page])[1:]:
        command, printed = part.split("\n", 1)
        if command == "echo $?":
            output, status = f"{status}\n", 0
        else:
            assert status == 0, f"the command before `{command}` failed, and the page does not say so"
            program, *words = shlex.split(command)
            assert program == "cw"
            done = cw(*(ROOT / word if word.startswith("tests/") else word for word in words))
            output, status = done.out, done.status
        assert doctest.OutputChecker().check_output(printed, output, LOOSELY), f"$ {command}\n{output}"
    assert status == 0
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0
