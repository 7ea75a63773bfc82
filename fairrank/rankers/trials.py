"""What a candidate ranker would do to the gap and to NDCG, judged on training rows that it did not learn from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fairrank.arrays.segments import places
from fairrank.arrays.types import UNKNOWN, Array, TrainingSet

LEAST_AT_TOP = 150
"""With fewer people than this at the top of all pools, a share is mostly noise, and the top is taken wider."""
WIDEST_TOP = 0.2


@dataclass(frozen=True)
class Trial:
    name: str
    strength: float
    gap: float
    """The protected group's share of the top minus its share of the pools."""
    cost: float = 0.0
    """The share of the baseline's NDCG that is lost."""
    cost_error: float = 0.0
    gain_p: float | None = None
    """One-sided: the chance of moving the gap this far towards zero by reordering people at random."""


class Validation:
    """Compares predictions for the given rows with the baseline's. Every pool must hold more than k rows."""

    def __init__(self, rows: TrainingSet, baseline: Array, k: int) -> None:
        _, self._pool, sizes = np.unique(rows.pool, return_inverse=True, return_counts=True)
        self._sizes, self._k = sizes[self._pool], k
        self._depth = np.maximum(k, min(WIDEST_TOP, LEAST_AT_TOP / len(rows)) * self._sizes)
        self._known = rows.protected != UNKNOWN
        share = np.bincount(self._pool, rows.protected == 1) / np.maximum(np.bincount(self._pool, self._known), 1)
        self._surplus = np.where(self._known, rows.protected - share[self._pool], 0)
        self._variance = self._known * (share * (1 - share))[self._pool]

        gain = np.where(rows.score > rows.threshold, np.maximum(rows.score, 0), 0)
        ideal = np.bincount(self._pool, gain * self._discount(places(self._pool, gain), self._depth))[self._pool]
        self._gain = gain / np.where(ideal > 0, ideal, 1)
        self._ranks = places(self._pool, baseline)
        self._baseline_top = self._top(self._ranks, self._depth)
        self.baseline = Trial("original", 0.0, self._gap(self._baseline_top))

    def gap_p(self) -> float:
        """Two-sided: the chance of the baseline's gap if its order had nothing to do with the group.

        Judged on the top fifth, where a real gap shows with far more power than in the top k.
        """
        top = (self._ranks <= np.maximum(self._k, WIDEST_TOP * self._sizes)).astype(float)
        z = self._z(top - np.bincount(self._pool, top)[self._pool] / self._sizes)
        return 1.0 if z * self.baseline.gap <= 0 else float(2 * ndtr(-abs(z)))

    def trial(self, name: str, strength: float, predicted: Array) -> Trial:
        ranks = places(self._pool, predicted)
        top = self._top(ranks, self._depth)
        gain_p = float(ndtr(np.sign(self.baseline.gap) * self._z(top - self._baseline_top)))
        cost, error = self._cost(ranks, self._depth)
        # A widened top can hide damage done to the very first places, which are the ones that users see.
        cost = max(cost, self._cost(ranks, np.maximum(self._k, self._depth / 4))[0])
        return Trial(name, strength, self._gap(top), cost, error, gain_p)

    def _cost(self, ranks: Array, depth: Array) -> tuple[float, float]:
        """The share of NDCG lost, and its standard error."""
        before = self._discount(self._ranks, depth)
        lost, ndcg = before - self._discount(ranks, depth), max(float(before @ self._gain), 1e-12)
        moved = np.abs(lost)
        centre = np.bincount(self._pool, moved * self._gain) / np.maximum(np.bincount(self._pool, moved), 1e-12)
        error = np.sqrt(((lost * (self._gain - centre[self._pool])) ** 2).sum())
        return float(lost @ self._gain) / ndcg, float(error) / ndcg

    def _top(self, ranks: Array, depth: Array) -> Array:
        """Membership of the top, with a soft edge that steadies the estimate."""
        return np.clip(1.5 - (ranks - 0.5) / depth, 0, 1)

    def _discount(self, ranks: Array, depth: Array) -> Array:
        return self._top(ranks, depth) / np.log2(1 + np.maximum(1, ranks * self._k / depth))

    def _gap(self, top: Array) -> float:
        return float(top @ self._surplus / max(top @ self._known, 1e-12))

    def _z(self, weights: Array) -> float:
        return float(weights @ self._surplus / max(np.sqrt(weights**2 @ self._variance), 1e-12))
