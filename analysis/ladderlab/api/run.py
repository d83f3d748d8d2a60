"""`cw run`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ladderlab.api._arguments import choose_firmware
from ladderlab.campaign import checks
from ladderlab.campaign.plan import Plan
from ladderlab.core.arguments import PathLike
from ladderlab.core.operation import Value
from ladderlab.firmware.protocol import Status
from ladderlab.operations.x25519 import BASE_POINT
from ladderlab.rigs import open_rig

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware


@dataclass(frozen=True)
class RunResult:
    """One X25519 on the target."""

    origin: str
    firmware: Firmware
    output: bytes | None
    """Equal to the reference's, or None if the firmware refused."""
    refused: str | None
    """The firmware's reason."""
    cycles: int | None
    """None on a Nano, which cannot count them."""

    def to_json(self) -> dict[str, Any]:
        return {
            "origin": self.origin,
            "output": self.output and self.output.hex(),
            "refused": self.refused,
            "cycles": self.cycles,
            "target": self.firmware.target.name,
            "variant": self.firmware.variant.name,
            "firmware": self.firmware.describe(),
        }


def run(
    *,
    key: Value,
    point: Value = BASE_POINT,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    seed: int | None = None,
    frozen_rng: bool = False,
    scope: str = "auto",
    serial: str | None = None,
    timing: str | None = None,
) -> RunResult:
    """Run one X25519 and count its cycles. On the default point, the output is the public key.

    A refusal by `validate` is a result. An output that differs from the reference's is a `RigError`.
    """
    inputs, _ = Plan("fixed", seed, key, point, frozen_rng).inputs(0, 1)
    chosen = choose_firmware(firmware, target, variant, validate, scope, serial)
    with open_rig(chosen, scope, serial=serial, timing=timing) as rig:
        replies = rig.run(inputs)
    status, cycles = int(replies.status[0]), int(replies.cycles[0]) if rig.counts_cycles else None
    if status in list(Status) and Status(status).is_refusal:
        return RunResult(rig.origin, chosen, None, checks.reason(status), cycles)
    checks.check_finished(inputs, replies)
    return RunResult(rig.origin, chosen, replies.outputs[0].tobytes(), None, cycles)
