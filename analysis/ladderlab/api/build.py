"""`cw build`."""

from collections.abc import Iterable, Mapping

from ladderlab.campaign.choose import built
from ladderlab.core.arguments import PathLike
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.recipe import DEFAULT_TARGET, DEFAULT_VARIANT, Recipe
from ladderlab.firmware.signature import Words

__all__ = ["DEFAULT_TARGET", "DEFAULT_VARIANT", "build"]


def build(
    *,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    field: str | None = None,
    source: PathLike | Iterable[PathLike] | None = None,
    elf: PathLike | None = None,
    function: str | None = None,
    args: Words | None = None,
    returns: str | None = None,
    setup: str | None = None,
    secret: str | None = None,
    rng_function: str | None = None,
    rng_args: Words | None = None,
    include: PathLike | Iterable[PathLike] | None = None,
    define: str | Iterable[str] | Mapping[str, object] | None = None,
    opt: str | int | None = None,
    compiler: PathLike | None = None,
    config: PathLike | None = None,
) -> Firmware:
    """Compile and link firmware, or find it in the build cache. The default is `base` on `stm32f4`.

    `curve` is "x25519" (the default), "secp160r1", "secp192r1", "secp224r1" or "secp256r1".
    `variant` is a name or a TOML file.

    For your own code, give instead its C and assembly files as `source` (with `include`, `define`, `opt` and
    perhaps your own `compiler`), or a linked image as `elf`, whose core then picks the target.
    `function` is called with `args`. The default, "out,scalar,point", is a key agreement on `curve`. With
    sizes, such as "out:64,secret:32,public:48,48", it may be any function. `returns` is "zero-ok" or
    "nonzero-ok", and makes any other return value a refusal. `setup` names a function to call first, and
    `secret` a global to put the key in. `rng_function` names the generator that the code calls, which ours
    replaces; its `rng_args` are "buffer,length" by default.

    `config` is a TOML file with any of these keywords. Those that are given here go before it.

    The result has the paths `.elf` and `.hex`, and is the `firmware` argument of the other functions.
    """
    return built(Recipe(**locals()))
