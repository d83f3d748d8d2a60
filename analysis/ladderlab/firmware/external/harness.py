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
    *(
        "harness_start",
        "harness_take_point",
        "harness_set_up",
        "harness_call",
        "harness_outcome",
        "harness_release",
    ),
)
RENAMES = tuple(f"-D{name}={PREFIX}{name}" for name in _RENAMED)


def harness_objects(target: Target, variant: Variant, *flags: str) -> list[Path]:
    """The harness's object files, and those of the compiler's run-time helpers, which are weak."""
    helpers = [OWN / "arithmetic.c", OWN / "arithmetic.S", COMMON / "libc" / "libc.c"]
    pooled = ["-include", "own/generator.h"] if variant.randomized else []
    return [
        *compile_harness(target, variant, [*RENAMES, *flags, *pooled]),
        *compile_sources(target, helpers),
    ]


def generator_objects(target: Target, own: External, name: str) -> list[Path]:
    """A function `name` that takes `own.rng_args` and serves our random stream."""
    parameters = ", ".join(f"{RNG_TYPES[word]} {word.removesuffix('64')}" for word in own.rng_args)
    objects = []
    if between := target.core.hook_source:
        on_stack = ["-DBUFFER_ON_STACK"] if own.rng_args == ("context", "length64", "buffer") else []
        objects += compile_sources(target, [OWN / between], [f"-DENTRY={name}", *on_stack])
        name = PREFIX + "generator"
    flags = [*RENAMES, f'-DNAME="{name}"', f"-DPOOL_BYTES={own.pool}u", "-Wno-unused-parameter"]
    if parameters:
        flags.append(f"-DPARAMETERS={parameters}")
    return objects + compile_sources(target, [OWN / "generator.c"], flags)
