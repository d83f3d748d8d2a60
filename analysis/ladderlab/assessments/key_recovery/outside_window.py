"""The window in which an attack that guesses one bit after another records outside code."""

from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.signal.segment import MOST_SAMPLES

FEW_STEPS = 40
"""The steps of a check: the fewest in which an attack can give up, or beat chance."""

_KEY_SHARE = 0.82
"""A key needs 223 of the 255 steps. The inversion leaves the ladder at most about 93% of a run."""
_JITTER_ROOM = 0.99
"""The window leaves this share of the most samples to the cycles, and the rest to the pauses of jitter."""


def first_steps_of(setup: Setup) -> str:
    """The cycles of at least `FEW_STEPS` steps, unless the code's set-up takes longer than its inversion."""
    assert setup.image.ladder is not None
    cycles = setup.run_cycles * FEW_STEPS // setup.image.ladder.steps
    if cycles > _most_cycles(setup):
        raise InputError(f"{_too_slow(setup, f'{FEW_STEPS} steps')}. {_quicker(setup)}")
    return f"0:{cycles or ''}"


def whole_key_of(setup: Setup) -> str:
    """The cycles that a key needs."""
    if setup.run_cycles * _KEY_SHARE > _most_cycles(setup):
        raise InputError(
            f"{_too_slow(setup, 'a whole key')}. {option('cycles', first_steps_of(setup))} attacks its "
            f"first {FEW_STEPS} bits, which shows the same leak. {_quicker(setup)}"
        )
    return f"0:{_most_cycles(setup)}" if setup.run_cycles > _most_cycles(setup) else "all"


def _width(setup: Setup) -> float:
    return float(setup.options().get("samples_per_cycle") or 1)


def _most_cycles(setup: Setup) -> int:
    return int(MOST_SAMPLES * _JITTER_ROOM / _width(setup))


def _too_slow(setup: Setup, aim: str) -> str:
    return (
        f"{setup.image.function} takes {setup.run_cycles:,} cycles, which is too slow for {aim}: "
        f"an attack takes traces of up to {MOST_SAMPLES:,} samples"
    )


def _quicker(setup: Setup) -> str:
    fewer = f"Fewer {option('samples_per_cycle')}, a" if _width(setup) > 1 else "A"
    return f"{fewer} higher {option('opt')} or a faster {option('target')} shortens the trace"
