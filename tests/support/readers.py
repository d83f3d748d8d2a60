"""Follows a page of the manual as its reader would: each `sh` and `python` block in turn, in one folder."""

import re
import shlex
import subprocess
import sys
from typing import NamedTuple

import ladderlab
from support.cli import cw
from support.manual import FENCE
from support.reader_files import groups, noise, provide

NOT_RUN = {
    r"make (demo|test|lint|docs|results)\b": "it installs, or runs these tests",
    r"(python3? -m )?(pip install|venv) ": "it installs",
    r"(source|export|mkdir \.\./)": "it sets up the reader's shell",
    r"jupyter lab ": "it starts a server, and tests/labs runs the notebooks",
    r"#!/bin/bash": "the block needs Slurm",
    r"cd benchmarks/libraries": "tests/own/test_recipe.py runs the block",
    r"python benchmarks/fitted_model.py": "tests/fitting/test_measured_sets.py runs it",
}
WHOLE_BLOCK = ("#!", "cd ")

CHANGES = {
    # These places are the reader's own.
    r"--cluster head:8786": "--cluster local",
    r"/shared/rand": "shared-rand",
    # These take from minutes to hours as they are printed.
    r"--traces 10{5,}\b": "--traces 1000",
    r"--faults 10{5,}\b": "--faults 100",
    r"^cw (check|evaluate) (?!--quick$|--only|--from)": r"cw \1 --quick --only timing,tvla-key --traces 300 ",
    r"^cw evaluate --from": "cw evaluate --only timing,tvla-key --from",
    r"^cw fault --scope hardware": "cw fault --scope hardware --faults 40",
}

CLAIMS = {
    "the key": "key recovered",
    "nothing found": "nothing found",
    "refused": "refused",
    "every skip is refused": "refused",
    "a leak,": "a leak found",
    "the swap leaks": "a leak found",
    "some bits": "leaks",
    "none found": "no leak found",
}
"""If a command's comment starts so, it must print these words."""


class Example(NamedTuple):
    language: str
    code: str

    @property
    def needs_a_board(self):
        return "--scope hardware" in self.code or "--calibration" in self.code


def examples(page):
    """Each Python block, and each line of the shell blocks."""
    for language, code in FENCE.findall(page.read_text(encoding="utf-8")):
        if language == "python" or (language == "sh" and code.startswith(WHOLE_BLOCK)):
            yield Example(language, code)
        elif language == "sh":
            yield from (Example(language, line) for line in code.replace("\\\n", " ").splitlines() if line)


def runs(example):
    return example.language == "python" or not any(re.match(start, example.code) for start in NOT_RUN)


def run_command(line):
    command, _, comment = (part.strip() for part in line.partition(" # "))
    for pattern, replacement in CHANGES.items():
        command = re.sub(pattern, replacement, command)
    program, *words = shlex.split(command)
    provide(word for before, word in zip([program, *words], words, strict=False) if before != "--out")
    if program == "python":
        subprocess.run(command.replace("python", shlex.quote(sys.executable), 1), shell=True, check=True)
        return ""
    assert program == "cw", f"nothing runs `{line}`"
    done = cw(*words)
    # The status of a check is its verdict.
    assert done.status in ((0, 1, 4) if words[0] == "check" else (0,)), f"{line}\n{done.err}"
    for start, said in CLAIMS.items():
        assert not comment.startswith(start) or said in done.out.lower(), f"{line}\n{done.out}"
    return done.out


def follow(chosen):
    """Runs the examples in the current folder, and gives what the commands printed."""
    names, printed = {"ladderlab": ladderlab, "traces": noise(), "groups": groups()}, []
    for language, code in filter(runs, chosen):
        if language == "sh":
            printed.append(run_command(code))
        else:
            provide(re.findall(r'"([^"]+)"', code))
            exec(code, names)
    return "".join(printed)
