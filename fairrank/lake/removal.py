"""Taking people and runs out of a lake, down to the files on disk."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
from delta.tables import DeltaTable
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairrank.errors import ERASED
from fairrank.lake.store import Lake, at_once
from fairrank.lake.tables import tables


@dataclass(frozen=True)
class Traces:
    """Where some people are in a lake."""

    rows: dict[str, int]
    found: set[str]
    runs: set[str]
    trained: dict[str, list[int]]
    """The runs whose models learnt from them, with the splits."""


def tables_of_people(lake: Lake) -> list[str]:
    return [name for name, table in tables().items() if table.holds_people and lake.exists(name)]


def id_digest(candidate_id: Column) -> Column:
    return F.sha2(F.concat(F.lit("fairrank:"), candidate_id), 256)


def without_erased(lake: Lake, raw: DataFrame) -> DataFrame:
    """Blanks the rows of erased people, which then go to quarantine with their file and row alone."""
    if not lake.exists("erasures"):
        return raw
    erased = F.broadcast(lake.read("erasures").select("id_digest").distinct())
    kept = F.col("id_digest").isNull()
    return raw.join(erased, id_digest(F.col("candidate_id")) == F.col("id_digest"), "left").withColumns(
        {
            "candidate_id": F.when(kept, F.col("candidate_id")),
            "cells": F.when(kept, F.col("cells")),
            "problem": F.when(kept, F.col("problem")).otherwise(ERASED),
        }
    )


def trace(lake: Lake, ids: Collection[str]) -> Traces:
    people = F.broadcast(_frame(lake, ids))

    def look(table: str) -> pa.Table:
        trained = F.when(F.col("sampled"), F.col("split")) if table == "splits" else F.lit(None).cast("int")
        rows = lake.read(table).join(people, "candidate_id")
        return rows.groupBy("candidate_id", "run_id", trained.alias("trained")).count().toArrow()

    names = tables_of_people(lake)
    hits = {name: found.to_pylist() for name, found in zip(names, at_once(look, names), strict=True)}
    trained: dict[str, set[int]] = {}
    for hit in hits.get("splits", ()):
        if hit["trained"] is not None:
            trained.setdefault(hit["run_id"], set()).add(hit["trained"])
    return Traces(
        {name: sum(hit["count"] for hit in found) for name, found in hits.items()},
        {hit["candidate_id"] for found in hits.values() for hit in found},
        {hit["run_id"] for found in hits.values() for hit in found},
        {run_id: sorted(splits) for run_id, splits in sorted(trained.items())},
    )


def erase(lake: Lake, ids: Collection[str], traces: Traces) -> None:
    people = _frame(lake, ids)
    # Rewrite the files, even where someone has since turned deletion vectors on.
    lake.spark.conf.set("spark.databricks.delta.merge.deletionVectors.persistent", "false")
    # First, so that after a crash no retry can read them in again.
    lake.replace("erasures", people.select(id_digest(F.col("candidate_id")).alias("id_digest")), uuid.uuid4().hex)

    def clear(table: str) -> None:
        delta = DeltaTable.forPath(lake.spark, lake.path(table))
        if traces.rows[table]:
            # A merge keeps the ids out of the transaction log, which records the text of a delete's predicate.
            condition = "held.candidate_id = erased.candidate_id"
            delta.alias("held").merge(F.broadcast(people).alias("erased"), condition).whenMatchedDelete().execute()
        # Also where nothing matched: replaced files, and those of killed jobs, may hold them.
        delta.vacuum(0)

    at_once(clear, traces.rows)
    _clear_uncommitted(lake)


def readmit(lake: Lake, ids: Collection[str]) -> int:
    """Lets erased ids into later jobs again. Returns how many had been barred."""
    digests = _frame(lake, ids).select(id_digest(F.col("candidate_id")).alias("id_digest"))
    barred = digests.join(lake.read("erasures"), "id_digest", "semi").count()
    if barred:
        held = DeltaTable.forPath(lake.spark, lake.path("erasures")).alias("held")
        held.merge(digests.alias("back"), "held.id_digest = back.id_digest").whenMatchedDelete().execute()
    return barred


def drop_runs(lake: Lake, runs_by_table: dict[str, list[str]]) -> None:
    def clear(table: str) -> None:
        delta = DeltaTable.forPath(lake.spark, lake.path(table))
        delta.delete(F.col("run_id").isin(runs_by_table[table]))
        delta.vacuum(0)

    at_once(clear, [table for table, run_ids in runs_by_table.items() if run_ids and lake.exists(table)])
    _clear_uncommitted(lake)


def _clear_uncommitted(lake: Lake) -> None:
    for name, table in tables().items():
        if table.holds_people:
            lake.clear_uncommitted(name)


def _frame(lake: Lake, ids: Collection[str]) -> DataFrame:
    return lake.spark.createDataFrame(pa.table({"candidate_id": pa.array(sorted(ids), pa.string())}))
