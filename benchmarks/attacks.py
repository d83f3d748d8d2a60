"""What the attacks on traces get from our variants, over several seeds.

For a table of your own: python benchmarks/attacks.py --attack horizontal --variant rand --noise 8
"""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from footprint import in_new_process, machine
from pages import quoted, table

import ladderlab
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.assessments.key_recovery.ranking.result import ProfiledResult
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.attacks import attack_names, load_attack
from ladderlab.firmware.catalog import variant_names
from ladderlab.operations.catalog import load_operation
from ladderlab.operations.x25519 import X25519

SEEDS = 10
TARGETS = ("stm32f4", "stm32f0", "msp430", "xmega")
SINGLE_TRACE = ("horizontal", "collision", "low-order")
KNOWN_POINT = ("cpa", "template", "correlation")
CPA_TRACES = 50


@contextmanager
def capture_for(name: str, **options: Any) -> Iterator[Path]:
    """A capture that suits the attack. It is deleted afterwards."""
    wanted = wanted_options(load_attack(name), X25519.ladder)
    if name == "cpa":
        wanted["traces"] = CPA_TRACES
    with TemporaryDirectory() as folder:
        yield ladderlab.capture(out=Path(folder) / "capture", scope="sim", **wanted | options).path


def in_words(result: AttackResult) -> str:
    """The outcome, and the rank or the bits behind a leak."""
    if result.outcome == "leaks" and isinstance(result, ProfiledResult):
        return f"leaks: log₂ rank {result.log2_rank:.0f}"
    if result.outcome != "leaks" or result.bits_right is None:
        return result.outcome
    return f"leaks: {round(result.bits_right * result.bits_scored)} of {result.bits_scored} bits"


def _over_seeds(name: str, seeds: int, **options: Any) -> list[AttackResult]:
    results = []
    for seed in range(seeds):
        with capture_for(name, seed=seed, **options) as path:
            results.append(ladderlab.attack(name, path))
    return results


def _share_right(results: Sequence[AttackResult]) -> str:
    right = sum((each.bits_right or 0) * each.bits_scored for each in results)
    return f"{right / max(sum(each.bits_scored for each in results), 1):.1%}"


def _keys_and_bits(
    names: Sequence[str], builds: Iterable[tuple[str, str]], seeds: int = SEEDS, **options: Any
) -> str:
    def cells(target: str, variant: str) -> Iterator[object]:
        yield from quoted([target, variant])
        for name in names:
            results = _over_seeds(name, seeds, target=target, variant=variant, **options)
            yield from (sum(each.key is not None for each in results), _share_right(results))

    headings = (words for name in quoted(names) for words in (f"{name}: keys of {seeds}", "Bits right"))
    return table(["Target", "Variant", *headings], [list(cells(*build)) for build in builds], 2)


def single_trace() -> str:
    on_m4 = product(TARGETS[:1], ("base", "rand-lite", "rand", "lean", "hardened"))
    return _keys_and_bits(SINGLE_TRACE, [*on_m4, *product(TARGETS[1:], ("base", "rand"))])


def known_point() -> str:
    return _keys_and_bits(KNOWN_POINT, product(TARGETS, ["base"]))


def against_random_coordinates() -> str:
    def cell(name: str, variant: str) -> str:
        results = _over_seeds(name, SEEDS, variant=variant, steps="0:40")
        return f"{_share_right(results)}, {sum(bool(each.leaks) for each in results)} leaks"

    variants = ("rand-lite", "rand", "lean", "hardened")
    rows = [[f"`{variant}`", *(cell(name, variant) for name in KNOWN_POINT)] for variant in variants]
    return table(["Variant", *quoted(KNOWN_POINT)], rows)


def weierstrass() -> str:
    def row(name: str, validate: bool = False) -> list[str]:
        attack = partial(ladderlab.attack, name, curve="p160", validate=validate, quick=name == "profiled")
        cells = (in_words(attack(variant=variant, seed=1)) for variant in variants)
        return [f"`{name}{' --validate' if validate else ''}`", *cells]

    variants = variant_names(load_operation("p160"))
    rows = [row(name) for name in (*KNOWN_POINT, "horizontal", "collision", "profiled")]
    rows += [row(*case) for case in product(("dfa", "safe-error"), (False, True))]
    return table(["Attack", *quoted(variants)], rows, 1 + len(variants))


def _attack(name: str, path: Path) -> None:
    ladderlab.attack(name, path, quick=name == "profiled")


def cost() -> str:
    def cell(name: str, target: str) -> str:
        with capture_for(name, target=target, variant="base", seed=1) as path:
            _, seconds, megabytes = in_new_process(partial(_attack, name, path))
        return f"{seconds:.0f} s, {megabytes:,.0f} MB"

    names = (*SINGLE_TRACE, *KNOWN_POINT, "profiled")
    rows = [[f"`{name}`", *(cell(name, target) for target in TARGETS)] for name in names]
    return f"{table(['Attack', *quoted(TARGETS)], rows)}\n\n{machine()}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attack", nargs="+", choices=attack_names(), default=attack_names())
    parser.add_argument("--target", nargs="+", default=TARGETS)
    parser.add_argument("--variant", nargs="+", default=["base", "rand"])
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--model", help="default: the target's own")
    parser.add_argument("--noise", type=float, default=1.0)
    options = parser.parse_args()
    conditions = {name: getattr(options, name) for name in ("validate", "model", "noise")}
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    builds = product(options.target, options.variant)
    try:
        print(_keys_and_bits(options.attack, builds, options.seeds, **conditions))
    except ladderlab.LadderlabError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
