"""Locks where no kernel frees them: on object stores and Hadoop's file systems.

A process writes a claim of its own, `_locks/NAME/OWNER/…`, and then lists the others. Of two that overlap, at least
one sees the other and withdraws. That needs no conditional write, so Spark can take part where the driver cannot reach
the files. The holder renews its claim, and one that has not been renewed for its term is dead. Ages are read from the
store's clock, so the machines' clocks need not agree.
"""

import os
import re
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from threading import Event, Lock, Thread

from fairrank import storage
from fairrank.errors import FairrankError, UsageError

TERM_VARIABLE = "FAIRRANK_LEASE_SECONDS"
RENEWALS_PER_TERM = 6
"""Several may fail before the claim dies."""
STORE_ROUNDING_SECONDS = 1
"""Some stores round their times to a second."""
CLAIM_FILE = re.compile(r"/_locks/(?P<claim>[^/]+/\d+s-\w+)/[^/]+$")
"""A claim is a folder `NAME/OWNER`, and the owner starts with the term: `lake/60s-9f3c…`."""


class Claims:
    """A lake's folder of claims, on an object store."""

    seconds = 60
    """The default term."""

    def __init__(self, lake: str) -> None:
        self.folder = f"{lake}/_locks"

    def put(self, claim: str) -> None:
        storage.write(f"{self.folder}/{claim}/claim", b"held\n")

    def files(self, below: str) -> Iterable[storage.File]:
        return storage.files(f"{self.folder}/{below}".rstrip("/"))

    def remove(self, claim: str) -> None:
        storage.delete([file.name for file in self.files(claim)])


class Lease:
    """This process's hold on one named lock. A thread renews it from `acquire` until `release`."""

    def __init__(self, claims: Claims, name: str) -> None:
        term = os.environ.get(TERM_VARIABLE) or str(claims.seconds)
        if not term.isdecimal() or int(term) < 1:
            raise UsageError(f"{TERM_VARIABLE} must be a whole number of seconds, 1 or more")
        self.claims = claims
        self.seconds = int(term)
        self.name = name.replace(":", "~")  # Hadoop refuses a colon in a path.
        self._claim = ""
        self._renewed_here = 0.0
        """When the last renewal began, in seconds by this machine's clock."""
        self._renewed_in_store = 0
        """When the store received it, in milliseconds by the store's clock."""
        self._is_lost = False
        self._released = Event()
        self._renewing = Lock()

    def acquire(self) -> bool:
        """Tries once to take the lock, and returns whether it succeeded."""
        self._claim = f"{self.name}/{self.seconds}s-{uuid.uuid4().hex}"
        try:
            is_alone = self._write_claim()
        except BaseException:
            self._withdraw()
            raise
        if is_alone:
            Thread(target=self._renew_until_released, daemon=True).start()
        else:
            self._withdraw()
        return is_alone

    def others(self, name: str = "") -> set[str]:
        """Returns the names of the locks that other leases hold. With `name`, looks at that lock only."""
        return {claim.partition("/")[0] for claim in self._live_rivals(self._renewal_times(name))}

    def require(self) -> None:
        """Fails if the lock was taken away, as it may be from a process that stood still for a whole term."""
        # Unlike the monotonic clock, this one goes on while a machine sleeps.
        if time.time() - self._renewed_here > self.seconds / 2:
            self._renew()
        if self._is_lost:
            raise FairrankError(
                f"This job lost its lock in {self.claims.folder}, because it could not renew it for {self.seconds} "
                f"seconds. Run the command again. If that recurs, raise {TERM_VARIABLE}."
            )

    def release(self) -> None:
        self._released.set()
        with self._renewing:
            self._withdraw()

    def _withdraw(self) -> None:
        with suppress(Exception):  # The claim then dies of age.
            self.claims.remove(self._claim)

    def _renew_until_released(self) -> None:
        while not self._released.wait(self.seconds / RENEWALS_PER_TERM):
            with suppress(Exception):  # `require` tries again, and reports it.
                self._renew()

    def _renew(self) -> None:
        """Writes the claim again, or notes that the lock is lost."""
        with self._renewing:
            if self._released.is_set() or self._is_lost:
                return
            # Whoever finds a claim dead removes it, and that is how its owner learns of it.
            if self._claim not in self._renewal_times(self.name):
                self._is_lost = True
                return
            previous_renewal = self._renewed_here
            is_alone = self._write_claim()
            # Within the term, another claim is only a contender's, who will withdraw.
            self._is_lost = not is_alone and time.time() - previous_renewal > self.seconds

    def _write_claim(self) -> bool:
        """Writes the claim, and returns whether it is the only live one on this lock."""
        began = time.time()
        self.claims.put(self._claim)
        renewal_times = self._renewal_times(self.name)
        if self._claim not in renewal_times:
            return False
        self._renewed_here = began
        self._renewed_in_store = renewal_times[self._claim]
        return not self._live_rivals(renewal_times)

    def _renewal_times(self, name: str) -> dict[str, int]:
        """Returns when each claim on the lock was last written, by the store's clock. An empty name means all locks."""
        times: dict[str, int] = {}
        for file in self.claims.files(name):
            if match := CLAIM_FILE.search(file.name):
                claim = match["claim"]
                times[claim] = max(file.modified, times.get(claim, 0))
        return times

    def _live_rivals(self, renewal_times: dict[str, int]) -> list[str]:
        """Returns the other owners' live claims, and removes their dead ones."""
        live = []
        for claim in renewal_times.keys() - {self._claim}:
            age_in_milliseconds = self._renewed_in_store - renewal_times[claim]
            if age_in_milliseconds > (_term_of(claim) + STORE_ROUNDING_SECONDS) * 1000:
                self.claims.remove(claim)
            else:
                live.append(claim)
        return live


def _term_of(claim: str) -> int:
    """Returns the seconds that a claim lives without renewal, which its owner chose and put into its name."""
    owner = claim.partition("/")[2]
    return int(owner.partition("s")[0])
