"""The image that `cw calibrate` runs: our harness around code that drives each bus with random words."""

from ladderlab.core.arguments import PathLike
from ladderlab.firmware.build import compile_harness, compile_sources, link_firmware
from ladderlab.firmware.catalog import COMMON, Target, load_target
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.variant import Variant
from ladderlab.operations.echo import ECHO

_SOURCE = COMMON / "calibration" / "exercise.c"
_VARIANT = Variant(
    "calibration", "Random words on each bus", steps=0, randomized=True, scalar="key", operation=ECHO
)


def build_calibration(target: PathLike | Target) -> Firmware:
    """Compile and link the calibration firmware, or find it in the cache."""
    board, flags = load_target(target), [f"-Dx25519={ECHO.name}"]
    objects = [*compile_harness(board, _VARIANT, flags), *compile_sources(board, [_SOURCE], flags)]
    return link_firmware(board, _VARIANT, objects)
