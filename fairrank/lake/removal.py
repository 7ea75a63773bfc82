"""Taking people and runs out of a lake, down to the files on disk."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import conformed, records, with_columns
from fairrank.engines import Tables
from fairrank.lake import erasures
from fairrank.lake.files import FileWriter, StoredFile, WrittenFiles
from fairrank.lake.store import TABLES_AT_ONCE, Lake
from fairrank.lake.tables import tables
from fairrank.privacy import rare_names

NAMING_RARE_GROUPS = ("exact_impact_ratios", "exact_funnel", "exact_realised_impact", "exact_scoring_rates")
"""The tables that show a rare group under its real name."""
ROWS_A_FILE = 100_000
"""A larger file is rewritten in parts, so that it need not fit into memory."""


class Trace(NamedTuple):
    """How many rows one person has in one table and run."""

    candidate_id: str
    run_id: str
    trained_in_split: int | None
    """In the table `splits`, the split whose models were trained on these rows."""
    rows: int


class RareName(NamedTuple):
    """The name of a group that only a few people of a run have."""

    run_id: str
    attribute: str
    group_name: str

    @classmethod
    def of(cls, holder: dict[str, Any]) -> "RareName":
        """Takes a row of `rare_groups`."""
        return cls(holder["run_id"], holder["attribute"], holder["group_name"])


def trace(lake: Lake, ids: Collection[str]) -> dict[str, list[Trace]]:
    """Finds the people's rows, and returns the traces for each table that holds ids."""
    people = pa.array(list(ids), pa.string())
    names = [name for name, table in tables().items() if table.holds_ids and lake.exists(name)]
    # Delta for Spark takes longer to open a table than tasks take to search its files on a disk.
    # From an object store they would fetch whole files, where Delta fetches only the ids.
    plain_files = [lake.plain_files(name) if lake.root else None for name in names]
    tasks = [(name, file) for name, files in zip(names, plain_files, strict=True) for file in files or ()]
    counts = lake.engine.produce(tasks, partial(_trace_in_file, lake.location, people), ["traces"]).records("traces")

    def counts_through_delta(table: str) -> list[dict[str, Any]]:
        rows = lake.read(table, _traced_columns(table))
        return lake.engine.apply(partial(_count_rows, table, people), ["traces"], rows=rows).records("traces")

    others = [name for name, files in zip(names, plain_files, strict=True) if files is None]
    counts += chain.from_iterable(_for_each_table(counts_through_delta, others))
    traces: dict[str, list[Trace]] = {name: [] for name in names}
    for count in counts:
        traces[count.pop("found_in")].append(Trace(**count))
    return traces


def _traced_columns(table: str) -> list[str]:
    return ["run_id", "candidate_id", *(["split", "sampled"] if table == "splits" else [])]


def _trace_in_file(lake: str, people: pa.Array, task: tuple[str, StoredFile]) -> Iterator[Tables]:
    table, file = task
    columns = _traced_columns(table)
    with file.opened(lake, table) as stored:
        in_file = [name for name in columns if name in stored.schema_arrow.names]
        for batch in stored.iter_batches(ROWS_A_FILE, columns=in_file, use_threads=False):
            if pc.is_in(batch["candidate_id"], people).true_count:
                rows = conformed(with_columns(pa.table(batch), **file.partition), tables()[table].schema_of(columns))
                yield _count_rows(table, people, rows)


def _count_rows(table: str, people: pa.Array, rows: pa.Table) -> Tables:
    rows = rows.filter(pc.is_in(rows["candidate_id"], people))
    split = pc.if_else(rows["sampled"], rows["split"], None) if "sampled" in rows.column_names else None
    rows = with_columns(rows, trained_in_split=split)
    grouped = rows.group_by(["candidate_id", "run_id", "trained_in_split"], use_threads=False)
    counts = grouped.aggregate([([], "count_all")]).rename_columns({"count_all": "rows"})
    return {"traces": with_columns(counts, found_in=table)}


def erase(lake: Lake, ids: Collection[str], traces_by_table: dict[str, list[Trace]]) -> None:
    """Bars the people from later jobs, and removes the rows that `trace` found from the tables and their files."""
    people = pa.array(ids, pa.string())
    # First, so that after a crash no retry can read them in again.
    erasures.bar(lake, ids)
    # Before `rare_groups` loses their rows.
    forget_names(lake, set(ids))
    for table, traces in traces_by_table.items():
        if traces:
            _take_out(lake, table, {trace.run_id for trace in traces}, people)
    # Also where nothing matched: replaced files, and those of killed jobs, may hold them.
    _for_each_table(lake.vacuum, [name for name, table in tables().items() if table.holds_ids])


def _take_out(lake: Lake, table: str, run_ids: Collection[str], people: pa.Array) -> None:
    """Rewrites the files that hold these people. A delete would put their ids into the log, with its predicate."""
    files = lake.plain_files(table)
    if files is None:
        for run_id in sorted(run_ids):
            rewrite(lake, table, run_id, partial(_without, people))
        return
    files = [file for file in files if file.partition["run_id"] in run_ids]
    rewritten = lake.engine.produce(
        files, partial(_rewrite_file, lake.file_writer(table), people), collect=["old", "new"]
    )
    old_paths = {row["path"] for row in rewritten.records("old")}
    lake.swap_files(table, [file for file in files if file.path in old_paths], WrittenFiles(rewritten.records("new")))
    lake.release(())


