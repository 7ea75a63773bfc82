"""How far each term is shrunk, from a Bayesian regression within pools.

Its rows are independent, as pairs are not, so its standard errors hold. Weights are in deviations of the judgement.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.special import softmax

from fairrank.arrays.types import Array
from fairrank.rankers.scorecard.terms import Design

WIDE = 1.0
"""The width of the prior of a control, and of a trend while it is tested."""
# First guesses of the other priors' widths, which the data then sets.
TREND = 0.4
FROM_POOLED = 0.12
BEND = 0.08
LEVEL = 0.15
FIRST_NOISE = 0.5
LEAST_NOISE = 1e-3
"""Keeps a judgement that is an exact sum of features from asking for infinite log-odds."""
GUESS_WEIGHT = 0.5
"""A first guess counts as this many well-measured terms."""
ROUNDS = 8
SETTLED = 0.1
"""The rounds end early when no variance changes by this share."""
SHARPENING_ROUNDS = 2
SCALES = np.array([[1], [1 / 30], [5], [25]])
"""The variances that a level may have, as multiples of its feature's."""
MIXTURE_ROUNDS = 60
IMAGINED_PLAIN_LEVELS = 3
"""So many imagined levels of the feature's own variance keep the mixture plain until the data says otherwise."""
MIXED = 3
"""The gain in log likelihood from which a feature's levels count as a mixture of the SCALES."""


@dataclass(frozen=True)
class Belief:
    """A normal prior (`centre`, `variance`) and posterior (`mean`, `covariance`) for the weights of some terms."""

    terms: Array
    """Their positions in the design."""
    centre: Array
    variance: Array
    mean: Array
    covariance_root: Array
    """U, upper triangular, where the covariance is UUᵀ. Most beliefs are never asked for the whole of that."""
    noise: float
    """The variance of the judgement that is left unexplained."""

    @cached_property
    def covariance(self) -> Array:
        triangle, _status = lapack.dlauum(self.covariance_root)
        covariance = triangle + triangle.T
        covariance[np.diag_indices(len(self.terms))] /= 2
        return covariance

    @cached_property
    def uncertainty(self) -> Array:
        """The covariance's diagonal."""
        return np.einsum("ij,ij->i", self.covariance_root, self.covariance_root)

    @property
    def measured(self) -> Array:
        """For each term, from 0 to 1: how far the rows decide its weight, and not the prior."""
        return 1 - self.uncertainty / self.variance


class Estimate(NamedTuple):
    value: Array
    error: Array
    """As a variance."""


class _Family(NamedTuple):
    """Terms that share the variance of their prior."""

    positions: Array
    first_width: float


