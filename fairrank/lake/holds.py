"""The people and pools that `erase` and `prune` must keep."""

import json
from collections.abc import Collection
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import distinct, map_distinct, unpacked, with_columns
from fairrank.config.names import occupation_key
from fairrank.engines import Tables
from fairrank.lake.store import Lake

PARTITION = "holds"
"""The table's only `run_id`."""
WITH_POOLS = ("candidates", "scores", "raw_scored")
"""With a study's raw rows, these tables say who applied to a pool."""


def held_people(lake: Lake) -> set[str]:
    """The ids that are held, and those of everyone who has an application in a held pool by now."""
    holds = lake.fetch("holds")
    people = set(holds["candidate_id"].drop_null().to_pylist())
    if pools := holds["pool"].drop_null().to_pylist():
        people |= applicants_to(lake, pools)
    return people


def applicants_to(lake: Lake, pools: Collection[str]) -> set[str]:
    """Everyone who applied to one of these pools, in any run. That includes a study's rows in quarantine."""
    searches = [(lake.read(table, ["candidate_id", "pool"]), None) for table in WITH_POOLS]
    for study in lake.records("runs", ["run_id", "config"], job="ingest"):
        source = json.loads(study["config"])["source"]
        raw = lake.read("raw_applicants", ["candidate_id", "cells"], run_id=study["run_id"])
        searches.append((raw, source["pool"] or source["occupation"]))
    people = set()
    for rows, cell in searches:
        found = lake.engine.each_piece(partial(_applicants, pools=list(pools), cell=cell), rows, ["people"])
        people |= {row["candidate_id"] for row in found.records("people")}
    return people


def _applicants(rows: pa.Table, pools: list[str], cell: str | None) -> Tables:
    """In a raw table, the pool is in this one of the `cells`."""
    if cell:
        rows = with_columns(rows, pool=unpacked(rows["cells"], [cell])[cell])
    # Without a column of pools, a pool has its occupation's name, which each input may spell in its own way.
    keys = map_distinct(rows["pool"], occupation_key, pa.string())
    in_pools = rows.filter(pc.is_in(keys, pa.array(map(occupation_key, pools))))
    return {"people": distinct(in_pools.select(["candidate_id"]).drop_null())}
