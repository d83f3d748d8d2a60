"""The Cortex-M4."""

from ladderlab.firmware.cores._arm import CortexM, attributes
from ladderlab.firmware.cores._base import Image

# These are the values of Tag_CPU_arch for ARMv7E-M, and of Tag_FP_arch for the M7's FPv5.
_ARCHITECTURE, _FPV5 = 13, (7, 8)


class Armv7em(CortexM):
    name = "armv7em"
    title = "Cortex-M4"
    modelled = "the Cortex-M4"
    default_target = "stm32f4"
    position = 1
    timings = ("m4", "m4-prefetch")
    foreign_timings = ("m4-prefetch",)
    peripherals = (*CortexM.peripherals, "sam4s")
    cycle_limit = 100_000_000
    tvla_traces = 100_000
    tvla_steps = "0:8"
    guessed_steps = "all"
    also_runs = ("armv6m",)

    def claims(self, image: Image) -> bool:
        tags = attributes(image)
        # GCC writes the architecture as the CPU's name. Only its debug information tells an M7 from an M4.
        names = f"{tags.get('TAG_CPU_NAME', '')} {image.producer}".lower()
        is_m7 = "cortex-m7" in names or tags.get("TAG_FP_ARCH") in _FPV5
        return tags.get("TAG_CPU_ARCH") == _ARCHITECTURE and not is_m7


CORE = Armv7em()
