"""Installs this clone into the Python that runs it, and shows progress in place of pip's log.

One pip compiles the engine while another fetches the packages. Only the standard library is at hand here.
"""

import argparse
import configparser
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_REFRESH, _LOG_INTERVAL = 0.25, 10
"""The seconds between two lines of progress on a terminal, and in a log."""
_TAIL_LINES = 30


class Pip:
    """A running `pip install`, whose output goes to a file in the environment."""

    def __init__(self, subject: str, arguments: Sequence[str], **environment: str) -> None:
        self.subject, self.log = subject, Path(sys.prefix) / f"install-{subject}.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "pip", "install", "--no-compile", "--no-input", *arguments],
                cwd=ROOT,
                env=os.environ | environment | {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"},
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def status(self) -> str:
        if self.process.poll() is None:
            return f"{self.subject}: {stage(self.output())}"
        return f"{self.subject}: {'failed' if self.process.returncode else 'done'}"


def stage(output: str) -> str:
    """What pip, or the cargo that it runs, is busy with."""
    if crates := re.findall(r"(?m)^\s*Compiling (\S+)", output):
        return f"compiling part {len(crates)}, {crates[-1]}"
    if packages := re.findall(r"(?m)^Installing collected packages: (.*)", output):
        return f"unpacking {packages[0].count(',') + 1}"
    if packages := re.findall(r"(?m)^Collecting ([\w.-]+)", output):
        return f"fetching {packages[-1]}"
    return "preparing"


def requirements(extra: str | None) -> list[str]:
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", encoding="utf-8")
    lists = [setup["options"]["install_requires"], setup["options.extras_require"][extra] if extra else ""]
    return [line for each in lists for line in each.splitlines() if line]


def watch(pips: Sequence[Pip]) -> None:
    """Show progress until all have ended. None is stopped early, since that may leave half a package."""
    began, logged = time.monotonic(), 0.0
    while True:
        is_over, seconds = all(pip.process.poll() is not None for pip in pips), time.monotonic() - began
        line = f"{seconds:4.0f} s  {'; '.join(pip.status() for pip in pips)}"
        if sys.stdout.isatty():
            print(f"\r{line:<79.79}", end="\n" if is_over else "", flush=True)
        elif is_over or seconds - logged >= _LOG_INTERVAL:
            print(line, flush=True)
            logged = seconds
        if is_over:
            return
        time.sleep(_REFRESH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extra", nargs="?", help="one of the extras in setup.cfg")
    parser.add_argument("--native", action="store_true", help="compile for this processor alone")
    options = parser.parse_args()
    print(f"Installing ladderlab into {sys.prefix}. The first time takes a minute or more.", flush=True)
    build = {"LADDERLAB_BUILD": "native"} if options.native else {}
    pips = [
        Pip("packages", requirements(options.extra)),
        Pip("engine", ["--verbose", "--no-deps", "--editable", "."], **build),
    ]
    try:
        watch(pips)
    except KeyboardInterrupt:
        sys.exit("\nThe installation was interrupted. The same command goes on with it.")
    for failed in (pip for pip in pips if pip.process.returncode):
        print(*failed.output().splitlines()[-_TAIL_LINES:], sep="\n", file=sys.stderr)
        sys.exit(f"pip could not install the {failed.subject}. Its whole log is in {failed.log}")


if __name__ == "__main__":
    main()
