"""Virtual scopes that pass for attached ones, and that go wrong on request."""

from collections import deque

import numpy as np

from ladderlab.firmware.protocol import decode_frames
from support.frames import ack
from support.frames import reply as output_frame

POINT_HEADER = bytes([1, 1, 32])
SERIAL = "50203120374a38503230343139313a3b"


class FaultyScope:
    """A virtual `device` with a record of what it was asked, and with faults.

    `faults` has an entry for each coming run: None, or the name of what goes wrong in it. `log` has "arm",
    "capture" for each trigger that was seen, and the size of each write to the board.
    """

    def __init__(self, firmware, model="Lite", serial=SERIAL, noise=1.0, **hidden):
        from ladderlab.rigs.virtual.scope import make_device

        device = self.device = make_device(firmware, model, noise, seed=1, **hidden)
        self.board, self.sn, device.serial = device.board, serial, serial.lower()
        self.faults, self.log, self.erasures = deque(), [], 0
        self.pdic_levels = set()
        self._fault = None
        for owner, name in [
            *((device, name) for name in ("arm", "deliver", "keep")),
            (device.board, "erase"),
            (device.connector, "drive"),
        ]:
            self._wrap(owner, name)

    def _wrap(self, owner, name):
        inner, outer = getattr(owner, name), getattr(self, f"_{name}")
        setattr(owner, name, lambda *arguments, **named: outer(inner, *arguments, **named))

    def blank(self):
        self.board.erase()
        self.board.start()
        self.erasures = 0
        return self

    def _erase(self, erase):
        self.erasures += 1
        erase()

    def _drive(self, drive, **levels):
        self.pdic_levels.add(levels.get("pdic"))
        drive(**levels)

    def _arm(self, arm):
        self.log.append("arm")
        arm()

    def _keep(self, keep, run):
        self.log.append("capture")
        fault, codes = self._fault, run.codes
        if fault == "spike":
            codes[5] = 0
        elif fault:
            # Whoever keeps this trace will be seen to.
            codes[:] = 2 ** self.device.acquisition().bits // 2 + 77
        if fault == "short read":
            run = run._replace(codes=codes[:-6])
        if fault == "long trigger":
            run = run._replace(high=2 * run.high)
        if fault != "missed trigger":
            keep(run)

    def _deliver(self, deliver, data):
        self.log.append(len(data))
        is_run = not self.device.connector.is_in_bootloader and data[1:4] == POINT_HEADER
        fault = self._fault = self.faults.popleft() if is_run and self.faults else None
        if fault == "unplug":
            self.device.unplug()
            return b""
        if fault == "bad request":
            data = data[:-2] + bytes([data[-2] % 255 + 1, 0])
        if fault == "reset":
            self.board.start()
        reply = deliver(data)
        if fault == "hang":
            self.board.stop()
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
        return reply


def agreement(measured, simulated, step=1):
    """The share of samples that are their simulated twins, scaled, inverted and rounded to `step`."""
    measured, simulated = measured.ravel(), simulated.ravel()
    slope, offset = np.polyfit(simulated, measured, 1)
    assert slope < 0
    return np.mean(np.abs(slope * simulated + offset - measured) < 0.6 * step)
