"""What an attacker may know about a ladder: its steps, their values, and its special points."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, Self

from ladderlab.core.arrays import Mask, Rows

StepValues = tuple[int, ...]
"""Every value that one step computes, as a named tuple whose fields are `Ladder.values`."""

KeyForm = Literal["key", "folded"]
"""The key as it is stored, or the smaller of it and its negative, with the sign in the bits below."""


class LadderState(Protocol):
    """A predicted run, between two steps."""

    def advance(self, swap: int) -> tuple[StepValues, Self]:
        """The values of the next step if it has this swap bit, and the state after it."""


class Predictor(Protocol):
    """Computes what a firmware's steps compute, given a guess at its countermeasures."""

    def start(self, point: bytes, seed: bytes) -> LadderState:
        """The state before step 0, if the target's generator was given this seed."""


class KeyFinder(Protocol):
    """Finds keys that make a run swap as the attacker wishes, on one point."""

    def starting_with(self, swaps: str) -> bytes | None:
        """A key whose run starts with these swap bits. It is None if no key does."""


class RunFinder(KeyFinder, Protocol):
    """Also finds the seed that a clone needs beside the key."""

    def seed_for(self, swaps: str) -> bytes:
        """The seed under which the key of `starting_with` gives these swap bits."""


class ZeroPoints(Protocol):
    """Valid points that make a chosen step compute on zero, whatever its coordinates are."""

    @property
    def lacking(self) -> str | None:
        """Why this curve has none, as a clause, if it has none."""

    def for_multiples(self, multiples: Sequence[int]) -> Rows:
        """For each number c, a point P that gives zeros in the step that doubles cP.

        That is the step with the bit 0 after the scalar's first bits c, or with the bit 1 after c - 1.
        """


class Twist(Protocol):
    """A weaker group, in which the ladder computes if it is given a point that is not on its curve."""

    @property
    def point(self) -> bytes:
        """The point that tells the most."""

    @property
    def primes(self) -> tuple[int, ...]:
        """The factors of that point's order in which logarithms are easy. Their product is the modulus."""

    def logarithm(self, output: bytes) -> int | None:
        """Which multiple of `point` this output is, by the modulus. It is None if it is no multiple."""

    def residues(self, logarithm: int, of_key_one: int) -> tuple[int, int]:
        """The key's residue if it is in the lower half of all keys, and if it is in the upper.

        `of_key_one` is the logarithm that the key 1 gives, and shows what the firmware adds to its keys.
        """

    def key(self, number: int) -> bytes:
        """The key that is this number."""

    def number(self, key: bytes) -> int:
        """The number that this key is."""


