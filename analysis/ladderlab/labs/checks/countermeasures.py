"""The checks of labs 5, 7 and 8, which teach countermeasures."""

from __future__ import annotations

from itertools import product
from pathlib import Path
from typing import Any

from ladderlab.api.build import build
from ladderlab.api.run import run
from ladderlab.api.timing import timing
from ladderlab.api.ttest import ttest
from ladderlab.api.tvla import tvla
from ladderlab.core.errors import BuildError, RigError
from ladderlab.labs.checks.attacks import SINGLE_TRACE_SHARE
from ladderlab.labs.checks.frame import (
    CheckFailed,
    exercise,
    given,
    random,
    random_element,
    require,
    require_bits,
    require_close,
    require_truth,
)
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519 import P
from ladderlab.store import Capture


@exercise(5, 1)
def _random_start(key: bytes, random_start: Any) -> None:
    generator = random()
    u, lam, mu = (random_element(generator) for _ in range(3))
    state = given(random_start(u, lam, mu))
    require(isinstance(state, tuple) and len(state) == 4, "the answer must be a State(x2, z2, x3, z3).")
    x2, z2, x3, z3 = (value % P for value in state)
    require(x2 and not z2, "(x2 : z2) must still be the point at infinity.")
    require(z3 and x3 == u * z3 % P, "(x3 : z3) must still be the point u.")
    require((x2, z3) == (mu, lam), "scale the point at infinity by mu, and u by lam.")


@exercise(5, 2)
def _lascar(key: bytes, make_engine: Any, lascar_t: Any, capture: Capture) -> None:
    given(make_engine())
    assert capture.groups is not None
    # lascar divides variances by n, and we by n - 1.
    hint = "this is not the t of group 0 against group 1. Partition by the value's field `group`."
    require_close(lascar_t(capture), ttest(capture.traces, capture.groups), hint, 0.03, 0.01)


@exercise(5, 3)
def _public_operand(key: bytes, name: Any) -> None:
    require(given(name) in curve.Step._fields, f"choose one of {', '.join(curve.Step._fields)}.")
    require(name == "z3", f"both operands of {name} are randomized. Which product still takes u itself?")


@exercise(5, 4)
def _cost(key: bytes, cost: Any) -> None:
    hint = "the per cent are of `base`, and the multiplications are for one of the 255 steps."
    require_close(cost(1_020_000, 1_173_000, 400), (15, 1.5), hint)
    require_close(cost(510_000, 535_500, 200), (5, 0.5), hint)


@exercise(7, 1)
def _zeros(key: bytes, name: Any) -> None:
    require(given(name) in curve.Step._fields, f"choose one of {', '.join(curve.Step._fields)}.")
    zero = [getattr(curve.ladder_step((5, 0, 7, 7), 1, swap), name) == 0 for swap in (0, 1)]
    require(zero == [False, True], f"{name} must be zero in every step that swaps, and in no other.")
    require(name == "bb", f"{name} is zero at the right times, but is no square.")


@exercise(7, 2)
def _low_order_bits(key: bytes, bits: Any, count: int) -> str:
    return require_bits(bits, key, count, "Compare each step's score with a threshold.", SINGLE_TRACE_SHARE)


@exercise(7, 3)
def _low_order(key: bytes, has_low_order: Any) -> None:
    generator = random()
    for u in (curve.decode_point(point) % P for point in curve.LOW_ORDER_POINTS):
        require_truth(has_low_order(u), True, f"u = {u} has low order. The order may be 2, 4 or 8.")
    for u in (2, 9, *(random_element(generator) for _ in range(8))):
        require_truth(has_low_order(u), False, f"u = {u} does not have low order.")


@exercise(7, 4)
def _invariant(key: bytes, is_consistent: Any) -> None:
    state = curve.State(1, 0, 9, 1)
    for bit in curve.swap_bits(key)[:20]:
        state = curve.ladder_step(state, 9, int(bit)).state
        require_truth(is_consistent(state, 9), True, "it refuses a state that no fault has touched.")
    for name, place in product(state._fields, (0, 77, 254)):
        faulty = state._replace(**{name: getattr(state, name) ^ 1 << place})
        require_truth(is_consistent(faulty, 9), False, f"it accepts a flipped bit in {name}.")
    for wiped in (curve.State(0, 0, 0, 0), state._replace(x2=0, z2=0), state._replace(x3=0, z3=0)):
        require_truth(is_consistent(wiped, 9), False, "it accepts (0 : 0), which is no point.")


def _sound(variant: Path, key: bytes) -> dict[str, Any]:
    """The arguments that simulate a variant, if it builds, computes X25519 and takes constant time."""
    try:
        rig: dict[str, Any] = {"firmware": build(variant=variant), "scope": "sim", "seed": 1}
        run(key=key, **rig)
    except BuildError as error:
        raise CheckFailed(
            f"it does not build. A gap that leaves a parameter unused is an error too.\n{error}"
        ) from None
    except RigError as error:
        raise CheckFailed(f"it does not compute X25519 yet.\n{error}") from None
    result = timing(runs=16, **rig)
    places = "".join(f"\n{each.kind} at {each.file}:{each.line}" for each in result.findings if each.file)
    require(result.constant_time, f"{result.verdict}{places}")
    return rig


def _quiet(rig: dict[str, Any], inputs: str, hint: str) -> str:
    """Require that a short t-test on these inputs finds nothing. The result is its verdict."""
    result = tvla(inputs=inputs, steps="0:4", traces=2000, **rig)
    places = "".join(f"\n|t| = {abs(peak.t):.0f} at {peak.file}:{peak.line}" for peak in result.peaks[:3])
    require(result.leaks is False, f"{result.verdict} {hint}{places}")
    return result.verdict


@exercise(8, 1)
def _constant_time_swap(key: bytes, variant: Path) -> str:
    _sound(variant, key)
    return "It computes X25519 in constant time."


@exercise(8, 2)
def _randomized_start(key: bytes, variant: Path) -> str:
    return _quiet(_sound(variant, key), "fixed-vs-random-point", "Is every coordinate randomized?")


@exercise(8, 3)
def _split_swap(key: bytes, variant: Path) -> str:
    return _quiet(_sound(variant, key), "fixed-vs-random-key", "Is the swap bit ever put together?")


@exercise(8, 4)
def _claims(key: bytes, stopped: Any, results: dict[str, Any]) -> None:
    require(
        isinstance(given(stopped), set | list | tuple), 'the answer must be a set, such as {"one", "two"}.'
    )
    for name in stopped:
        require(name in results, f"no attack of the table is called {name!r}.")
    for name, result in results.items():
        require((name in stopped) == (result.leaks is False), f"look again at {name}: {result.verdict}.")
