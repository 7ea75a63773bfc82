"""Removes runs, or only the people in them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta

from fairrank.errors import UsageError
from fairrank.lake import holds, locks, removal
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables
from fairrank.pipeline import scoring_runs
from fairrank.pipeline.promote import aliases
from fairrank.progress import showing

LAKES_OWN_TABLES = ("erasures", "erasure_key", "holds")
"""They belong to no run, and must outlive all of them."""


@showing("prune")
def prune(lake: Lake, run_id: str | None, older_than: float | None, people_only: bool = False) -> str:
    """Removes one run, or all that started over `older_than` days ago, and returns an account of it.

    With `people_only` the models and open tables stay. Held people always stay.
    """
    lake.require_runs()
    with locks.removing(lake.location):
        chosen = _chosen_runs(lake, run_id, older_than)
        held = holds.held_people(lake)
        traces_by_table = removal.trace(lake, held) if held else {}
        held_by_run = defaultdict(set)
        for traces in traces_by_table.values():
            for trace in traces:
                held_by_run[trace.run_id].add(trace.candidate_id)
        kept_because = _reasons_to_keep(lake, chosen, held_by_run)
        removed_whole = [] if people_only else [name for name in chosen if name not in kept_because]
        # Marked first: after a crash, no half-removed run may look finished or have a job redone.
        for name in chosen:
            RunLog(lake, name).mark_pruned(whole=name in removed_whole)
        _remove(lake, chosen, removed_whole, held, traces_by_table)
    if run_id is not None and not chosen:
        raise UsageError(f"{lake.location} holds no run named {run_id}")

    account = []
    for name in chosen:
        line = f"{name}: removed" if name in removed_whole else f"{name}: people removed"
        if name in held_by_run:
            line += f", but for {len(held_by_run[name]):,} on hold"
        if name in kept_because and not people_only:
            line += f"; {kept_because[name]}"
        account.append(line)
    return "\n".join(account) or "No run is that old."


def _chosen_runs(lake: Lake, run_id: str | None, older_than: float | None) -> list[str]:
    """Returns the ids of the lake's runs that `prune` was asked for."""
    jobs = lake.fetch("runs", ["run_id", "started_at"])
    runs = jobs.group_by("run_id").aggregate([("started_at", "min")]).to_pylist()
    if older_than is None:
        return [run["run_id"] for run in runs if run["run_id"] == run_id]
    now = datetime.now(UTC)
    return sorted(run["run_id"] for run in runs if now - run["started_at_min"] > timedelta(days=older_than))


def _reasons_to_keep(lake: Lake, chosen: Collection[str], with_held: Collection[str]) -> dict[str, str]:
    """For each run that may lose only its people, why the rest of it stays."""
    reasons = dict.fromkeys(with_held, "its other tables stay with them")
    for scoring in scoring_runs.finished(lake):
        keeps_people = scoring.run_id in with_held or not (scoring.is_pruned or scoring.run_id in chosen)
        if scoring.has_inputs and keeps_people:
            reasons[scoring.model_run_id] = f"its models and results stay, since {scoring.run_id} is replayed by them"
    for promotion in aliases(lake).values():
        reasons[promotion.run_id] = "it is promoted, so its models and results stay"
    return reasons


def _remove(
    lake: Lake,
    chosen: list[str],
    removed_whole: list[str],
    held: Collection[str],
    traces_by_table: Mapping[str, list[removal.Trace]],
) -> None:
    runs_by_table = {}
    for name, table in tables().items():
        if name in ("runs", *LAKES_OWN_TABLES):
            continue
        with_held = {trace.run_id for trace in traces_by_table.get(name, ())}.intersection(chosen)
        for run_id in sorted(with_held):
            removal.keep_only(lake, name, run_id, held)
        dropped = chosen if table.holds_people else removed_whole
        runs_by_table[name] = [run_id for run_id in dropped if run_id not in with_held]
    removal.drop_runs(lake, runs_by_table)
    # Last, so that after a crash the same command finds the runs again.
    removal.drop_runs(lake, {"runs": removed_whole})
