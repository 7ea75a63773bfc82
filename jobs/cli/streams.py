"""Standard output and error, as streams that say which of them could not be written, and why."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from fairrank.errors import FairrankError

STDOUT = "standard output"


class OutputClosed(FairrankError):
    """Whoever read the result has gone, as `head` does. The work itself is done by then."""


class _NamedStream:
    """Wraps a text stream, and turns a failure to write into an error that names it."""

    def __init__(self, stream: TextIO, label: str) -> None:
        self._stream = stream
        self._label = label

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            return self._stream.write(text)
        except OSError as error:
            raise self._failure(error) from None

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> FairrankError:
        # Later writes go nowhere, or reporting this failure would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        if not isinstance(error, BrokenPipeError):
            return FairrankError(f"Could not write to {self._label}: {error.strerror}")
        kind = OutputClosed if self._label == STDOUT else FairrankError
        return kind(f"Could not write to {self._label}: its pipe was closed")


@contextmanager
def named_streams() -> Iterator[None]:
    """Puts such streams in place of standard output and error during the block."""
    # Python has no stream for one that was closed before it started.
    with Path(os.devnull).open("w") as nowhere:
        stdout: Any = _NamedStream(sys.stdout or nowhere, STDOUT)
        stderr: Any = _NamedStream(sys.stderr or nowhere, "standard error")
        with redirect_stdout(stdout), redirect_stderr(stderr):
            yield
