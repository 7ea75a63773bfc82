"""What a candidate ranker would do to the impact ratios and to NDCG, judged on rows that it did not learn from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fairrank.arrays.segments import places
from fairrank.arrays.types import UNKNOWN, Array, TrainingSet

STEADY_TOP = 150
"""With fewer people than this at the top of all pools, a share is mostly noise, and the top is taken wider."""
WIDEST_TOP = 0.2
LEAST_AT_TOP = 5
LARGE_GROUP, LARGE_SHARE = 20, 0.02
"""A group counts from this many people and this share, if chance would put LEAST_AT_TOP of them at the top."""


@dataclass(frozen=True)
class Trial:
    name: str
    strength: float
    ratio: float
    """The lowest impact ratio of any large group."""
    gap: float | None
    """The protected group's share of the top minus its share of the pools."""
    cost: float = 0.0
    """The share of the baseline's NDCG that is lost."""
    cost_error: float = 0.0
    gain_p: float | None = None
    """One-sided: the chance of helping the most held-back group this much by reordering people at random."""
    overshoots: bool = False
    """Whether a group that was clearly held back now gets more than its share."""


class Validation:
    """Compares predictions for the given rows with the baseline's. Every pool must hold more than k rows."""

    def __init__(self, rows: TrainingSet, baseline: Array, k: int) -> None:
        _, self._pool, sizes = np.unique(rows.pool, return_inverse=True, return_counts=True)
        self._sizes, self._k = sizes[self._pool], k
        self._depth = np.maximum(k, min(WIDEST_TOP, STEADY_TOP / len(rows)) * self._sizes)
        self._ranks = places(self._pool, baseline)
        self._baseline_top = self._top(self._ranks, self._depth)
        self.chance = np.bincount(self._pool, self._baseline_top)[self._pool] / self._sizes
        """Each row's chance of the top under a shuffle."""
        groups = _large_groups(rows.groupings or (rows.protected,), self.chance)
        self.members = np.array([member for _, member, _ in groups], dtype=float).reshape(-1, len(rows))
        """Large groups × rows."""
        self.rivals = np.equal.outer(*[[grouping for grouping, _, _ in groups]] * 2)
        """Groups × groups: whether they belong to one attribute, and so are compared."""
        self._contrasts = [self._contrast(member, known) for _, member, known in groups]
        self._known = rows.protected != UNKNOWN
        both = min((rows.protected == 1).sum(), (rows.protected == 0).sum(), self.chance @ self._known) >= LEAST_AT_TOP
        self._surplus = self._contrast(rows.protected == 1, self._known)[0] if both else None
        self._gain = np.where(rows.score > rows.threshold, np.maximum(rows.score, 0), 0)
        # A widened top can hide damage done to the very first places, which are the ones that users see.
        self._depths = [self._depth, np.maximum(k, self._depth / 4)] if self._depth.max() > k else [self._depth]
        self._ideal = [self._ideal_gain(depth) for depth in self._depths]

    def before(self) -> Trial:
        return Trial("scorecard", 0.0, float(self._ratios(self._baseline_top).min()), self._gap(self._baseline_top))

    def shortfall_p(self) -> Array:
        """For each group, the chance that any group falls this far short if the order had nothing to do with groups.

        Judged on the top fifth, where a real gap shows with far more power than in the top k.
        """
        top = (self._ranks <= np.maximum(self._k, WIDEST_TOP * self._sizes)).astype(float)
        top -= np.bincount(self._pool, top)[self._pool] / self._sizes
        p = len(self.members) * ndtr([_z(top, *contrast) for contrast in self._contrasts])
        short = [self._baseline_top @ surplus < 0 for surplus, _ in self._contrasts]
        return np.where(short, np.minimum(p, 1), 1)

    def trial(self, name: str, strength: float, predicted: Array, held_back: Array) -> Trial:
        """`held_back` numbers the groups that the baseline clearly holds back."""
        ranks = places(self._pool, predicted)
        top = self._top(ranks, self._depth)
        lowest = held_back[self._ratios(self._baseline_top)[held_back].argmin()]
        gain_p = float(ndtr(-_z(top - self._baseline_top, *self._contrasts[lowest])))
        overshoots = any(top @ self._contrasts[group][0] > 0 for group in held_back)
        costs = [self._cost(ranks, depth, ideal) for depth, ideal in zip(self._depths, self._ideal, strict=True)]
        cost, error = max(cost for cost, _ in costs), costs[0][1]
        return Trial(name, strength, float(self._ratios(top).min()), self._gap(top), cost, error, gain_p, overshoots)

    def _ratios(self, top: Array) -> Array:
        """Rates are held against chance in the group's own pools: no ranker decides who applies where."""
        rates = self.members @ top / (self.members @ self.chance)
        return rates / np.maximum((self.rivals * rates).max(axis=1), 1e-12)

    def _gap(self, top: Array) -> float | None:
        return None if self._surplus is None else float(top @ self._surplus / max(top @ self._known, 1e-12))

    def _contrast(self, member: Array, known: Array) -> tuple[Array, Array]:
        """Each row's membership minus the group's share of its pool, and the variance of that."""
        share = (np.bincount(self._pool, member) / np.maximum(np.bincount(self._pool, known), 1))[self._pool]
        return known * (member - share), known * share * (1 - share)

    def _ideal_gain(self, depth: Array) -> Array:
        ideal = np.bincount(self._pool, self._gain * self._discount(places(self._pool, self._gain), depth))
        return np.where(ideal > 0, ideal, 1)[self._pool]

    def _cost(self, ranks: Array, depth: Array, ideal: Array) -> tuple[float, float]:
        """The share of NDCG lost, and its standard error."""
        before, gain = self._discount(self._ranks, depth), self._gain / ideal
        lost, ndcg = before - self._discount(ranks, depth), max(float(before @ gain), 1e-12)
        moved = np.abs(lost)
        centre = np.bincount(self._pool, moved * gain) / np.maximum(np.bincount(self._pool, moved), 1e-12)
        error = np.sqrt(((lost * (gain - centre[self._pool])) ** 2).sum())
        return float(lost @ gain) / ndcg, float(error) / ndcg

    def _top(self, ranks: Array, depth: Array) -> Array:
        """Membership of the top, with a soft edge that steadies the estimate."""
        return np.clip(1.5 - (ranks - 0.5) / depth, 0, 1)

    def _discount(self, ranks: Array, depth: Array) -> Array:
        return self._top(ranks, depth) / np.log2(1 + np.maximum(1, ranks * self._k / depth))


def _large_groups(groupings: tuple[Array, ...], chance: Array) -> list[tuple[int, Array, Array]]:
    """Each large group that has a large rival: the number of its grouping, its members, and whose group is known."""
    found = []
    for number, codes in enumerate(groupings):
        known = codes != UNKNOWN
        least = max(LARGE_GROUP, LARGE_SHARE * known.sum())
        members = (codes == code for code in np.unique(codes[known]))
        large = [member for member in members if member.sum() >= least and chance @ member >= LEAST_AT_TOP]
        found += [(number, member, known) for member in large if len(large) > 1]
    return found


def _z(weights: Array, surplus: Array, variance: Array) -> float:
    return float(weights @ surplus / max(np.sqrt(weights**2 @ variance), 1e-12))
