"""How far each term is shrunk, from a Bayesian regression within pools.

Its rows are independent, as pairs are not, so its standard errors hold. Weights are in deviations of the judgement.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.special import softmax

from fairrank.arrays.types import Array
from fairrank.rankers.scorecard.terms import Design

WIDE, TREND, FROM_POOLED, BEND, LEVEL = 1.0, 0.4, 0.12, 0.08, 0.15
"""First guesses of the priors' widths. The data then sets all but the first."""
GUESS_WEIGHT = 0.5
"""A first guess counts as this many well-measured terms."""
ROUNDS = 8
SCALES = np.array([[1], [1 / 30], [5], [25]])
"""The variances that a level may have, as multiples of its feature's."""
MIXED = 3
"""The gain in log likelihood from which a feature's levels count as a mixture of those."""


@dataclass(frozen=True)
class Belief:
    """A normal prior and posterior for the weights of some terms."""

    terms: Array
    centre: Array
    variance: Array
    mean: Array
    covariance: Array
    noise: float
    """The variance of the judgement that is left unexplained."""


class Regression:
    def __init__(self, design: Design, judgement: Array, freedom: int) -> None:
        """`judgement` is centred in each pool, which leaves `freedom` rows' worth, and has a variance of one."""
        self.design, self.freedom = design, freedom
        self._judgement = judgement
        self.gram, self._moment = design.values @ design.values.T, design.values @ judgement
        self._families = [(terms.at[1:], BEND) for terms in design.curved] + [(at, LEVEL) for at in design.levels]

    def alone(self) -> Belief:
        """About every term, from these rows only. Trends have a wide prior, so that they can be tested."""
        return self._learn(np.arange(len(self.gram)), np.zeros(len(self.gram)), self._families)

    def around(self, pooled: Array, terms: Array, alone: Belief, widest: float) -> Belief:
        """About the given terms, shrunk towards the pooled weights. No level's prior is wider than `widest`."""
        trends = np.array([own.at[0] for own in self.design.curved], dtype=int)
        families = [*self._families, (trends, FROM_POOLED if pooled.any() else TREND)]
        return self._sharpen(self._learn(terms, pooled[terms], families, alone), widest)

    def posterior(self, terms: Array, centre: Array, variance: Array, noise: float) -> Belief:
        return _posterior(self._gram_of(terms), self._moment[terms], terms, centre, variance, noise)

    def noise(self, belief: Belief) -> float:
        """The variance of the judgement that the belief leaves unexplained."""
        weights = np.bincount(belief.terms, belief.mean, len(self.gram))
        residual = max(self.freedom - 2 * weights @ self._moment + weights @ self.gram @ weights, 0)
        measured = (1 - belief.covariance.diagonal() / belief.variance).sum()
        # The floor keeps a judgement that is an exact sum of features from asking for infinite log-odds.
        return max((residual + GUESS_WEIGHT / 2) / (max(self.freedom - measured, 0) + GUESS_WEIGHT), 1e-3)

    def log_evidence(self, terms: Array, centre: Array, variance: Array, noise: float) -> float:
        """The log likelihood of the judgement under a prior, but for a constant.

        Only the ratio of `variance` to `noise` counts, since the noise is set to its likeliest value.
        """
        gram = self._gram_of(terms)
        moment = self._moment[terms] - gram @ centre
        squares = self.freedom - centre @ (self._moment[terms] + moment)
        gram[np.diag_indices(len(terms))] += noise / variance
        root = cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
        explained = (solve_triangular(root, moment, lower=True, check_finite=False) ** 2).sum()
        narrowing = np.log(root.diagonal() ** 2 * variance / noise).sum()
        return float(-0.5 * (self.freedom * np.log(max(squares - explained, 0) + GUESS_WEIGHT / 2) + narrowing))

    def skew(self, belief: Belief) -> Array:
        """By how much to multiply the variance of each term's estimate, for the noise of the rows that have the term.

        Where hires are rare, two lucky ones would otherwise look like a pattern.
        """
        values = self.design.values
        squares = (self._judgement - np.bincount(belief.terms, belief.mean, len(values)) @ values) ** 2
        among_users = np.einsum("tr,tr,r->t", values, values, squares)
        usual = self.gram.diagonal() * squares.mean()
        return np.sqrt(np.maximum(among_users / np.maximum(usual, 1e-12), 1))[belief.terms]

    def _gram_of(self, terms: Array) -> Array:
        return self.gram.take(terms, axis=0).take(terms, axis=1)

    def _learn(
        self, terms: Array, centre: Array, families: list[tuple[Array, float]], start: Belief | None = None
    ) -> Belief:
        """Gives each family of terms the prior variance under which the data is likeliest (MacKay 1992)."""
        family, guess = np.zeros(len(self.gram), dtype=int), np.array([WIDE, *(width for _, width in families)]) ** 2
        for number, (at, _) in enumerate(families, 1):
            family[at] = number
        family, gram, moment = family[terms], self._gram_of(terms), self._moment[terms]
        variance, noise = (start.variance[terms], start.noise) if start else (guess[family], 0.5)
        for _ in range(ROUNDS):
            belief = _posterior(gram, moment, terms, centre, variance, noise)
            mean, measured = belief.mean, 1 - belief.covariance.diagonal() / variance
            squares, count = (np.bincount(family, part, len(guess)) for part in ((mean - centre) ** 2, measured))
            variance = np.where(family, ((squares + GUESS_WEIGHT * guess) / (count + GUESS_WEIGHT))[family], variance)
            noise = self.noise(belief)
            if np.abs(np.append(variance / belief.variance, noise / belief.noise) - 1).max() < 0.1:
                break
        return belief

    def _sharpen(self, belief: Belief, widest: float) -> Belief:
        """Where a few of a feature's levels carry its weight, those few are shrunk less and the others more."""
        terms, common = belief.terms, belief.variance
        features = [at for levels in self.design.levels if len(at := np.flatnonzero(np.isin(terms, levels)))]
        for _ in range(2):
            variance, uncertainty = common.copy(), belief.covariance.diagonal()
            estimate, error = unshrunk(belief.mean - belief.centre, uncertainty, belief.variance)
            for at in features:
                variance[at] = np.minimum(_own_variances(estimate[at], error[at], common[at[0]]), widest**2)
            if np.array_equal(variance, belief.variance):
                break
            belief = self.posterior(terms, belief.centre, variance, belief.noise)
        return belief


