"""An order of an occupation's sampled rows, in which those that teach most come first.

Whatever cannot afford all of the rows takes the first ones. `sampling.py` explains cases and controls.
"""

import numpy as np

from fairrank.arrays.segments import places
from fairrank.arrays.types import Array
from fairrank.columns import combined
from fairrank.steps.learn.judgements import Judgements
from fairrank.steps.learn.sample import ROWS_AT_A_TIME


def learning_order(pool: Array, score: Array, representative: Array) -> Array:
    """Returns each row's place in that order, from 0. The rows must be in training order.

    Where most people were judged alike, every case comes first with one control from its pool, then a second control
    for each case, and so on. Otherwise all rows teach about as much, and the representative ones come first.
    """
    is_control = Judgements(pool, score).controls(is_counted=np.ones(len(pool), bool))
    if is_control.mean() > 0.5:
        place = _place_among(combined(pool, is_control))
        cases = np.bincount(pool, ~is_control)[pool]
        batch = np.where(is_control, place // np.maximum(cases, 1), 0)
        batch[cases == 0] = len(pool)  # Such a pool holds no pair.
    else:
        place = _place_among(combined(pool, representative))
        batch = ~representative
    # Within a batch the pools take turns, so that no large pool crowds out the others.
    return np.argsort(np.lexsort((place // ROWS_AT_A_TIME, batch)))


def affordable_rows(order: Array, representative: Array, costs: Array, budget: float) -> Array:
    """Marks the representative rows, and as many others, in `order`, as have `costs` that add up to the budget."""
    by_order = np.argsort(order)
    spent = np.cumsum(np.where(representative, 0, costs)[by_order])
    return representative | (spent <= budget)[order]


def _place_among(codes: Array) -> Array:
    """Counts for each row the earlier rows with its code."""
    return places(codes, np.zeros(len(codes))) - 1
