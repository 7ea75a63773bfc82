"""The contract of a re-ranker. It reads sensitive attributes at decision time, so its method is not blind."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array, Settings


@dataclass(frozen=True)
class Reranked:
    """A pool's new order, and whether it meets the re-ranker's rule."""

    order: Array
    """Everyone's row number, best first."""
    met: bool = True
    possible: bool = True
    """False if the pool holds too few people of some group for any order to meet the rule."""

    def outcome(self, moved: bool) -> str:
        """The word that the column `rerank` stores. `moved` is whether the new order differs from the old."""
        if self.met:
            return "moved" if moved else "idle"
        return "missed" if self.possible else "unmet"


class Reranker(Settings):
    kind: str
    k: int = Field(default=10, ge=1, le=2000)

    @abstractmethod
    def rerank(self, score: Array, group: Array, protected: Array) -> Reranked:
        """Fills the first k places of one pool by the rule. Everyone else follows by score.

        `group` holds each person's group code, and `protected` 1 or 0. Either may be UNKNOWN.
        """

    def rerank_tiers(self, score: Array, group: Array, protected: Array, tier: Array) -> Reranked:
        """As `rerank`, within each tier that reaches into the first k places. A lower `tier` always comes first."""
        if not tier.any():
            return self.rerank(score, group, protected)
        reranked_tiers = []
        order: list[Array] = []
        for rows in segments(tier):
            if sum(map(len, order)) < self.k:
                reranked_tiers.append(self.rerank(score[rows], group[rows], protected[rows]))
                order.append(rows[reranked_tiers[-1].order])
            else:
                order.append(rows[np.argsort(-score[rows], kind="stable")])
        met = all(reranked.met for reranked in reranked_tiers)
        return Reranked(np.concatenate(order), met, all(reranked.possible for reranked in reranked_tiers))


def followed_by_the_rest(top: list[int], by_score: Array) -> Array:
    """The row numbers in `top`, and then the others in the order of `by_score`."""
    rest = by_score[~np.isin(by_score, top)]
    return np.concatenate([np.array(top, dtype=int), rest])