def unshrunk(mean: Array, uncertainty: Array, variance: Array) -> tuple[Array, Array]:
    """The estimate and its variance without a term's own prior, which is centred on zero and has that `variance`."""
    measured = np.maximum(1 - uncertainty / variance, 1e-9)
    return mean / measured, uncertainty / measured


def _posterior(gram: Array, moment: Array, terms: Array, centre: Array, variance: Array, noise: float) -> Belief:
    precision = gram / noise
    precision[np.diag_indices(len(terms))] += 1 / variance
    # The inverse of a positive definite matrix, in a third of the time of the general way.
    half = lapack.dpotri(lapack.dpotrf(precision.T, overwrite_a=True)[0], overwrite_c=True)[0]
    covariance = half + half.T
    covariance[np.diag_indices(len(terms))] /= 2
    return Belief(terms, centre, variance, centre + covariance @ (moment - gram @ centre) / noise, covariance, noise)


def _own_variances(estimate: Array, error: Array, common: float) -> Array:
    """Prior variances that shrink each estimate as a mixture of normals would, with its shares fitted by EM."""
    widths = common * SCALES
    likelihood = softmax(-0.5 * (estimate**2 / (widths + error) + np.log(widths + error)), axis=0)
    shares = np.full(SCALES.shape, 1 / len(SCALES))
    for _ in range(60):
        belonging = shares * likelihood / (shares * likelihood).sum(axis=0)
        # Three imagined levels of the common variance keep the mixture plain until the data says otherwise.
        shares = (belonging.sum(axis=1, keepdims=True) + 3 * (SCALES == 1)) / (len(estimate) + 3)
    if np.log((shares * likelihood).sum(axis=0) / np.maximum(likelihood[0], 1e-300)).sum() < MIXED:
        return np.full(len(estimate), common)
    weight = belonging / (widths + error)
    return (weight * widths).sum(axis=0) / weight.sum(axis=0)
