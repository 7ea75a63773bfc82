"""Imputation, clipping and min-max scaling, learnt from training rows."""

import numpy as np

from fairrank.arrays.types import Array, State

WILD_SPREADS = 5
"""A value this many spreads outside the central 90% is wild, and does not set the scale."""
CLIP = (-1.0, 2.0)
"""Scaled values are held here: wide enough that a new best applicant still beats the best in training."""


def fit_scaler(features: Array, score: Array, clip: bool, threshold: float | None) -> State:
    median, low, span = np.array([_extent(column, clip) for column in (*features.T, score)]).T
    state = {"median": median[:-1], "low": low[:-1], "span": span[:-1], "score": np.array([low[-1], span[-1]])}
    if clip:
        state["clip"] = np.array(CLIP)
    if threshold is not None:
        state["threshold"] = np.array(threshold)
    return state


def scale_features(state: State, features: Array) -> Array:
    filled = np.where(np.isnan(features), state["median"], features)
    return _scale(state, filled, state["low"], state["span"])


def scale_score(state: State, score: Array) -> Array:
    return _scale(state, score, *state["score"])


def scaled_threshold(state: State) -> float:
    return float(scale_score(state, state["threshold"])) if "threshold" in state else -np.inf


def relevance(state: State, score: Array) -> Array:
    return np.where(score > state.get("threshold", -np.inf), np.maximum(scale_score(state, score), 0), 0)


def _scale(state: State, values: Array, low: Array, span: Array) -> Array:
    # What was constant in training says nothing, whatever it holds later.
    scaled = np.where(span > 0, (values - low) / np.where(span > 0, span, 1), 0)
    return np.clip(scaled, *state["clip"]) if "clip" in state else scaled


def _extent(column: Array, clip: bool) -> tuple[float, float, float]:
    """The median, the lowest value and the range."""
    values = np.sort(column[~np.isnan(column)])
    if len(values) == 0:
        return 0.0, 0.0, 0.0
    median = values[(len(values) - 1) // 2]
    deviations = np.abs(values[values != median] - median)
    if clip and len(values) > 2 and len(deviations):
        tail = max(1, len(values) // 20)
        low, high = values[tail], values[-1 - tail]
        # The second spread keeps the rare ones of a column that is nearly all zeros.
        reach = WILD_SPREADS * max(high - low, np.sort(deviations)[(len(deviations) - 1) // 2])
        values = values[(values >= low - reach) & (values <= high + reach)]
    return median, values[0], values[-1] - values[0]
