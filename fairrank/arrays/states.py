"""Learnt state as it is stored: JSON, which SQL can read and which can hold no code."""

import json
from typing import Any

import numpy as np

from fairrank.arrays.types import State


def dump(**parts: State) -> str:
    """Writes named parts, each of which is named arrays, as one text."""
    plain = {part: _as_plain(state) for part, state in parts.items()}
    return json.dumps(plain, allow_nan=False, separators=(",", ":"))


def load(text: str) -> dict[str, State]:
    """Reads the parts that `dump` wrote."""
    return {part: _as_arrays(plain) for part, plain in json.loads(text).items()}


def _as_plain(state: State) -> dict[str, Any]:
    return {name: {"shape": array.shape, "values": array.ravel().tolist()} for name, array in state.items()}


def _as_arrays(plain: dict[str, Any]) -> State:
    return {name: np.array(array["values"]).reshape(array["shape"]) for name, array in plain.items()}
