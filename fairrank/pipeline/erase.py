"""Removes people from every table that holds them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from fairrank.lake import erasures, holds, locks, removal
from fairrank.lake.removal import Trace
from fairrank.lake.store import Lake
from fairrank.pipeline.id_files import IdFile
from fairrank.progress import showing


@showing("erase")
def erase(lake: Lake, listed: IdFile, dry_run: bool = False) -> str:
    """Removes the listed people who are not held, and returns an account of it."""
    lake.require_runs()
    with locks.removing(lake.location):
        held = holds.held_people(lake).intersection(listed.ids)
        ids = listed.others_than(held)
        traces_by_table = removal.trace(lake, ids)
        jobs = lake.records("runs", ["run_id", "job", "dataset", "config"])
        if ids and not dry_run:
            removal.erase(lake, ids, traces_by_table)

    traces = [trace for traces_in_table in traces_by_table.values() for trace in traces_in_table]
    found = {trace.candidate_id for trace in traces}
    run_ids = {trace.run_id for trace in traces}
    datasets = ", ".join(sorted({job["dataset"] for job in jobs if job["run_id"] in run_ids})) or "no data set"

    verb = "Would remove" if dry_run else "Removed"
    account = [f"{verb} {len(listed.lines_of(found)):,} of {listed.people:,} people"]
    if ids:
        account[0] += f", from {datasets}:"
        for table, traces_in_table in traces_by_table.items():
            account.append(f"  {table}: {sum(trace.rows for trace in traces_in_table):,} rows")
    if not_found := listed.others_than(found | held):
        account.append(f"Not found: {listed.on_lines(not_found)}")
    if held:
        account.append(f"Kept, because they are on hold: {listed.on_lines(held)}. Erase them again once released.")
    if ids:
        which = "The other" if held else "All"
        account.append(f"{which} listed ids {'would be' if dry_run else 'are'} barred from later jobs.")
        account.extend(_account_of_models(traces, jobs))
    return "\n".join(account)


def _account_of_models(traces: Sequence[Trace], jobs: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Yields the lines that say which models were trained on the erased people. `jobs` are the rows of `runs`."""
    methods_by_study = {
        job["run_id"]: json.loads(job["config"])["methods"] for job in jobs if job["job"] == "preprocess"
    }
    splits_by_study: dict[str, set[int]] = {}
    for trace in traces:
        if trace.trained_in_split is not None and trace.run_id in methods_by_study:
            splits_by_study.setdefault(trace.run_id, set()).add(trace.trained_in_split)

    if splits_by_study:
        yield "Models trained on them, which stay until their run is pruned:"
    else:
        yield "No remaining row shows a model trained on them."
    for run_id in sorted(splits_by_study):
        learners = [method["name"] for method in methods_by_study[run_id] if method["ranker"]["kind"] != "random"]
        splits = ", ".join(map(str, sorted(splits_by_study[run_id])))
        yield f"  run {run_id}, split {splits}: {', '.join(learners)}"

    pruned = sorted(job["run_id"] for job in jobs if job["job"] == "prune" and job["run_id"] in methods_by_study)
    if pruned:
        yield f"Cannot tell for these runs, whose people were pruned and whose models stay: {', '.join(pruned)}"


def readmit(lake: Lake, listed: IdFile) -> str:
    """Lets erased people into later jobs again, and returns an account of it."""
    lake.require_runs()
    with locks.removing(lake.location):
        readmitted = erasures.readmit(lake, listed.ids)
    return f"{len(listed.lines_of(readmitted)):,} of {listed.people:,} ids had been barred, and may now be read again."
