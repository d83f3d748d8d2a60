"""The installer behind `make demo`, with a script in place of pip."""

import os
import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from support.manual import ROOT

FAKE_PIP = """
import os, sys
print("Collecting numpy", *sys.argv[1:], "build=" + os.environ.get("LADDERLAB_BUILD", ""), sep="\\n")
if os.environ.get("FAIL") in sys.argv:
    sys.exit("error: linker `cc` not found")
"""


@pytest.fixture
def install(tmp_path):
    (tmp_path / "pip.py").write_text(FAKE_PIP)
    code = f"import runpy, sys; sys.prefix = {str(tmp_path)!r}; "
    code += "runpy.run_path(sys.argv.pop(1), run_name='__main__')"

    def run(*arguments, fail=""):
        command = [sys.executable, "-c", code, ROOT / "packaging" / "install.py", *arguments]
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "FAIL": fail, "LADDERLAB_BUILD": ""}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        return done, {log.stem: log.read_text().splitlines() for log in tmp_path.glob("*.log")}

    return run


def test_it_shows_progress_and_keeps_the_log_out_of_sight(install):
    done, logs = install("--native")
    assert done.returncode == 0
    assert done.stdout.endswith("packages: done; engine: done\n")
    assert "Collecting" not in done.stdout + done.stderr
    assert logs["install-engine"][-3:] == ["--editable", ".", "build=native"]


def test_an_extra_adds_its_packages_and_gets_the_whole_engine(install):
    _, logs = install("cluster")
    names = {Requirement(word).name for word in logs["install-packages"][2:-1] if not word.startswith("--")}
    assert {"numpy", "ziglang", "dask"} <= names
    assert "pytest" not in names
    assert logs["install-engine"][-1] == "build="


def test_a_failure_shows_its_cause_and_the_log(install):
    done, _ = install(fail="--editable")
    assert done.returncode == 1
    assert "linker `cc` not found" in done.stderr
    assert done.stderr.endswith("install-engine.log\n")
