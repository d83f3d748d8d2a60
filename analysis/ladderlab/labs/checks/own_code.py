"""The checks of lab 8, which build the student's C and judge it by `cw check`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ladderlab.api.build import build
from ladderlab.api.run import run
from ladderlab.api.tvla import tvla
from ladderlab.core.arrays import as_rows
from ladderlab.core.errors import BuildError, RigError, SimulationError
from ladderlab.core.operation import SEED_BYTES
from ladderlab.firmware.catalog import SOURCE_ROOT
from ladderlab.firmware.image import Firmware
from ladderlab.labs.checks.frame import CheckFailed, exercise, given, random, random_element, require, words
from ladderlab.labs.checks.victims import Victim
from ladderlab.operations import x25519 as curve
from ladderlab.report.check import check
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.simulator import Simulator

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_POINTS_AT = 40
"""Where `doubled` and `added` lie in the ladder's state: see variants/ladder_curve.h."""
_STARTS = 32
"""A product that is not reduced is below p in all of so many runs once in 2^32 times."""


def _own_part(firmware: Firmware, part: str) -> str:
    """The student's C for one part, without its comments."""
    path = firmware.variant.parts[part]
    is_built_in = path.resolve().is_relative_to((SOURCE_ROOT / "variants").resolve())
    require(not is_built_in, f"its `{part}` is one of ladderlab's. Hand in what write_variant() returns.")
    return _COMMENT.sub(" ", path.read_text(encoding="utf-8"))


@contextmanager
def _explained() -> Iterator[None]:
    """Gives each way in which C can fail its own hint."""
    try:
        yield
    except BuildError as error:
        is_unused = re.search(r"error: (unused|.*\[-Werror[=,](-W)?unused)", str(error))
        hint = " What is declared and not used is an error here: is a gap still empty?" if is_unused else ""
        raise CheckFailed(f"it does not build.{hint}\n{error}") from None
    except SimulationError as error:
        endless = "it never finishes. Does each loop's counter reach its end?"
        crashes = "it crashes. Does each index stay within its array?"
        raise CheckFailed(f"{endless if error.kind == 'cycle-limit' else crashes}\n{error}") from None
    except RigError as error:
        raise CheckFailed(f"it does not compute X25519 yet.\n{error}") from None


def _working(variant: Path, part: str) -> Firmware:
    """The firmware, if it has the student's own `part` and computes X25519 for fresh keys."""
    with _explained():
        firmware = build(variant=given(variant))
        _own_part(firmware, part)
        for _ in range(3):
            run(firmware=firmware, key=random().bytes(32), point=curve.encode(random_element()), scope="sim")
    return firmware


def _require_passes(firmware: Firmware, **hints: str) -> None:
    """Require that each of these assessments of `cw check` passes, over the whole run."""
    for name, hint in hints.items():
        with _explained():
            result = check(firmware=firmware, only=name, quick=True, seed=1)
        places = "".join(f"\n{each.file}:{each.line}: {each.text}" for each in result.findings[:3])
        reason = result.results[0].reason
        require(result.passed, f"it fails `cw check --only {name}`. {hint}\n{reason}{places}")


def _start_of(simulator: Simulator, u: int) -> curve.State:
    """The two points as step 0 finds them, under a fresh seed."""
    key, seed = as_rows([random().bytes(32)]), as_rows([random().bytes(SEED_BYTES)])
    machine = simulator.at_entry(Inputs(key, as_rows([curve.encode(u)]), seed, seed))
    first_step = simulator.firmware.program.symbol("next_step")
    while machine.pc != first_step:
        machine.step()
    memory = machine.read(machine.registers[0] + _POINTS_AT, 4 * 32)
    return curve.State(*(int.from_bytes(memory[at : at + 32], "little") for at in range(0, len(memory), 32)))


_CONSTANT_TIME = "No branch and no address may depend on a secret."
_FRESH_MASKS = "Every mask must be drawn whole, and anew in each run."


@exercise(8, 1)
def _constant_time_swap(victim: Victim, variant: Path) -> str:
    firmware = _working(variant, "swap")
    is_borrowed = re.search(r'\bpoint_cswap\b|#\s*include\s*["<].*\.c[">]', _own_part(firmware, "swap"))
    require(not is_borrowed, "it uses ladderlab's swap. Write your own, without `point_cswap`.")
    _require_passes(firmware, timing=_CONSTANT_TIME)
    return "It computes X25519 in constant time."


@exercise(8, 2)
def _randomized_start(victim: Victim, variant: Path) -> str:
    firmware = _working(variant, "start")
    with _explained():
        # The Cortex-M4's own product is nearly always below p, and would hide a missing reduction.
        simulator, u = Simulator(build(variant=variant, field="portable")), random_element()
    mus, _, products, lambdas = zip(*(_start_of(simulator, u) for _ in range(_STARTS)), strict=True)
    require(len(set(lambdas)) == _STARTS, "λ, which is `added.z`, is not new in each run.")
    require(len(set(mus)) == _STARTS, "μ, which is `doubled.x`, is not new in each run.")
    require(not set(mus) & set(lambdas), "μ is a copy of λ. Draw each by itself.")
    require(max(products) < curve.P, "λu is not reduced, so on some chips its lowest bit is that of u.")
    _require_passes(firmware, timing=_CONSTANT_TIME, masks=_FRESH_MASKS)
    result = tvla(
        firmware=firmware, inputs="fixed-vs-random-point", steps="0:4", traces=2000, scope="sim", seed=1
    )
    require(result.leaks is False, f"{result.verdict} Is every coordinate randomized?")
    return f"Both factors are new in each run. {result.verdict}"


@exercise(8, 3)
def _split_swap(victim: Victim, variant: Path) -> str:
    hint = "Is the swap bit of any of the 255 steps left bare, or put together again?"
    _require_passes(_working(variant, "swap"), timing=_CONSTANT_TIME, swap=hint, masks=_FRESH_MASKS)
    return "No single sample of any step shows its swap, and the masks are new in each run."


@exercise(8, 4)
def _claims(victim: Victim, stopped: Any, results: dict[str, Any]) -> None:
    stopped = given(stopped)
    if isinstance(stopped, str):
        stopped = stopped.replace(",", " ").split()
    require(isinstance(stopped, Iterable), 'the answer must be a set, such as {"one", "two"}.')
    names = set(map(words, stopped))
    for name in names:
        require(name in results, f"no attack of the table is called {name!r}.")
    for name, result in results.items():
        require((name in names) == (result.leaks is False), f"look again at {name}: {result.verdict}.")
