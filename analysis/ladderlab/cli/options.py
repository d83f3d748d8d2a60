"""The options that commands share. A command takes a whole group by naming its class as a parameter's type.

An option that was not given is None (or False) and is not passed on, so each default stands once, in the
Python function, and a command can tell what the user asked for.
"""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from ladderlab.core.errors import InputError
from ladderlab.core.wording import flag as flag_of


def option(flag: str, value: str | None, text: str) -> Any:
    """A Typer option: its flag, the placeholder of its value (None for a switch) and its help."""
    return typer.Option(flag, metavar=value, help=text, show_default=False)


CaptureFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A capture's folder.", show_default=False)]
CaptureOrNone = Annotated[
    Path | None,
    typer.Argument(
        metavar="[DIR]",
        help="A capture. Without one, traces are made and not stored.",
        show_default=False,
    ),
]
FailOnLeak = Annotated[
    bool, option("--fail-on-leak", None, "Exit with status 1 on a leak, and 4 if the check is inconclusive.")
]
PlotFile = Annotated[Path | None, option("--plot", "FILE", "Save the plot here: .png, .svg or .pdf.")]
Jobs = Annotated[int | None, option("--jobs", "N", "Threads to use. Default: one for each core.")]
Seed = Annotated[
    int | None, option("--seed", "N", "Makes the run repeatable. Default: 256 bits from the system.")
]
FrozenRng = Annotated[
    bool, option("--frozen-rng", None, "Give every run the same, public randomness: a control.")
]
ClusterAddress = Annotated[
    str | None, option("--cluster", "ADDRESS", "Simulate on Dask: a scheduler's HOST:PORT, or local.")
]
Waivers = Annotated[
    Path | None,
    option("--waivers", "FILE", "Reviewed findings, in TOML, that do not change the exit status."),
]
KeyUse = Annotated[
    str,
    option(
        "--key-use",
        "static|ephemeral",
        "With ephemeral, what takes many runs of one key is listed and does not fail. Default: static.",
    ),
]
Only = Annotated[
    list[str] | None, option("--only", "NAME", "Only this assessment, or tvla, or attacks. May be repeated.")
]
During = Annotated[
    str | None, option("--during", "NAME[:N]", "Only the Nth call of this function. Default N: 1, the first.")
]
TestTraces = Annotated[int | None, option("--traces", "N", "For each t-test.")]
Noise = Annotated[float | None, option("--noise", "X", "Multiplies the simulated noise. Default: 1.")]
TargetName = Annotated[
    str | None,
    option(
        "--target",
        "NAME|DIR",
        "stm32f4, stm32f0, xmega, msp430, sam4s, another kit, or a board's folder. "
        "Default: the attached one, or stm32f4.",
    ),
]
CurveName = Annotated[
    str | None,
    option("--curve", "NAME", "x25519 (the default), secp160r1, secp192r1, secp224r1 or secp256r1 (p256)."),
]
Timing = Annotated[
    str | None,
    option(
        "--timing",
        "NAME",
        "The simulator's cycle rules: m4 or m4-prefetch; m0 or m0+; xmega or atmega; "
        "cpux, fram-16mhz or series-1. Default: the first of each. --field mac has rules of its own.",
    ),
]
Scope = Annotated[
    str | None,
    option("--scope", "WHICH", "auto (the default: an attached scope, else the simulator), sim or hardware."),
]
Serial = Annotated[
    str | None,
    option("--serial", "DIGITS", "Which of several scopes: the start or end of its serial number."),
]


