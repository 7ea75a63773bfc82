"""Noticing that an input changed while it was read, which would mix two exports or cut one short."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import psutil

from fairrank.errors import InputError
from fairrank.locations import local_path
from fairrank.storage import File

QUIET_SECONDS = 2.0
"""A file must have been left alone this long. Only a job whose input is younger than that waits."""
RECENT_SECONDS = 3600
"""Only for a younger file is it worth looking through the machine's processes for a writer."""
CLOCK_STEP_MS = 1000
"""Stores give one file's time to the second in some answers, and to the millisecond in others."""
ADVICE = "Run the command again when the export is complete."


class Watch:
    """Remembers each input as it was first seen, so that its fingerprint and its rows come from the same thing."""

    def __init__(self) -> None:
        self._listings: dict[str, Sequence[File]] = {}
        self._checks: list[Callable[[], None]] = []
        self._quiet_at = 0.0
        """When, by the monotonic clock, every listed file will have been left alone for long enough."""

    def files(self, location: str, list_files: Callable[[str], Sequence[File]]) -> Sequence[File]:
        """Returns the files at a location as they were first listed, and has them listed again after the reading."""
        if location not in self._listings:
            files = list_files(location)
            _refuse_open_files(files)
            self._listings[location] = files
            self._checks.append(lambda: _require_same_files(files, list_files(location)))
            # A store's clock may be ahead of ours.
            youngest_age = max(0.0, min(map(_age, files), default=QUIET_SECONDS))
            self._quiet_at = max(self._quiet_at, time.monotonic() + QUIET_SECONDS - youngest_age)
        return self._listings[location]

    def table(self, name: str, digest: Callable[[], str]) -> str:
        """Returns the digest of a table that has no versions, and has it compared after the reading."""
        first_digest = digest()

        def check() -> None:
            if digest() != first_digest:
                refuse(name)

        self._checks.append(check)
        return first_digest

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Wraps the reading of a job's inputs. At the end it refuses any that has changed, and forgets them all."""
        try:
            yield
        except Exception:
            self._check()  # A file that changed may look damaged, and the change is the better explanation.
            raise
        else:
            time.sleep(max(0.0, self._quiet_at - time.monotonic()))
            self._check()
        finally:
            self._listings.clear()
            self._checks.clear()

    def _check(self) -> None:
        for check in self._checks:
            check()


def require_as_listed(listed: File, now: File | None) -> None:
    """Refuses a file that a worker finds gone or changed.

    Spark reads a file again if it loses an executor, which can be long after the driver's check.
    """
    if now is None or now.size != listed.size or now.modified > listed.modified + CLOCK_STEP_MS:
        refuse(listed.name)


def refuse(name: str, change: str = "changed") -> NoReturn:
    raise InputError(f"{name}: it {change} while the input was being read. {ADVICE}")


def _require_same_files(before: Sequence[File], now: Sequence[File]) -> None:
    names_before = {file.name for file in before}
    names_now = {file.name for file in now}
    if removed := names_before - names_now:
        refuse(min(removed), "was removed")
    if added := names_now - names_before:
        refuse(min(added), "was added")
    if changed := set(now) - set(before):
        refuse(min(changed).name)


def _refuse_open_files(files: Sequence[File]) -> None:
    """Refuses a file that some process has open for writing, since an export that pauses looks complete.

    Only Linux says what a file is open for.
    """
    recent = [file for file in files if _age(file) < RECENT_SECONDS and local_path(file.name)]
    if not (recent and psutil.LINUX):
        return
    names = {str(Path(file.name).resolve()): file.name for file in recent}
    for process in psutil.process_iter():
        for opened in _open_files(process):
            # Spreadsheet programs keep a finished file open too, but also for reading.
            if opened.path in names and opened.flags & os.O_ACCMODE == os.O_WRONLY:
                raise InputError(f"{names[opened.path]}: the process {process.pid} is still writing it. {ADVICE}")


def _open_files(process: psutil.Process) -> list:
    try:
        return process.open_files()
    except psutil.Error:
        return []  # It has ended, or is another user's.


def _age(file: File) -> float:
    return time.time() - file.modified / 1000
