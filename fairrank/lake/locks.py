"""Who may work on a lake at once. In a folder these are the kernel's file locks, and elsewhere leases.

Any number of jobs may write, each to its own run. `erase`, `prune` and a migration need the lake to themselves.
A writer takes its run's lock and then looks for a remover. A remover takes the lake's lock and then looks for writers.
So of two that start together, at least one sees the other.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock, Timeout

from fairrank.errors import UsageError
from fairrank.lake.leases import Claims, Lease
from fairrank.locations import local_path, needs_hadoop

LAKE_LOCK = "lake"
RUN_LOCK_PREFIX = "run-"
PATIENCE_TO_TAKE = 0.5
"""Seconds to wait for a run's or the lake's lock, which another job may hold for a moment just to look."""
PATIENCE_TO_LOOK = 2
"""Seconds that a writer waits for a remover, which may be about to withdraw because it has seen the writer."""
LEAST_ATTEMPTS = 3
"""Two that claim a lease at the same moment both withdraw, so one failure says little."""
SHORTEST_ATTEMPT_SECONDS = 0.2
LONGEST_BACKOFF = 5
"""A pause between two attempts lasts at most this many times as long as an attempt."""

through_spark: dict[str, Claims] = {}
"""For each lake whose files the driver cannot reach, its way to the claims."""
_held_leases: list[tuple[str, Lease]] = []
"""The leases of this process, each after its lake's location."""


def table_lock(lake: str, name: str) -> AbstractContextManager[object]:
    """Holds one table's lock, and waits for it as long as it takes."""
    return _lock(lake, f"table-{name}")


@contextmanager
def committing(lake: str, name: str) -> Iterator[None]:
    """Guards one commit to a table.

    Spark has no atomic put-if-absent on a local disk or S3, so two commits could take one version. HDFS has one, and
    needs no lock.
    """
    with nullcontext() if needs_hadoop(lake) else table_lock(lake, name):
        require(lake)
        yield
        require(lake)


@contextmanager
def writing(lake: str, run_id: str) -> Iterator[None]:
    """Holds a run's lock. Fails if another process has it, or if a remover is at work."""
    run_is_busy = f"Another live process is working on the run {run_id}"
    lake_is_busy = f"erase or prune is at work on {lake}; try again when it has ended"
    with _lock(lake, RUN_LOCK_PREFIX + run_id, run_is_busy, PATIENCE_TO_TAKE) as lease:
        if lease is None:
            _require_free(lake, LAKE_LOCK, lake_is_busy, PATIENCE_TO_LOOK)
        elif not _keep_trying(lambda: not lease.others(LAKE_LOCK), PATIENCE_TO_LOOK):
            raise _busy_lease(lake_is_busy, lease)
        yield


@contextmanager
def removing(lake: str) -> Iterator[None]:
    """Holds the whole lake's lock. Fails if any other job is writing."""
    lake_is_busy = f"Another job is writing to {lake}; try again when it has ended"
    with _lock(lake, LAKE_LOCK, lake_is_busy, PATIENCE_TO_TAKE) as lease:
        if folder := local_path(lake):
            for run_lock in (folder / "_locks").glob(f"{RUN_LOCK_PREFIX}*"):
                _require_free(lake, run_lock.name, lake_is_busy)
        if lease and any(name.startswith(RUN_LOCK_PREFIX) for name in lease.others()):
            raise _busy_lease(lake_is_busy, lease)
        yield


def require(lake: str) -> None:
    """Fails if this process has lost a lease on the lake. Call it before a change that is safe only under the lock."""
    for location, lease in list(_held_leases):
        if location == lake:
            lease.require()


def _require_free(lake: str, name: str, busy_message: str, patience: float = 0) -> None:
    """Fails if somebody holds a file lock. The only way to find out is to take it."""
    with _lock(lake, name, busy_message, patience):
        pass


def _lock(
    lake: str, name: str, busy_message: str | None = None, patience: float = 0
) -> AbstractContextManager[Lease | None]:
    """Waits for the lock and holds it. With `busy_message`, fails with that after `patience` seconds instead.

    Gives the lease, if the lock is one.
    """
    if not lake:
        return nullcontext()  # A lake in memory has one user.
    folder = local_path(lake)
    if folder is None:
        return _leased(lake, name, busy_message, patience)
    return _file_lock(lake, folder / "_locks" / name, busy_message, patience)


@contextmanager
def _leased(lake: str, name: str, busy_message: str | None, patience: float) -> Iterator[Lease]:
    lease = Lease(through_spark.get(lake) or Claims(lake), name)
    if not _keep_trying(lease.acquire, patience if busy_message else float("inf")):
        raise _busy_lease(str(busy_message), lease)
    _held_leases.append((lake, lease))
    try:
        yield lease
    finally:
        _held_leases.remove((lake, lease))
        lease.release()


@contextmanager
def _file_lock(lake: str, file: Path, busy_message: str | None, patience: float) -> Iterator[None]:
    # Everyone may write the file, since several accounts can share a lake.
    lock = FileLock(file, timeout=patience if busy_message else -1, mode=0o666)
    try:
        lock.acquire()
    except Timeout:
        raise UsageError(busy_message) from None
    except OSError as error:
        raise UsageError(f"Cannot write to the lake {lake}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def _keep_trying(attempt: Callable[[], bool], patience: float) -> bool:
    """Repeats the attempt until it succeeds or `patience` seconds have passed, and returns whether it succeeded."""
    deadline = time.monotonic() + patience
    failures = 0
    while True:
        began = time.monotonic()
        if attempt():
            return True
        failures += 1
        if failures >= LEAST_ATTEMPTS and time.monotonic() > deadline:
            return False
        # The pause is random, so that two contenders fall out of step.
        attempt_seconds = max(SHORTEST_ATTEMPT_SECONDS, time.monotonic() - began)
        time.sleep(random.random() * min(failures, LONGEST_BACKOFF) * attempt_seconds)


def _busy_lease(busy_message: str, lease: Lease) -> UsageError:
    return UsageError(f"{busy_message}. The lock of a job that died frees itself in {lease.seconds} seconds.")