def _rewrite_file(writer: FileWriter, people: pa.Array, file: StoredFile) -> Iterator[Tables]:
    """Runs in a task. If the file holds any of the people, it writes the other rows to a new one."""
    with file.opened(writer.lake, writer.table.name) as stored:
        ids = stored.read(["candidate_id"], use_threads=False)
        if len(_without(people, ids)) == len(ids):
            return
        yield {"old": pa.table({"path": [file.path]})}
        for batch in stored.iter_batches(ROWS_A_FILE, use_threads=False):
            if others := _without(people, pa.table(batch)):
                yield {"new": replace(writer, partition=file.partition).write(others)}


def _without(people: pa.Array, rows: pa.Table) -> pa.Table:
    return rows.filter(pc.invert(pc.is_in(rows["candidate_id"], people)))


def forget_names(lake: Lake, ids: Collection[str]) -> None:
    """Takes the rare names of groups that only these people have out of the exact tables. Their figures stay."""
    holders = lake.records("rare_groups")
    still_held = _names_still_held(holders, ids)
    forgotten = sorted({RareName.of(holder) for holder in holders} - still_held)
    for run_id, names in groupby(forgotten, lambda name: name.run_id):
        _replace_with_labels(lake, run_id, list(names))
    _for_each_table(lake.vacuum, NAMING_RARE_GROUPS)
    if forgotten:
        lake.vacuum("model_states")
        lake.replace("rare_groups", records([holder for holder in holders if RareName.of(holder) in still_held]))
        lake.vacuum("rare_groups")


def _names_still_held(holders: Sequence[dict[str, Any]], erased_ids: Collection[str]) -> set[RareName]:
    """Returns the rare names that someone has who is not erased. `holders` are the rows of `rare_groups`.

    A name whose holder was not recorded may be an erased person's. It is kept only if someone who stays is known to
    have it, in any run and under any attribute, since runs may name their columns differently.
    """
    names = set()
    unrecorded = set()
    for holder in holders:
        if holder["candidate_id"] is None:
            unrecorded.add(RareName.of(holder))
        elif holder["candidate_id"] not in erased_ids:
            names.add(RareName.of(holder))
    held_in_any_run = {name.group_name for name in names}
    return names | {name for name in unrecorded if name.group_name in held_in_any_run}


def _replace_with_labels(lake: Lake, run_id: str, names: Sequence[RareName]) -> None:
    """Gives each name a label such as "(erased value 3)", in one run's exact tables and models."""
    exact_tables = {table: lake.fetch(table, run_id=run_id) for table in NAMING_RARE_GROUPS}
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for number, name in enumerate(names, _highest_label(exact_tables.values()) + 1):
        labels[name.attribute][name.group_name] = f"(erased value {number})"
    for table, rows in exact_tables.items():
        if not len(rows):
            continue
        relabelled = rare_names.renamed(rows, labels)
        if relabelled["group_name"] != rows["group_name"]:
            lake.replace(table, relabelled, run_id=run_id)
    if len(lake.fetch("model_states", ["part"], run_id=run_id)):
        rewrite(lake, "model_states", run_id, partial(_without_digests, labels=labels))


def _highest_label(exact_tables: Iterable[pa.Table]) -> int:
    """Returns the highest number that earlier erasures gave to a label, or 0."""
    numbers: list[int] = []
    for rows in exact_tables:
        for group_name in rows["group_name"].drop_null().unique().to_pylist():
            numbers.extend(map(int, re.findall(r"\(erased value (\d+)\)", group_name)))
    return max(numbers, default=0)


def _without_digests(states: pa.Table, labels: rare_names.Renames) -> pa.Table:
    """Puts each name's label in place of its digest in the models, since a digest would confirm a guess at the name."""
    for labels_of_attribute in labels.values():
        for name, label in labels_of_attribute.items():
            states = with_columns(states, state=pc.replace_substring(states["state"], rare_names.digest(name), label))
    return states


def keep_only(lake: Lake, table: str, run_id: str, ids: Collection[str]) -> None:
    """Takes everyone else out of a run's rows of a table. The old files stay until the table is vacuumed."""
    people = pa.array(list(ids), pa.string())
    rewrite(lake, table, run_id, lambda rows: rows.filter(pc.is_in(rows["candidate_id"], people)))


def rewrite(lake: Lake, table: str, run_id: str, change: Callable[[pa.Table], pa.Table]) -> None:
    """Replaces a run's rows of a table with what `change` makes of them, piece by piece."""
    changed = lake.engine.apply(lambda rows: {"rows": change(rows)}, rows=lake.read(table, run_id=run_id))
    lake.replace(table, changed["rows"], run_id=run_id)
    lake.release(())


def drop_runs(lake: Lake, runs_by_table: dict[str, list[str]]) -> None:
    """Drops the listed runs from each table, and deletes the files that held them."""

    def clear(table: str) -> None:
        if runs_by_table[table] and lake.exists(table):
            lake.drop(table, runs_by_table[table])
        lake.vacuum(table)

    # A table of people is vacuumed even if it loses no run: a killed job may have left files in it.
    _for_each_table(clear, [name for name, run_ids in runs_by_table.items() if run_ids or tables()[name].holds_people])


def _for_each_table(work: Callable[[str], Any], names: Iterable[str]) -> list[Any]:
    with ThreadPoolExecutor(TABLES_AT_ONCE) as threads:
        return list(threads.map(work, names))
