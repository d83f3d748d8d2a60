"""Finds the cycles of a function's Nth call, from simulated runs of the image."""

from __future__ import annotations

from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache

import numpy as np

from ladderlab.campaign.plan import Plan
from ladderlab.core.arrays import as_rows
from ladderlab.core.errors import InputError, warn
from ladderlab.core.operation import SEED_BYTES, Role
from ladderlab.core.window import CallWindow, During, Window
from ladderlab.core.wording import counted, listed, option
from ladderlab.firmware.elf import Symbol, demangled
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.calls import calls_of
from ladderlab.rigs.sim.generator import generator_name, has_stand_in
from ladderlab.rigs.sim.kept import KeptRamRig
from ladderlab.rigs.sim.preflight import run_cycles
from ladderlab.rigs.sim.simulator import Simulator

_PROBES, _FEWEST_PROBES = 32, 4
"""So many public inputs are timed. If all take equally long, only a few are followed to the call."""
_FOLLOWED_CYCLES = 100_000_000
"""Following so many cycles takes a few seconds. No more probes are followed after that."""


def window_during(
    firmware: Firmware, call: During, timing: str | None, plan: Plan, *, keeps_ram: bool = False
) -> Window:
    """The cycles of the call. If inputs move it, the window holds it in each run that was tried, and says so.

    Those runs have public inputs. The fixed key and point of `plan` count only if they move it further.
    """
    fixed, _ = plan.fixed_only().inputs(0, 1)
    key, point = fixed.keys[0].tobytes(), fixed.points[0].tobytes()
    return _window(firmware, call, firmware.timing_name(timing), key, point, keeps_ram)


def call_in(simulator: Simulator, run: Inputs, call: During, *, as_struck: bool = False) -> range:
    """The cycles of the call in this very run. `calls_of` explains `as_struck`."""
    entries = _entries(simulator.firmware, call.function)
    parts = [symbol.address for symbol in entries if ".part." in symbol.name]
    spans = calls_of(
        simulator,
        run,
        [it.address for it in entries],
        parts=parts,
        until=call.number - 1,
        as_struck=as_struck,
    )
    if len(spans) < call.number:
        raise _TooFewCallsError(len(spans))
    return range(*spans[call.number - 1].tolist())


class _TooFewCallsError(InputError):
    def __init__(self, calls: int) -> None:
        super().__init__(f"in this run, the function of {option('during')} has only {counted(calls, 'call')}")
        self.calls = calls


@lru_cache(maxsize=64)
def _window(
    firmware: Firmware, call: During, timing: str, key: bytes, point: bytes, keeps_ram: bool
) -> Window:
    simulator = Simulator(firmware, timing, jobs=1)
    spans = _in_probes(firmware, call, timing)
    starts, stops = [span.start for span in spans], [span.stop for span in spans]
    # Other inputs move the call somewhat further than these few did.
    spare = max(max(starts) - min(starts), max(stops) - min(stops)) // 2
    run = replace(probe_runs(firmware)[:1], keys=as_rows([key]), points=as_rows([point]))
    try:
        own = call_in(simulator, run, call)
    except _TooFewCallsError as error:
        raise _not_always(call, error.calls) from None
    start, stop = min(min(starts) - spare, own.start), max(max(stops) + spare, own.stop)
    moves = len({*spans, own}) > 1
    if keeps_ram:
        first, *later = KeptRamRig(firmware, timing=timing, jobs=1).run(run[np.zeros(3, np.intp)]).cycles
        start, stop = start + min(0, int(min(later) - first)), stop + max(0, int(max(later) - first))
        moves = moves or any(cycles != first for cycles in later)
    window = CallWindow.of(max(start, 0), min(stop, max(run_cycles(firmware, timing), *stops)), call, moves)
    if moves:
        warn(
            f"{call.words} is not at the same cycles in every run, so its window is cycles {window.span}, "
            "which hold other code too. Traces of it can show a leak, but cannot rule one out"
        )
    return window


