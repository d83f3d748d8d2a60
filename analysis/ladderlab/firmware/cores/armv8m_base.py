"""The Cortex-M23."""

from ladderlab.firmware.cores._arm import CortexM, attributes
from ladderlab.firmware.cores._base import Boardless, Image

# This is the value of Tag_CPU_arch for ARMv8-M Baseline.
_ARCHITECTURE = 16


class Armv8mBase(CortexM):
    name = "armv8m-base"
    title = "Cortex-M23"
    modelled = "the Cortex-M23"
    default_target = "cortex-m23"
    boardless = Boardless(
        code_of="stm32f0",
        power_of="stm32f0",
        borrowed="cycle rules and power model borrowed from the Cortex-M0+",
    )
    position = 6
    is_v8 = True
    timings = ("m0+",)
    cycle_limit = 300_000_000
    tvla_traces = 50_000
    also_runs = ("armv6m",)

    def claims(self, image: Image) -> bool:
        return attributes(image).get("TAG_CPU_ARCH") == _ARCHITECTURE


CORE = Armv8mBase()
