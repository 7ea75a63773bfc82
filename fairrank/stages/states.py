"""Learnt state as it is stored in `models`: JSON, which SQL can read and which can hold no code."""

import json
from typing import Any

import numpy as np

from fairrank.arrays.types import Fit, State


def dump(**parts: State) -> str:
    plain = {
        part: {name: {"shape": array.shape, "values": array.ravel().tolist()} for name, array in state.items()}
        for part, state in parts.items()
    }
    return json.dumps(plain, allow_nan=False, separators=(",", ":"))


def load(text: str) -> dict[str, State]:
    return {
        part: {name: np.reshape(array["values"], array["shape"]) for name, array in state.items()}
        for part, state in json.loads(text).items()
    }


def model_row(part: str, fit: Fit, train_rows: int, **other_parts: State) -> dict[str, Any]:
    state = (
        None
        if fit.status == "skipped"
        else dump(**other_parts, **{"ranker" if part == "fallback" else part: fit.state})
    )
    return {
        "table": "models",
        "part": part,
        "status": fit.status,
        "reason": fit.reason,
        "train_rows": train_rows,
        "state": state,
    }
