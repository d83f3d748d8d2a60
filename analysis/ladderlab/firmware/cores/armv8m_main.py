"""The Cortex-M33, which chips have with the DSP extension or without it."""

from ladderlab.core.wording import option
from ladderlab.firmware.cores._arm import CortexM, attributes
from ladderlab.firmware.cores._base import Boardless, Image

# This is the value of Tag_CPU_arch for ARMv8-M Mainline.
_ARCHITECTURE = 17
_BORROWED = "cycle rules and power model borrowed from the Cortex-M4"


class _Mainline(CortexM):
    modelled = "the Cortex-M33"
    timings = ("m4", "m4-prefetch")
    foreign_timings = ("m4-prefetch",)
    cycle_limit = 100_000_000
    tvla_traces = 100_000
    is_v8 = True
    has_dsp: bool

    def claims(self, image: Image) -> bool:
        tags = attributes(image)
        return (
            tags.get("TAG_CPU_ARCH") == _ARCHITECTURE and bool(tags.get("TAG_DSP_EXTENSION")) == self.has_dsp
        )


class WithDsp(_Mainline):
    name = "armv8m-main-dsp"
    title = "Cortex-M33"
    default_target = "cortex-m33"
    boardless = Boardless(code_of="stm32f4", power_of="stm32f4", borrowed=_BORROWED)
    position = 7
    also_runs = ("armv6m", "armv7em", "armv8m-main")
    has_dsp = True


class WithoutDsp(_Mainline):
    name = "armv8m-main"
    title = "Cortex-M33 without DSP"
    default_target = "cortex-m33-nodsp"
    boardless = Boardless(code_of="stm32f0", power_of="stm32f4", borrowed=_BORROWED)
    position = 8
    also_runs = ("armv6m",)
    has_dsp = False

    def missing_advice(self) -> str:
        return f"If your chip has it, give {option('target', WithDsp.default_target)}"


CORES = (WithDsp(), WithoutDsp())
