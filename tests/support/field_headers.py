"""Reads the comment that opens each assembly routine: its prototype, clobbers and cycle cost."""

import re
from typing import NamedTuple

from ladderlab.firmware import toolchain
from ladderlab.firmware.catalog import load_target

_HEADER = re.compile(r"/\* \w+ (\w+)\((.*)\)\n(?: \*.*\n)*? \* Clobbers: (.*)\n \* Cycles: (.*)")


class Header(NamedTuple):
    parameters: int
    clobbers: str
    cycles: dict
    """By timing."""


def routine_headers(target, field):
    """By routine, from the target's assembly and from what its generators print."""
    target = load_target(target)
    return headers_in(map(target.find, target.fields[field]))


def headers_in(sources):
    headers = {}
    for source in sources:
        text = (toolchain.generate(source) if source.suffix == ".py" else source).read_text("utf-8")
        for name, parameters, clobbers, costs in _HEADER.findall(text):
            cycles = {timing: int(count) for count, timing in re.findall(r"(\d+) \((\S+)\)", costs)}
            headers[name] = Header(parameters.count(",") + 1, clobbers, cycles)
    return headers
