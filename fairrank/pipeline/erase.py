"""Removes people from every table that holds them."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairrank.errors import InputError
from fairrank.lake import erasures, locks, removal
from fairrank.lake.removal import Trace
from fairrank.lake.store import Lake
from fairrank.sources.tabular import trimmed

LARGEST_FILE_BYTES = 50_000_000


def read_ids(file: Path) -> dict[str, int]:
    """Reads a file with one id a line, and returns the number of each id's line.

    An id counts both as typed, which is how a table's ids are kept, and as the file readers would have tidied it.
    """
    typed_ids = [line.strip() for line in _read_text(file).split("\n")]
    tidied_ids = trimmed(pa.array(typed_ids, pa.string())).to_pylist()
    line_of_id = {}
    for line, (typed, tidied) in enumerate(zip(typed_ids, tidied_ids, strict=True), 1):
        if tidied:
            line_of_id[typed] = line
            line_of_id[tidied] = line
    if not line_of_id:
        raise InputError(f"{file}: no ids; give one a line")
    return line_of_id


def _read_text(file: Path) -> str:
    not_text = InputError(f"{file}: not UTF-8 text; save it as UTF-8, with one id a line")
    try:
        if file.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{file}: a file of ids may hold at most 50 MB; split it")
        text = file.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise not_text from None
    if "\0" in text:  # UTF-16 without its mark can pass for UTF-8.
        raise not_text
    return text


def erase(lake: Lake, line_of_id: dict[str, int], dry_run: bool = False) -> str:
    """Removes the people that `read_ids` listed, and returns an account of it.

    The account gives ids by their line, because a scheduler keeps the output in its logs.
    """
    lake.require_runs()
    ids = list(line_of_id)
    with locks.removing(lake.location):
        traces_by_table = removal.trace(lake, ids)
        jobs = lake.records("runs", ["run_id", "job", "dataset", "config"])
        if not dry_run:
            removal.erase(lake, ids, traces_by_table)

    traces = [trace for traces_in_table in traces_by_table.values() for trace in traces_in_table]
    listed_lines = set(line_of_id.values())
    matched_lines = {line_of_id[trace.candidate_id] for trace in traces}
    run_ids = {trace.run_id for trace in traces}
    datasets = ", ".join(sorted({job["dataset"] for job in jobs if job["run_id"] in run_ids})) or "no data set"

    verb = "Would remove" if dry_run else "Removed"
    account = [f"{verb} {len(matched_lines):,} of {len(listed_lines):,} people, from {datasets}:"]
    for table, traces_in_table in traces_by_table.items():
        account.append(f"  {table}: {sum(trace.rows for trace in traces_in_table):,} rows")
    if unmatched_lines := sorted(listed_lines - matched_lines):
        account.append(f"Not found: the ids on line {', '.join(map(str, unmatched_lines))}")
    account.append(f"All listed ids {'would be' if dry_run else 'are'} barred from later jobs.")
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


def readmit(lake: Lake, line_of_id: dict[str, int]) -> str:
    """Lets erased people into later jobs again, and returns an account of it."""
    lake.require_runs()
    with locks.removing(lake.location):
        readmitted = erasures.readmit(lake, line_of_id)
    # By line, since one line can give two forms of an id.
    listed_lines = set(line_of_id.values())
    readmitted_lines = {line_of_id[person] for person in readmitted}
    return f"{len(readmitted_lines):,} of {len(listed_lines):,} ids had been barred, and may now be read again."
