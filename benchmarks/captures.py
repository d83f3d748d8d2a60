"""How much memory `cw capture` takes, beside the size of what it writes."""

import io
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from footprint import in_new_process, machine
from pages import table

from ladderlab.cli.main import run

CASES = ("--variant rand", "--variant rand --traces 40000", "--target xmega --steps all --traces 40")


def _bytes_written(options: str) -> int:
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        if run(["capture", *options.split(), "--seed", "1", "--out", f"{folder}/capture"]):
            raise RuntimeError(f"cw capture {options} failed")
        return sum(path.stat().st_size for path in Path(folder).rglob("*"))


def memory() -> str:
    found = {options: in_new_process(partial(_bytes_written, options)) for options in CASES}
    rows = [[f"`{name}`", f"{it.value / 1e6:,.0f}", f"{it.megabytes:,.0f}"] for name, it in found.items()]
    return f"{table(['`cw capture`', 'Capture, MB', 'Peak memory, MB'], rows)}\n\n{machine()}."
