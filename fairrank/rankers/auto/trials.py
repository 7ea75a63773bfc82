"""What a candidate ranker would do to the impact ratios and to NDCG, judged on rows that it did not learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from fairrank.arrays.segments import places
from fairrank.arrays.types import UNKNOWN, Array, TrainingSet
from fairrank.rankers.auto.groups import LEAST_AT_TOP, Competition, Contrast, large_groups
from fairrank.rankers.auto.top import TINY, WIDEST_TOP, BaselineNdcg, top_depth, top_membership

FIRST_PLACES = 0.25
"""The share of a widened top that is also costed alone, since a wide top can hide damage to the places users see."""


@dataclass(frozen=True)
class Trial:
    """How one candidate did at one strength."""

    candidate: str
    strength: float
    ratio: float
    """The lowest impact ratio of any large group."""
    gap: float | None
    """The protected group's share of the top minus its share of the pools. None if there are too few people."""
    cost: float = 0.0
    """The share of the baseline's NDCG that is lost."""
    cost_error: float = 0.0
    """The standard error of the cost."""
    gain_p: float | None = None
    """The one-sided chance of helping the most held-back group this much by reordering people at random."""
    overshoots: bool = False
    """Whether a group that was clearly held back gets more than its share."""


class Validation:
    """Compares rankings of the given rows with the baseline's. Every pool must hold more than k rows.

    `baseline_scores` are the unchanged scorecard's scores for the rows.
    """

    def __init__(self, rows: TrainingSet, baseline_scores: Array, k: int) -> None:
        _, pool, pool_sizes = np.unique(rows.pool, return_inverse=True, return_counts=True)
        self._rows = rows
        self._k = k
        self._pool = pool
        self._pool_size = pool_sizes[pool]
        self._depth = top_depth(self._pool_size, k)
        self._baseline_ranks = places(pool, baseline_scores)
        self._baseline_top = top_membership(self._baseline_ranks, self._depth)

        chance = self._pool_mean(self._baseline_top)
        groups = large_groups(rows.groupings or (rows.protected,), chance)
        self.competition = Competition.between(groups, pool, chance)
        self._places_by_chance = self.competition.members @ chance
        self._contrasts = [Contrast.of(pool, group.is_member, group.is_known) for group in groups]
        self._is_known = rows.protected != UNKNOWN

    @property
    def has_groups_to_compare(self) -> bool:
        return len(self._contrasts) > 0

    def baseline(self) -> Trial:
        """Returns the unchanged scorecard as a trial of no strength."""
        lowest_ratio = float(self._baseline_ratios.min())
        return Trial("scorecard", strength=0.0, ratio=lowest_ratio, gap=self._gap(self._baseline_top))

    def shortfall_p(self) -> Array:
        """Returns a p-value for each large group: does the baseline hold it back?

        It is the chance that any group falls this far short if the order has nothing to do with groups. It is judged
        on the top fifth, where a real gap shows more surely, and is 1 for a group that has its share of the usual top.
        """
        widest_depth = np.maximum(self._k, WIDEST_TOP * self._pool_size)
        widest_top = (self._baseline_ranks <= widest_depth).astype(float)
        above_chance = widest_top - self._pool_mean(widest_top)
        z_scores = [contrast.z_score(above_chance) for contrast in self._contrasts]
        bonferroni_p = np.minimum(len(z_scores) * ndtr(z_scores), 1)
        falls_short = [contrast.extra_places(self._baseline_top) < 0 for contrast in self._contrasts]
        return np.where(falls_short, bonferroni_p, 1)

    def trial(self, candidate: str, strength: float, scores: Array, held_back: Array) -> Trial:
        """Judges the ranking by `scores`. `held_back` numbers the groups that the baseline clearly holds back."""
        ranks = places(self._pool, scores)
        top = top_membership(ranks, self._depth)
        most_held_back = held_back[self._baseline_ratios[held_back].argmin()]
        gain_z = self._contrasts[most_held_back].z_score(top - self._baseline_top)
        costs = [ndcg.cost(ranks) for ndcg in self._baseline_ndcgs]
        whole_top_cost = costs[0]
        return Trial(
            candidate,
            strength,
            ratio=float(self._ratios(top).min()),
            gap=self._gap(top),
            cost=max(cost.share_lost for cost in costs),
            cost_error=whole_top_cost.standard_error,
            gain_p=float(ndtr(-gain_z)),
            overshoots=any(self._contrasts[group].extra_places(top) > 0 for group in held_back),
        )

    @cached_property
    def _baseline_ratios(self) -> Array:
        return self._ratios(self._baseline_top)

    @cached_property
    def _baseline_ndcgs(self) -> list[BaselineNdcg]:
        """The baseline's NDCG in the whole top and then, if that was widened, in its first places."""
        depths = [self._depth]
        if self._depth.max() > self._k:
            depths.append(np.maximum(self._k, self._depth * FIRST_PLACES))
        rows = self._rows
        relevance = np.where(rows.score > rows.threshold, np.maximum(rows.score, 0), 0)
        return [BaselineNdcg(self._pool, relevance, self._baseline_ranks, depth, self._k) for depth in depths]

    @cached_property
    def _protected_contrast(self) -> Contrast | None:
        """The protected group against the rest. None if either side, or the top, has too few people."""
        is_protected = self._rows.protected == 1
        is_other = self._rows.protected == 0
        known_at_top = self.competition.chance @ self._is_known
        if min(is_protected.sum(), is_other.sum(), known_at_top) < LEAST_AT_TOP:
            return None
        return Contrast.of(self._pool, is_protected, self._is_known)

    def _ratios(self, top: Array) -> Array:
        """Returns each large group's impact ratio.

        A group's rate is held against chance in its own pools, since no ranker decides who applies where.
        """
        rates = self.competition.members @ top / self._places_by_chance
        highest_rival_rates = (self.competition.rivals * rates).max(axis=1)
        return rates / np.maximum(highest_rival_rates, TINY)

    def _gap(self, top: Array) -> float | None:
        if self._protected_contrast is None:
            return None
        known_at_top = max(top @ self._is_known, TINY)
        return float(self._protected_contrast.extra_places(top) / known_at_top)

    def _pool_mean(self, values: Array) -> Array:
        """Returns, for each row, the mean of the values in its pool."""
        return np.bincount(self._pool, values)[self._pool] / self._pool_size
