"""DetGreedy (Geyik, Ambler and Kenthapadi): keeps every group near its target share in every prefix."""

from collections import deque
from fractions import Fraction
from math import ceil, floor
from typing import Literal

import numpy as np

from fairrank.arrays.types import UNKNOWN, Array
from fairrank.rerankers.base import Reranked, Reranker, followed_by_the_rest


class DetGreedy(Reranker):
    kind: str = "det_greedy"
    target: Literal["pool", "equal"] = "pool"

    def rerank(self, score: Array, group: Array, protected: Array, k: int) -> Reranked:
        by_score = np.argsort(-score, kind="stable")
        shares = self._shares(group)
        waiting = {g: deque(np.flatnonzero(group[by_score] == g)[:k]) for g in shares}
        taken = dict.fromkeys(shares, 0)
        top, met = [], True
        for place in range(1, min(k, len(score)) + 1):
            left = [g for g in shares if waiting[g]]
            below_floor = [g for g in left if taken[g] < floor(place * shares[g])]
            below_ceiling = [g for g in left if taken[g] < ceil(place * shares[g])]
            chosen = min(below_floor or below_ceiling or left, key=lambda g: waiting[g][0])
            top.append(by_score[waiting[chosen].popleft()])
            taken[chosen] += 1
            met = met and all(taken[g] >= floor(place * shares[g]) for g in shares)
        return Reranked(followed_by_the_rest(top, by_score), met)

    def _shares(self, group: Array) -> dict[int, Fraction]:
        """People of unknown group always keep their share of the pool: declining to say must not cost a place."""
        codes, sizes = np.unique(group, return_counts=True)
        shares = {int(g): Fraction(int(size), len(group)) for g, size in zip(codes, sizes, strict=True)}
        if self.target == "equal":
            known = [g for g in shares if g != UNKNOWN]
            shares |= {g: (1 - shares.get(UNKNOWN, Fraction(0))) / len(known) for g in known}
        return shares
