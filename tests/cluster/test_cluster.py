"""Jobs on real Dask worker processes, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError, RigError
from ladderlab.campaign import cluster as clusters
from ladderlab.campaign.cluster import open_cluster
from support.captures import folder_bytes
from support.cli import cw
from support.models import model_file

OPTIONS = {"variant": "rand", "steps": "0:2", "seed": 1}


@pytest.fixture(scope="module", autouse=True)
def _dask(missing):
    if find_spec("distributed") is None:
        missing("dask[distributed]")


@contextmanager
def scheduler():
    from distributed import LocalCluster

    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=0, silence_logs=50, **options) as local:
        yield local


@contextmanager
def worker(local, folder, prelude=""):
    """A worker with nobody to restart it. `prelude` is code that runs first."""
    arguments = [local.scheduler_address, "--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
    arguments += ["--dashboard-address=127.0.0.1:0", f"--local-directory={folder}"]
    code = f"{prelude}\nfrom distributed.cli.dask_worker import main\nmain()"
    before = set(local.scheduler.workers)
    process = subprocess.Popen(
        [sys.executable, "-c", code, *arguments], cwd=folder, stderr=subprocess.DEVNULL
    )
    try:
        while not (joined := set(local.scheduler.workers) - before):
            assert process.poll() is None
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()
    while joined & set(local.scheduler.workers):
        time.sleep(0.05)


@pytest.fixture(scope="module")
def local(_dask, tmp_path_factory):
    with scheduler() as running, worker(running, tmp_path_factory.mktemp("worker")):
        yield running


def dying_in(method):
    """A prelude: the worker dies as by `kill -9`, in its first piece, after that piece's first batch."""
    module, owner, name = method.rsplit(".", 2)
    return (
        f"import os\nfrom {module} import {owner}\nworking = {owner}.{name}\n"
        f"{owner}.{name} = lambda *arguments: (working(*arguments), os._exit(9))"
    )


@pytest.mark.slow
def test_tvla_equals_a_local_run_though_a_worker_dies(local, tmp_path):
    options = {**OPTIONS, "traces": 3000, "order": 2}
    with worker(local, tmp_path, dying_in("ladderlab.assessments.tvla.sources.RigSource.add")) as doomed:
        spread = ladderlab.tvla(cluster=local.scheduler_address, **options)
        assert doomed.poll() == 9
    alone = ladderlab.tvla(**options)
    assert np.array_equal(spread.t, alone.t)
    assert spread.to_json() == alone.to_json()
    assert spread.leaks is False


@pytest.mark.slow
@pytest.mark.parametrize("named", [{"partition": "swap"}, {"partition": "key-byte:31"}, {"bivariate": True}])
def test_a_named_value_equals_a_local_run(named, local):
    options = {**OPTIONS, "traces": 300, **named}
    spread, alone = ladderlab.tvla(cluster=local.scheduler_address, **options), ladderlab.tvla(**options)
    assert (np.array_equal(spread.t, alone.t), spread.leaks) == (True, True)


@pytest.mark.slow
def test_a_capture_has_the_same_bytes_though_a_worker_dies(local, tmp_path):
    options = {**OPTIONS, "traces": 4000, "steps": "0:8"}
    with worker(local, tmp_path, dying_in("ladderlab.store.shards.Shard.write")) as doomed:
        ladderlab.capture(out=tmp_path / "spread", cluster=local.scheduler_address, **options)
        assert doomed.poll() == 9
    ladderlab.capture(out=tmp_path / "alone", **options)
    assert folder_bytes(tmp_path / "spread") == folder_bytes(tmp_path / "alone")
    on_workers = ladderlab.tvla(tmp_path / "spread", cluster=local.scheduler_address)
    assert on_workers.to_json() == ladderlab.tvla(tmp_path / "alone").to_json()


@pytest.mark.slow
def test_a_stopped_capture_opens_and_resumes_anywhere(local, tmp_path):
    options = {**OPTIONS, "traces": 3000, "steps": "0:8"}

    def interrupt(_label, done, _total):
        if done:
            raise KeyboardInterrupt

    ladderlab.capture(out=tmp_path / "whole", **options)
    for name, cluster in {"here": None, "there": local.scheduler_address}.items():
        with pytest.raises(KeyboardInterrupt):
            ladderlab.capture(
                out=tmp_path / name, cluster=local.scheduler_address, progress=interrupt, **options
            )
        assert 0 < len(ladderlab.open_capture(tmp_path / name)) < 3000
        ladderlab.capture(out=tmp_path / name, resume=True, cluster=cluster)
        assert folder_bytes(tmp_path / name) == folder_bytes(tmp_path / "whole")


