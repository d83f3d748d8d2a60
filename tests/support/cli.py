"""Runs `cw` inside the test's process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from ladderlab.cli.main import run


@dataclass(frozen=True)
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        """All of stdout, which must be one JSON object."""
        return json.loads(self.out)


def cw(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    return Finished(int(status), out.getvalue(), err.getvalue())
