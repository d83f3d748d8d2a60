"""One whole run, with its output checked."""

from dataclasses import dataclass, field
from functools import partial

from pydantic import computed_field

from ladderlab.campaign import checks
from ladderlab.campaign.setup import Setup
from ladderlab.core.schema import Hex, Hidden
from ladderlab.firmware.documents import AboutFirmware
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.sim.generator import stand_in_cycles


@dataclass(frozen=True)
class RunResult(AboutFirmware):
    """One run on the target."""

    origin: str
    firmware: Hidden[Firmware]
    output: Hex | None
    """The output, which equals the reference's if there is one. It is None if the firmware refused."""
    refused: str | None
    """The firmware's reason, if it refused."""
    cycles: int | None
    """How long the run took. It is None on a Nano, which cannot count cycles."""
    _is_known: Hidden[bool] = field(default=True, repr=False)
    generator_cycles: int | None = field(default=None, kw_only=True)
    """How many of `cycles` our generator took, on the simulator, where it stands in for outside code's."""

    @property
    def _firmware(self) -> Firmware:
        return self.firmware

    @computed_field
    @property
    def has_reference(self) -> bool:
        """Whether the output was checked. It is not for a point off its curve, or an unknown function."""
        return self._is_known


def run_once(setup: Setup) -> RunResult:
    """Run the fixed key and point of `setup`. A refusal is a result, and a wrong output is an error."""
    inputs, _ = setup.plan.fixed_only().inputs(0, 1)
    with setup.open_rig() as rig:
        replies = rig.run(inputs)
        status = int(replies.status[0])
        if not (is_refused := status in list(Status) and Status(status).is_refusal):
            checks.check_on_rig(rig, inputs, replies)
    cycles = int(replies.cycles[0]) if rig.counts_cycles else None
    is_known = bool(rig.firmware.operation.has_reference(inputs.points)[0])
    ours = stand_in_cycles(rig.firmware, setup.timing, inputs)
    result = partial(RunResult, rig.origin, rig.firmware, generator_cycles=ours)
    if is_refused:
        return result(None, checks.reason(status), cycles, is_known)
    return result(replies.outputs[0].tobytes(), None, cycles, is_known)
