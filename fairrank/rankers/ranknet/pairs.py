"""The pairs that a ranker learns from: two people of one pool, of whom one was judged better."""

from typing import NamedTuple

import numpy as np

from fairrank.arrays.types import Array, TrainingSet

NO_PAIRS = "no pool has two training rows whose relevance differs"
LEAST_PAIRS_A_ROW = 5
"""With fewer, a ranker learns the luck of the draw of pairs, and a large sample is wasted."""


class Pairs(NamedTuple):
    """The two row numbers of each pair."""

    better: Array
    worse: Array


def has_pairs(rows: TrainingSet) -> bool:
    order = np.argsort(rows.pool)
    same_pool = np.diff(rows.pool[order]) == 0
    judged_differently = np.diff(rows.target[order]) != 0
    return bool((same_pool & judged_differently).any())


def pair_count(setting: int, rows: TrainingSet) -> int:
    """Returns how many pairs to draw: as the setting `pairs` says, or more for a large learning sample."""
    return setting if rows.representative is None else max(setting, LEAST_PAIRS_A_ROW * len(rows))


def sample_pairs(pool: Array, target: Array, count: int, rng: np.random.Generator) -> Pairs:
    """Returns all pairs, or `count` of them at random if there are more."""
    order = np.lexsort((target, pool))
    pool = pool[order]
    target = target[order]
    first_in_pool = np.searchsorted(pool, pool)
    starts_tie = np.append(True, (np.diff(pool) != 0) | (np.diff(target) != 0))
    first_in_tie = np.maximum.accumulate(np.where(starts_tie, np.arange(len(pool)), 0))
    people_below = first_in_tie - first_in_pool

    # The pairs are numbered by their better row, so that they can be drawn without being listed.
    ends = np.cumsum(people_below)
    starts = ends - people_below
    total = ends[-1]
    drawn = np.arange(total) if total <= count else np.sort(rng.integers(total, size=count))
    better = np.searchsorted(ends, drawn, side="right")
    worse = first_in_pool[better] + drawn - starts[better]
    return Pairs(order[better], order[worse])
