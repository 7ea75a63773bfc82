"""What the re-rankers of Geyik, Ambler and Kenthapadi share: each group has a floor in every prefix."""

from abc import abstractmethod
from collections import deque
from fractions import Fraction
from math import floor
from typing import Literal

import numpy as np

from fairrank.arrays.types import UNKNOWN, Array
from fairrank.rerankers.base import Reranked, Reranker, followed_by_the_rest


class TargetShares(Reranker):
    target: Literal["pool", "equal"] = "pool"
    """Whether each group's target is its share of the pool, or the same share for all."""

    @abstractmethod
    def _top(self, waiting: dict[int, deque[int]], shares: dict[int, Fraction], depth: int) -> list[int]:
        """Who fills the first `depth` places. People are numbered from the best, and wait in a queue for each group."""

    def rerank(self, score: Array, group: Array, protected: Array) -> Reranked:
        by_score = np.argsort(-score, kind="stable")
        ranked_groups = group[by_score]
        depth = min(self.k, len(score))
        shares = self._shares(ranked_groups)
        waiting = {code: deque(np.flatnonzero(ranked_groups == code)[:depth].tolist()) for code in shares}
        possible = all(len(waiting[code]) >= floor(depth * share) for code, share in shares.items())
        top = self._top(waiting, shares, depth)
        met = all(_meets_floors(ranked_groups[top] == code, share) for code, share in shares.items())
        return Reranked(followed_by_the_rest(by_score[top].tolist(), by_score), met, possible)

    def _shares(self, group: Array) -> dict[int, Fraction]:
        """Each group's target share of the top.

        People of unknown group always keep their share of the pool: declining to say must not cost a place.
        """
        codes, sizes = np.unique(group, return_counts=True)
        shares = {int(code): Fraction(int(size), len(group)) for code, size in zip(codes, sizes, strict=True)}
        if self.target == "equal":
            known_codes = [code for code in shares if code != UNKNOWN]
            known_share = 1 - shares.get(UNKNOWN, Fraction(0))
            for code in known_codes:
                shares[code] = known_share / len(known_codes)
        return shares


def _meets_floors(is_member: Array, share: Fraction) -> bool:
    """Whether every prefix of the top holds a group's share, rounded down. `is_member` marks the group's places."""
    floors = np.arange(1, len(is_member) + 1) * share.numerator // share.denominator
    return bool((np.cumsum(is_member) >= floors).all())
