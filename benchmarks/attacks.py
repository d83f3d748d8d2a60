"""Every attack on whole keys, over seeds: `python benchmarks/attacks.py [--target T] [--seeds N] ...`.

Prints a Markdown table. Each row's attacks run in a process of their own, whose CPU time and peak memory
are reported. The captures are recorded outside it.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import ladderlab
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.attacks import attack_names, load_attack
from ladderlab.operations.x25519 import X25519

TARGETS = ["stm32f4", "stm32f0", "msp430", "xmega"]


def peak_megabytes() -> float:
    """Of this process. Linux tells it apart from its parent's; elsewhere it is not measured."""
    status = Path("/proc/self/status")
    lines = status.read_text(encoding="ascii", errors="replace").splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), float("nan"))


def attack_once(name: str, folder: Path) -> tuple[bool, float, float, float]:
    """Whether the key came out, the share of right bits, CPU seconds and megabytes."""
    attack = ladderlab.attack
    start = time.process_time()
    result = attack(name, folder)
    share = 0.5 if result.bits_right is None else result.bits_right
    return result.key is not None, share, time.process_time() - start, peak_megabytes()


def row(name: str, target: str, variant: str, seeds: int, conditions: dict[str, Any]) -> str:
    runs, options = [], wanted_options(load_attack(name), X25519.ladder) | conditions
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for seed in range(seeds):
            with TemporaryDirectory() as folder:
                out = Path(folder) / "capture"
                ladderlab.capture(out=out, target=target, variant=variant, seed=seed, scope="sim", **options)
                runs.append(pool.submit(attack_once, name, out).result())
    keys, shares, seconds, memory = zip(*runs, strict=True)
    figures = f"{mean(shares):.1%} | {min(shares):.1%} | {max(seconds):.1f} | {max(memory):.0f}"
    return f"| `{name}` | {target} | `{variant}` | {sum(keys)} of {seeds} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attack", nargs="+", choices=attack_names(), default=attack_names())
    parser.add_argument("--target", nargs="+", default=TARGETS)
    parser.add_argument("--variant", nargs="+", default=["base", "rand"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--model", help="default: the target's own")
    parser.add_argument("--noise", type=float, default=1.0)
    options = parser.parse_args()
    conditions = {name: getattr(options, name) for name in ("validate", "model", "noise")}
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    print("| Attack | Target | Variant | Keys | Bits right | Worst seed | Most CPU s | Most MB |")
    print("|---|---|---|---|---|---|---|---|")
    try:
        for target, name, variant in product(options.target, options.attack, options.variant):
            print(row(name, target, variant, options.seeds, conditions), flush=True)
    except ladderlab.LadderlabError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
