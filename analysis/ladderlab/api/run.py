"""`cw run`."""

from ladderlab.campaign.run import RunResult, run_once
from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import PathLike
from ladderlab.core.operation import Value
from ladderlab.firmware.image import Firmware
from ladderlab.operations.x25519 import X25519


def run(
    *,
    key: Value,
    point: Value = X25519.base_point,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    seed: int | None = None,
    frozen_rng: bool = False,
    scope: str = "auto",
    serial: str | None = None,
    timing: str | None = None,
) -> RunResult:
    """Run one key agreement and count its cycles. The default point is the base point of its curve.

    On that point, the output is the public key.
    A refusal by `validate` is a result. An output that differs from the reference's is a `RigError`.
    """
    if point is not X25519.base_point:
        return run_once(Setup.choose(locals()))
    setup = Setup.choose(locals() | {"point": None})
    return run_once(setup.changed(point=setup.image.operation.base_point))