@dataclass(frozen=True)
class OptionGroup:
    """Each field is a flag, named like the keyword argument of the Python functions."""

    def given(self) -> dict[str, Any]:
        """The options that the user gave."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {
            name: value
            for name, value in values.items()
            if not (value is None or value is False or value == [])
        }

    def flags(self) -> list[str]:
        """The flags that the user gave, for messages."""
        return [flag_of(name) for name in self.given()]

    def keywords(self) -> dict[str, Any]:
        """Keyword arguments for a Python function."""
        return self.given()


@dataclass(frozen=True)
class _VariantOptions(OptionGroup):
    target: TargetName = None
    curve: CurveName = None
    variant: Annotated[
        str | None,
        option(
            "--variant",
            "NAME|FILE",
            "naive, base (the default), rand-lite, rand, lean, hardened, "
            "indexed (not for X25519) or a TOML file.",
        ),
    ] = None
    validate: Annotated[bool, option("--validate", None, "Add point validation.")] = False
    field: Annotated[
        str | None,
        option("--field", "NAME", "The field arithmetic, of several. On a Cortex-M4, fused is the fastest."),
    ] = None


@dataclass(frozen=True)
class OwnCodeOptions(OptionGroup):
    """Code from outside."""

    source: Annotated[
        list[Path] | None, option("--source", "FILE...", "Your own code, as C and assembly files.")
    ] = None
    elf: Annotated[
        Path | None,
        option("--elf", "FILE", "Your own code, in an image from any toolchain. Simulated only."),
    ] = None
    function: Annotated[
        str | None,
        option(
            "--function", "NAME", "The function to call in your code. Default: x25519, or ecdh with --curve."
        ),
    ] = None
    args: Annotated[
        str | None,
        option(
            "--args",
            "LIST",
            "Its arguments, such as out:64,secret:32,public:48,48. Default: out,scalar,point.",
        ),
    ] = None
    returns: Annotated[
        str | None, option("--returns", "zero-ok|nonzero-ok", "Any other return value is then a refusal.")
    ] = None
    setup: Annotated[
        str | None, option("--setup", "NAME", "A function to call before each run, outside the window.")
    ] = None
    secret: Annotated[
        str | None, option("--secret", "SYMBOL", "The global to put the key in: NAME, or NAME+OFFSET:SIZE.")
    ] = None
    rng_function: Annotated[
        str | None, option("--rng-function", "NAME", "The generator that it calls, which ours replaces.")
    ] = None
    rng_args: Annotated[
        str | None, option("--rng-args", "LIST", "That generator's arguments. Default: buffer,length.")
    ] = None
    include: Annotated[list[Path] | None, option("-I", "DIR", "A folder of headers for --source.")] = None
    define: Annotated[list[str] | None, option("-D", "NAME[=VALUE]", "A macro for --source.")] = None
    opt: Annotated[
        str | None, option("--opt", "LEVEL", "For --source: 0, 1, 2, 3, s, z or g. Default: the target's.")
    ] = None
    compiler: Annotated[
        str | None,
        option("--compiler", "PATH", "For --source: your own, such as arm-none-eabi-gcc or avr-gcc."),
    ] = None
    config: Annotated[
        Path | None, option("--config", "FILE", "A TOML file with any of the options that choose a firmware.")
    ] = None


@dataclass(frozen=True)
class BuildOptions(OwnCodeOptions, _VariantOptions):
    """Which firmware: the arguments of `ladderlab.build`."""

    def keywords(self) -> dict[str, Any]:
        """The options, with those of the build gathered into `firmware`.

        That is left out if none was given.
        """
        from ladderlab.firmware.recipe import Recipe

        names = {field.name for field in dataclasses.fields(Recipe)}
        chosen = {name: value for name, value in self.given().items() if name in names}
        others = {name: value for name, value in self.given().items() if name not in names}
        return {"firmware": Recipe(**chosen), **others} if chosen else others


@dataclass(frozen=True)
class FirmwareOptions(BuildOptions):
    """Which firmware, and which cycle rules the simulator runs it by."""

    timing: Timing = None

    def refuse_beside(self, capture: Path | None) -> None:
        if capture is not None and self.flags():
            raise InputError(f"{capture} has its own firmware: give either a capture, or {self.flags()[0]}")


@dataclass(frozen=True)
class RigOptions(OptionGroup):
    """Which rig, and how it records: the fields of `RigSettings`."""

    scope: Scope = None
    serial: Serial = None
    gain: Annotated[float | None, option("--gain", "DB", "The scope's gain. By default it sets itself.")] = (
        None
    )
    phase: Annotated[
        str | None,
        option(
            "--phase",
            "X",
            "When in each cycle the scope samples: -255 to 255 on a Lite or Pro, percent on a Husky. "
            "Default: 0. A Nano chooses its own.",
        ),
    ] = None
    model: Annotated[
        str | None,
        option(
            "--model",
            "NAME|FILE",
            "The simulator's power model: fitted, classic or a TOML file. "
            "Default: fitted on the Cortex-M4, else classic.",
        ),
    ] = None
    noise: Noise = None
    jitter: Annotated[
        float | None,
        option("--jitter", "X", "Simulated timing jitter, in samples for each step. Default: 0."),
    ] = None
    samples_per_cycle: Annotated[
        int | None, option("--samples-per-cycle", "N", "Samples in each clock cycle. Default: 1.")
    ] = None
    jobs: Jobs = None


@dataclass(frozen=True)
class CaptureOptions(RigOptions):
    """The rig, and what to record on it."""

    traces: Annotated[int | None, option("--traces", "N", "How many traces.")] = None
    inputs: Annotated[
        str | None,
        option(
            "--inputs",
            "KIND",
            "fixed-vs-random-point (the default), fixed-vs-random-key, random-point or fixed.",
        ),
    ] = None
    steps: Annotated[
        str | None,
        option(
            "--steps", "A:B|all", "Ladder steps, without B. They go from the top key bit down. Default: 0:8."
        ),
    ] = None
    cycles: Annotated[
        str | None, option("--cycles", "A:B|all", "In place of --steps: cycles from the start of the run.")
    ] = None
    during: During = None
    slice: Annotated[
        str | None,
        option("--slice", "A:B|swap", "Only these cycles of each step, from one run. A board needs a Husky."),
    ] = None
    key: Annotated[str | None, option("--key", "HEX", "The fixed key. Default: drawn from the seed.")] = None
    point: Annotated[
        str | None, option("--point", "HEX", "The fixed point. Default: drawn from the seed.")
    ] = None
    seed: Seed = None
    frozen_rng: FrozenRng = False
    keep_ram: Annotated[
        bool, option("--keep-ram", None, "Keep the simulator's RAM from run to run, as a board does. Slower.")
    ] = False
