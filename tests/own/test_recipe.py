"""The job for CI in docs/libraries.md, run as it is printed there."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import cw

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_the_job_passes_with_its_waivers_and_fails_on_a_branch(tmp_path, missing):
    for tool in ("arm-none-eabi-gcc", "cargo"):
        if not shutil.which(tool):
            missing(tool)
    page = (ROOT / "docs" / "libraries.md").read_text(encoding="utf-8")
    (job,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    folder = tmp_path / "benchmarks" / "libraries"
    shutil.copytree(ROOT / "benchmarks" / "libraries", folder, ignore=shutil.ignore_patterns("build"))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", job], cwd=tmp_path, env=os.environ | path, capture_output=True, text=True, check=False
    )
    assert (done.returncode, "waived" in done.stdout) == (0, True), done.stdout[-2000:] + done.stderr

    code = folder / "sign.c"
    code.write_text(code.read_text().replace("if (!is_open)", "if (!is_open || key_pair[3] == 7)"))
    subprocess.run(["make", "build/sign-m33.elf"], cwd=folder, check=True)
    options = ("--config", folder / "sign.toml", "--waivers", folder / "waivers.toml", "--only", "timing")
    flawed = cw("check", *options, "--seed", 1, "--json")
    assert (flawed.status, flawed.json["findings"][0]["function"]) == (1, "sign")
