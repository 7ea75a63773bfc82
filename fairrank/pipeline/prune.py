"""Removes runs, or only the people in them."""

from datetime import UTC, datetime, timedelta

from fairrank.errors import UsageError
from fairrank.lake import locks, removal
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables
from fairrank.pipeline.promote import aliases


def prune(lake: Lake, run_id: str | None, older_than: float | None, people_only: bool = False) -> str:
    lake.require_runs()
    with locks.removing(lake.location):
        runs = (
            lake.fetch("runs", ["run_id", "started_at"])
            .group_by("run_id")
            .aggregate([("started_at", "min")])
            .to_pylist()
        )
        if older_than is None:
            chosen = [run["run_id"] for run in runs if run["run_id"] == run_id]
        else:
            chosen = sorted(
                run["run_id"] for run in runs if datetime.now(UTC) - run["started_at_min"] > timedelta(older_than)
            )
        promoted = set(aliases(lake).values())
        whole = [] if people_only else [name for name in chosen if name not in promoted]
        # Marked first: after a crash, no half-removed run may look finished or have a job redone.
        for name in chosen:
            RunLog(lake, name).mark_pruned(whole=name in whole)
        rest = [table for name, table in tables().items() if name not in ("runs", "erasures", "erasure_key")]
        removal.drop_runs(lake, {table.name: chosen if table.holds_people else whole for table in rest})
        removal.drop_runs(lake, {"runs": whole})
    if run_id is not None and not chosen:
        raise UsageError(f"{lake.location} holds no run named {run_id}")
    lines = [
        f"{name}: removed"
        if name in whole
        else f"{name}: people removed" + ("" if people_only else "; it is promoted, so its models and results stay")
        for name in chosen
    ]
    return "\n".join(lines) or "No run is that old."
