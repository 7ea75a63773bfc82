"""Progress and remarks, which go to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_quiet = ContextVar("quiet", default=False)


def say(message: str) -> None:
    if not _quiet.get():
        print(message, file=sys.stderr, flush=True)


@contextmanager
def silenced(quiet: bool) -> Iterator[None]:
    """With `quiet`, `say` prints nothing during the block."""
    token = _quiet.set(quiet)
    try:
        yield
    finally:
        _quiet.reset(token)