class Regression:
    def __init__(self, design: Design, judgement: Array, freedom: int) -> None:
        """`judgement` is centred in each pool, which leaves `freedom` rows' worth, and has a variance of one."""
        self.design = design
        self.freedom = freedom
        self.gram = design.values @ design.values.T
        self._judgement = judgement
        self._moment = design.values @ judgement
        self._families = [_Family(terms.bends, BEND) for terms in design.curved]
        self._families += [_Family(levels, LEVEL) for levels in design.levels]

    def alone(self) -> Belief:
        """Returns the belief in every term from these rows only. Trends have a wide prior, to be tested."""
        return self._learn(np.arange(len(self.gram)), np.zeros(len(self.gram)), self._families)

    def around(self, pooled: Array, terms: Array, alone: Belief, widest: float) -> Belief:
        """Returns the belief in these terms, shrunk towards the pooled weights. No level's prior exceeds `widest`."""
        trends = np.array([column.trend for column in self.design.curved], dtype=int)
        families = [*self._families, _Family(trends, FROM_POOLED if pooled.any() else TREND)]
        return self._sharpen(self._learn(terms, pooled[terms], families, alone), widest)

    def posterior(self, terms: Array, centre: Array, variance: Array, noise: float) -> Belief:
        """Returns the belief in these terms under the given prior."""
        return _posterior(self._gram_of(terms), self._moment[terms], terms, centre, variance, noise)

    def unexplained_variance(self, belief: Belief) -> float:
        """Returns the variance of the judgement that the belief leaves unexplained."""
        weights = self._all_weights(belief)
        # This is |y - Xw|² written out. The judgement y is scaled so that y·y equals `freedom`.
        residual = max(self.freedom - 2 * weights @ self._moment + weights @ self.gram @ weights, 0)
        spare_rows = max(self.freedom - belief.measured.sum(), 0)
        return max((residual + GUESS_WEIGHT * FIRST_NOISE) / (spare_rows + GUESS_WEIGHT), LEAST_NOISE)

    def log_evidence(self, terms: Array, centre: Array, variance: Array, noise: float) -> float:
        """Returns the log likelihood of the judgement under a prior, but for a constant.

        Only the ratio of `variance` to `noise` counts, since the noise is set to its likeliest value.
        """
        gram = self._gram_of(terms)
        moment = self._moment[terms] - gram @ centre
        squares = self.freedom - centre @ (self._moment[terms] + moment)
        gram[np.diag_indices(len(terms))] += noise / variance
        root = cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
        explained = (solve_triangular(root, moment, lower=True, check_finite=False) ** 2).sum()
        unexplained = max(squares - explained, 0) + GUESS_WEIGHT * FIRST_NOISE
        narrowing = np.log(root.diagonal() ** 2 * variance / noise).sum()
        return float(-0.5 * (self.freedom * np.log(unexplained) + narrowing))

    def skew(self, belief: Belief) -> Array:
        """Returns a factor for the variance of each term's estimate, for the noise of the rows that have the term.

        Where hires are rare, two lucky ones would otherwise look like a pattern.
        """
        values = self.design.values
        squares = (self._judgement - self._all_weights(belief) @ values) ** 2
        among_users = np.einsum("tr,tr,r->t", values, values, squares)
        usual = self.gram.diagonal() * squares.mean()
        return np.sqrt(np.maximum(among_users / np.maximum(usual, 1e-12), 1))[belief.terms]

    def _all_weights(self, belief: Belief) -> Array:
        """The weight of every term of the design, with zero for those that the belief leaves out."""
        return np.bincount(belief.terms, belief.mean, len(self.gram))

    def _gram_of(self, terms: Array) -> Array:
        return self.gram.take(terms, axis=0).take(terms, axis=1)

    def _learn(self, terms: Array, centre: Array, families: list[_Family], start: Belief | None = None) -> Belief:
        """Gives each family of terms the prior variance under which the data is likeliest (MacKay 1992)."""
        # The number 0 is for the terms in no family, whose prior stays wide.
        family_of = np.zeros(len(self.gram), dtype=int)
        for number, family in enumerate(families, 1):
            family_of[family.positions] = number
        family_of = family_of[terms]
        guess = np.array([WIDE, *(family.first_width for family in families)]) ** 2
        variance = start.variance[terms] if start else guess[family_of]
        noise = start.noise if start else FIRST_NOISE
        gram = self._gram_of(terms)
        for _ in range(ROUNDS):
            belief = _posterior(gram, self._moment[terms], terms, centre, variance, noise)
            squares = np.bincount(family_of, (belief.mean - centre) ** 2, len(guess))
            measured_terms = np.bincount(family_of, belief.measured, len(guess))
            family_variance = (squares + GUESS_WEIGHT * guess) / (measured_terms + GUESS_WEIGHT)
            variance = np.where(family_of > 0, family_variance[family_of], variance)
            noise = self.unexplained_variance(belief)
            change = np.append(variance / belief.variance, noise / belief.noise) - 1
            if np.abs(change).max() < SETTLED:
                break
        return belief

    def _sharpen(self, belief: Belief, widest: float) -> Belief:
        """Where a few of a feature's levels carry its weight, shrinks those few less and the others more."""
        common_variance = belief.variance
        features = places_among(belief.terms, self.design.levels)
        for _ in range(SHARPENING_ROUNDS):
            variance = common_variance.copy()
            estimate, error = unshrunk(belief.mean - belief.centre, belief.uncertainty, belief.variance)
            for levels in features:
                level_variances = _level_variances(estimate[levels], error[levels], common_variance[levels[0]])
                variance[levels] = np.minimum(level_variances, widest**2)
            if np.array_equal(variance, belief.variance):
                break
            belief = self.posterior(belief.terms, belief.centre, variance, belief.noise)
        return belief


def places_among(terms: Array, features: list[Array]) -> list[Array]:
    """Returns where in `terms` each feature's terms stand. A feature with none there is left out."""
    places = [np.flatnonzero(np.isin(terms, positions)) for positions in features]
    return [of_feature for of_feature in places if len(of_feature)]


def unshrunk(mean: Array, uncertainty: Array, variance: Array) -> Estimate:
    """Returns each term's estimate without its own prior, which is centred on zero and has that `variance`."""
    measured = np.maximum(1 - uncertainty / variance, 1e-9)
    return Estimate(mean / measured, uncertainty / measured)


def _posterior(gram: Array, moment: Array, terms: Array, centre: Array, variance: Array, noise: float) -> Belief:
    precision = gram / noise
    precision[np.diag_indices(len(terms))] += 1 / variance
    precision_root, _status = lapack.dpotrf(precision.T, overwrite_a=True)
    covariance_root, _status = lapack.dtrtri(precision_root, overwrite_c=True)
    pull = (moment - gram @ centre) / noise
    mean = centre + covariance_root @ (covariance_root.T @ pull)
    return Belief(terms, centre, variance, mean, covariance_root, noise)


def _level_variances(estimate: Array, error: Array, common: float) -> Array:
    """Returns prior variances that shrink each estimate as a mixture of normals would, with its shares fitted by EM."""
    variances = common * SCALES
    likelihood = softmax(-0.5 * (estimate**2 / (variances + error) + np.log(variances + error)), axis=0)
    imagined = IMAGINED_PLAIN_LEVELS * (SCALES == 1)
    shares = np.full(SCALES.shape, 1 / len(SCALES))
    for _ in range(MIXTURE_ROUNDS):
        belonging = shares * likelihood / (shares * likelihood).sum(axis=0)
        shares = (belonging.sum(axis=1, keepdims=True) + imagined) / (len(estimate) + IMAGINED_PLAIN_LEVELS)
    gain_over_plain = np.log((shares * likelihood).sum(axis=0) / np.maximum(likelihood[0], 1e-300)).sum()
    if gain_over_plain < MIXED:
        return np.full(len(estimate), common)
    weight = belonging / (variances + error)
    return (weight * variances).sum(axis=0) / weight.sum(axis=0)
