"""The contract of a re-ranker. It reads sensitive attributes at decision time, so its method is not blind."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from fairrank.arrays.types import Array, Settings


@dataclass(frozen=True)
class Reranked:
    order: Array
    """Everyone's row number, best first."""
    met: bool = True
    """False if the pool holds too few people of some group to meet the rule."""


class Reranker(Settings):
    kind: str

    @abstractmethod
    def rerank(self, score: Array, group: Array, protected: Array, k: int) -> Reranked:
        """Fills the first k places by the rule. Everyone else follows by score."""


def followed_by_the_rest(top: list[int], by_score: Array) -> Array:
    return np.concatenate([np.array(top, dtype=int), by_score[~np.isin(by_score, top)]])
