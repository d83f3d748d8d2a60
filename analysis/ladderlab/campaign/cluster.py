"""Runs the pieces of a job on Dask workers.

A job is cut into ranges of trace or fault numbers, each of which gives the same result wherever and however
often it is run. So Dask may repeat the piece of a worker that died, and the whole equals a local run.
"""

from __future__ import annotations

import logging
import secrets
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import ladderlab
from ladderlab.core.errors import InputError, LadderlabError, RigError
from ladderlab.core.wording import names_flags, naming_flags, option
from ladderlab.rigs.scopes import chosen_scope

T = TypeVar("T")

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 120
"""How long a job waits while the cluster has no worker at all."""

_POLL_SECONDS = 0.5


def _version_probe() -> Callable[[], str | None]:
    # A nested function travels as code, so it also runs where ladderlab is missing.
    def installed_version() -> str | None:
        try:
            return __import__("ladderlab").__version__
        except ImportError:
            return None

    return installed_version


def _refuse_version(worker: str, theirs: str | None, ours: str) -> None:
    if theirs != ours:
        has = "has no ladderlab" if theirs is None else f"runs ladderlab {theirs}"
        raise RigError(f"{worker} {has}, and this is {ours}: install the same version on every worker")


def _run_piece(version: str, flags: bool, call: Callable[[], T]) -> T:
    """Runs on a worker.

    It checks the version again, since the worker may have joined after the first check.
    """
    _refuse_version("a worker", ladderlab.__version__, version)
    with naming_flags(flags):
        return call()


def _can_read(path: str) -> bool:
    return Path(path).is_file()


class Cluster:
    """A connection to a scheduler. Get one from `open_cluster`."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self.address = address

    def threads(self) -> int:
        """How many pieces can run at once. Waits for a first worker."""
        deadline = time.monotonic() + WORKERLESS_SECONDS
        while True:
            if self._client.status != "running":
                raise RigError(f"the connection to the scheduler at {self.address} was lost")
            with self._naming_failures():
                if count := sum(self._client.nthreads().values()):
                    return count
            if time.monotonic() > deadline:
                raise RigError(f"the cluster at {self.address} has had no worker for {WORKERLESS_SECONDS} s")
            time.sleep(_POLL_SECONDS)

    def on_every_worker(self, function: Callable[..., T], *arguments: Any) -> dict[str, T]:
        """The results of one short call, by the workers' addresses."""
        self.threads()
        with self._naming_failures():
            return self._client.run(function, *arguments)

    def map(self, function: Callable[..., T], pieces: Iterable[tuple[Any, ...]]) -> Generator[T, None, None]:
        """`function(*piece)` for each piece, in order. `function` is defined at the top of a module.

        Only a few pieces are under way at a time, so `pieces` may be lazy and results do not pile up.
        """
        pending: deque[Any] = deque()
        ahead = 2 * self.threads()
        try:
            for piece in pieces:
                # As one opaque object: Dask would look into tuples and lists among the arguments.
                call = partial(function, *piece)
                key = f"ladderlab-{uuid.uuid4().hex}"
                with self._naming_failures():
                    pending.append(
                        self._client.submit(_run_piece, ladderlab.__version__, names_flags(), call, key=key)
                    )
                while len(pending) >= ahead:
                    yield self._result(pending.popleft())
                    ahead = 2 * self.threads()
            while pending:
                yield self._result(pending.popleft())
        finally:
            for future in pending:
                future.release()

    def require_shared(self, folder: Path) -> None:
        """Refuse a `folder`, which need not exist yet, that some worker does not see under the same path."""
        existing = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())
        token = existing / f".shared-{secrets.token_hex(8)}"
        try:
            token.touch()
            seen = self.on_every_worker(_can_read, str(token))
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error
        finally:
            with suppress(OSError):
                token.unlink()
        if blind := [worker for worker, found in seen.items() if not found]:
            raise InputError(
                f"worker {blind[0]} does not see {folder.absolute()}: on a cluster, "
                "a capture must be on a file system that all workers share, under one path"
            )

    def _result(self, future: Any) -> Any:
        ended = threading.Event()
        try:
            future.add_done_callback(lambda _: ended.set())
            while not ended.wait(_POLL_SECONDS):
                self.threads()
            with self._naming_failures():
                return future.result()
        finally:
            future.release()

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        """Turns Dask's many errors, which have no common base, into a `RigError`. Ours pass unchanged."""
        try:
            yield
        except LadderlabError:
            raise
        except Exception as error:
            raise RigError(
                f"the cluster at {self.address} failed: {type(error).__name__}: {error}"
            ) from error


def _bad_address(address: object) -> InputError:
    return InputError(f"{option('cluster')} must be local or a scheduler's HOST:PORT, not {address!r}")


def _connect(address: str, jobs: int | None, stack: ExitStack) -> Any:
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise InputError(
            f'{option("cluster")} needs Dask. In a clone of ladderlab: pip install ".[cluster]"'
        ) from error

    if address == "local":
        local = LocalCluster(
            n_workers=jobs,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        return stack.enter_context(Client(stack.enter_context(local), set_as_default=False))
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise _bad_address(address) from error
    except (OSError, RuntimeError) as error:
        raise RigError(
            f"no Dask scheduler answers at {address}: check its address, and that it runs"
        ) from error
    stack.callback(client.close)
    return client


def scope_for(cluster: object, scope: str) -> str:
    """The scope to use. On a cluster that is the simulator."""
    if cluster is None:
        return scope
    if chosen_scope(scope) == "hardware":
        raise InputError(
            f"{option('cluster')} runs the simulator, not a board: drop it, or use {option('scope', 'sim')}"
        )
    return "sim"


@contextmanager
def open_cluster(address: str | Cluster | None, jobs: int | None = None) -> Iterator[Cluster | None]:
    """The cluster at `address`. `local` starts `jobs` processes on loopback; None gives None.

    A `Cluster` is passed through and left open, so that many jobs can share one.
    """
    if address is None or isinstance(address, Cluster):
        yield address
        return
    if not isinstance(address, str) or not address.strip():
        raise _bad_address(address)
    with ExitStack() as stack:
        cluster = Cluster(_connect(address.strip(), jobs, stack), address.strip())
        for worker, version in cluster.on_every_worker(_version_probe()).items():
            _refuse_version(f"worker {worker}", version, ladderlab.__version__)
        yield cluster
