"""Which columns earn points: those that say something clear about the judgement within groups."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri, stdtrit

from fairrank.arrays.types import Array
from fairrank.rankers.scorecard.regression import FROM_POOLED, Belief, Regression, unshrunk
from fairrank.rankers.scorecard.terms import Terms

STRICT_P = 0.002
"""The test for a column that goes with a group, and for a curve with no trend: about three standard errors."""
TELLS_P, LEVEL_TELLS_P = 0.1, 0.001
"""From when a column goes with a group. Levels are many and each is weak, so only sure cases are tested alone."""
ODDS = 2
"""Twice the log of odds of about three to one."""


class Evidence:
    """Each test gives a margin, in twice the log odds. Below zero, its terms get no points."""

    def __init__(self, regression: Regression, alone: Belief, pooled: Array) -> None:
        self._regression, self._design, self._pooled = regression, regression.design, pooled
        self._mean, self._covariance, self._variance = alone.mean.copy(), alone.covariance.copy(), alone.variance
        self._kept = np.ones(len(pooled), dtype=bool)
        self._usual = np.log(regression.freedom + 1)  # Schwarz's criterion.
        spare = max(regression.freedom - len(self._design.curved) - 1, 2)
        self._strict = max(self._usual, stdtrit(spare, STRICT_P / 2) ** 2)

    def kept(self) -> Array:
        """The terms that stay, with the controls. The weakest go first, so that of two near-copies one stays."""
        for at, margin in sorted(self._tests(), key=lambda test: test[1]()):
            if len(at := at[self._kept[at]]) and margin() < 0:
                # What to believe of the other weights, given that these are zero.
                gain = np.linalg.solve(self._covariance[np.ix_(at, at)], self._covariance[at]).T
                self._mean -= gain @ self._mean[at]
                self._covariance -= gain @ self._covariance[at]
                self._kept[at] = False
        return np.flatnonzero(self._kept)

    def _tests(self) -> list[tuple[Array, Callable[[], float]]]:
        gram, controls = self._regression.gram, self._design.groups
        length = np.sqrt(gram.diagonal()) + 1e-9
        correlation = np.abs(gram[:, controls] / length[:, None] / length[controls]).max(axis=1, initial=0)
        telling = correlation * np.sqrt(self._regression.freedom)
        tests: list[tuple[Array, Callable[[], float]]] = [
            (at, partial(self._feature, at)) for at in self._design.levels
        ]
        for terms in self._design.columns:
            if telling[terms.at[0]] > -ndtri((LEVEL_TELLS_P if terms.is_level else TELLS_P) / max(len(controls), 1)):
                tests.append((terms.at, partial(self._column, terms, tells=True)))
            elif not terms.is_level:
                tests.append((terms.at, partial(self._column, terms, tells=False)))
        return tests

    def _feature(self, levels: Array) -> float:
        """A category, list or text stays if its levels count together, or if one stands out among so many."""
        if self._pooled[levels].any():
            return np.inf
        levels = levels[self._kept[levels]]
        estimate, error = unshrunk(self._mean[levels], self._covariance[levels, levels], self._variance[levels])
        best = (estimate**2 / error).max() - ndtri(STRICT_P / 2 / len(levels)) ** 2
        return max(self._against_none(levels) - ODDS, float(best))

    def _column(self, terms: Terms, tells: bool) -> float:
        trend, needed = terms.at[0], self._strict if tells else self._usual
        estimate, error = unshrunk(self._mean[trend], self._covariance[trend, trend], self._variance[trend])
        margin = max(estimate**2 / error - needed, self._against_none(terms.at[1:]) - self._strict)
        # A pooled fit has one control for all occupations, so a little bias can reach a proxy there.
        if np.abs(self._pooled[terms.at]).max() > (FROM_POOLED / 2 if tells else 0):
            # What counts in other occupations counts here, unless these rows favour no points.
            spread = error + FROM_POOLED**2
            misfit = (estimate - self._pooled[trend]) ** 2 / spread + np.log(spread / error)
            margin = max(margin, estimate**2 / error - misfit + ODDS)
        return float(margin)

    def _against_none(self, at: Array) -> float:
        """Twice the log of the Bayes factor for these terms, by the Savage-Dickey ratio."""
        if len(at := at[self._kept[at]]) == 0:
            return 0.0
        factor = cho_factor(self._covariance[at][:, at], check_finite=False)
        narrowing = np.log(self._variance[at] / factor[0].diagonal() ** 2).sum()
        return float(self._mean[at] @ cho_solve(factor, self._mean[at], check_finite=False) - narrowing)
