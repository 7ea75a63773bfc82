"""Turns a request to stop into an exception, so that a job can record why it ended."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fairrank.errors import FairrankError, explained

SIGNALS = {signal.SIGINT: "Ctrl-C (SIGINT)", signal.SIGTERM: "SIGTERM", signal.SIGHUP: "SIGHUP"}
LAUNCHER_PIPE = "FAIRRANK_SIGNALS"
"""Under `fairrank submit`, names the pipe through which the launcher passes its signals on."""
REPEAT_SECONDS = 3
"""One request often arrives twice, by the process and by its group. A later one ends the process at once."""
FINALISER_SECONDS = 0.05
"""Time for a finaliser to end, before the interruption that it swallowed is raised again."""
SIGNAL_EXIT_BASE = 128
"""As in a shell, a process that a signal ended exits with this plus the signal's number."""


@dataclass
class _Request:
    """What is known of the request to stop this process."""

    first_signal: int | None = None
    raised_at: float | None = None
    """When it was raised as KeyboardInterrupt, by the monotonic clock."""

    def note(self, signal_number: int) -> None:
        if self.first_signal is None:
            self.first_signal = signal_number


_request = _Request()


class Stopped(FairrankError):
    """The job was ended by a signal."""

    def __init__(self, number: int) -> None:
        super().__init__(f"The job was stopped by {SIGNALS[signal.Signals(number)]}")
        self.exit_code = SIGNAL_EXIT_BASE + number


def requested() -> bool:
    """Says whether a signal has asked this process to stop."""
    return _request.first_signal is not None


def cause_of(error: BaseException) -> FairrankError:
    """Returns why the job ended, in words that are safe to show.

    A signal comes first, because some libraries turn an interruption into an error of their own.
    """
    if _request.first_signal is not None:
        return Stopped(_request.first_signal)
    if isinstance(error, KeyboardInterrupt):
        return Stopped(signal.SIGINT)
    return explained(error)


@contextmanager
def on_signals() -> Iterator[None]:
    """Makes each signal during the block raise KeyboardInterrupt, which libraries let through and tidy up after."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Python gives signals to the main thread alone.
        return
    previous_handlers = {}
    for number in handled():
        previous_handlers[number] = signal.signal(number, _interrupt)
    previous_hook = sys.unraisablehook

    def interrupt_again(unraisable: Any) -> None:
        # Python drops an exception that is raised inside a finaliser.
        if requested() and unraisable.exc_type is KeyboardInterrupt:
            _request.raised_at = None
            threading.Timer(FINALISER_SECONDS, _interrupt_main_thread).start()
        else:
            previous_hook(unraisable)

    sys.unraisablehook = interrupt_again
    try:
        if pipe := os.environ.pop(LAUNCHER_PIPE, None):
            threading.Thread(target=_follow_launcher, args=[pipe], daemon=True).start()
        yield
    finally:
        sys.unraisablehook = previous_hook
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
        _request.first_signal = None
        _request.raised_at = None


def handled() -> list[signal.Signals]:
    """Returns the signals that are requests to stop. Under nohup, a hang-up is none."""
    numbers = list(SIGNALS)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)
    return numbers


def leave_to_prompt() -> None:
    """Gives the signals their usual meaning. At a prompt, Ctrl-C only drops the line, and no run has to be recorded."""
    for number in handled():
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


def _interrupt(number: int, _frame: object) -> None:
    """Handles a signal. The first raises KeyboardInterrupt, and one that comes much later ends the process."""
    _request.note(number)
    if _request.raised_at is None:
        _request.raised_at = time.monotonic()
        logging.disable()  # py4j logs a traceback for each call that is cut short.
        raise KeyboardInterrupt
    if time.monotonic() > _request.raised_at + REPEAT_SECONDS:
        os._exit(SIGNAL_EXIT_BASE + number)


def _interrupt_main_thread() -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _follow_launcher(pipe: str) -> None:
    """Acts on the signals that the launcher passes on, one byte each. If the launcher is killed, so is this process."""
    try:
        read_end = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        os.set_blocking(read_end, True)
        os.unlink(pipe)  # noqa: PTH108  Tells the launcher that somebody listens.
        while byte := os.read(read_end, 1):
            _request.note(ord(byte))
            _interrupt_main_thread()
    finally:
        os.kill(os.getpid(), signal.SIGKILL)
