"""The files that the manual's examples expect their reader to have. Each is made when an example names it."""

import csv
import shutil
import subprocess
from functools import partial
from pathlib import Path

import h5py
import numpy as np

import ladderlab
from support.cli import cw
from support.manual import ROOT, blocks
from support.own import LADDER

READER = ROOT / "tests" / "docs" / "reader"


def printed(page, language):
    """The first block of this language on a page."""
    return blocks((ROOT / "docs" / page).read_text(encoding="utf-8"), language)[0]


def write(text, path):
    path.write_text(text, encoding="utf-8")


def copy_of(page, language="toml"):
    return lambda path: write(printed(page, language), path)


def variant(path):
    copy_of("variants.md")(path)
    copy_of("variants.md", "c")(Path("swap_split.c"))


def board(path):
    path.mkdir()
    copy_of("firmware.md")(path / "target.toml")


def application(path):
    options = [
        "-mthumb",
        "-mcpu=cortex-m4",
        "-O2",
        "-g",
        "-nostartfiles",
        "-Wl,-e,main",
        "--specs=nano.specs",
    ]
    script = ROOT / "tests" / "own" / "gcc" / "board.ld"
    subprocess.run(["arm-none-eabi-gcc", *options, "-T", script, READER / "app.c", "-o", path], check=True)


def noise():
    return np.random.default_rng(0).integers(-99, 99, (200, 300), np.int16)


def groups():
    return np.arange(200) % 2


def ascad(path):
    with h5py.File(path, "w") as file:
        file["Attack_traces/traces"], file["Profiling_traces/traces"] = noise(), noise()[:50]
        file["extra/fixed_or_random"] = groups()


def handed_in(path):
    """The first student has their own key, the second has copied it, and the third has none."""
    cw("capture", "--challenge", 3, "--steps", "0:1", "--out", "exam")
    with open("exam-answers/answers.csv", newline="", encoding="utf-8") as file:
        key = next(csv.DictReader(file))["key"]
    write(f"student,key\nstudent-001,{key}\nstudent-002,{key}\n", path)


def in_the_clone(path):
    path.symlink_to(ROOT / path)


MAKERS = {
    **dict.fromkeys(["my.toml", "mine.toml", "split.toml"], variant),
    **dict.fromkeys(["my-board.toml", "hidden.toml"], copy_of("power-models.md")),
    "waivers.toml": copy_of("check.md"),
    "boards/myboard": board,
    **dict.fromkeys(["app.elf", "build/app.elf"], application),
    "x25519.c": partial(shutil.copy, LADDER),
    "monocypher.c": partial(write, f'#define x25519 crypto_x25519\n#include "{LADDER}"\n'),
    "p256.c": partial(shutil.copy, READER / "p256.c"),
    "field.s": partial(write, ".syntax unified\n.thumb\n.global keep\nkeep: vmov s0, r0\nbx lr\n"),
    "traces.npy": lambda path: np.save(path, noise()),
    "groups.npy": lambda path: np.save(path, groups()),
    "points.txt": partial(write, "".join(f"{number:064x}\n" for number in range(200))),
    "ASCAD.h5": ascad,
    "handed-in.csv": handed_in,
    "captures/first": lambda path: ladderlab.capture(
        inputs="random-point", traces=200, steps="4:5", out=path
    ),
    "captures/rand-stm32f4-1": lambda path: ladderlab.capture(variant="rand", out=path),
    **dict.fromkeys(["targets", "tests", "variants"], in_the_clone),
}


def provide(words):
    """Makes each file that one of these words names, unless an earlier example has made it."""
    for word in words:
        for name in {word, word.partition("/")[0]} & MAKERS.keys():
            if not (path := Path(name)).exists():
                path.parent.mkdir(exist_ok=True)
                MAKERS[name](path)
