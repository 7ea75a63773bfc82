"""Which columns earn points: those that say something clear about the judgement within groups."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri, stdtrit

from fairrank.arrays.types import Array
from fairrank.rankers.scorecard.conditional import Conditional
from fairrank.rankers.scorecard.regression import FROM_POOLED, Belief, Regression, unshrunk
from fairrank.rankers.scorecard.terms import Terms

STRICT_P = 0.002
"""The test for a column that goes with a group, and for a curve with no trend: about three standard errors."""
TELLS_P = 0.1
"""Under this p-value, a column is taken to go with a group."""
LEVEL_TELLS_P = 0.001
"""The same for a level. Levels are many and each is weak, so only sure cases are tested alone."""
ODDS = 2
"""Twice the log of odds of about three to one."""


class _Test(NamedTuple):
    positions: Array
    """The terms that stay or go together."""
    margin: Callable[[], float]
    """The evidence to spare, in twice the log odds, given the terms that have gone. Below zero, these go too."""


class Evidence:
    """Tests the terms one after another, and revises the belief in the others whenever some go."""

    def __init__(self, regression: Regression, alone: Belief, pooled: Array) -> None:
        self._regression = regression
        self._design = regression.design
        self._pooled = pooled
        self._belief = Conditional(alone.mean, alone.covariance)
        self._prior_variance = alone.variance
        # An ordinary number must improve the fit by more than chance would, by the BIC.
        self._usual_bar = np.log(regression.freedom + 1)
        spare_rows = max(regression.freedom - len(self._design.curved) - 1, 2)
        self._strict_bar = max(self._usual_bar, stdtrit(spare_rows, STRICT_P / 2) ** 2)

    def kept(self) -> Array:
        """Returns the terms that stay, with the controls. The weakest go first, so one of two near-copies stays."""
        for test in sorted(self._tests(), key=lambda test: test.margin()):
            positions = self._still_kept(test.positions)
            if len(positions) and test.margin() < 0:
                self._belief.set_to_zero(positions)
        return np.flatnonzero(self._belief.is_free)

    def _still_kept(self, positions: Array) -> Array:
        return positions[self._belief.is_free[positions]]

    def _tests(self) -> list[_Test]:
        """Returns a test for each category, list and text, each other column, and each level that tells a group."""
        gram = self._regression.gram
        groups = self._design.groups
        length = np.sqrt(gram.diagonal()) + 1e-9
        correlation = np.abs(gram[:, groups] / length[:, None] / length[groups]).max(axis=1, initial=0)
        link_to_group = correlation * np.sqrt(self._regression.freedom)  # In standard errors.
        tests = [_Test(levels, partial(self._feature_margin, levels)) for levels in self._design.levels]
        for terms in self._design.columns:
            p_value = LEVEL_TELLS_P if terms.is_level else TELLS_P
            tells_group = link_to_group[terms.trend] > -ndtri(p_value / max(len(groups), 1))
            if tells_group or not terms.is_level:
                tests.append(_Test(terms.positions, partial(self._column_margin, terms, tells_group)))
        return tests

    def _feature_margin(self, levels: Array) -> float:
        """A category, list or text stays if its levels count together, or if one stands out among so many."""
        if self._pooled[levels].any():
            return np.inf
        levels = self._still_kept(levels)
        uncertainty = self._belief.covariance(levels).diagonal()
        estimate, error = unshrunk(self._belief.mean[levels], uncertainty, self._prior_variance[levels])
        best_level = (estimate**2 / error).max() - ndtri(STRICT_P / 2 / len(levels)) ** 2
        return max(self._against_none(levels) - ODDS, float(best_level))

    def _column_margin(self, terms: Terms, tells_group: bool) -> float:
        """A column stays if its trend is clear, or its bends are, or it counts in the pooled scorecard."""
        trend = terms.trend
        bar = self._strict_bar if tells_group else self._usual_bar
        uncertainty = self._belief.covariance(np.array([trend]))[0, 0]
        estimate, error = unshrunk(self._belief.mean[trend], uncertainty, self._prior_variance[trend])
        margin = max(estimate**2 / error - bar, self._against_none(terms.bends) - self._strict_bar)
        # A pooled fit has one control for all occupations, so a little bias can reach a proxy there.
        least_pooled_weight = FROM_POOLED / 2 if tells_group else 0
        if np.abs(self._pooled[terms.positions]).max() > least_pooled_weight:
            # What counts in other occupations counts here, unless these rows favour no points.
            spread = error + FROM_POOLED**2
            misfit = (estimate - self._pooled[trend]) ** 2 / spread + np.log(spread / error)
            margin = max(margin, estimate**2 / error - misfit + ODDS)
        return float(margin)

    def _against_none(self, positions: Array) -> float:
        """Returns twice the log of the Bayes factor for these terms, by the Savage-Dickey ratio."""
        positions = self._still_kept(positions)
        if len(positions) == 0:
            return 0.0
        root, is_lower = cho_factor(self._belief.covariance(positions), check_finite=False)
        narrowing = np.log(self._prior_variance[positions] / root.diagonal() ** 2).sum()
        mean = self._belief.mean[positions]
        return float(mean @ cho_solve((root, is_lower), mean, check_finite=False) - narrowing)
