"""The content of a power model's file, such as a target's leakage.toml. docs/power-models.md explains it."""

from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from ladderlab.core.schema import Schema

CLASSIC, FITTED = "classic", "fitted"
BUILT_IN_MODELS = (FITTED, CLASSIC)
"""The names of the model that was fitted to measured traces, and of each target's leakage.toml."""

MAX_OFFSET = 4
"""How many cycles before or after its instruction's cycle a term may show."""
MAX_RESPONSE = 128
MAX_CORRELATION = 0.95
MAX_SAMPLE = 32767
_BUS_BITS = 32

SHARED_WEIGHTS = {
    "operand_flips": ("operand_a_flips", "operand_b_flips"),
    "operand_ones": ("operand_a_ones", "operand_b_ones"),
    "result_flips": ("result_low_flips", "result_high_flips"),
    "result_ones": ("result_low_ones", "result_high_ones"),
}
"""The keys that give one weight to the terms of two buses."""

_Bounded = Annotated[float, Field(ge=-MAX_SAMPLE, le=MAX_SAMPLE, allow_inf_nan=False)]


class _Sourced(Schema):
    """A value, and where it comes from. The value may also stand alone."""

    source: str = "not stated"

    @model_validator(mode="before")
    @classmethod
    def _from_bare_value(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"value": given}


class Number(_Sourced):
    value: _Bounded


class Weight(Number):
    offset: Annotated[int, Field(ge=-MAX_OFFSET, le=MAX_OFFSET)] = 0


class Size(_Sourced):
    value: Annotated[_Bounded, Field(ge=0)]


class Correlation(_Sourced):
    value: Annotated[float, Field(ge=0, le=MAX_CORRELATION, allow_inf_nan=False)]


class Response(_Sourced):
    value: Annotated[list[_Bounded], Field(min_length=1, max_length=MAX_RESPONSE)]


_Weights = Annotated[
    list[Weight],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    Field(default_factory=list, max_length=2 * MAX_OFFSET + 1),
]


class Levels(Schema):
    """The level of a cycle, by what it does. The engine takes them in this order."""

    alu: Number
    multiply: Number
    load: Number
    store: Number
    branch: Number
    stall: Number


class Weights(Schema):
    """What one bit adds to the level when it flips, or is set. A term may have a weight at each offset."""

    operand_flips: _Weights
    operand_ones: _Weights
    operand_a_flips: _Weights
    operand_a_ones: _Weights
    operand_b_flips: _Weights
    operand_b_ones: _Weights
    port_a_flips: _Weights
    port_a_ones: _Weights
    port_b_flips: _Weights
    port_b_ones: _Weights
    multiplier_a_flips: _Weights
    multiplier_a_ones: _Weights
    multiplier_b_flips: _Weights
    multiplier_b_ones: _Weights
    result_flips: _Weights
    result_ones: _Weights
    result_low_flips: _Weights
    result_low_ones: _Weights
    result_high_flips: _Weights
    result_high_ones: _Weights
    register_flips: _Weights
    address_flips: _Weights
    address_ones: _Weights
    memory_flips: _Weights
    memory_ones: _Weights
    load_flips: _Weights
    load_ones: _Weights
    store_flips: _Weights
    store_ones: _Weights
    ram_word_flips: _Weights
    ram_word_ones: _Weights
    cell_flips: _Weights


TERMS = tuple(name for name in Weights.model_fields if name not in SHARED_WEIGHTS)
"""The counts of bits that the engine can weigh."""


class Term(NamedTuple):
    name: str
    """One of `TERMS`."""
    offset: int
    weight: float


class Analogue(Schema):
    """How levels become samples."""

    gain: Number
    response: Response | None = None
    tail_1: Number | None = None
    tail_2: Number | None = None
    pulse_decay: Size
    noise: Size
    noise_correlation: Correlation = Correlation(value=0)

    @property
    def taps(self) -> list[float]:
        """What a level of 1 adds to the sample of its own cycle, and to those of the cycles after it."""
        if self.response is not None:
            return [self.gain.value * part for part in self.response.value]
        return [self.gain.value, *(tail.value if tail else 0.0 for tail in (self.tail_1, self.tail_2))]

    @model_validator(mode="after")
    def _check_one_response(self) -> Self:
        if self.response is not None and (self.tail_1 or self.tail_2):
            raise ValueError("has both a response and a tail, which is a short response: give one of them")
        return self


CLASSES = tuple(Levels.model_fields)
"""What a cycle can do."""
MAX_WAIT = 16
_Wait = Annotated[float, Field(ge=-1, le=MAX_WAIT, allow_inf_nan=False)]


class Waits(Schema):
    """How many cycles a board takes, on average, beyond each simulated cycle of a class."""

    alu: _Wait = 0
    multiply: _Wait = 0
    load: _Wait = 0
    store: _Wait = 0
    branch: _Wait = 0
    stall: _Wait = 0


class Cycles(Schema):
    """How a board's cycles follow the simulator's. It places measured leaks, and changes no simulation."""

    core: str
    timing: str
    """The simulator's cycle rules, which the waits add to."""
    delay: _Bounded = 0
    """By how many cycles the scope's samples lag behind the trigger."""
    waits: Waits = Waits()


class Leakage(Schema):
    levels: Levels
    weights: Weights
    analogue: Analogue
    cycles: Cycles | None = None

    @property
    def terms(self) -> list[Term]:
        """Each term's whole weight at each offset, where that is not zero, in one fixed order."""
        sums: dict[tuple[str, int], float] = {}
        for key, weights in self.weights:
            for weight in weights:
                for name in SHARED_WEIGHTS.get(key, (key,)):
                    sums[name, weight.offset] = sums.get((name, weight.offset), 0) + weight.value
        return [Term(*place, weight) for place, weight in sorted(sums.items()) if weight]

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        terms, taps = self.terms, self.analogue.taps
        sample = largest_sample([level.value for _, level in self.levels], terms, taps)
        if sample > MAX_SAMPLE:
            raise ValueError(
                f"a sample could reach {sample:,.0f}, and {MAX_SAMPLE:,} is the most: "
                "lower the gain or the levels"
            )
        # Samples are whole numbers, so rounding would hide the leaks of such a model.
        strongest = max((abs(term.weight) for term in terms), default=0) * max(map(abs, taps))
        if strongest < 1:
            raise ValueError(
                f"the strongest bit moves a sample by {strongest:.2g}, and samples are whole numbers: "
                "raise the gain or the weights until that is 1 or more, and the noise with them"
            )
        return self


def largest_sample(levels: list[float], terms: list[Term], taps: list[float]) -> float:
    """A bound on a sample's size before noise. One cycle may overwrite two registers."""
    each_bit = sum(abs(term.weight) * (2 if term.name == "register_flips" else 1) for term in terms)
    return (max(map(abs, levels)) + _BUS_BITS * each_bit) * sum(map(abs, taps))
