"""The published figures that our own stand beside. Those for X25519 were measured on silicon."""

from dataclasses import dataclass, field, replace

from ladderlab.assessments.cost import wenger
from ladderlab.core.operation import Operation
from ladderlab.firmware.variant import plain_steps
from ladderlab.operations.x25519 import X25519

DE_SANTIS = "De Santis and Sigl 2016"
DUELL = "Düll et al. 2015"

_M4 = "STM32F411, GCC 4.9.3 -O2"
_AVR = "ATmega2560, GCC 4.8.1 -O3"
_MSP430 = "MSP430FR5969 at 8 MHz, GCC 4.6.3 -O3"


@dataclass(frozen=True)
class Published:
    """One row of a paper's table, for a whole run."""

    cycles: int
    size: int
    stack: int
    """Wenger et al. give program memory and all data memory, which stand here as `size` and `stack`."""
    source: str
    conditions: str
    overhead_percent: float | None = None
    overhead_cycles: int | None = None
    overhead_multiplications: float | None = None
    wait_percent: float | None = None
    """What the memory's wait states add to the cycles."""
    energy_microjoules: int | None = None
    area_gates: int | None = None


@dataclass(frozen=True)
class Paper:
    """What a paper gives for one curve, target, field arithmetic and timing."""

    variants: dict[str, Published] = field(default_factory=dict)
    operations: dict[str, int] = field(default_factory=dict)
    """The cycles of each field operation, its reduction included."""
    validates: bool = False
    """Whether its builds are like ours with validation, and not like those without."""
    microjoules_per_cycle: float | None = None

    def figures(self, variant: str, validate: bool) -> Published | None:
        return self.variants.get(variant) if validate == self.validates else None


@dataclass(frozen=True)
class Record:
    """The fewest cycles that we found published for a whole X25519 with no secret branch or address."""

    cycles: int
    source: str
    conditions: str


def multiplications_per_step(cycles: int, multiplication: int, operation: Operation) -> float:
    """Extra cycles as field multiplications in each step of the plain ladder."""
    return cycles / (plain_steps(operation) * multiplication)


def _over(base: Published, protected: Published, multiplication: int) -> Published:
    extra = protected.cycles - base.cycles
    return replace(
        protected,
        overhead_percent=100 * extra / base.cycles,
        overhead_cycles=extra,
        overhead_multiplications=multiplications_per_step(extra, multiplication, X25519),
    )


def _with_waits(slow: Paper, cycles: int) -> Paper:
    """Düll et al.'s MSP430 at 16 MHz. It ran the image of the `slow` paper."""
    base = slow.variants["base"]
    conditions = base.conditions.replace("8 MHz", "16 MHz")
    extra = 100 * (cycles - base.cycles) / base.cycles
    return Paper({"base": replace(base, cycles=cycles, conditions=conditions, wait_percent=extra)})


def _of_wenger(line: wenger.Line, core: str) -> Paper:
    """`indexed` is their ladder. `rand` has the same countermeasures, with a swap in place of addresses."""
    figures = Published(
        line.cycles,
        line.program_bytes,
        line.data_bytes,
        wenger.SOURCE,
        f"{core}, a simulated 130 nm clone",
        energy_microjoules=line.microjoules,
        area_gates=line.area_gates,
    )
    return Paper(
        dict.fromkeys(("indexed", "rand"), figures),
        dict(zip(wenger.OPERATIONS, line.operations, strict=False)),
        validates=True,
        microjoules_per_cycle=line.microwatts / wenger.CLOCK_HZ,
    )


_M4_BASE = Published(1_423_667, 3750, 740, DE_SANTIS, _M4)
_M4_RAND = _over(_M4_BASE, Published(1_563_582, 3786, 744, DE_SANTIS, _M4), multiplication=546)

_ON_X25519 = {
    ("stm32f4", "fast", "m4"): Paper(
        {"base": _M4_BASE, "rand": _M4_RAND},
        {"fe_add": 106, "fe_mul": 546, "fe_sqr": 362, "fe_invert": 96_337},
    ),
    ("stm32f4", "mul-only", "m4"): Paper(
        {"base": Published(1_658_083, 2952, 740, DE_SANTIS, f"{_M4}, no squaring routine")},
        {"fe_add": 106, "fe_mul": 546},
    ),
    ("stm32f0", "fast", "m0"): Paper(
        {"base": Published(3_589_850, 7900, 548, DUELL, "STM32F0 Discovery, clang 3.5")},
        {"fe_add": 109, "fe_mul": 1469, "fe_sqr": 1032},
    ),
    ("xmega", "fast", "atmega"): Paper(
        {"base": Published(13_900_397, 17_710, 494, DUELL, f"{_AVR}, built for speed")},
        {"fe_add": 592, "fe_sub": 592, "fe_mul": 5741, "fe_sqr": 4104},
    ),
    ("xmega", "small", "atmega"): Paper(
        {"base": Published(14_146_844, 9912, 510, DUELL, f"{_AVR}, built for size")}, {}
    ),
    ("msp430", "mpy32", "cpux"): Paper(
        {"base": Published(5_301_792, 10_088, 382, DUELL, f"{_MSP430}, 32-bit multiplier")},
        {"fe_add": 186, "fe_mul": 2079, "fe_sqr": 1563},
    ),
    ("msp430", "mpy16", "cpux"): Paper(
        {"base": Published(7_933_296, 13_112, 384, DUELL, f"{_MSP430}, 16-bit multiplier")},
        {"fe_add": 186, "fe_mul": 3193, "fe_sqr": 2426},
    ),
}
_ON_X25519 |= {
    ("msp430", name, "fram-16mhz"): _with_waits(_ON_X25519["msp430", name, "cpux"], cycles)
    for name, cycles in (("mpy32", 5_941_784), ("mpy16", 9_119_840))
}

_PAPERS = {
    X25519.name: _ON_X25519,
    **{
        curve: {
            setting: _of_wenger(line, core)
            for (setting, core), line in zip(wenger.CORES.items(), lines, strict=True)
        }
        for curve, lines in wenger.TABLE.items()
    },
}

_RECORDS = {
    ("stm32f4", "fused", "m4", "base"): Record(
        548_873, "Emil Lenngren", "X25519-Cortex-M4 without the FPU; perhaps counted, not measured"
    ),
}


def find_record(target: str, field: str, timing: str, variant: str) -> Record | None:
    """The record that this build stands beside, if there is one."""
    return _RECORDS.get((target, field, timing, variant))


def find_paper(curve: str, target: str, field: str, timing: str) -> Paper:
    """The figures taken under these conditions. There may be none."""
    return _PAPERS.get(curve, {}).get((target, field, timing), Paper())


def published_builds(curve: str, target: str) -> list[tuple[str, str, str, Published]]:
    """Each unvalidated build that a paper gives for this target: its variant, field, timing and figures."""
    return [
        (variant, field, timing, figures)
        for (name, field, timing), paper in _PAPERS.get(curve, {}).items()
        for variant, figures in paper.variants.items()
        if name == target and not paper.validates
    ]
