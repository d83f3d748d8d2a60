"""The content of a target's leakage.toml. docs/simulator.md explains the model."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ladderlab.core.schema import Schema

# The engine adds the weights of a cycle in five bits, a bus has up to 32 bits, and a sample has 16.
_MAX_WEIGHTS, _BUS_BITS, _MAX_SAMPLE = 31, 32, 32767


class _Sourced(Schema):
    source: Literal["measured", "assumed"]


class _Whole(_Sourced):
    value: Annotated[int, Field(ge=-_MAX_SAMPLE, le=_MAX_SAMPLE)]


class _Weight(_Sourced):
    value: Annotated[int, Field(ge=0, le=_MAX_WEIGHTS)]


class _Real(_Sourced):
    value: Annotated[float, Field(ge=0, le=_MAX_SAMPLE)]


class Levels(Schema):
    """The level of a cycle, by what it does. The engine takes them in this order."""

    alu: _Whole
    multiply: _Whole
    load: _Whole
    store: _Whole
    branch: _Whole
    stall: _Whole


class Weights(Schema):
    """What one bit adds to the level when it flips, or is set."""

    operand_flips: _Weight
    operand_ones: _Weight
    result_flips: _Weight
    result_ones: _Weight
    memory_flips: _Weight
    memory_ones: _Weight
    address_flips: _Weight
    register_flips: _Weight

    @property
    def busiest(self) -> int:
        """The sum for a cycle that has two operands, two results and two registers, and uses the memory."""
        once = (self.memory_flips, self.memory_ones, self.address_flips)
        return 2 * sum(weight.value for _, weight in self) - sum(weight.value for weight in once)

    @model_validator(mode="after")
    def _check_sum(self) -> Self:
        if self.busiest > _MAX_WEIGHTS:
            raise ValueError(
                f"add up to {self.busiest} in one cycle, and {_MAX_WEIGHTS} is the most. Those of operands, "
                "results and registers count twice"
            )
        return self


class Analogue(Schema):
    """How levels become samples."""

    gain: _Whole
    tail_1: _Whole
    tail_2: _Whole
    pulse_decay: _Real
    noise: _Real

    @property
    def taps(self) -> list[int]:
        """The factors of a cycle's own level, and of those of the two cycles before it."""
        return [self.gain.value, self.tail_1.value, self.tail_2.value]


class Leakage(Schema):
    levels: Levels
    weights: Weights
    analogue: Analogue

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        highest = max(abs(level.value) for _, level in self.levels) + _BUS_BITS * self.weights.busiest
        sample = highest * sum(map(abs, self.analogue.taps))
        if sample > _MAX_SAMPLE:
            raise ValueError(
                f"a sample could reach {sample:,}, and {_MAX_SAMPLE:,} is the most: "
                "lower the gain or the levels"
            )
        return self
