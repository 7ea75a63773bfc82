"""Removes people from every table that holds them."""

from pathlib import Path

from pyspark.sql import functions as F

from fairrank.errors import InputError
from fairrank.lake import locks, removal
from fairrank.lake.store import Lake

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
    ids = {line.strip(): number for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    if not ids:
        raise InputError(f"{file}: no ids; give one a line")
    return ids


def erase(lake: Lake, ids: dict[str, int], dry_run: bool = False) -> str:
    """Returns the account. It gives ids by their line, because a scheduler keeps the output in its logs."""
    lake.require_runs()
    with locks.removing(lake.location):
        traces = removal.trace(lake, ids)
        models = lake.read("models").where(F.col("run_id").isin(list(traces.trained)) & F.col("state").isNotNull())
        by_run = models.groupBy("run_id").agg(F.sort_array(F.collect_set("method")))
        methods = {row[0]: row[1] for row in by_run.collect()} if traces.trained else {}
        if not dry_run:
            removal.erase(lake, ids, traces)
    lines = [f"{'Would remove' if dry_run else 'Removed'} {len(traces.found):,} of {len(ids):,} people:"]
    lines += [f"  {table}: {rows:,} rows" for table, rows in traces.rows.items()]
    if missing := sorted(line for person, line in ids.items() if person not in traces.found):
        lines.append(f"Not found: the ids on line {', '.join(map(str, missing))}")
    lines.append(
        "Models trained on them, which stay until their run is pruned:"
        if methods
        else "No stored model was trained on them."
    )
    lines += [
        f"  run {run_id}, split {', '.join(map(str, traces.trained[run_id]))}: {', '.join(names)}"
        for run_id, names in sorted(methods.items())
    ]
    return "\n".join(lines)


def readmit(lake: Lake, ids: dict[str, int]) -> str:
    lake.require_runs()
    with locks.removing(lake.location):
        return f"{removal.readmit(lake, ids):,} of {len(ids):,} ids had been barred, and may now be read again."
