"""The changes that `auto` can try. Each is cross-validated at rising strengths, and refitted at the chosen one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairrank.arrays.group_model import FOLDS, deal_folds, fit_group_model, probability
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.preprocessors.quantile_repair import QuantileRepair
from fairrank.rankers.auto import reshaping
from fairrank.rankers.auto.top import TINY
from fairrank.rankers.auto.trials import Validation
from fairrank.rankers.ranknet.exposure import ExposureRankNet
from fairrank.rankers.ranknet.offset import fit_offset
from fairrank.rankers.ranknet.ranker import RankNet
from fairrank.rankers.scorecard import curves

OFFSET_STRENGTHS = np.geomspace(0.05, 50, 80)
"""The bonus for someone who is surely protected, in standard deviations of the scorecard's score."""
NETWORK_STRENGTHS = {
    "exposure": np.array([0.01, 0.03, 0.1, 0.3]),
    "quantile_repair": np.array([1.0, 2.0, 4.0]),
}
"""These are few, since each one trains a network for every fold."""
LEAST_POOLS_IN_FOLD = 2
"""Pools are kept whole only if a fold has room for this many of the largest."""


class HeldOutScores(NamedTuple):
    strength: float
    scores: Array
    """Each row's score from a change that was learnt without that row."""


@dataclass(frozen=True)
class Candidates:
    """Learns the candidates for one occupation, from its unchanged scorecard and its representative rows."""

    scorecard: State
    rows: TrainingSet
    validation: Validation
    network: RankNet

    def cross_validate(self, candidate: str) -> Iterator[HeldOutScores]:
        """Yields the candidate's scores at rising strengths, each learnt only when it is asked for."""
        if candidate == "scorecard":
            return self._cross_validate_reshaping()
        gap = self.validation.baseline().gap
        if gap is None:
            # The other candidates know only the protected group and the rest, and these have too few people.
            return iter(())
        if candidate == "offset":
            return self._cross_validate_offset(direction=-np.sign(gap))
        return self._cross_validate_network(candidate)

    def fit(self, candidate: str, strength: float) -> Fit:
        """Fits the candidate on all of the rows, at a strength that `cross_validate` yielded."""
        if candidate == "scorecard":
            steps = self._search_reshapings(np.ones(len(self.rows), dtype=bool))
            factors = next(step.factors for step in steps if step.strength == strength)
            return Fit(reshaping.reshaped(self.scorecard, factors))
        if candidate == "offset":
            spread = curves.total(self.scorecard, self.rows.features).std()
            return Fit(self.scorecard | fit_offset(self.rows, strength * spread))
        return self._train_network(candidate, strength, self.rows)

    @cached_property
    def _folds(self) -> list[Array]:
        """For each fold, a mask of the rows that it holds out.

        Pools stay whole where there are enough of them, so that one model ranks each pool, as it will in use.
        """
        rows = self.rows
        _, pool, pool_sizes = np.unique(rows.pool, return_inverse=True, return_counts=True)
        if LEAST_POOLS_IN_FOLD * FOLDS * pool_sizes.max() > len(rows):
            fold_of_row = deal_folds(rows.group, rows.seed)
        else:
            fold_of_row = deal_folds(pool_sizes, rows.seed)[pool]
        return [fold_of_row == fold for fold in range(FOLDS)]

    @cached_property
    def _segment_points(self) -> Array:
        return reshaping.segment_points(self.scorecard, self.rows.features)

    def _search_reshapings(self, is_training: Array) -> Iterator[reshaping.Reshaping]:
        return reshaping.search(self._segment_points[is_training], self.validation.competition.take(is_training))

    def _cross_validate_reshaping(self) -> Iterator[HeldOutScores]:
        searches = [self._search_reshapings(~is_held_out) for is_held_out in self._folds]
        # Every fold's search goes through the same strengths.
        for steps in zip(*searches, strict=True):
            scores_by_fold = [self._segment_points @ step.factors for step in steps]
            yield HeldOutScores(steps[0].strength, self._join_folds(scores_by_fold))

    def _cross_validate_offset(self, direction: float) -> Iterator[HeldOutScores]:
        """Yields the scores with a bonus for looking protected, or with a `direction` of -1 a deduction."""
        features = self.rows.features
        protected_probability = np.empty(len(self.rows))
        for is_held_out in self._folds:
            group_model = fit_group_model(features[~is_held_out], self.rows.protected[~is_held_out])
            protected_probability[is_held_out] = probability(group_model, features[is_held_out])
        baseline_scores = curves.total(self.scorecard, features)
        spread = baseline_scores.std()
        for strength in direction * OFFSET_STRENGTHS:
            yield HeldOutScores(float(strength), baseline_scores + strength * spread * protected_probability)

    def _cross_validate_network(self, candidate: str) -> Iterator[HeldOutScores]:
        """Yields the held-out scores at each strength, and stops at the first at which a fold cannot be fitted."""
        for strength in NETWORK_STRENGTHS[candidate]:
            fits = [
                self._train_network(candidate, strength, self.rows.take(~is_held_out)) for is_held_out in self._folds
            ]
            if any(fit.status == "skipped" for fit in fits):
                return
            scores_by_fold = [self.network.predict(fit.state, self.rows.features) for fit in fits]
            yield HeldOutScores(float(strength), self._join_folds(scores_by_fold))

    def _train_network(self, candidate: str, strength: float, rows: TrainingSet) -> Fit:
        if candidate == "exposure":
            settings = self.network.model_dump(exclude={"kind", "per_occupation"})
            return ExposureRankNet(**settings, strength=strength).fit(rows)
        two_group_rows = replace(rows, group=rows.protected, group_names=("other", "protected"))
        repair = QuantileRepair(strength=strength)
        [repair_fit] = repair.fit([two_group_rows])
        if repair_fit.status == "skipped":
            return repair_fit
        return self.network.fit(repair.prepare(repair_fit.state, two_group_rows))

    def _join_folds(self, scores_by_fold: list[Array]) -> Array:
        """Returns each row's score from the fold that held it out, given every fold's scores for all rows.

        The scores are standardised first, since the folds' scales differ and their rows may meet in one pool.
        """
        standardised = [(scores - scores.mean()) / max(scores.std(), TINY) for scores in scores_by_fold]
        return np.select(self._folds, standardised)
