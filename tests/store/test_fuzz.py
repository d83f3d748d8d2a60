"""Damaged files give a message or a capture: never another error, a hang or a flood of memory.

The cases run in a process of their own, under caps. For a longer hunt, run this in tests/:
python -m store.test_fuzz KIND SEED COUNT
"""

import faulthandler
import json
import random
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import ladderlab
from ladderlab.campaign.plan import plan_of
from ladderlab.cli.output import Output
from ladderlab.cli.summary import describe_capture, suggest_next
from support.lecroy import trc_bytes

FORMAT_1 = Path(__file__).with_name("format-1")
KINDS = ["json", "npy", "npz", "ets", "trs", "cwp", "csv"]
MORE_KINDS = ["h5", "trc", "zip", "tsv"]
MEMORY_CAP = 2 << 30
SECONDS_CAP = 120

WORDS = [
    b"\0",
    b"\xff" * 4,
    b"\x7f",
    b"\x80",
    b"-",
    b"9" * 12,
    b"1e999",
    b"nan",
    b",",
    b";",
    b"\n",
    b'"',
    b"(",
    b"O",
]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    7,
    2**31,
    10**400,
    1.5,
    "",
    "x",
    "../..",
    "\ud800",
    "0" * 64,
    [],
    [[]],
    {},
    {"start": 1},
]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 6])):
        reach = min(len(content), rng.choice([130, 1000, len(content)])) or 1
        at = rng.randrange(reach) if rng.random() < 0.7 else max(0, len(content) - 1 - rng.randrange(reach))
        word = rng.choice([*WORDS, rng.randbytes(1), rng.randbytes(1), rng.randbytes(1)])
        replaced = rng.choice([len(word)] * 8 + [0, 5, len(content)])
        content[at : at + replaced] = word
    return bytes(content)


def with_another_value(content, rng):
    fields = table = json.loads(content)
    name = rng.choice(list(table))
    while isinstance(table[name], dict) and rng.random() < 0.8:
        table = table[name]
        name = rng.choice([*table, "scale", "notes", "max_error", "source"])
        table.setdefault(name)
    table[name] = rng.choice(VALUES)
    return json.dumps(fields).encode()


def make_sample(kind, folder):
    """What to open, and the files to damage."""
    rng = np.random.default_rng(0)
    path, floats = folder / "in" / f"x.{kind}", rng.integers(-99, 99, (6, 20)) / 64
    if kind == "json":
        return shutil.copytree(FORMAT_1, path), sorted(path.rglob("*.json"))
    path.parent.mkdir()
    if kind == "csv":
        np.savetxt(
            path, np.column_stack([np.arange(20) / 1e6, floats[0]]), "%g", ",", header="Time,CH1", comments=""
        )
    elif kind == "tsv":
        rows = [f"{row // 20}\t{row % 20}e-9\t{value}\n" for row, value in enumerate(floats.ravel())]
        path.write_text("Segments\t6\nsegment\ttime\tCH1\n" + "".join(rows))
    elif kind == "mat":
        savemat(path, {"traces": floats, "run": {"groups": [0, 1] * 3, "name": "first"}})
    elif kind == "h5":
        with h5py.File(path, "w") as file:
            file["run/traces"], file["run/metadata"] = (
                floats,
                np.ones(6, [("point", "u1", 32), ("group", "u1")]),
            )
    elif kind == "trc":
        path.write_bytes(trc_bytes(floats * 64))
    elif kind == "zip":
        ladderlab.export_traces(ladderlab.import_traces(floats, out=folder / "seed"), out=folder / "p/x.cwp")
        shutil.make_archive(str(path.with_suffix("")), "zip", folder / "p")
    elif kind == "npy":
        np.save(path, floats)
    else:
        known = {
            "points": rng.integers(0, 256, (6, 32)),
            "groups": [0, 1] * 3,
            "public_key": bytes(range(32)),
        }
        ladderlab.export_traces(ladderlab.import_traces(floats, out=folder / "seed", **known), out=path)
    return path, sorted(filter(Path.is_file, path.parent.rglob("*")))


def use(path, out):
    capture = ladderlab.open_capture(path) if path.is_dir() else ladderlab.import_traces(path, out=out)
    capture.verify()
    printer = Output(as_json=True)
    describe_capture(printer, capture)
    suggest_next(printer, capture)
    json.dumps(capture.to_json(), allow_nan=False)
    return capture.traces[:], capture.points, capture.firmware, plan_of(capture)


def fuzz(kind, seed, count):
    """How many of the cases were refused."""
    refused = 0
    with tempfile.TemporaryDirectory() as name:
        path, files = make_sample(kind, Path(name))
        out = Path(name, "out")
        for case in range(seed, seed + count):
            rng = random.Random(case)
            file = rng.choice(files)
            original = file.read_bytes()
            file.write_bytes((with_another_value if kind == "json" and case % 3 else damaged)(original, rng))
            print(kind, "case", case, file=sys.stderr, flush=True)
            faulthandler.dump_traceback_later(SECONDS_CAP, exit=True)
            try:
                use(path, out)
            except ladderlab.InputError:
                refused += 1
                assert not out.exists()
            shutil.rmtree(out, ignore_errors=True)
            file.write_bytes(original)
    return refused


@pytest.mark.parametrize(
    ("kinds", "seed", "count"),
    [
        (KINDS, 0, 40),
        pytest.param(KINDS, 1000, 600, marks=pytest.mark.slow),
        pytest.param(MORE_KINDS, 0, 100, marks=pytest.mark.slow),
        pytest.param(["mat"], 0, 12, marks=pytest.mark.slow),
    ],
)
def test_damaged_files(kinds, seed, count):
    command = [sys.executable, "-m", "store.test_fuzz", ",".join(kinds), str(seed), str(count)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False, cwd=FORMAT_1.parents[1])
    assert finished.returncode == 0, finished.stderr[-3000:]
    refused = json.loads(finished.stdout)
    assert all(0 < refused[kind] < count for kind in kinds), refused


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY_CAP, used + MEMORY_CAP))
    faulthandler.enable()
    warnings.simplefilter("ignore", ladderlab.LadderlabWarning)
    warnings.simplefilter("error", RuntimeWarning)
    print(
        json.dumps({kind: fuzz(kind, int(sys.argv[2]), int(sys.argv[3])) for kind in sys.argv[1].split(",")})
    )
