"""The Cortex-M0 and M0+."""

import re

from ladderlab.core.wording import option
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

    def timing_of(self, image: Image) -> tuple[str | None, str | None]:
        """clang names the CPU in the attributes, and GCC only in its debug information."""
        name = image.path.name
        for text in (image.producer, attributes(image).get("TAG_CPU_NAME", ""), image.options):
            found = set(re.findall(r"cortex-m0(plus|\+)?", text.lower()))
            if found == {""}:
                return None, None
            if found and "" not in found:
                return "m0+", f"{name} is for a Cortex-M0+, so it has the timing m0+."
        return None, (
            f"{name} does not say whether it is for a Cortex-M0 or an M0+, so it has the M0's timing. "
            f"For an M0+, give {option('timing', 'm0+')}."
        )

    def jump(self, source: int, destination: int) -> bytes:
        """The only far branch is a call: push {r4, lr}; bl; pop {r4, pc}."""
        return b"\x10\xb5" + branch(destination - source - 2, link=True) + b"\x10\xbd"


CORE = Armv6m()
