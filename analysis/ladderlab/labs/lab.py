"""The one object through which a notebook gets its traces, draws and checks its answers."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladderlab.api.attack import attack
from ladderlab.api.build import build
from ladderlab.api.capture import capture
from ladderlab.api.run import run
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.campaign.run import RunResult
from ladderlab.campaign.slicing import sliced
from ladderlab.core.arguments import PathLike, refuse, whole_number
from ladderlab.core.arrays import Doubles, as_rows
from ladderlab.core.errors import InputError
from ladderlab.core.plotting import new_figure
from ladderlab.core.window import Window
from ladderlab.firmware.catalog import load_target
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.recipe import DEFAULT_TARGET
from ladderlab.labs import shelf
from ladderlab.labs.checks import run_check
from ladderlab.labs.checks.victims import Victim
from ladderlab.labs.p256 import P256, as_point
from ladderlab.labs.steps import split_steps
from ladderlab.operations import x25519
from ladderlab.operations.catalog import load_operation
from ladderlab.operations.weierstrass.encoding import encode_point
from ladderlab.rigs.scopes import attached_target, slice_room
from ladderlab.rigs.sim.models import PowerModel, load_model
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.store import Capture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SWAP_SLICES = ("swap", "0:360")
"""The whole swap or, where a core's is too long for a Husky's memory, its start."""


class Lab:
    """Lab `number`, with traces from `source`: "simulator", "board", or a folder of stored captures.

    `target` is by default the attached or stored chip, or the simulated `stm32f4`. `seed` decides the
    victim's key, which is no secret from whoever reads this file: graded work uses `cw capture --challenge`.
    `model` is the simulator's power model. By default it is that of the captures that the lab has already,
    or else the target's. `curve` is that of the victim, and by default X25519.
    """

    def __init__(
        self,
        number: int,
        source: str | os.PathLike[str] = "simulator",
        *,
        target: str | None = None,
        seed: int = 0,
        model: PathLike | None = None,
        curve: str | None = None,
    ) -> None:
        word = source.strip().lower() if isinstance(source, str) else None
        self.number, self._seed = number, seed
        self._stored = word not in ("simulator", "board")
        self.scope = "hardware" if word == "board" else "sim"
        """The `scope` to give the functions of `ladderlab`.

        With stored captures, whatever has to run is simulated.
        """
        if self._stored:
            root = Path(source).expanduser()
            self.origin, self.target = shelf.stored_rig(root, number)
            if target is not None and load_target(target).reference != self.target:
                raise InputError(f"the captures in {root} are of {self.target}, not of {target}")
        else:
            self.origin = "measured" if word == "board" else "simulated"
            board = load_target(target or attached_target(self.scope) or DEFAULT_TARGET)
            self.target = board.reference
            root = Path("captures", f"{word}-{board.name}")
        asked = self._load_model(model)
        if asked and not self._stored:
            root = root.with_name(f"{root.name}-{asked.hash}")
        self.folder = root.resolve() / f"lab-{number}"
        self.model: PowerModel | None = None
        """The power model of the lab's traces. A victim and its clone always share it."""
        if self.origin == "simulated":
            self.model = shelf.stored_model(self.folder) or load_model(asked, load_target(self.target))
        if asked and self.model and asked.hash != self.model.hash:
            raise InputError(
                f"the captures in {root} are of {self.model.reference}, not of {asked.reference}"
            )
        self.short = self.origin != "simulated" or self.target != DEFAULT_TARGET
        """Whether to keep to short windows: on a board, or on a core with long steps."""
        self.word_bytes = load_target(self.target).core.word_bytes
        self._operation = operation = load_operation(curve)
        drawn = hashlib.sha256(f"lab {number} {seed}".encode()).digest()[: operation.size("secret")]
        # Stored captures are named after the key, which is clamped for X25519.
        self._key = (
            x25519.clamp(drawn)
            if operation is x25519.X25519
            else operation.draw("secret", as_rows([drawn])).tobytes()
        )
        self.public_key = operation.public_key(self._key)
        """The victim's public key."""

    def __repr__(self) -> str:
        how = f"{'stored ' if self._stored else ''}{self.origin} traces of {self.target}"
        model = f", under the power model {self.model.label}" if self.model else ""
        return f"Lab {self.number}, on {how}{', in short windows' if self.short else ''}{model}"

    def _load_model(self, choice: PathLike | None) -> PowerModel | None:
        if self.origin != "simulated":
            refuse({"model": choice}, f"is for the simulator, and this lab's traces are {self.origin}")
        return None if choice is None else load_model(choice, load_target(self.target))

    def capture(self, variant: str, **options: Any) -> Capture:
        """Traces of the victim. `options` are those of `ladderlab.capture`. A repeat is read from disk."""
        return self._capture(variant, {"key": self._key} | options, aloud=self.scope == "hardware")

    def swaps(self, variant: str, steps: int) -> Capture:
        """One trace of the victim that holds as many swaps as one run can give.

        A Husky takes the start of every step. Any other rig takes the first `steps` steps, whole.
        """
        one: dict[str, Any] = {"inputs": "fixed", "traces": 1}
        count = self._build(variant).variant.steps
        room = slice_room(self.scope, None, count)
        for choice in _SWAP_SLICES if room or self._stored else ():
            options = one | {"steps": (0, count), "slice": choice}
            if self._stored:
                is_there = shelf.find(self._path(variant, {"key": self._key} | options)) is not None
            else:
                is_there = len(sliced(self._build(variant), Window(0, count), choice, None).slice) <= room
            if is_there:
                return self.capture(variant, **options)
        return self.capture(variant, **one, steps=(0, steps))

    def clone(self, swaps: str, point: bytes) -> Doubles:
        """Runs `base` on `point` with a key that starts with these swap bits. Returns the last one's step."""
        if not (isinstance(swaps, str) and swaps[:1] == "1" and set(swaps) <= {"0", "1"}):
            raise InputError(f"swap bits are a string of 0 and 1 that starts with 1, not {swaps!r}")
        if len(swaps) > x25519.STEPS - 3:
            raise InputError(f"clamping leaves a choice of only the first {x25519.STEPS - 3} swap bits")
        key = x25519.key_from_swap_bits(swaps.ljust(x25519.STEPS, "0"))
        options = {"key": key, "point": bytes(point), "inputs": "fixed", "traces": 1}
        hint = "A clone's runs are stored only for right guesses and their next bit: is an earlier bit wrong?"
        found = self._capture("base", options | {"steps": (len(swaps) - 1, len(swaps))}, hint=hint)
        return split_steps(found)[0, 0]

    def query(self, variant: str, point: Sequence[int], step: int, *, traces: int = 1) -> Doubles:
        """Sends a point (x, y) of P-256 to the victim, which validates it. Returns that step of each run.

        Of a point and its negative, which give the same steps, the one with an even y is sent.
        """
        if self._operation.name != P256.name:
            raise InputError('a query needs a lab that was made with curve="p256"')
        if (valid := as_point(point)) is None or not P256.contains(valid):
            raise InputError(f"the victim takes only a point of P-256 as (x, y), not {point!r:.60}")
        step = whole_number("step", step, 0)
        options: dict[str, Any] = {"key": self._key, "point": encode_point(P256, P256.lift(valid[0]))}
        options |= {"validate": True, "inputs": "fixed", "traces": traces, "steps": (step, step + 1)}
        hint = "Queries are stored only for right guesses and their next bit: is an earlier bit wrong?"
        return split_steps(self._capture(variant, options, hint=hint))[:, 0]

    def attack(self, name: str, **options: Any) -> AttackResult:
        """`ladderlab.attack` on the victim's key. It is always simulated, by default on the Cortex-M4."""
        fixed: dict[str, Any] = {"key": self._key, "curve": self._operation.name, "scope": "sim"}
        return attack(name, **{"seed": self.number, **options, **fixed})

    def _build(self, variant: str, validate: bool = False) -> Firmware:
        return build(target=self.target, curve=self._operation.name, variant=variant, validate=validate)

    def _path(self, variant: str, options: dict[str, Any]) -> Path:
        return self.folder / shelf.capture_name(Path(variant).stem, options | {"lab seed": self._seed})

    def _capture(self, variant: str, options: dict[str, Any], aloud: bool = False, hint: str = "") -> Capture:
        model = self._load_model(options.pop("model", None)) or self.model
        path = self._path(variant, options)
        if model and self.model and model.hash != self.model.hash:
            path = self.folder / f"model-{model.hash}" / path.name
        # Each request has a seed of its own, so that a clone never shares its noise with the victim.
        options = {"seed": int.from_bytes(hashlib.sha256(path.name.encode()).digest(), "big")} | options
        options["model"] = model
        if self._stored:
            if found := shelf.find(path):
                return found
            if not self.folder.is_dir():
                hint = "That folder is missing: this lab was not run where the captures were made."
            hint = hint or "Stored captures serve only the notebook's own requests: undo changes to them."
            raise InputError(f"{self.folder} does not hold this capture. {hint}")
        firmware = self._build(variant, options.pop("validate", False))
        found = shelf.find(path)
        if found and found.firmware and found.firmware.build_hash != firmware.build_hash:
            raise InputError(f"{path} is of other firmware: remove {self.folder} to record again")
        if found and aloud:
            print(f"Reusing {path}. Remove it to measure again.")
        with shelf.printed_notes(aloud):
            return found or capture(
                firmware=firmware, out=path, resume=path.is_dir(), scope=self.scope, **options
            )

    def steps_within(self, samples: int, variant: str = "base") -> int:
        """How many of this target's ladder steps fit in so many samples: at least 1, at most all."""
        firmware = self._build(variant)
        with SimulatedRig(firmware) as rig:
            return min(max(samples // rig.samples(Window(0, 1)), 1), firmware.variant.steps)

    def timed(self, variant: str, key: bytes | None = None) -> RunResult:
        """One run, by default under the victim's key. Simulated, unless a board can count its cycles."""
        options: dict[str, Any] = {"firmware": self._build(variant), "key": key or self._key}
        result = run(scope=self.scope, **options)
        return result if result.cycles else run(scope="sim", **options)

    @contextmanager
    def plot(self, title: str, x: str, y: str, *, height: float = 3.2, origin: str = "") -> Iterator[Axes]:
        """Gives matplotlib axes, and shows them at the end of the `with`. `origin` replaces the lab's own."""
        from IPython.display import Image, display

        models = [self.model.label] if self.model and not origin else []
        figure, (axes,) = new_figure(title, origin or self.origin, models=models, size=(10, height))
        axes.set(xlabel=x, ylabel=y)
        yield axes
        if axes.get_legend_handles_labels()[0]:
            legend = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
            for line in legend.get_lines():
                line.set_linewidth(1.5)
        image = io.BytesIO()
        figure.savefig(image, format="png")
        display(Image(image.getvalue(), alt=title))

    def check(self, exercise: int, *answer: Any) -> None:
        """Says that the answer is right, or raises `CheckFailed` with a hint."""
        print(run_check(self.number, exercise, Victim(self._key, self.target, self.model), answer))
