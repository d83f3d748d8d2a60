"""Imports, exports and plots that are killed, or whose disk fills or is slow to let go of a file."""

import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import ladderlab
from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.scratch import scratch_folder
from support.cli import cw

TRACES = np.arange(60, dtype=np.int16).reshape(6, 10)

# Signals itself at the given rename, which is how every step of these commands is committed.
SIGNALLING = """
import itertools, os, sys
from ladderlab.cli.main import main
number, at, calls, replace = int(sys.argv.pop(1)), int(sys.argv.pop(1)), itertools.count(), os.replace
def signalling(*paths):
    if next(calls) == at:
        os.kill(os.getpid(), number)
    replace(*paths)
os.replace = signalling
main()
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or resource limits")


def signalled(number, at, *arguments):
    command = [sys.executable, "-c", SIGNALLING, *map(str, (int(number), at, *arguments))]
    return subprocess.run(command, capture_output=True, text=True, check=False).returncode


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def capture(tmp_path):
    return ladderlab.import_traces(TRACES, out=tmp_path / "capture")


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGTERM", 143)])
@pytest.mark.parametrize("at", [0, 1])
def test_a_killed_import_is_run_again(tmp_path, name, status, at):
    np.save(tmp_path / "in.npy", TRACES)
    arguments = ("import", tmp_path / "in.npy", "--out", tmp_path / "out")
    assert signalled(signal.Signals[name], at, *arguments) == status
    assert name == "SIGKILL" or not any(each.startswith(".") for each in names_in(tmp_path))
    assert cw(*arguments).status == 0
    assert names_in(tmp_path) == ["in.npy", "out"]
    assert np.array_equal(ladderlab.open_capture(tmp_path / "out").traces, TRACES)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("at", [0, 1])
def test_a_killed_export_of_two_paths_is_run_again(capture, tmp_path, at):
    arguments = ("export", capture.path, "--out", tmp_path / "p.cwp")
    assert signalled(signal.SIGKILL, at, *arguments) == -9
    assert cw(*arguments).status == 0
    assert names_in(tmp_path) == ["capture", "p.cwp", "p_data"]
    assert np.array_equal(ladderlab.import_traces(tmp_path / "p.cwp", out=tmp_path / "back").traces, TRACES)


def test_a_whole_import_that_lost_its_shards_is_not_overwritten(capture):
    (capture.path / "shards").rename(capture.path.parent / "elsewhere")
    with pytest.raises(InputError, match="never overwritten"):
        ladderlab.import_traces(TRACES, out=capture.path)


def test_only_abandoned_scratch_folders_are_removed(tmp_path):
    for name in (".ladderlab-import-old", ".ladderlab-import-new", ".ladderlab-notes"):
        (tmp_path / name).mkdir()
    for name in (".ladderlab-import-old", ".ladderlab-notes"):
        os.utime(tmp_path / name, (time.time() - 2 * 86400,) * 2)
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path):
        assert first.is_dir()
    assert names_in(tmp_path) == [".ladderlab-import-new", ".ladderlab-notes"]


@pytest.mark.parametrize(("flag", "name"), [("--save", "t.npy"), ("--plot", "t.svg")])
def test_a_full_disk_leaves_the_older_file(tmp_path, monkeypatch, flag, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    noise = np.random.default_rng(1).normal(size=(40, 10))
    made = ladderlab.import_traces(noise, out=tmp_path / "capture", groups=np.arange(40) % 2)
    (tmp_path / name).write_bytes(b"older")
    monkeypatch.setattr(os, "fsync", full)
    done = cw("tvla", made.path, flag, tmp_path / name)
    assert (done.status, "the disk is full" in done.err) == (3, True)
    assert ((tmp_path / name).read_bytes(), names_in(tmp_path)) == (b"older", ["capture", name])


def test_a_rename_is_tried_again_while_a_scanner_holds_the_file(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def held(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", held)
    files.write_whole(tmp_path / "file", b"content")
    assert ((tmp_path / "file").read_bytes(), refusals) == (b"content", [])
