"""Puts people or a pool on hold, or releases them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from fairrank.columns import records
from fairrank.errors import UsageError
from fairrank.lake import holds, locks, removal
from fairrank.lake.store import Lake
from fairrank.pipeline.id_files import IdFile
from fairrank.progress import showing

LOCK = "_holds"
"""No run can have this id."""


def hold_people(lake: Lake, listed: IdFile) -> str:
    """Holds the listed people, and returns an account of it. An id that the lake lacks is held too, for later."""
    with _locked(lake):
        _add(lake, "candidate_id", listed.ids)
        traces_by_table = removal.trace(lake, listed.ids)
    found = {trace.candidate_id for table, traces in traces_by_table.items() if table != "holds" for trace in traces}
    account = f"People on hold from this file: {listed.people:,}. erase and prune keep them until they are released."
    if not_found := listed.others_than(found):
        account += f"\nHeld, but not in the lake so far: {listed.on_lines(not_found)}"
    return account


@showing("hold")
def hold_pool(lake: Lake, pool: str) -> str:
    with _locked(lake):
        people = holds.applicants_to(lake, [pool])
        if not people:
            raise UsageError(f"{lake.location} holds nobody of a pool named {pool!r}")
        _add(lake, "pool", [pool])
    return f"The pool is held, with its {len(people):,} people and any who apply later. erase and prune keep them."


def release_people(lake: Lake, listed: IdFile) -> str:
    with _locked(lake):
        released = _remove(lake, "candidate_id", listed.ids)
        still_held = holds.held_people(lake).intersection(listed.ids)
    account = f"Released {len(listed.lines_of(released)):,} of {listed.people:,} people."
    if still_held:
        account += f"\nStill held with a pool: {listed.on_lines(still_held)}"
    return account


def release_pool(lake: Lake, pool: str) -> str:
    with _locked(lake):
        if not _remove(lake, "pool", [pool]):
            raise UsageError(f"No pool named {pool!r} is held")
    return "The pool is released. Whoever is held by id, or with another pool, stays held."


@contextmanager
def _locked(lake: Lake) -> Iterator[None]:
    """Keeps out `erase`, `prune` and another `hold`. Other jobs may go on."""
    lake.require_runs()
    with locks.writing(lake.location, LOCK):
        yield


def _add(lake: Lake, column: str, names: Collection[str]) -> None:
    rows = lake.records("holds")
    new_names = set(names) - {row[column] for row in rows}
    rows += [{column: name, "held_at": datetime.now(UTC)} for name in sorted(new_names)]
    lake.replace("holds", records(rows), run_id=holds.PARTITION)


def _remove(lake: Lake, column: str, names: Collection[str]) -> set[str]:
    """Returns those of the names that were held."""
    rows = lake.records("holds")
    released = {row[column] for row in rows}.intersection(names)
    if released:
        lake.replace("holds", records([row for row in rows if row[column] not in released]), run_id=holds.PARTITION)
        lake.vacuum("holds")
    return released
