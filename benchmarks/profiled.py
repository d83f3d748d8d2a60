"""The profiled attack over seeds: `python benchmarks/profiled.py --variant lean --validate --seeds 20`.

Prints a Markdown table. Each firmware, model and noise is profiled once. The profile then attacks one capture
for each seed, which has a key of its own.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

import ladderlab
from ladderlab.assessments.key_recovery.further import Allowance
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.assessments.key_recovery.ranking.judge import QUICK_EFFORT, RankingJudge
from ladderlab.attacks import load_attack
from ladderlab.attacks.common.view import Lessons

HEADINGS = (
    *("Target", "Variant", "Model", "Noise", "Traces", "Keys", "Bits right", "Perceived information"),
    *("Bits by key bytes", "Lowest log2 rank", "Median", "CPU s: first seed, each other"),
)


def row(target: str, variant: str, model: str | None, noise: float, options: argparse.Namespace) -> str:
    attack = load_attack("profiled")
    firmware = ladderlab.build(target=target, variant=variant, validate=options.validate)
    judge = RankingJudge(
        attack, allowance=Allowance(effort=QUICK_EFFORT if options.quick else 1), lessons=Lessons()
    )
    wanted: dict[str, Any] = wanted_options(attack, firmware.ladder) | {
        "traces": options.traces,
        "model": model,
        "noise": noise,
    }
    results, seconds = [], []
    for seed in range(options.seeds):
        start = time.process_time()
        with TemporaryDirectory() as folder:
            out = Path(folder) / "capture"
            capture = ladderlab.capture(out=out, firmware=firmware, seed=seed, scope="sim", jobs=1, **wanted)
            results.append(judge.run(capture))
        seconds.append(time.process_time() - start)
    first, ranks = results[0], [each.log2_rank or 0.0 for each in results]
    cells = (
        *(target, f"`{firmware.label}`", *first.covered.models, f"{noise:g}", f"{options.traces:,}"),
        f"{sum(each.key is not None for each in results)} of {options.seeds}",
        f"{mean(each.bits_right or 0.5 for each in results):.1%}",
        f"{first.perceived_information or 0:.3f}",
        *(f"{figure:.0f}" for figure in (first.key_information, min(ranks), median(ranks))),
        f"{seconds[0]:.0f}" + (f", {mean(seconds[1:]):.1f}" if options.seeds > 1 else ""),
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variant", nargs="+", default=["rand", "lean", "hardened"])
    parser.add_argument("--target", nargs="+", default=["stm32f4"])
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--model", nargs="+", default=[None], help="default: the target's own")
    parser.add_argument("--noise", nargs="+", type=float, default=[1.0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--traces", type=int, default=1, help="of each seed's key")
    parser.add_argument("--quick", action="store_true", help="the profile of a quick check")
    options = parser.parse_args()
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|", flush=True)
    for conditions in product(options.target, options.variant, options.model, options.noise):
        print(row(*conditions, options), flush=True)


if __name__ == "__main__":
    main()