@dataclass(frozen=True)
class Ladder(ABC):
    """An operation's ladder, as one firmware runs it. The defaults suit outside code."""

    steps: int
    variant: str | None = None
    """The variant's name. Outside code has none: its steps may differ in number, and may leak key bits."""
    randomized: bool = False
    blinded: bool = False
    """Whether each run has a scalar of its own."""
    mixes_key: bool = False
    """Whether the blinding xors the key into its random factor, as that of release 0.1.0 does."""
    key_form: str = "copy"
    """What the variant's TOML has as `key`."""
    indexed: bool = False
    """Whether a step picks its points by address, so that it shows a key bit and not a swap bit."""

    closing_swaps: ClassVar[int] = 0
    """How many swaps follow the last step. Firmware keeps their bits after those of the steps."""
    starts_small: ClassVar[bool] = False
    """Whether the first steps of a run without randomization work on zeros and small numbers."""
    doubles_first: ClassVar[bool] = False
    """Whether a doubling before step 0 overwrites the coordinates that the part `start` has set."""
    values: ClassVar[tuple[str, ...]]
    """The names of a step's values, in the order in which it computes them."""
    doubling: ClassVar[tuple[str, ...]]
    """The values that differ between the two guesses at a step's swap bit, and that are never public."""
    squared: ClassVar[tuple[str, ...]]
    """The values of the doubling that are the operands of squarings."""
    products: ClassVar[tuple[str, ...]]
    """The products with which a step ends."""
    result_parts: ClassVar[int] = 1
    """A step stores its points in the last of this many parts of it, and there nothing that no swap moves."""
    reloads_point: ClassVar[bool] = False
    """Whether a step loads a point again and again, and not just once for its first sums."""
    slips: ClassVar[tuple[str, ...]]
    """What one skipped instruction can make of a step, where the output shows it whatever the coordinates."""
    slip_place: ClassVar[float]
    """About how far through a step the call lies whose loss is the first of `slips`, from 0 to 1."""

    @property
    def may_show_key_bits(self) -> bool:
        """Whether a signal of two values may be a step's bit of the scalar, and not its swap bit."""
        return self.variant is None or self.indexed

    @property
    @abstractmethod
    def runs_key(self) -> bool:
        """Whether the steps work through the key's own bits, and not those of a scalar made from it."""

    @property
    def key_forms(self) -> Mapping[KeyForm, int]:
        """The forms in which a run may handle the key's bytes, and how many bits each has below its size."""
        return {"key": 0}

    @abstractmethod
    def bits_of_keys(self, keys: Rows, form: KeyForm = "key") -> Mask:
        """The bits of each key in one of the `key_forms`, the highest first."""

    def for_outside_code(self) -> "Ladder":
        """This plain ladder as outside code is taken to have it: with a step for each bit of the key."""
        return self

    @property
    @abstractmethod
    def value_bytes(self) -> int:
        """The size of one value in memory."""

    @property
    @abstractmethod
    def special_points(self) -> Mapping[str, bytes]:
        """Points that make some values zero, by the name of their kind."""

    @property
    def zero_points(self) -> ZeroPoints | None:
        """What `zero-value` sends. It is None for a ladder that `low-order` attacks instead."""
        return None

    @property
    def twist(self) -> Twist | None:
        """What `twist` computes in. It is None for a curve whose twist is as strong as it is."""
        return None

    @abstractmethod
    def kind_of_point(self, point: bytes) -> str | None:
        """The name in `special_points` of this point's kind. It is None for an ordinary point."""

    @abstractmethod
    def fixed_bits(self, *, key_bits: bool = False) -> dict[int, bool]:
        """By step, the swap bits that every key has; or, with `key_bits`, such bits of the key itself."""

    @abstractmethod
    def executed_swaps(self, key: bytes, point: bytes, seed: bytes) -> str:
        """A 0 or 1 for each step of this run, by the host's model: whether the two points change places."""

    def closing_bits(self, key: bytes, swaps: str) -> str:
        """A 0 or 1 for each closing swap of a run whose steps have these swap bits."""
        return ""

    @abstractmethod
    def scalar_part_input(self, keys: Rows, points: Rows) -> tuple[Rows, int]:
        """For each run, what a variant's scalar part finds in memory from the state's first element on.

        The number is the place of the key in that.
        """

    @abstractmethod
    def factors_in(self, ram: Rows, point: bytes) -> Iterator[dict[str, int]]:
        """For each place where a variant's state may lie, the first column of each factor, by name.

        `ram` has a row for each seed. It is that of step 0, or that of the moment before the first doubling.
        """

    def unscaled(self, stored: bytes) -> int:
        """The number that these bytes of a field element stand for."""
        return int.from_bytes(stored, "little")

    @abstractmethod
    def acts_as(self, scalar: int, key: bytes) -> bool:
        """Whether a run whose swap bits spell this scalar does what the key does, up to a sign."""

    @abstractmethod
    def keys_near(
        self, scalar: int, changes: Sequence[int], point: bytes | None, public_key: bytes
    ) -> Iterator[tuple[list[int], bytes]]:
        """Each choice of `changes`, by index, that makes `scalar` fit `public_key`, and the key.

        `point` is the one that the scalar ran on, if that is known.
        """

    @abstractmethod
    def predictors(self, *, seed_is_known: bool = True) -> list[Predictor]:
        """The predictors that this firmware may follow. Where there are several, the samples must choose."""

    @abstractmethod
    def run_among(self, numbers: Set[int], point: bytes, swaps: str) -> LadderState | None:
        """The state before step 0 of a run that held these numbers in memory, among others, if they show it.

        `swaps` are the bits of its steps from 1 on, and the numbers must reach to the end of the last.
        """

    @abstractmethod
    def key_finder(self, point: bytes, seed: bytes | None = None) -> KeyFinder:
        """The finder for runs with this seed. Without a seed it allows whatever some seed would give."""

    @abstractmethod
    def run_finder(self, point: bytes, seed: bytes, *, seed_is_known: bool) -> RunFinder:
        """The finder that steers a clone. It keeps to `seed` if that is known, or if keys alone can steer."""

    def for_rare_keys(self) -> "Ladder | None":
        """This ladder with finders of the few keys whose first swap bits are unusual, if there are such keys.

        They leave no choice for dozens of steps. The usual finders omit them, so that no guess strays there.
        """
        return None

    @abstractmethod
    def blind_spot(self, swaps: str) -> int | None:
        """The place in `swaps`, the last swap bits of a run, of the one bit that no faulty output tells."""

    @abstractmethod
    def slipped_outputs(self, slip: str, endings: Sequence[str], public_key: bytes) -> dict[bytes, list[str]]:
        """Each output that a run on the base point may give after `slip`, with the endings that lead to it.

        An ending has the swap bits of the last steps, from the one that slips, and then `closing_bits`.
        All are equally long.
        A run's output may stand under its ending with the bit at the `blind_spot` inverted.
        """
