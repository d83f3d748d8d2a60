"""The table of outside code in docs/attacks-known-point.md.

    python benchmarks/outside_code.py [--attacks NAME ...] [--models NAME ...] [--cycles A:B] -- FIRMWARE

FIRMWARE is the options of `cw attack` that name the code, such as `--source tests/own/ladder.c`.
Each attack runs in a new process. Its time includes the imports, the build and the recording of the trace.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attacks", nargs="+", default=["template", "correlation"])
    parser.add_argument("--models", nargs="+", default=["fitted", "classic"])
    parser.add_argument("--cycles", help="the window, if not the one that a whole key needs")
    parser.add_argument("firmware", nargs="+")
    arguments = parser.parse_args()
    window = ["--cycles", arguments.cycles] if arguments.cycles else []
    spent = 0.0
    for model in arguments.models:
        for name in arguments.attacks:
            options = [*arguments.firmware, *window, "--model", model, "--seed", "1", "--jobs", "1", "--json"]
            command = [sys.executable, "-m", "ladderlab", "attack", name, *options]
            found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            before, spent = spent, usage.ru_utime + usage.ru_stime
            bits = f"{found['bits_scored'] - len(found['wrong_steps'])} of {found['bits_scored']} bits"
            cost = f"{spent - before:.0f} s, at most {usage.ru_maxrss / 1e3:,.0f} MB so far"
            print(f"| `{name}` | {model} | {found['outcome']} | {bits} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
