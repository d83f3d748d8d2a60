"""The tables of docs/attacks-known-point.md.

    python benchmarks/known_point.py [keys] [chance] [--targets NAME ...] [--seeds N] [--model NAME]

For `keys`, each attack runs in a new process, so that its memory is its own. CPA on the XMEGA takes 1.1 GB of
temporary disk space.
"""

from __future__ import annotations

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ladderlab
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.attacks import load_attack
from ladderlab.operations.x25519 import X25519

ATTACKS = ("cpa", "template", "correlation")
TARGETS = ("stm32f4", "stm32f0", "msp430", "xmega")


class Outcome(NamedTuple):
    key: bool
    leaks: bool
    right: int
    scored: int
    seconds: float
    megabytes: float


def attack_once(name: str, path: Path) -> Outcome:
    started = time.process_time()
    result = ladderlab.attack(name, path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    right = result.bits_scored - len(result.wrong_steps)
    seconds = time.process_time() - started
    return Outcome(result.key is not None, bool(result.leaks), right, result.bits_scored, seconds, peak)


def outcomes(name: str, seeds: int, *, apart: bool = False, **options: Any) -> list[Outcome]:
    found = []
    for seed in range(seeds):
        with TemporaryDirectory() as folder:
            path = Path(folder) / "capture"
            ladderlab.capture(
                out=path, seed=seed, **wanted_options(load_attack(name), X25519.ladder) | options
            )
            if not apart:
                found.append(attack_once(name, path))
                continue
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                found.append(pool.submit(attack_once, name, path).result())
    return found


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def keys(targets: list[str], seeds: int, model: str | None) -> None:
    for target in targets:
        cells = []
        for name in ATTACKS:
            traces = 50 if name == "cpa" else 1
            found = outcomes(
                name, seeds, apart=True, target=target, variant="base", traces=traces, model=model
            )
            cost = f"{median(o.seconds for o in found):.1f} s, {max(o.megabytes for o in found):.0f} MB"
            wrong = sum(o.scored - o.right for o in found)
            cells.append(f"{sum(o.key for o in found)} keys, {wrong} wrong bits; {cost}")
        row(f"`{target}`", *cells)


def chance(targets: list[str], seeds: int, model: str | None) -> None:
    for target in targets:
        for variant in ("rand-lite", "rand", "hardened") if target == TARGETS[0] else ("rand",):
            cells = []
            for name in ATTACKS:
                found = outcomes(name, seeds, target=target, variant=variant, steps="0:40", model=model)
                share = sum(o.right for o in found) / sum(o.scored for o in found)
                leaks = sum(o.leaks for o in found)
                cells.append(f"{share:.1%} ({leaks} leak)" if leaks else f"{share:.1%}")
            row(f"`{target}`", f"`{variant}`", *cells)


def main() -> None:
    tables = {table.__name__: table for table in (keys, chance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--targets", nargs="+", default=list(TARGETS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--model", help="the power model, if not each target's default")
    arguments = parser.parse_args()
    for name in arguments.tables:
        row(name, *ATTACKS)
        tables[name](arguments.targets, arguments.seeds, arguments.model)


if __name__ == "__main__":
    main()
