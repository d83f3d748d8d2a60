"""The Cortex-M0 and M0+."""

from ladderlab.firmware.cores._arm import CortexM, attributes, branch
from ladderlab.firmware.cores._base import Image

# These are the values of Tag_CPU_arch for ARMv6-M and ARMv6S-M.
_ARCHITECTURES = (11, 12)


class Armv6m(CortexM):
    name = "armv6m"
    title = "Cortex-M0"
    modelled = "the Cortex-M0 and M0+"
    default_target = "stm32f0"
    position = 2
    mac_timing = "m0+mac"
    timings = ("m0", "m0+", mac_timing)
    foreign_timings = (mac_timing,)
    cycle_limit = 300_000_000
    tvla_traces = 50_000

    def claims(self, image: Image) -> bool:
        return attributes(image).get("TAG_CPU_ARCH") in _ARCHITECTURES

    def jump(self, source: int, destination: int) -> bytes:
        """The only far branch is a call: push {r4, lr}; bl; pop {r4, pc}."""
        return b"\x10\xb5" + branch(destination - source - 2, link=True) + b"\x10\xbd"


CORE = Armv6m()
