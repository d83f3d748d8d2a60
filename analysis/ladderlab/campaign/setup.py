"""The conditions of an experiment. They are chosen from a user's options, or read from a capture."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ladderlab.campaign.choose import choose_firmware, choose_window
from ladderlab.campaign.cluster import scope_for
from ladderlab.campaign.during import window_during
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.public_inputs import PublicInputs, inputs_of
from ladderlab.campaign.slicing import sliced
from ladderlab.core.arguments import given, refuse, whole_number
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.slices import SliceWindow
from ladderlab.core.window import WINDOW_KEYWORDS, During, Window
from ladderlab.core.wording import command, option
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Rig
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.models import ModelChoice, PowerModel, load_model, model_argument
from ladderlab.rigs.sim.preflight import run_cycles
from ladderlab.store import Capture
from ladderlab.store.manifest import MAX_TRACES
from ladderlab.store.stitching import stitched_runs

_NOT_KEYWORDS = ("origin", "firmware", "rig settings", "trace length", "version of ladderlab")


def condition_name(name: str) -> str:
    """What a message calls one of `Setup.conditions`."""
    return name if name in _NOT_KEYWORDS else option(name)


class Difference(NamedTuple):
    """One of `Setup.conditions`, with its value in two setups."""

    name: str
    mine: object
    theirs: object


@dataclass(frozen=True, repr=False, eq=False)
class Setup:
    """A firmware, a rig, a plan of inputs and a window. Imported traces have neither firmware nor rig."""

    firmware: Firmware | None = None
    rig: RigSettings | None = None
    plan: Plan = field(default_factory=Plan)
    window: Window | None = None
    """What is recorded of each run. It is None where whole runs are made and no trace is taken."""
    traces: int | None = None
    """How many traces or runs there are. None leaves that to the job."""
    samples: int | None = None
    """The length of a trace, once the rig is open."""
    reported: Mapping[str, Any] = field(default_factory=dict)
    """Everything that shapes the samples, as the open rig reports it and a capture keeps it."""
    stored: PublicInputs | None = None
    """The inputs of the capture that this was read from. `plan` then only gives inputs like them."""
    imported_model: PowerModel | None = None
    """The power model that imported traces were simulated under, if their file kept it."""

    @classmethod
    def choose(cls, options: Mapping[str, Any]) -> Setup:
        """The setup that the keyword arguments of a public function ask for. Other keywords are passed over.

        It has a window if `steps` or `cycles` is among the keywords, even as None, or if `during` is given.
        """
        traces, kind = options.get("traces"), options.get("inputs")
        traces = None if traces is None else whole_number("traces", traces, 1, MAX_TRACES)
        if options.get("keep_ram"):
            refuse(
                {"cluster": options.get("cluster")},
                f"shares runs out among workers, and with {option('keep_ram')} each run needs the RAM "
                "that the one before it left: leave one of them out",
            )
        options = {**options, "scope": scope_for(options.get("cluster"), options.get("scope", "sim"))}
        firmware = choose_firmware(options)
        inputs = given({name: options.get(name) for name in ("seed", "key", "point", "frozen_rng")})
        plan = Plan(kind, **inputs, operation=firmware.operation)
        rig, window = RigSettings.choose(options, firmware), None
        if (during := options.get("during")) is not None:
            others = {name: options.get(name) for name in ("steps", "cycles")}
            refuse(others, f"and {option('during')} each choose the window: give one of them")
            keeps_ram = not rig.abilities.repeatable
            window = window_during(firmware, During.parse(during), rig.timing, plan, keeps_ram=keeps_ram)
        elif options.keys() & {"steps", "cycles"}:
            window = choose_window(firmware, options.get("steps"), options.get("cycles"), rig.timing)
        if (choice := options.get("slice")) is not None:
            refuse(
                {"jitter": bool(rig.jitter)},
                f"moves the steps, and {option('slice')} cuts them at a fixed distance: leave one out",
            )
            window = sliced(firmware, window or choose_window(firmware, None, None, None), choice, rig.timing)
        return cls(firmware, rig, plan, window, traces)

    @classmethod
    def of(cls, capture: Capture) -> Setup:
        stored, plan = inputs_of(capture)
        traces, samples = capture.traces.shape
        rig = RigSettings.recorded(capture.origin, capture.settings, capture.model)
        setup = cls(capture.firmware, rig, plan, capture.window, traces, samples, capture.settings, stored)
        return setup if rig else replace(setup, imported_model=capture.model)

    def changed(self, **options: Any) -> Setup:
        """This setup with other values for some of its options."""
        mine = self.options()
        if options.keys() & {"steps", "cycles"} or options.get("during"):
            mine |= dict.fromkeys(WINDOW_KEYWORDS)
        if options.get("cycles") or options.get("during"):
            mine["slice"] = None
        return Setup.choose(mine | options | {"firmware": self.image})

    def under(self, model: ModelChoice | None) -> Setup:
        """This setup under the power model of the work that it continues. A board's stays as it is."""
        if model is None or self.rig is None or self.rig.model is None:
            return self
        return replace(self, rig=replace(self.rig, model=load_model(model, self.image.target)))

    def frozen(self) -> Setup:
        """The twin in which the target's randomness is held constant."""
        stored = self.stored and self.stored._replace(frozen_rng=True)
        return replace(self, plan=self.plan.frozen(), stored=stored)

    def open_rig(self, jobs: int | None = None) -> Rig:
        return (self.rig or RigSettings()).open(self.image, jobs)

    def on(self, rig: Rig) -> Setup:
        """This setup as the open `rig` will record it."""
        assert self.window is not None
        return replace(
            self, samples=rig.samples(self.window), reported=rig.settings_for(self.window), stored=None
        )

    @property
    def image(self) -> Firmware:
        """The firmware, for a job that cannot do without it."""
        if self.firmware is None:
            raise InputError("imported traces do not come with their firmware")
        return self.firmware

    @property
    def inputs(self) -> PublicInputs:
        return self.stored or PublicInputs.of(self.plan)

    @property
    def origin(self) -> str:
        """Simulated, measured or imported."""
        return self.rig.abilities.origin if self.rig else "imported"

    @property
    def timing(self) -> str | None:
        """The simulator's cycle rules. None stands for the target's own."""
        return self.rig.timing if self.rig else None

    @property
    def model(self) -> PowerModel | None:
        """The power model behind the samples. Measured ones have none."""
        return self.rig.model if self.rig else self.imported_model

    @property
    def models(self) -> tuple[str, ...]:
        """That model's label, as results and plots list it."""
        return (self.model.label,) if self.model else ()

    @property
    def repeatable(self) -> bool:
        """Whether the same traces can be made again at will."""
        return self.rig is not None and self.rig.abilities.repeatable

    @property
    def keeps_ram(self) -> bool:
        """Whether the simulator was asked to keep its RAM from run to run."""
        return self.rig is not None and self.rig.keep_ram

    @property
    def sees_inside(self) -> bool:
        """Whether the rig knows the instruction of each cycle."""
        return self.rig is not None and self.rig.abilities.sees_inside

    @property
    def spans_ladder(self) -> bool:
        """Whether the window is all of the firmware's steps."""
        return self.firmware is not None and self.window == Window(0, self.firmware.variant.steps)

    @property
    def run_cycles(self) -> int:
        """How long the firmware's operation takes. It is 0 for code that the simulator cannot run."""
        with suppress(LadderlabError):
            return run_cycles(self.image, self.timing)
        return 0

    @property
    def spans_run(self) -> bool:
        """Whether the window reaches from the call to the return."""
        window = self.window
        return bool(window and window.unit == "cycles" and window.start == 0 < self.run_cycles <= window.stop)

    @property
    def during(self) -> During | None:
        """The call that the window was chosen by, if it was."""
        return self.window.during if self.window else None

    @property
    def stitched(self) -> int | None:
        """How many runs make each trace, if they are several."""
        return stitched_runs(self.reported)

    @property
    def label(self) -> str:
        """What a title calls these conditions."""
        parts = [
            self.firmware and self.firmware.subject,
            "frozen RNG" if self.inputs.frozen_rng else None,
            "RAM kept" if self.keeps_ram else None,
            self.inputs.kind or "fixed vs random",
            self.window,
            self.stitched and f"stitched from {self.stitched:,} runs",
        ]
        return ", ".join(str(part) for part in parts if part)

    def options(self) -> dict[str, Any]:
        """The keywords that choose this setup again, but for its firmware."""
        window: dict[str, str] = {}
        if isinstance(self.window, SliceWindow):
            window = {"steps": self.window.span, "slice": self.window.choice}
        elif self.window:
            span = "all" if self.spans_ladder else self.window.span
            window = {self.window.keyword: str(self.window.during or span)}
        rig = self.rig.options() if self.rig else {}
        return {"traces": self.traces, **self.plan.options(), **window, **rig}

    def command(self, job: str, *, only: Collection[str] | None = None, **more: object) -> str:
        """The `cw` command that does `job` under these conditions. `only` names the options that it takes."""
        options = {name: value for name, value in self.options().items() if only is None or name in only}
        if self.stored:  # the plan's seed is not the capture's, and its key is a secret
            options |= {"seed": None, "key": "KEY" if "key" in options else None}
        if "model" in options:
            options["model"] = model_argument(options["model"], self.image.target)
        return command(job, *self.image.flags, **options | more)

    def conditions(self) -> dict[str, Any]:
        """All that shapes the traces, as JSON, but for the seed and their number.

        None is what is not known.
        """
        inputs, window = self.inputs, self.window
        span = window and window.span
        if window and window.slice:
            span = f"{span} (only cycles {window.slice.start}:{window.slice.stop} of each)"
        # An import's settings tell of its file, not of a rig.
        settings = self.rig and (self.reported or self.rig.options())
        return {
            "origin": self.origin,
            "firmware": self.firmware and self.firmware.identity,
            "inputs": inputs.kind,
            window.unit if window else "steps": window and span,
            "model": self.model and self.model.hash,
            "rig settings": settings and {name: value for name, value in settings.items() if name != "model"},
            "trace length": self.samples,
            "point": inputs.point.text,
            "key": inputs.key.text,
            "frozen_rng": inputs.frozen_rng,
        }

    def differences(self, other: Setup) -> list[Difference]:
        """Every condition that both setups know, and in which `other` cannot stand for this one."""
        theirs, found = other.conditions(), []
        for name, mine in self.conditions().items():
            # Only a window in the other unit goes by another name.
            its = theirs.get(name, other.window and "not set")
            if name in ("key", "point"):
                agree = getattr(other.inputs, name).stands_for(getattr(self.inputs, name))
            else:
                agree = its == mine or its is None or mine is None
            if agree:
                continue
            if name == "model" and self.model and other.model:
                found.append(Difference(name, self.model.reference, other.model.reference))
            else:
                found.append(Difference(name, mine, its))
        return found
