"""Locks on a lake in a local folder. The kernel frees them when their process dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from fairrank.errors import UsageError
from fairrank.locations import local_path


@contextmanager
def lock(lake: str, name: str, shared: bool = False, refusal: str | None = None) -> Iterator[None]:
    """Waits for the lock, or refuses at once if given the words for it. Other file systems have no such lock."""
    root = local_path(lake)
    if root is None:
        yield
        return
    try:
        (root / "_locks").mkdir(parents=True, exist_ok=True)
        handle = (root / "_locks" / name).open("a+")
    except OSError as error:
        raise UsageError(f"Cannot write to the lake {lake}: {error.strerror}") from None
    with handle:
        try:
            fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise UsageError(refusal) from None
        yield


@contextmanager
def writing(lake: str, run_id: str) -> Iterator[None]:
    with (
        lock(lake, "lake", shared=True, refusal=f"erase or prune is at work on {lake}; try again when it has ended"),
        lock(lake, f"run-{run_id}", refusal=f"Another live process is working on the run {run_id}"),
    ):
        yield


@contextmanager
def removing(lake: str) -> Iterator[None]:
    with lock(lake, "lake", refusal=f"Another job is writing to {lake}; try again when it has ended"):
        yield
