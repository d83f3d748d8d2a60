"""The operation of firmware that is run for its power trace alone: it answers with its key."""

from collections.abc import Mapping

import numpy as np

from ladderlab.core.arguments import parse_hex
from ladderlab.core.arrays import Rows
from ladderlab.core.operation import Buffer, KnownAnswer, Operation, Role, Value

_SIZE = 32
_KEY = bytes(range(_SIZE))


class _Echo(Operation):
    name = function = "exercise"
    title = "the calibration"
    buffers = (
        Buffer("out", _SIZE, "output"),
        Buffer("scalar", _SIZE, "secret"),
        Buffer("point", _SIZE, "public"),
    )
    base_point = bytes(_SIZE)
    extreme_keys = (_KEY,)
    known_answer = KnownAnswer(_KEY, base_point, _KEY, "its definition")

    def parse(self, role: Role, value: Value, what: str) -> bytes:
        return parse_hex(value, self.size(role), what)

    def draw(self, role: Role, random: Rows) -> Rows:
        return random

    def edge_cases(self, role: Role) -> Mapping[str, bytes]:
        return {}

    def reference(self, keys: Rows, points: Rows) -> Rows:
        return np.array(np.broadcast_arrays(keys, points)[0])


ECHO = _Echo()
