"""A simulated board at the end of a serial line."""

import struct

from ladderlab.rigs.sim.engine import Outcomes
from ladderlab.rigs.sim.simulator import Simulator
from support.frames import frame
from support.runs import built


def connect(target, variant="base"):
    """A function that sends bytes to a booted board and gives its answer."""
    simulator = Simulator(built(target, variant))
    live = simulator.live()

    def send(data):
        outcome = Outcomes(*live.exchange(data, simulator.limit))
        assert not outcome.failures
        return outcome.replies[0, : outcome.lengths[0]].tobytes()

    send.machine = live
    return send


def window(mode, first, last):
    return frame(ord("t"), 0, payload=struct.pack("<BHH", mode, first, last))
