"""What a lake of format 1 lacks, derived from what it has. Readers use this until a writer migrates the lake."""

import json
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa

from fairrank.arrays import states
from fairrank.config import Config
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import View, tables
from fairrank.trained import Description

AVERAGES = View("averages", (files("fairrank.schemas") / "migrations" / "averages.sql").read_text("utf-8"))


def holds(lake: Lake) -> bool:
    return lake.format() == 1


def config(log: RunLog) -> Config:
    """Its re-rankers filled as many places as the largest k."""
    stored = json.loads(log.rows["ingest"]["config"])
    for method in stored["methods"]:
        if method["reranker"]:
            method["reranker"].setdefault("k", max(stored["k"]))
    return Config.from_stored(stored)


def model_states(lake: Lake, **where: Any) -> pa.Table:
    """Format 1 kept them in `models`, until the migration rewrites that table."""
    if lake.format("models") != 1:
        return lake.fetch("model_states", **where)
    by_run = defaultdict(list)
    for row in lake.records("models", list(tables()["model_states"].columns), **where):
        by_run[row["run_id"]].append(row)
    rows = [row for run_id, own in by_run.items() for row in _states(RunLog(lake, run_id), own)]
    return pa.Table.from_pylist(rows, tables()["model_states"].schema_of())


def _states(log: RunLog, rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    if not log.rows.get("validate", {}).get("feature_kinds"):
        return
    made, kinds, encoders = config(log), log.feature_kinds, {}
    protected: dict[tuple[int, str], list[str]] = defaultdict(list)
    for row in log.lake.records("group_sizes", run_id=log.run_id):
        protected[row["split"], row["occupation"]] += [row["group_name"]] * row["protected"]
    learners = {method.name for method in made.learners}
    for row in rows:
        if row["state"] and row["part"] == "preprocessor":
            parts = states.load(row["state"])
            levels = {name: parts["scaler"].pop(f"levels_{i}", None) for i, name in enumerate(kinds)}
            encoders[row["split"]] = {name: own for name, own in levels.items() if own is not None}
            parts["protected"] = {"groups": np.array(sorted(protected[row["split"], row["occupation"]]))}
            row["state"] = states.dump(**parts)
        if row["method"] in learners:
            yield row
    shared = {"run_id": log.run_id, "job": "preprocess", "status": "fitted"}
    for split, encoder in encoders.items():
        yield shared | {"part": "encoder", "split": split, "state": states.dump(encoder=encoder)}
    for description in Description.of(made, kinds, {}):
        yield shared | description.row()
