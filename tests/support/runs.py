"""Runs of our own firmware on the simulator."""

from dataclasses import replace
from functools import cache

import numpy as np

from ladderlab.firmware.build import build_firmware
from ladderlab.operations import x25519 as curve
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.base import SIMULATOR, Inputs
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.rig import SimulatedRig

BOARDS = ["stm32f4", "stm32f0", "xmega", "msp430"]


@cache
def built(target, variant, validate=False, field=None, curve=None):
    return build_firmware(target, variant, validate=validate, field=field, operation=load_operation(curve))


def rig(target, variant, validate=False, field=None, curve=None, **settings):
    return SimulatedRig(built(target, variant, validate, field, curve), jobs=1, **settings)


def as_rows(values):
    return np.array([list(value) for value in values], np.uint8)


def random_inputs(count, seed=0, keys=None, points=None):
    """Random keys, points on the curve and seeds, except for those given."""
    drawn = np.random.default_rng(seed).integers(0, 256, (4, count, 32), np.uint8)
    return Inputs(
        drawn[0] if keys is None else as_rows(keys),
        curve.random_points(drawn[1]) if points is None else as_rows(points),
        drawn[2],
        drawn[3],
    )


def open_rig(firmware, scope="auto", **settings):
    """The rig that a job with these options would get."""
    return RigSettings.choose({"scope": scope, **settings}, firmware).open(firmware)


def small_shards(**more):
    """The simulator's abilities, with shards of 32 traces."""
    return replace(SIMULATOR, shard_traces=32, **more)
