"""FA*IR (Zehlike et al.): every prefix of the ranking holds a minimum number of protected people."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fairrank.arrays.types import Array
from fairrank.rerankers.base import Reranked, Reranker, followed_by_the_rest

ROUNDING = 1 + 1e-9
"""Probabilities that are equal on paper must compare as equal."""


class Fair(Reranker):
    kind: str = "fair"
    p: Annotated[float, Field(gt=0, lt=1)] | Literal["pool"] = 0.5
    """The share to hold the top against. "pool" is each pool's own, with people of unknown group as not protected."""
    alpha: float = Field(default=0.1, gt=0, lt=1)
    """The chance that a ranking drawn fairly, with share p, may still fail the test."""

    def rerank(self, score: Array, group: Array, protected: Array) -> Reranked:
        p = _pool_share(protected) if self.p == "pool" else self.p
        minimums = adjusted_table(self.k, p, self.alpha) if 0 < p < 1 else (0,) * self.k
        return merge(score, protected == 1, minimums)


def _pool_share(protected: Array) -> float:
    """The protected share, rounded down to a thousandth so that all pools need at most a thousand tables."""
    thousandths = 1000 * int((protected == 1).sum()) // max(len(protected), 1)
    return thousandths / 1000


def merge(score: Array, protected: Array, minimums: Sequence[int]) -> Reranked:
    """Takes the best person at each place, or the best protected one where the table of `minimums` demands it."""
    by_score = np.lexsort((~protected, -score))
    is_protected = protected[by_score]
    protected_queue = deque(by_score[is_protected][: len(minimums)])
    other_queue = deque(by_score[~is_protected][: len(minimums)])
    top = []
    protected_taken = 0
    met = True
    for minimum in minimums[: len(score)]:
        if protected_queue and other_queue:
            takes_protected = protected_taken < minimum or score[protected_queue[0]] >= score[other_queue[0]]
        else:
            takes_protected = bool(protected_queue)
        if takes_protected:
            top.append(protected_queue.popleft())
            protected_taken += 1
        else:
            top.append(other_queue.popleft())
        if protected_taken < minimum:
            met = False
    # It falls short only when it has run out of protected people.
    return Reranked(followed_by_the_rest(top, by_score), met, possible=met)


def table(k: int, p: float, alpha: float) -> Array:
    """The paper's table of minimums: at each position i, the smallest m with BinomialCDF(m; i, p) > alpha."""
    return (_binomial_cdfs(k, p) <= alpha * ROUNDING).sum(axis=1)


def failure_probability(minimums: Array, p: float) -> float:
    """The exact chance that a ranking drawn with share p falls short of the table at some position."""
    # By the number of protected people so far: the chance of that number, without having fallen short.
    passing = np.ones(1)
    for minimum in minimums:
        passing = np.convolve(passing, [1 - p, p])
        passing[:minimum] = 0
    return 1 - float(passing.sum())


@lru_cache(maxsize=4096)
def adjusted_table(k: int, p: float, alpha: float) -> tuple[int, ...]:
    """The strictest table whose failure probability is at most alpha."""
    cdfs = _binomial_cdfs(k, p)
    # The table changes only at these levels, and the union bound passes every level up to alpha / k.
    levels = np.unique(np.append(cdfs[(cdfs > alpha / k) & (cdfs <= alpha * ROUNDING)], alpha / k))

    def is_too_strict(level: float) -> bool:
        return failure_probability(table(k, p, level), p) > alpha * ROUNDING

    first_too_strict = bisect_left(levels, True, key=is_too_strict)
    return tuple(table(k, p, levels[first_too_strict - 1]).tolist())


@lru_cache(maxsize=1)  # One table's search reuses it. At k = 2,000 it takes 32 MB.
def _binomial_cdfs(k: int, p: float) -> Array:
    """Row i - 1 holds BinomialCDF(m; i, p) for m from 0 to k."""
    cdfs = np.ones((k + 1, k + 1))
    for i in range(1, k + 1):
        cdfs[i, :i] = (1 - p) * cdfs[i - 1, :i] + p * np.append(0, cdfs[i - 1, : i - 1])
    return cdfs[1:]
