"""Real processes, stopped in the ways that real captures are."""

import errno
import itertools
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import ladderlab
from ladderlab.rigs.sim.rig import SimulatedRig
from support.captures import folder_bytes
from support.cli import cw
from support.runs import small_shards

OPTIONS = ["--variant", "rand", "--traces", "100", "--steps", "0:1", "--seed", "3"]

# Small shards, and a writer that waits before it commits its third, so that a test knows where it is.
STALLING = """
import sys, time, pathlib
from ladderlab.campaign import recording
from ladderlab.cli.main import main
from dataclasses import replace
from ladderlab.rigs.sim.rig import SimulatedRig
SimulatedRig.abilities = replace(SimulatedRig.abilities, shard_traces=32)
recording._MAX_BATCH_TRACES = 32
record = recording.Campaign.record
def stalling(campaign, rows, total):
    for _ in range(1200 * (rows.start == 64)):
        time.sleep(0.05)
    return record(campaign, rows, total)
recording.Campaign.record = stalling
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or resource limits")


@pytest.fixture
def unbroken(tmp_path, monkeypatch):
    monkeypatch.setattr(SimulatedRig, "abilities", small_shards())
    assert cw("capture", *OPTIONS, "--out", tmp_path / "unbroken").status == 0
    return ladderlab.open_capture(tmp_path / "unbroken")


@pytest.fixture
def stalled(tmp_path):
    out = tmp_path / "stopped"
    command = [sys.executable, "-c", STALLING, "capture", *OPTIONS, "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (out / "shards" / "000001").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            yield process, out
        finally:
            process.kill()


def check_resumes(out, unbroken, *options):
    if (out / "capture.json").exists():
        partial = ladderlab.open_capture(out)
        assert np.array_equal(partial.traces, unbroken.traces[: len(partial)])
    finished = cw("capture", "--resume", "--out", out, *options)
    assert finished.status == 0, finished.err
    assert folder_bytes(out) == folder_bytes(unbroken.path)


def test_a_second_writer_is_refused_and_a_killed_one_resumed(stalled, unbroken):
    process, out = stalled
    for options in (["--resume"], OPTIONS):
        second = cw("capture", "--out", out, *options)
        assert second.status == 2
        assert "another process is writing" in second.err
    process.kill()
    process.wait()
    assert "Unfinished: 64 of 100 traces" in cw("info", out).out
    check_resumes(out, unbroken)


@posix_only
def test_ctrl_c_says_how_to_go_on(stalled, unbroken):
    process, out = stalled
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (
        process.stderr.read()
        == f"cw: interrupted. 64 of 100 traces are saved. To go on: cw capture --resume --out {out}\n"
    )
    check_resumes(out, unbroken)


@pytest.mark.slow
def test_a_disk_that_fills_at_any_file_leaves_a_capture_that_resumes(tmp_path, unbroken, monkeypatch):
    sync = os.fsync
    for failing in itertools.count():
        calls, out = itertools.count(), tmp_path / str(failing)

        def filling(descriptor, failing=failing, calls=calls):
            if os.path.isfile(descriptor) and next(calls) >= failing:
                os.ftruncate(descriptor, 10)
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            finished = cw("capture", *OPTIONS, "--out", out)
        if finished.status == 0:
            break
        assert finished.status == 3
        assert "the disk is full" in finished.err
        check_resumes(out, unbroken, *OPTIONS)
    assert failing == 4 + 4 * 3


def test_a_half_written_shard_is_ignored_then_replaced(tmp_path, unbroken):
    out = tmp_path / "c"
    cw("capture", *OPTIONS, "--out", out)
    (out / "shards" / "000003" / "traces.npy").write_bytes(b"torn")
    (out / "shards" / "000003").rename(out / "shards" / "000003.partial")
    assert len(ladderlab.open_capture(out)) == 96
    check_resumes(out, unbroken)


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(
    "options", [["--traces", "40000"], ["--target", "xmega", "--steps", "all", "--traces", "40"]]
)
def test_memory_stays_under_1_gb_for_a_larger_capture(tmp_path, options):
    # A process inherits its parent's peak, so a small one stands between this one and the capture.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    capture = [sys.executable, "-m", "ladderlab", "capture", *options, "--out", tmp_path / "c"]
    peak = int(subprocess.check_output([sys.executable, "-c", launcher, *capture]))
    stored = ladderlab.open_capture(tmp_path / "c").traces.nbytes
    for file in tmp_path.rglob("traces.npy"):
        file.unlink()
    assert peak * (1 if sys.platform == "darwin" else 1024) < 0.8e9 < stored
