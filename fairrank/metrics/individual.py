"""How a ranking treats pairs of people."""

from collections.abc import Iterator

import numpy as np

from fairrank.arrays.types import UNKNOWN
from fairrank.metrics.base import RankedPool, Reading

MOST_PEOPLE = 50
MOST_NEIGHBOURS = 5000
"""`consistency` takes MOST_PEOPLE of a pool, and seeks their likes among this many, so that it is not quadratic."""


def ynn(pool: RankedPool) -> Iterator[Reading]:
    """1 minus the mean mismatch between two people's distance in features and their gap in exposure.

    As in the authors' code, the mean is over all n² pairs, so each person also counts once against themselves.
    """
    left, right = pool.pairs
    if len(left) == 0:
        yield Reading(pool.undefined())
        return
    columns = pool.features.T
    distance = np.sqrt(((columns.take(left, axis=1) - columns.take(right, axis=1)) ** 2).sum(axis=0))
    exposure = 1 / np.log2(1 + pool.order)
    exposure_gap = np.abs(exposure.take(left, axis=1) - exposure.take(right, axis=1))
    mismatch = np.abs(distance - exposure_gap).mean(axis=1)
    yield Reading(1 - mismatch * (pool.size - 1) / pool.size)


def consistency(pool: RankedPool) -> Iterator[Reading]:
    """How near people are ranked to the person most like them: 0 for a shuffle, and 1 if always side by side."""
    if pool.size < 3 or not pool.features.size:
        yield Reading(pool.undefined())
        return
    from scipy.spatial.distance import cdist  # Ranking should not pay for this import.

    sample = np.arange(min(pool.size, MOST_PEOPLE))
    distance = cdist(pool.features[sample], pool.features[:MOST_NEIGHBOURS], "sqeuclidean")
    distance[sample, sample] = np.inf
    most_alike = distance.argmin(axis=1)
    places_apart = np.abs(pool.order[:, sample] - pool.order[:, most_alike]).mean(axis=1)
    apart_in_a_shuffle = (pool.size + 1) / 3
    yield Reading(1 - (places_apart - 1) / (apart_in_a_shuffle - 1))


def in_group_order(pool: RankedPool) -> Iterator[Reading]:
    """Kendall's tau against `original`, over pairs of people in one group."""
    grouping = pool.groupings[-1]
    left, right = pool.pairs
    same_group = (grouping.codes[left] == grouping.codes[right]) & (grouping.codes[left] != UNKNOWN)
    tau = pool.undefined()
    if pool.original is not None and same_group.any():
        ahead = pool.ranks.take(left[same_group], axis=1) < pool.ranks.take(right[same_group], axis=1)
        tau = 2 * (ahead == ahead[pool.original]).mean(axis=1) - 1
    yield Reading(tau, attribute=grouping.attribute)
