"""The tutorial, run as it is printed."""

import doctest
import re
import shlex

import pytest

from support.cli import cw
from support.manual import ROOT, blocks

PAGE = ROOT / "docs" / "tutorial.md"


def shows(printed, output):
    return doctest.OutputChecker().check_output(
        printed, output, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )


@pytest.mark.slow
def test_the_tutorial_shows_what_its_commands_print(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = "".join(blocks(PAGE.read_text(encoding="utf-8"), "console"))
    commands = [part.split("\n", 1) for part in re.split(r"(?m)^\$ ", session)[1:]]
    assert commands
    status = 0
    for command, printed in commands:
        if command == "echo $?":
            output, status = f"{status}\n", 0
        else:
            assert status == 0, f"the command before `{command}` failed, and the page does not say so"
            program, *arguments = shlex.split(command)
            assert program == "cw"
            done = cw(*arguments)
            output, status = done.out, done.status
        assert shows(printed, output), f"$ {command}\n{output}"
    assert status == 0
    assert (tmp_path / "base.png").exists()

    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert (failed, attempted > 0) == (0, True)
