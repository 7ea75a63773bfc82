"""Imputation, clipping and min-max scaling, learnt from training rows."""

from typing import NamedTuple

import numpy as np

from fairrank.arrays.types import Array, State

WILD_SPREADS = 5
"""A value this many spreads outside the central 90% is wild, and does not set the scale."""
TAIL_ONE_IN = 20
"""One in so many values is below the central 90%, and as many are above it."""
CLIP = (-1.0, 2.0)
"""Scaled values are held here: wide enough that a new best applicant still beats the best in training."""


class _Extent(NamedTuple):
    """Where one column's training values lie."""

    median: float
    low: float
    span: float


def fit_scaler(features: Array, score: Array, clip: bool, threshold: float | None) -> State:
    """Learns what scales each feature and the score to the range from 0 to 1, and the medians that fill blanks.

    With `clip`, wild values do not set the scale. A score at or under `threshold` has no relevance.
    """
    extents = [_extent(column, clip) for column in features.T]
    score_extent = _extent(score, clip)
    state = {
        "median": np.array([extent.median for extent in extents], float),
        "low": np.array([extent.low for extent in extents], float),
        "span": np.array([extent.span for extent in extents], float),
        "score": np.array([score_extent.low, score_extent.span], float),
    }
    if clip:
        state["clip"] = np.array(CLIP)
    if threshold is not None:
        state["threshold"] = np.array(threshold)
    return state


def scale_features(state: State, features: Array) -> Array:
    """Fills blanks with the training median, and scales each column."""
    is_blank = np.isnan(features)
    filled = np.where(is_blank, state["median"], features) if is_blank.any() else features
    return _scale(state, filled, state["low"], state["span"])


def scale_score(state: State, score: Array) -> Array:
    low, span = state["score"]
    return _scale(state, score, low, span)


def scaled_threshold(state: State) -> float:
    """The relevance threshold on the scale of the scaled score, or minus infinity if there is none."""
    return float(scale_score(state, state["threshold"])) if "threshold" in state else -np.inf


def relevance(state: State, score: Array) -> Array:
    """Each row's gain in NDCG: its scaled score, but 0 at or under the threshold, and never negative."""
    is_relevant = score > state.get("threshold", -np.inf)
    return np.where(is_relevant, np.maximum(scale_score(state, score), 0), 0)


def _scale(state: State, values: Array, low: Array, span: Array) -> Array:
    # What was constant in training says nothing, whatever it holds later.
    varies = span > 0
    scaled = (values - low) / np.where(varies, span, 1)
    if not varies.all():
        scaled = np.where(varies, scaled, 0)
    return np.clip(scaled, *state["clip"]) if "clip" in state else scaled


def _extent(column: Array, clip: bool) -> _Extent:
    values = np.sort(column[~np.isnan(column)])
    if len(values) == 0:
        return _Extent(median=0.0, low=0.0, span=0.0)
    median = _lower_median(values)
    if clip:
        values = _without_wild(values, median)
    return _Extent(median, low=values[0], span=values[-1] - values[0])


def _without_wild(values: Array, median: float) -> Array:
    """Leaves out those of the sorted `values` that lie far outside the central 90%."""
    deviations = np.abs(values[values != median] - median)
    if len(values) <= 2 or len(deviations) == 0:
        return values
    tail = max(1, len(values) // TAIL_ONE_IN)
    central_low = values[tail]
    central_high = values[-1 - tail]
    # The usual deviation keeps the rare ones of a column that is nearly all zeros, whose centre has no width.
    spread = max(central_high - central_low, _lower_median(np.sort(deviations)))
    reach = WILD_SPREADS * spread
    return values[(values >= central_low - reach) & (values <= central_high + reach)]


def _lower_median(sorted_values: Array) -> float:
    """A median that is one of the values, and never between two."""
    return sorted_values[(len(sorted_values) - 1) // 2]
