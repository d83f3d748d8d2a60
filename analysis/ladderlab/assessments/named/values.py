"""The values by which traces can be sorted, and how each makes two groups."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ladderlab.assessments.control import Twin
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.operation import Operation
from ladderlab.core.window import Window
from ladderlab.core.wording import flag, option
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.operations.x25519 import X25519
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.preflight import has_effect
from ladderlab.rigs.sim.swaps import executed_swaps

_SAMPLED_KEYS = 8192
"""So many random keys show every value of a byte, but for a chance of one in 10^11."""


class NamedValue(ABC):
    """A secret that a run has once, or once in each step."""

    by_step: ClassVar[bool]
    """Whether each step has a value of its own. A test then sorts steps, and not whole traces."""
    classes: ClassVar[int]
    """The values are below this."""
    twin: ClassVar[Twin]
    """The control of a test of this value."""
    no_control: ClassVar[str | None] = None
    """Why that twin would not show this value, if it would not."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What the keyword `partition` calls it."""

    @property
    @abstractmethod
    def words(self) -> str:
        """What a sentence calls it."""

    @abstractmethod
    def of(self, firmware: Firmware, inputs: Inputs, window: Window) -> Rows:
        """The values of these runs: a row for each, with one column, or one for each step of `window`."""

    def groups(self, values: Rows) -> Rows:
        """The group of each value in a t-test: 0 or 1."""
        return values

    def within(self, operation: Operation) -> NamedValue:
        """The same value of this operation."""
        return self

    def require_fit(self, setup: Setup) -> None:  # noqa: B027 (a value may suit any setup)
        """Refuse a firmware or a window that has no such value."""

    def why_no_effect(self, setup: Setup) -> str | None:
        """Why nothing in the window can depend on this value, if that is so."""
        return None


@dataclass(frozen=True)
class Swap(NamedValue):
    """Whether a step exchanges the ladder's two points."""

    by_step = True
    classes = 2
    twin = "plain swap"
    name = "swap"
    words = "the executed swap"

    def of(self, firmware: Firmware, inputs: Inputs, window: Window) -> Rows:
        return executed_swaps(firmware, inputs)[:, window.start : window.stop].astype(np.uint8)

    def require_fit(self, setup: Setup) -> None:
        if setup.image.own:
            raise InputError(
                f"{setup.image.function} does not say where its steps are, so they cannot be sorted by their "
                f"swap: use {option('partition', 'key-byte:N')}"
            )
        if setup.window is None or setup.window.steps is None:
            raise InputError(
                f"each step has a swap of its own, so the window must be one of {option('steps')}, "
                f"and not {setup.window}"
            )


@dataclass(frozen=True)
class ScalarBit(Swap):
    """The bit of the scalar that a step handles. It says nothing of that step's swap, nor the swap of it."""

    name = "scalar-bit"
    words = "the scalar's bit"
    no_control = "there is no control, since even the plain swap shows only where two bits differ"

    def of(self, firmware: Firmware, inputs: Inputs, window: Window) -> Rows:
        bits = np.logical_xor.accumulate(executed_swaps(firmware, inputs), axis=1)
        return bits[:, window.start : window.stop].astype(np.uint8)


@dataclass(frozen=True)
class KeyByte(NamedValue):
    """One byte of the key, which X25519 clamps first. On a curve, byte 0 is the least significant."""

    index: int
    operation: Operation = X25519

    by_step = False
    classes = 256
    twin = "frozen"

    @property
    def name(self) -> str:
        return f"key-byte:{self.index}"

    @property
    def words(self) -> str:
        return f"key byte {self.index}"

    def of(self, firmware: Firmware, inputs: Inputs, window: Window) -> Rows:
        return self._of_keys(inputs.keys)[:, np.newaxis]

    def groups(self, values: Rows) -> Rows:
        """Group 1 has the bytes with more than the average of set bits and of neighbouring bits that differ.

        The first count is what a bus shows of the byte. The second is what a ladder's swaps show of it.
        """
        return (_weights(values) > _weights(self._possible).mean()).astype(np.uint8)

    def within(self, operation: Operation) -> KeyByte:
        if self.index >= (size := operation.size("secret")):
            raise InputError(
                f"{option('partition')} must be key-byte:N with N from 0 to {size - 1}, not {self.name!r}"
            )
        value = KeyByte(self.index, operation)
        if len(value._possible) == 1:
            raise InputError(
                f"{self.words} is the same in all random keys: give {option('partition')} a lower byte"
            )
        return value

    def why_no_effect(self, setup: Setup) -> str | None:
        window, model = setup.window, setup.model or CLASSIC
        with suppress(LadderlabError):  # a board can run code that the simulator cannot
            if window and not has_effect(setup.image, "key", window, setup.timing, model, byte=self._place):
                return f"{self.words} has no effect in {window}: choose other {flag(window.keyword)}"
        return None

    @property
    def _place(self) -> int:
        """Where the byte lies in a key."""
        is_reversed = self.operation.key_order == "big"
        return self.operation.size("secret") - 1 - self.index if is_reversed else self.index

    @cached_property
    def _possible(self) -> Rows:
        """The values that random keys have in this byte."""
        shape = (_SAMPLED_KEYS, self.operation.size("secret"))
        return np.unique(self._of_keys(np.random.default_rng(0).integers(0, 256, shape, np.uint8)))

    def _of_keys(self, keys: Rows) -> Rows:
        return self.operation.draw("secret", keys)[:, self._place]


def _weights(values: Rows) -> Rows:
    bits = np.unpackbits(values[..., np.newaxis], axis=-1)
    return np.asarray(bits.sum(axis=-1) + (bits[..., 1:] ^ bits[..., :-1]).sum(axis=-1), np.uint8)


def named_value(partition: object) -> NamedValue:
    """The value that a user's `partition` names."""
    text = partition.strip().lower() if isinstance(partition, str) else ""
    for value in (Swap(), ScalarBit()):
        if text.replace("_", "-") == value.name:
            return value
    if match := re.fullmatch("key[-_]byte:([0-9]{1,9})", text):
        return KeyByte(int(match[1]))
    raise InputError(f"{option('partition')} must be swap, scalar-bit, or key-byte:N, not {partition!r}")
