"""Reads a command's flags from its help."""

import re

from support.cli import cw

# A flag that a description merely mentions is indented further.
_OPTION = re.compile(r"^ {1,8}(-[\w-]+(?:, -[\w-]+)*)( \S)?", re.MULTILINE)


def flags_of(command):
    """For each flag of `cw COMMAND`, whether it takes a value."""
    finished = cw(*command.split()[1:], "--help")
    assert finished.status == 0, finished.err
    return {flag: bool(value) for names, value in _OPTION.findall(finished.out) for flag in names.split(", ")}
