"""The top of each pool as `auto` judges it: how deep it is, who is in it, and how much NDCG a change loses there.

Every array here has one entry for each row. A depth is the number of places in the top of that row's pool.
"""

from typing import NamedTuple

import numpy as np

from fairrank.arrays.segments import places
from fairrank.arrays.types import Array

STEADY_TOP = 150
"""With fewer people than this at the top of all pools, a share is mostly noise, so the top is widened."""
WIDEST_TOP = 0.2
"""The top is widened to at most this share of each pool."""
TINY = 1e-12
"""The least that a divisor may be, so that nothing is divided by zero."""


def top_depth(pool_size: Array, k: int) -> Array:
    """Returns the depth of the top: k places, or more where the pools' shortlists together hold few people."""
    share = min(WIDEST_TOP, STEADY_TOP / len(pool_size))
    return np.maximum(k, share * pool_size)


def top_membership(ranks: Array, depth: Array) -> Array:
    """Returns how far each row is in the top, from 0 to 1.

    It fades from half the depth to one and a half times the depth, which steadies the estimates.
    """
    return np.clip(1.5 - (ranks - 0.5) / depth, 0, 1)


class Cost(NamedTuple):
    share_lost: float
    standard_error: float


class BaselineNdcg:
    """The baseline's NDCG down to one depth, against which other rankings of the same rows are costed."""

    def __init__(self, pool: Array, relevance: Array, baseline_ranks: Array, depth: Array, k: int) -> None:
        self._pool = pool
        self._depth = depth
        self._k = k
        ideal_dcg = np.bincount(pool, relevance * self._discount(places(pool, relevance)))
        self._gain = relevance / np.where(ideal_dcg > 0, ideal_dcg, 1)[pool]
        self._baseline_discount = self._discount(baseline_ranks)
        self._summed_ndcg = max(float(self._baseline_discount @ self._gain), TINY)

    def cost(self, ranks: Array) -> Cost:
        """Returns the share of the baseline's NDCG that these ranks lose, with its standard error."""
        discount_lost = self._baseline_discount - self._discount(ranks)
        ndcg_lost = float(discount_lost @ self._gain)

        # What one person loses another of the pool gets, so only gains that differ from the movers' mean add noise.
        movement = np.abs(discount_lost)
        pool_movement = np.maximum(np.bincount(self._pool, movement), TINY)
        movers_mean_gain = np.bincount(self._pool, movement * self._gain) / pool_movement
        deviations = discount_lost * (self._gain - movers_mean_gain[self._pool])
        error = float(np.sqrt((deviations**2).sum()))
        return Cost(share_lost=ndcg_lost / self._summed_ndcg, standard_error=error / self._summed_ndcg)

    def _discount(self, ranks: Array) -> Array:
        """Returns the weight of each rank in NDCG. A widened top is discounted as if it had k places."""
        place_of_k = np.maximum(1, ranks * self._k / self._depth)
        return top_membership(ranks, self._depth) / np.log2(1 + place_of_k)
