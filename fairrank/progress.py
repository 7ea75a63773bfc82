"""Progress and remarks, which go to standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Event, RLock, Thread
from typing import NamedTuple

from tqdm import tqdm

SECONDS_BEFORE_BAR = 2.0
SECONDS_BETWEEN_DRAWINGS = 0.5
SECONDS_BETWEEN_LINES = 10.0
"""In a log. The lines get rarer as the work goes on, so that hours of it take a page."""
ShareDone = Callable[[], float | None]
"""Says how much of a step is done, from 0 to 1, or None if that is not known."""

_quiet = ContextVar("quiet", default=False)
_display: ContextVar["_Display | None"] = ContextVar("display", default=None)


class _Bar(tqdm):
    # tqdm's own lock is one between processes, which would warn of a leak whenever a worker is stopped.
    _lock = RLock()
    monitor_interval = 0


def say(message: str) -> None:
    if sys.stderr and not _quiet.get():
        _Bar.write(message, file=sys.stderr)  # It goes above any bar.
        sys.stderr.flush()


@contextmanager
def silenced(quiet: bool) -> Iterator[None]:
    """With `quiet`, nothing is said or shown during the block."""
    token = _quiet.set(quiet)
    try:
        yield
    finally:
        _quiet.reset(token)


@contextmanager
def showing(label: str) -> Iterator[None]:
    """If the block takes long, shows a bar on a terminal or in a notebook, and plain lines elsewhere.

    The block must print nothing to standard output. Within another such block, it does nothing.
    """
    if _quiet.get() or _display.get():
        yield
        return
    display = _Display(label)
    token = _display.set(display)
    display.start()
    try:
        yield
    finally:
        _display.reset(token)
        display.ended.set()
        display.join()


@contextmanager
def step(share_done: ShareDone) -> Iterator[None]:
    """Tells whatever is `showing` how to find out how far the block has come."""
    display = _display.get()
    if display is None or display.step:
        yield
        return
    display.step = _Step(share_done, time.monotonic())
    try:
        yield
    finally:
        display.step = None


class _Step(NamedTuple):
    share_done: ShareDone
    started: float


class _Display(Thread):
    """It has a thread of its own, so that the clock goes on while the work is in one long call."""

    def __init__(self, label: str) -> None:
        super().__init__(daemon=True)
        self.step: _Step | None = None
        self.ended = Event()
        self._label = label
        self._began = time.monotonic()

    def run(self) -> None:
        with suppress(Exception):  # The work itself reports a closed stream or a lost Spark.
            if sys.stderr.isatty() or "ipykernel" in sys.modules:
                self._draw_bar()
            else:
                self._write_lines()

    def _draw_bar(self) -> None:
        if self.ended.wait(SECONDS_BEFORE_BAR):
            return
        with _Bar(desc=self._label, total=1, leave=False, dynamic_ncols=True, bar_format="{desc}") as bar:
            while not self.ended.is_set():
                bar.n, words = self._state()
                bar.bar_format = "{desc} |{bar:20}| " + words
                bar.refresh()
                self.ended.wait(SECONDS_BETWEEN_DRAWINGS)

    def _write_lines(self) -> None:
        while not self.ended.wait(max(SECONDS_BETWEEN_LINES, (time.monotonic() - self._began) / 10)):
            _, words = self._state()
            say(f"  {self._label}: {words}")

    def _state(self) -> tuple[float, str]:
        """The share of the present step that is done, and words for that and the time."""
        now = time.monotonic()
        words = f"{tqdm.format_interval(now - self._began)} so far"
        present = self.step
        share = present.share_done() if present else None
        if not (present and share):
            return 0, words
        left = (now - present.started) * (1 - share) / share
        return share, f"{words}, {share:.0%} of this step, about {tqdm.format_interval(left)} left"
