"""Virtual scopes that pass for attached ones, and that go wrong on request."""

from collections import deque

import numpy as np

from ladderlab.firmware.protocol import decode_frames
from ladderlab.rigs.virtual.scope import VirtualScope
from support.frames import ack
from support.frames import reply as output_frame

POINT_HEADER = bytes([1, 1, 32])


class FaultyScope(VirtualScope):
    """`faults` has an entry for each coming run: None, or the name of what goes wrong in it."""

    def __init__(self, firmware, model="Lite", serial="50203120", noise=1.0, **hidden):
        super().__init__(firmware, model, noise, seed=1, **hidden)
        self.sn, self.faults, self.log = serial, deque(), []
        self.is_open, self.is_plugged_in, self.erasures = False, True, 0
        erase = self._board.erase

        def counted():
            self.erasures += 1
            erase()

        self._board.erase = counted

    def blank(self):
        self._board.erase()
        self._board.start()
        self.erasures = 0
        return self

    def dis(self):
        self.is_open = False
        self._require_cable()

    def arm(self):
        self._require_cable()
        self.log.append("arm")
        super().arm()

    def capture(self, poll_done=False):
        self._require_cable()
        self.log.append("capture")
        return super().capture(poll_done)

    def _require_cable(self):
        if not self.is_plugged_in:
            import usb1

            raise usb1.USBErrorNoDevice

    def _deliver(self, data):
        self._require_cable()
        self.log.append(len(data))
        is_run = self._bootloader is None and data[1:4] == POINT_HEADER
        fault = self.faults.popleft() if is_run and self.faults else None
        if fault == "unplug":
            self.is_plugged_in = False
            self._require_cable()
        if fault == "bad request":
            data = data[:-2] + bytes([data[-2] % 255 + 1, 0])
        if fault == "reset":
            self._board.start()
        reply = super()._deliver(data)
        if fault == "hang":
            self._board.stop()
        if fault and self._taken is not None and fault != "spike":
            # Whoever keeps this trace will be seen to.
            self._taken[:] = 2**self._bits // 2 + 77
        return self._spoil(reply, fault)

    def _spoil(self, reply, fault):
        match fault:
            case "hang":
                return b""
            case "cut short":
                return reply[:-3]
            case "bad CRC":
                return reply[:-2] + bytes([reply[-2] % 255 + 1, 0])
            case "stale ack":
                return ack() + reply
            case "only a stale ack":
                return ack()
            case "stale output":
                return output_frame(bytes(range(32))) + ack() + reply
            case "wrong output":
                output = decode_frames(reply)[0].payload
                return output_frame(bytes([output[0] ^ 1]) + output[1:]) + ack()
            case "false refusal":
                return ack(0x22)
            case "missed trigger":
                self._taken = None
            case "short read":
                self._taken = self._taken[:-1]
            case "long trigger":
                vars(self.adc)["trig_count"] *= 2
            case "spike":
                self._taken[5] = 0
        return reply


def agreement(measured, simulated, step=1):
    """The share of samples that are their simulated twins, scaled, inverted and rounded to `step`."""
    measured, simulated = measured.ravel(), simulated.ravel()
    slope, offset = np.polyfit(simulated, measured, 1)
    assert slope < 0
    return np.mean(np.abs(slope * simulated + offset - measured) < 0.6 * step)
