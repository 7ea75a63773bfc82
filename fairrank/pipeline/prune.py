"""Removes runs, or only the people in them."""

from datetime import UTC, datetime, timedelta

from fairrank.errors import UsageError
from fairrank.lake import locks, removal
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables
from fairrank.pipeline.promote import aliases

ERASURE_TABLES = ("erasures", "erasure_key")
"""They belong to no run, and must outlive all of them."""


def prune(lake: Lake, run_id: str | None, older_than: float | None, people_only: bool = False) -> str:
    """Removes one run, or all that started over `older_than` days ago, and returns an account of it.

    With `people_only` the models and open tables stay, as those of a promoted study always do.
    """
    lake.require_runs()
    with locks.removing(lake.location):
        chosen = _chosen_runs(lake, run_id, older_than)
        promoted = set(aliases(lake).values())
        removed_whole = [] if people_only else [name for name in chosen if name not in promoted]
        # Marked first: after a crash, no half-removed run may look finished or have a job redone.
        for name in chosen:
            RunLog(lake, name).mark_pruned(whole=name in removed_whole)
        runs_by_table = {}
        for table in tables().values():
            if table.name not in ("runs", *ERASURE_TABLES):
                runs_by_table[table.name] = chosen if table.holds_people else removed_whole
        removal.drop_runs(lake, runs_by_table)
        # Last, so that after a crash the same command finds the runs again.
        removal.drop_runs(lake, {"runs": removed_whole})
    if run_id is not None and not chosen:
        raise UsageError(f"{lake.location} holds no run named {run_id}")

    account = []
    for name in chosen:
        if name in removed_whole:
            account.append(f"{name}: removed")
        elif people_only:
            account.append(f"{name}: people removed")
        else:
            account.append(f"{name}: people removed; it is promoted, so its models and results stay")
    return "\n".join(account) or "No run is that old."


def _chosen_runs(lake: Lake, run_id: str | None, older_than: float | None) -> list[str]:
    """Returns the ids of the lake's runs that `prune` was asked for."""
    jobs = lake.fetch("runs", ["run_id", "started_at"])
    runs = jobs.group_by("run_id").aggregate([("started_at", "min")]).to_pylist()
    if older_than is None:
        return [run["run_id"] for run in runs if run["run_id"] == run_id]
    now = datetime.now(UTC)
    return sorted(run["run_id"] for run in runs if now - run["started_at_min"] > timedelta(days=older_than))
