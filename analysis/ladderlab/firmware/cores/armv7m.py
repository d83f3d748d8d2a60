"""The Cortex-M3."""

from ladderlab.firmware.cores._arm import CortexM, attributes
from ladderlab.firmware.cores._base import Boardless, Image

# This is the value of Tag_CPU_arch for every profile of ARMv7.
_ARCHITECTURE = 10


class Armv7m(CortexM):
    name = "armv7m"
    title = "Cortex-M3"
    modelled = "the Cortex-M3"
    default_target = "cortex-m3"
    boardless = Boardless(
        code_of="stm32f0",
        power_of="stm32f4",
        borrowed="pipeline and power model borrowed from the Cortex-M4, multiplier's times assumed",
    )
    position = 5
    timings = ("m3",)
    cycle_limit = 300_000_000
    tvla_traces = 50_000
    also_runs = ("armv6m",)
    # The long multiplications share the divisions' table of encodings.
    uneven = rb"[\x80-\xff]\xfb.."

    def claims(self, image: Image) -> bool:
        tags = attributes(image)
        return tags.get("TAG_CPU_ARCH") == _ARCHITECTURE and tags.get("TAG_CPU_ARCH_PROFILE") == ord("M")


CORE = Armv7m()
