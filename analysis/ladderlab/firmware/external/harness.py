"""Our side of a link with outside code: the harness under names of its own, and the generator's adapter."""

from pathlib import Path

from ladderlab.firmware.build import compile_harness, compile_sources
from ladderlab.firmware.calling import PREFIX, RNG_TYPES, External
from ladderlab.firmware.catalog import COMMON, Target, Variant

OWN = COMMON / "own"

_RENAMED = (
    *("x25519", "ecdh", "custom", "harness_key", "window", "serial_receive", "serial_send"),
    *("random_seed", "random_restart", "random_restart_for_key", "random_bytes", "chacha_block"),
    *("hal_init", "hal_receive", "hal_send", "hal_trigger"),
    *("harness_start", "harness_take_point", "harness_set_up", "harness_call", "harness_release"),
)
RENAMES = tuple(f"-D{name}={PREFIX}{name}" for name in _RENAMED)


def harness_objects(target: Target, variant: Variant, *flags: str) -> list[Path]:
    """The harness's object files, and those of the compiler's run-time helpers, which are weak."""
    helpers = [OWN / "arithmetic.c", OWN / "arithmetic.S", COMMON / "libc" / "libc.c"]
    return [
        *compile_harness(target, variant, [*RENAMES, *flags]),
        *compile_sources(target, helpers),
    ]


def generator_object(target: Target, own: External, name: str) -> Path:
    """A function `name` that takes `own.rng_args` and serves our random stream."""
    parameters = ", ".join(f"{RNG_TYPES[word]} {word.removesuffix('64')}" for word in own.rng_args)
    flags = [*RENAMES, f'-DNAME="{name}"', "-Wno-unused-parameter"]
    if parameters:
        flags.append(f"-DPARAMETERS={parameters}")
    return compile_sources(target, [OWN / "generator.c"], flags)[0]
