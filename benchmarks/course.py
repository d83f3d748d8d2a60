"""What each lab costs: CPU time on the simulator, and recordings on each kit."""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import nbformat
from footprint import machine
from nbclient import NotebookClient
from pages import ROOT, table

from ladderlab.labs.handout import write_notebooks

KITS = {"cwnano": "CW-Nano", "cwlitearm": "CW-Lite-Arm", "xmega": "CW-Lite with XMEGA"}


def _cpu_seconds(path: Path) -> str:
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("import os; print(round(sum(os.times()[:4])))"))
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    return notebook.cells[-1].outputs[0].text.strip()


def times() -> str:
    with TemporaryDirectory() as folder:
        write_notebooks(folder, solutions=True)
        seconds = list(map(_cpu_seconds, sorted(Path(folder).glob("*.ipynb"))))
    header = ["Lab", *(str(number + 1) for number in range(len(seconds)))]
    return f"{table(header, [['CPU seconds', *seconds]])}\n\n{machine()}."


def recordings() -> str:
    """The test that runs each lab on each kit's virtual scope reports these counts."""
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
    with TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        options = ["--full", "-q", "-k", "on_a_kit", "-o", "junit_family=xunit1", f"--junitxml={report}"]
        command = [sys.executable, "-m", "pytest", "tests/hardware/test_labs.py", *options]
        subprocess.run(command, cwd=ROOT, check=True)
        for case in ElementTree.parse(report).iter("testcase"):
            ((target, lab),) = re.findall(r"-(\w+)-(\d+)]", case.attrib["name"])
            counts[target][int(lab)] = int(next(case.iter("property")).attrib["value"])
    labs = sorted(counts["xmega"])
    rows = [[title, *(f"{counts[target][lab]:,}" for lab in labs)] for target, title in KITS.items()]
    return table(["Kit", f"Lab {labs[0]}", *map(str, labs[1:])], rows)
