"""The embedded engine's processes, in which heavy steps run side by side."""

import gc
import os
import signal
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from importlib import import_module
from multiprocessing import resource_tracker
from threading import Thread
from typing import Any, NamedTuple, Self

import pyarrow as pa

from fairrank import storage
from fairrank.engines.pieces import Piece, Step, from_bytes, run_step, to_bytes

ENVIRONMENT = {
    # As in Spark's workers, so that a sum rounds alike on both engines.
    "OMP_NUM_THREADS": "1",
    # Freed memory is kept for the next array. Asking the kernel for it again took a fifth of a study's time.
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "268435456",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
IDLE_SECONDS = 60
LEAK_BYTES = 1_500_000_000
"""A worker that has grown by this much is replaced."""


class Parcel(NamedTuple):
    """A piece as bytes. Pickling a slice of a table would copy the whole table behind it."""

    name: str
    bucket: int
    content: pa.Buffer
    rows: int
    nbytes: int
    """Of the table."""

    @classmethod
    def of(cls, piece: Piece) -> Self:
        return cls(piece.name, piece.bucket, to_bytes(piece.table), len(piece.table), piece.table.nbytes)


class Workers:
    """A process for each core. They outlive a call, so that the next one in a notebook finds their imports made."""

    def __init__(self, count: int) -> None:
        self._count = count
        # The workers write the lake's files, so those that were started with other credentials are replaced.
        self._environment = ENVIRONMENT | dict(storage.cloud_variables())

    def start_importing(self, modules: Iterable[str]) -> None:
        for _ in range(self._count):
            self._submit(_import, modules)

    def run_step(self, step: Step, arguments: list[str], parcels: list[Parcel], bucket: int) -> list[Parcel]:
        """As `pieces.run_step`, in one of the processes."""
        return self._submit(_run_parcels, step, arguments, parcels, bucket).result()

    def kill(self) -> None:
        self._executor().shutdown(wait=False, kill_workers=True)

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        # Ctrl-C reaches every process of the terminal. Workers start with it blocked, so only this one reports it.
        executor = self._executor()
        resource_tracker.ensure_running()  # Starting it later would lift the block.
        blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return executor.submit(work, *arguments)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)

    def _executor(self) -> Any:
        from joblib.externals.loky import get_reusable_executor

        return get_reusable_executor(self._count, timeout=IDLE_SECONDS, initializer=_set_up, env=self._environment)


def _run_parcels(step: Step, arguments: list[str], parcels: list[Parcel], bucket: int) -> list[Parcel]:
    pieces = (Piece(parcel.name, bucket, from_bytes(parcel.content)) for parcel in parcels)
    return [Parcel.of(piece) for piece in run_step(step, arguments, pieces, bucket)]


def _import(modules: Iterable[str]) -> None:
    # What an import makes is never garbage, so the collector need look at it neither now nor later.
    gc.disable()
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()


def _set_up() -> None:
    from joblib.externals.loky import process_executor

    # At its own limit, loky takes the memory that is kept for the next array for a leak. Each worker that it then
    # starts has to import torch again. The limit has no public setting.
    process_executor._MAX_MEMORY_LEAK_SIZE = LEAK_BYTES
    _end_with_parent()


def _end_with_parent() -> None:
    """Makes a worker end when the job does. A scheduler may kill the job's first process alone."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    Thread(target=watch, args=[os.getppid()], daemon=True).start()