def test_a_worker_needs_no_file_of_the_users_power_model(local, tmp_path):
    mine = model_file(tmp_path / "mine.toml")
    alone = ladderlab.capture(out=tmp_path / "alone", model=mine, traces=8, **OPTIONS)
    mine.unlink()
    shutil.copytree(alone.path, tmp_path / "spread", ignore=shutil.ignore_patterns("000000"))
    ladderlab.capture(out=tmp_path / "spread", resume=True, cluster=local.scheduler_address)
    assert folder_bytes(tmp_path / "spread") == folder_bytes(alone.path)


def test_faults_equal_a_local_run(local):
    options = {"faults": 120, "seed": 1}
    assert (
        ladderlab.fault(cluster=local.scheduler_address, **options).trials
        == ladderlab.fault(**options).trials
    )


def test_an_error_on_a_worker_reaches_the_user_as_it_is(local):
    with pytest.raises(InputError, match="refused the point"):
        ladderlab.tvla(cluster=local.scheduler_address, validate=True, point="01" + "00" * 31, **OPTIONS)


def test_a_worker_of_another_version_is_refused_even_if_it_joins_late(local, tmp_path):
    with (
        open_cluster(local.scheduler_address) as early,
        worker(local, tmp_path, "import ladderlab; ladderlab.__version__ = '0.0.1'"),
    ):
        finished = cw("tvla", "--cluster", local.scheduler_address)
        assert (finished.status, "runs ladderlab 0.0.1" in finished.err) == (3, True)
        with pytest.raises(RigError, match=r"runs ladderlab 0\.0\.1"):
            list(early.map(time.sleep, [(0.05,)] * 40))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prelude", "message"),
    [
        ("import sys; sys.modules['ladderlab'] = None", "has no ladderlab"),
        (
            "from ladderlab.rigs.sim import rig as s; load = s.probe_for\n"
            "s.probe_for = lambda model, noise, rate: load(model, 2 * noise, rate)",
            "simulates other traces",
        ),
    ],
)
def test_a_worker_with_another_install_is_refused(tmp_path, prelude, message):
    with scheduler() as own, worker(own, tmp_path, prelude), pytest.raises(RigError, match=message):
        ladderlab.tvla(cluster=own.scheduler_address, **OPTIONS)


@pytest.mark.slow
def test_a_folder_that_a_worker_cannot_see_is_refused_before_anything_is_written(local, tmp_path):
    blind = "from ladderlab.campaign import cluster as c; real = c.Path; c.Path = lambda _: real('absent')"
    with worker(local, tmp_path, blind), pytest.raises(InputError, match="does not see"):
        ladderlab.capture(out=tmp_path / "capture", cluster=local.scheduler_address, **OPTIONS)
    assert not (tmp_path / "capture").exists()
    assert not list(tmp_path.glob(".shared*"))


def test_an_unreachable_scheduler_and_a_bad_address_are_named(monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        finished = cw("tvla", "--cluster", f"127.0.0.1:{ours.getsockname()[1]}")
    assert (finished.status, "no Dask scheduler answers" in finished.err) == (3, True)
    for address in ("", "nonsense://127.0.0.1:1", "127.0.0.1:port"):
        finished = cw("tvla", "--cluster", address)
        assert (finished.status, "local or a scheduler" in finished.err) == (2, True)


def test_a_cluster_without_workers_is_an_error_and_not_a_hang(monkeypatch):
    monkeypatch.setattr(clusters, "WORKERLESS_SECONDS", 0.3)
    with scheduler() as empty, pytest.raises(RigError, match="no worker"):
        ladderlab.tvla(cluster=empty.scheduler_address, **OPTIONS)


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_losing_the_last_worker_or_the_scheduler_is_an_error_and_not_a_hang(tmp_path, monkeypatch, lost):
    monkeypatch.setattr(clusters, "WORKERLESS_SECONDS", 1)
    with scheduler() as own, worker(own, tmp_path) as process, open_cluster(own.scheduler_address) as cluster:
        results = cluster.map(time.sleep, [(0.2,)] * 50)
        next(results)
        process.kill() if lost == "worker" else own.close()
        with pytest.raises(RigError, match=own.scheduler_address):
            list(results)


@pytest.mark.slow
def test_local_starts_workers_on_loopback_only_and_ends_them():
    import psutil

    with open_cluster("local", 2) as cluster:
        processes = [psutil.Process(pid) for pid in cluster.on_every_worker(os.getpid).values()]
        assert len(processes) == 2
        sockets = [each for process in (psutil.Process(), *processes) for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert not any(process.is_running() for process in processes)


@pytest.mark.slow
def test_the_command_prints_only_its_result_on_a_local_cluster():
    arguments = ["tvla", "--variant", "rand", "--steps", "0:1", "--seed", "1", "--json"]
    command = [sys.executable, "-m", "ladderlab", *arguments, "--cluster", "local", "--jobs", "2"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert finished.stdout == cw(*arguments).out
    assert all(line.startswith(("Simulating", "Control")) for line in finished.stderr.splitlines())
