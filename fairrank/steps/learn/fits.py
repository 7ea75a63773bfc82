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
    """Returns a fit's status and state as one row. `other_parts` are further states to store with its own."""
    state_name = "ranker" if part == "fallback" else part
    learnt = other_parts | {state_name: fit.state}
    state = None if fit.status == "skipped" else states.dump(**learnt)
    return {"part": part, "status": fit.status, "reason": fit.reason, "train_rows": train_rows, "state": state}


def fit_tables(fits: list[Row], config: Config) -> dict[str, pa.Table]:
    """Splits rows into the open `models` and the restricted `model_states`, where a state is stored only once."""
    statuses = [{name: value for name, value in fit.items() if name != "state"} for fit in fits]
    return {"models": for_every_method(statuses, config), "model_states": _states(fits)}


def shared_rows(encoders: Sequence[Parts], descriptions: Sequence[Description]) -> pa.Table:
    """Returns the rows of `model_states` that belong to no occupation."""
    rows = [
        {"part": "encoder", "split": split, "status": "fitted", "state": states.dump(**encoder)}
        for split, encoder in enumerate(encoders)
    ]
    return _states([*rows, *(description.row() for description in descriptions)])


def for_every_method(rows: list[Row], config: Config) -> pa.Table:
    """Repeats a learner's rows for the methods that share it. A fallback is blind, and so the learner's alone."""
    repeated = []
    for method in config.methods:
        learner = config.learner(method)
        for row in rows:
            is_shared = method.name == learner or row.get("part") != "fallback"
            if row["method"] == learner and is_shared:
                repeated.append(row | {"method": method.name})
    return records(repeated)


def _states(rows: list[Row]) -> pa.Table:
    texts = dict.fromkeys(("part", "method", "occupation", "status", "reason", "state"), pa.string())
    return pa.Table.from_pylist(rows, pa.schema(texts | {"split": pa.int32()}))
