"""Hides the Rust panic that deltalake's threads print, straight to the process's standard error, when a write fails."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock

STDERR = 2
MOST_BYTES = 1 << 20
"""More than a pipe holds, so one read empties it."""

_lock = Lock()
_threads_inside = 0
_diversion = ExitStack()


@contextmanager
def unprinted() -> Iterator[None]:
    """Keeps a panic during the block off standard error.

    Several threads may be inside at once. The first diverts standard error, and the last puts it back.
    """
    global _threads_inside
    with _lock:
        if _threads_inside == 0:
            _diversion.enter_context(_diverted_stderr())
        _threads_inside += 1
    try:
        yield
    finally:
        with _lock:
            _threads_inside -= 1
            if _threads_inside == 0:
                _diversion.close()


@contextmanager
def _diverted_stderr() -> Iterator[None]:
    """Collects what is printed to standard error, and passes it on afterwards unless it holds a panic."""
    # A pipe, since the disk may be full. Nothing waits when the pipe is full too.
    read_end, write_end = os.pipe()
    os.set_blocking(read_end, False)
    os.set_blocking(write_end, False)
    real_stderr = os.dup(STDERR)
    try:
        os.dup2(write_end, STDERR)
        yield
    finally:
        os.dup2(real_stderr, STDERR)
        with suppress(OSError):  # Nothing was printed, or standard error is closed.
            printed = os.read(read_end, MOST_BYTES)
            if b"panicked at" not in printed:
                os.write(STDERR, printed)
        for descriptor in (read_end, write_end, real_stderr):
            os.close(descriptor)
