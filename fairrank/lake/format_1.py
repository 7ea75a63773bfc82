"""What a lake of format 1 lacks, derived from what it has. Readers use this until a writer migrates the lake."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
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


def is_format_1(lake: Lake) -> bool:
    """Says whether the lake is still of format 1."""
    return lake.format() == 1


def config(log: RunLog) -> Config:
    """Returns a study's configuration. Format 1 gave a re-ranker no k, and filled as many places as the largest."""
    stored = json.loads(log.rows["ingest"]["config"])
    for method in stored["methods"]:
        if method["reranker"]:
            method["reranker"].setdefault("k", max(stored["k"]))
    return Config.from_stored(stored)


def model_states(lake: Lake, **where: Any) -> pa.Table:
    """Returns the rows of `model_states`. Format 1 keeps them in `models`, until the migration rewrites that table."""
    if lake.format("models") != 1:
        return lake.fetch("model_states", **where)
    declared = tables()["model_states"]
    models_by_run = defaultdict(list)
    for model in lake.records("models", list(declared.columns), **where):
        models_by_run[model["run_id"]].append(model)
    rows: list[dict[str, Any]] = []
    for run_id, models in models_by_run.items():
        rows.extend(_states_of_study(RunLog(lake, run_id), models))
    return pa.Table.from_pylist(rows, declared.schema_of())


def _states_of_study(log: RunLog, models: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Turns one study's rows of `models` into rows of `model_states`.

    Format 1 kept the encoder inside every pre-processor's state. It stored neither the protected groups with a
    model, nor a description of each method.
    """
    if not log.rows.get("validate", {}).get("feature_kinds"):
        return
    study_config = config(log)
    kinds = log.feature_kinds
    protected_groups = _protected_groups(log)
    learners = {method.name for method in study_config.learners}

    encoder_by_split = {}
    for model in models:
        if model["state"] and model["part"] == "preprocessor":
            parts = states.load(model["state"])
            encoder_by_split[model["split"]] = _take_levels(parts["scaler"], kinds)
            groups = protected_groups[model["split"], model["occupation"]]
            parts["protected"] = {"groups": np.array(sorted(groups))}
            model["state"] = states.dump(**parts)
        if model["method"] in learners:
            yield model

    shared = {"run_id": log.run_id, "job": "preprocess", "status": "fitted"}
    for split, encoder in encoder_by_split.items():
        yield shared | {"part": "encoder", "split": split, "state": states.dump(encoder=encoder)}
    for description in Description.of(study_config, kinds, {}):
        yield shared | description.row()


def _protected_groups(log: RunLog) -> defaultdict[tuple[int, str], list[str]]:
    """Returns the names of the protected groups, by split and occupation."""
    groups = defaultdict(list)
    for row in log.lake.records("group_sizes", run_id=log.run_id):
        if row["protected"]:
            groups[row["split"], row["occupation"]].append(row["group_name"])
    return groups


def _take_levels(scaler: dict[str, Any], features: Iterable[str]) -> dict[str, Any]:
    """Removes the features' levels from a scaler's state, where they go by position, and returns them by name."""
    levels_by_feature = {}
    for position, feature in enumerate(features):
        levels = scaler.pop(f"levels_{position}", None)
        if levels is not None:
            levels_by_feature[feature] = levels
    return levels_by_feature
