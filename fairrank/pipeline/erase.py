"""Removes people from every table that holds them."""

import json
from pathlib import Path

import pyarrow as pa

from fairrank.errors import InputError
from fairrank.lake import erasures, locks, removal
from fairrank.lake.store import Lake
from fairrank.sources.tabular import trimmed

LARGEST_FILE = 50_000_000


def read_ids(file: Path) -> dict[str, int]:
    """Each id, with the line that it is on."""
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise InputError(f"{file}: a file of ids may hold at most 50 MB; split it")
        text = file.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{file}: not UTF-8 text; save it as UTF-8, with one id a line")
    # As typed, which is how a table's ids are kept, and as the file readers would have tidied them.
    typed = [line.strip() for line in text.split("\n")]
    forms = zip(typed, trimmed(pa.array(typed, pa.string())).to_pylist(), strict=True)
    ids = {form: number for number, pair in enumerate(forms, 1) for form in pair if pair[1]}
    if not ids:
        raise InputError(f"{file}: no ids; give one a line")
    return ids


def erase(lake: Lake, ids: dict[str, int], dry_run: bool = False) -> str:
    """Returns the account. It gives ids by their line, because a scheduler keeps the output in its logs."""
    lake.require_runs()
    with locks.removing(lake.location):
        traces, jobs = removal.trace(lake, list(ids)), lake.records("runs", ["run_id", "job", "dataset", "config"])
        if not dry_run:
            removal.erase(lake, list(ids), traces)

    hits = [row for rows in traces.values() for row in rows]
    listed, found, runs = set(ids.values()), {ids[row["candidate_id"]] for row in hits}, {row["run_id"] for row in hits}
    datasets = ", ".join(sorted({job["dataset"] for job in jobs if job["run_id"] in runs})) or "no data set"
    lines = [f"{'Would remove' if dry_run else 'Removed'} {len(found):,} of {len(listed):,} people, from {datasets}:"]
    lines += [f"  {table}: {sum(row['rows'] for row in rows):,} rows" for table, rows in traces.items()]
    if listed - found:
        lines.append(f"Not found: the ids on line {', '.join(map(str, sorted(listed - found)))}")
    lines.append(f"All listed ids {'would be' if dry_run else 'are'} barred from later jobs.")
    fitted = {job["run_id"]: json.loads(job["config"])["methods"] for job in jobs if job["job"] == "preprocess"}
    trained = sorted(set(fitted) & {row["run_id"] for row in hits if row["trained"] is not None})
    lines.append(
        "Models trained on them, which stay until their run is pruned:"
        if trained
        else "No remaining row shows a model trained on them."
    )
    for run_id in trained:
        methods = ", ".join(method["name"] for method in fitted[run_id] if method["ranker"]["kind"] != "random")
        splits = sorted({row["trained"] for row in hits if row["run_id"] == run_id} - {None})
        lines.append(f"  run {run_id}, split {', '.join(map(str, splits))}: {methods}")
    if pruned := sorted(job["run_id"] for job in jobs if job["job"] == "prune" and job["run_id"] in fitted):
        lines.append(f"Cannot tell for these runs, whose people were pruned and whose models stay: {', '.join(pruned)}")
    return "\n".join(lines)


def readmit(lake: Lake, ids: dict[str, int]) -> str:
    lake.require_runs()
    with locks.removing(lake.location):
        return f"{erasures.readmit(lake, ids):,} of {len(ids):,} ids had been barred, and may now be read again."
