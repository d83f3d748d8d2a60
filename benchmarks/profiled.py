"""The profiled attack over seeds.

Each firmware, model and noise is profiled once. The profile then attacks one capture for each seed, which has
a key of its own. For a table of your own: python benchmarks/profiled.py --variant lean --validate --seeds 5
"""

import argparse
from collections.abc import Iterable
from itertools import product
from statistics import mean

from pages import ROOT, table

import ladderlab
from attacks import TARGETS, capture_for
from ladderlab.assessments.key_recovery.further import Allowance
from ladderlab.assessments.key_recovery.ranking.judge import QUICK_EFFORT, RankingJudge
from ladderlab.attacks import load_attack
from ladderlab.attacks.common.view import Lessons

SEEDS = 20
MODELS = ("fitted", "classic")

Conditions = tuple[str, str, str | None, float]
"""The target, the variant, the model and the noise."""


def _ranks(
    cases: Iterable[Conditions],
    *,
    validate: bool = True,
    seeds: int = SEEDS,
    traces: int = 1,
    quick: bool = False,
) -> str:
    def row(target: str, variant: str, model: str | None, noise: float) -> list[object]:
        firmware = ladderlab.build(target=target, variant=variant, validate=validate)
        allowance = Allowance(effort=QUICK_EFFORT if quick else 1)
        judge, results = RankingJudge(load_attack("profiled"), allowance=allowance, lessons=Lessons()), []
        rig = {"firmware": firmware, "traces": traces, "model": model, "noise": noise}
        for seed in range(seeds):
            with capture_for("profiled", seed=seed, **rig) as path:
                results.append(judge.run(ladderlab.open_capture(path)))
        first = results[0]
        return [
            f"`{firmware.variant.name}`, `{target}`",
            f"`{first.covered.models[0].partition(' (')[0]}`",
            f"{noise:g}",
            sum(each.key is not None for each in results),
            f"{min(each.log2_rank or 0 for each in results):.0f}",
            f"{mean(each.bits_right or 0.5 for each in results):.1%}",
            f"{first.perceived_information or 0:z.3f}",
            f"{first.key_information:.0f}",
            f"{first.scalar_information:.0f}" if first.scalar_information else "",
        ]

    header = ["Firmware", "Model", "Noise", f"Keys of {seeds}", "Lowest log₂ rank", "Swap bits right"]
    header += ["Perceived information", "Bits of the key", "Bits of the blinded scalar"]
    return table(header, [row(*case) for case in cases], 2)


def weak_variants() -> str:
    variants = ("rand", str(ROOT / "tests/zoo/variants/bytewise.toml"))
    return _ranks(product(TARGETS[:1], variants, MODELS, [1]), validate=False)


def on_the_m4() -> str:
    return _ranks(product(TARGETS[:1], ("lean", "hardened"), MODELS, (1, 0.5)))


def on_other_cores() -> str:
    return _ranks(product(TARGETS[1:], ["lean"], MODELS, [0.5]), quick=True)


def many_traces() -> str:
    return _ranks(product(TARGETS[:1], ["hardened"], MODELS, [0.5]), seeds=1, traces=1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variant", nargs="+", default=["rand", "lean", "hardened"])
    parser.add_argument("--target", nargs="+", default=["stm32f4"])
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--model", nargs="+", default=[None], help="default: the target's own")
    parser.add_argument("--noise", nargs="+", type=float, default=[1.0])
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--traces", type=int, default=1, help="of each seed's key")
    parser.add_argument("--quick", action="store_true", help="the profile of a quick check")
    options = vars(parser.parse_args())
    print(_ranks(product(*map(options.pop, ("target", "variant", "model", "noise"))), **options))


if __name__ == "__main__":
    main()