@lru_cache(maxsize=64)
def _in_probes(firmware: Firmware, call: During, timing: str) -> list[range]:
    """The call's cycles in some runs on public inputs."""
    simulator, probes = Simulator(firmware, timing), probe_runs(firmware)
    cycles = simulator.run(simulator.job(probes)).cycles
    order = dict.fromkeys([0, 1, int(cycles.argmin()), int(cycles.argmax()), *range(len(probes))])
    spans: list[range] = []
    counts: list[int] = []
    for row in order:
        is_enough = not np.ptp(cycles) or sum(span.stop for span in spans) > _FOLLOWED_CYCLES
        if is_enough and len(spans) + len(counts) >= _FEWEST_PROBES:
            break
        try:
            spans.append(call_in(simulator, probes[row : row + 1], call))
        except _TooFewCallsError as error:
            counts.append(error.calls)
            if spans or len(counts) >= _FEWEST_PROBES:
                break
    if counts:
        raise _not_always(call, min(counts)) if spans else _too_few(firmware, call, max(counts))
    if hosts := firmware.program.inlined_into(call.function):
        warn(f"{call.function} is also inlined into {listed(hosts)}, and those uses do not count as calls")
    return spans


def probe_runs(firmware: Firmware) -> Inputs:
    """The inputs by which windows are sized, and then random ones that are always the same."""
    operation, random = firmware.operation, np.random.default_rng(0)
    extreme = Inputs.extreme(operation)
    count = _PROBES - len(extreme)
    roles: tuple[Role, ...] = ("secret", "public")
    keys, points = (
        operation.draw(role, random.integers(0, 256, (count, operation.size(role)), np.uint8))
        for role in roles
    )
    seeds = np.concatenate([extreme.seeds, random.integers(0, 256, (count, SEED_BYTES), np.uint8)])
    return Inputs(
        np.concatenate([extreme.keys, keys]), np.concatenate([extreme.points, points]), seeds, seeds
    )


def _source_name(symbol: str) -> str:
    """What the source calls a function, without its parameters or a compiler's suffix.

    >>> [_source_name(name) for name in ("mul.constprop.0.isra.0", "_ZN5field3mulEPhi")]
    ['mul', 'field::mul']
    """
    return demangled(symbol.partition(".")[0]).partition("(")[0]


def _entries(firmware: Firmware, name: str) -> list[Symbol]:
    """The function of this name, and the compiler's clones of it. No call enters at a cold part."""
    program = firmware.program
    functions = [
        it for it in program.symbols if it.is_code and program.function_start(it.address) == it.address
    ]
    if has_stand_in(firmware) and name == generator_name(firmware):
        raise InputError(
            f"ours replaces the generator {name}, so it is not under test: give {option('during')} its caller"
        )
    if exact := [it for it in functions if it.name == name and "." in name]:
        return exact
    if found := [
        it for it in functions if name in (it.name, _source_name(it.name)) and ".cold" not in it.name
    ]:
        return found
    if program.inlined_into(name):
        raise InputError(f"{name} has no calls of its own. {_inlined(firmware, name)}")
    near = get_close_matches(name, sorted({_source_name(it.name) for it in functions}), 4)
    advice = f"Give {option('during')} one of these, perhaps: {', '.join(near)}" if near else ""
    raise InputError(
        f"there is no function {name!r} in {firmware.subject}. "
        + (advice or "See that it is neither inlined nor left out")
    )


def _inlined(firmware: Firmware, name: str) -> str:
    hosts = [_source_name(host) for host in firmware.program.inlined_into(name)]
    return (
        f"The compiler inlined it into {listed(hosts)}: give {option('during', hosts[0])}, "
        "or mark it __attribute__((noinline))"
    )


def _too_few(firmware: Firmware, call: During, calls: int) -> InputError:
    name = call.function
    if calls:
        most = option("during", str(During(name, calls)))
        text = f"{name} is called {counted(calls, 'time')} in a run, so the last call is {most}"
    else:
        text = f"{name} is never called while {firmware.function} runs"
    if firmware.program.inlined_into(name):
        text += f". {_inlined(firmware, name)}"
    return InputError(text)


def _not_always(call: During, calls: int) -> InputError:
    return InputError(
        f"{call.words} happens only for some inputs, and others make {counted(calls, 'call')} of it: "
        f"give {option('during')} its caller, and see `cw timing`"
    )
