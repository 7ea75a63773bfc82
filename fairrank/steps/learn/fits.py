"""The rows that a fit leaves in `models` and `model_states`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from fairrank.arrays import states
from fairrank.arrays.types import Fit, State
from fairrank.columns import records
from fairrank.config import Config
from fairrank.trained import Description, Parts

Row = dict[str, Any]


def fit_row(part: str, fit: Fit, train_rows: int, **other_parts: State) -> Row:
    learnt = other_parts | {"ranker" if part == "fallback" else part: fit.state}
    state = None if fit.status == "skipped" else states.dump(**learnt)
    return {"part": part, "status": fit.status, "reason": fit.reason, "train_rows": train_rows, "state": state}


def fit_tables(fits: list[Row], config: Config) -> dict[str, pa.Table]:
    """The status is open, and the state is not. A state is stored once, under the method that learnt it."""
    statuses = [{name: value for name, value in fit.items() if name != "state"} for fit in fits]
    return {"models": for_every_method(statuses, config), "model_states": _states(fits)}


def shared_rows(encoders: Sequence[Parts], descriptions: Sequence[Description]) -> pa.Table:
    """The rows of `model_states` that belong to no occupation."""
    rows = [
        {"part": "encoder", "split": split, "status": "fitted", "state": states.dump(**own)}
        for split, own in enumerate(encoders)
    ]
    return _states([*rows, *(description.row() for description in descriptions)])


def for_every_method(rows: list[Row], config: Config) -> pa.Table:
    """Repeats a learner's rows for the methods that share it. A fallback is blind, and so the learner's alone."""
    learners = {method.name: config.learner(method) for method in config.methods}
    own = ((name, row) for name, learner in learners.items() for row in rows if row["method"] == learner)
    return records(
        [row | {"method": name} for name, row in own if name == row["method"] or row.get("part") != "fallback"]
    )


def _states(rows: list[Row]) -> pa.Table:
    texts = dict.fromkeys(("part", "method", "occupation", "status", "reason", "state"), pa.string())
    return pa.Table.from_pylist(rows, pa.schema(texts | {"split": pa.int32()}))
