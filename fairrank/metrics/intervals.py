"""Intervals for a mean over held-out pools that overlap across splits."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fairrank.arrays.types import Array

LEAST_POOLS = 4
LEAST_SPLITS = 3
LEAST_OCCUPATIONS = 5
"""With fewer pools, splits or occupations than these, their spread gives no variance."""
POWER_FACTOR = 2.8 / 1.96
"""A difference must be this many 95% margins to be shown four times in five."""
MOST_MARGIN = 7
"""Where the margin is this many times the difference, showing it would take a hundred times the data."""


class Estimate(NamedTuple):
    """A mean, or an array of them. The variance is NaN where there is too little data to tell."""

    delta: Any
    variance: Any = np.nan
    freedom: Any = np.nan
    """The degrees of freedom of the variance."""

    def widened(self, effect: float) -> "Estimate":
        """The same estimate with more doubt, where `effect` observations say only as much as one."""
        return Estimate(self.delta, self.variance * effect, np.maximum(self.freedom / effect, 1))

    @property
    def margin(self) -> Any:
        """Half the width of the 95% interval."""
        return stdtrit(self.freedom, 0.975) * np.sqrt(self.variance)

    @property
    def p(self) -> Any:
        """The two-sided p-value of a t-test against 0. Without any variance it is 1 for a mean of 0, or else 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            p_value = 2 * stdtr(self.freedom, -np.abs(self.delta) / np.sqrt(self.variance))
        return np.where(self.variance == 0, np.abs(self.delta) < 1e-12, p_value)


def split_means(values: Array, split: Array, splits: int) -> Array:
    """Averages observations × series within each split, giving splits × series. The mean of only NaN is NaN."""
    known = ~np.isnan(values)
    sums = _sums(split, np.where(known, values, 0), splits)
    return _divided(sums, _sums(split, known, splits))


def mean(values: Array) -> Array:
    """The mean over the first axis, leaving NaN out. Unlike `np.nanmean`, it does not warn where all are NaN."""
    return _divided(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def for_occupation(
    delta: Array, split: Array, pool: Array, whole_pools: bool, test_share: float, step: Array | float
) -> Estimate:
    """Estimates one occupation's mean of each column of `delta`, which has a row for each split and held-out pool.

    `whole_pools` says whether the splits held out whole pools, or some people of each. `step` is the least change that
    the metric can show. One imagined observation that far out is added, so that a few equal differences do not pass
    for certainty.
    """
    means = split_means(delta, split, split.max() + 1)
    centre = mean(means)
    splits = (~np.isnan(means)).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        if not whole_pools:
            spread = np.nansum((means - centre) ** 2, axis=0) / (splits - 1) + (step / splits) ** 2
            variance = _overlap(splits, test_share) * spread
            return Estimate(centre, np.where(splits < LEAST_SPLITS, np.nan, variance), splits - 1.0)

        # A pool is one observation, however many splits held it out.
        known = ~np.isnan(delta)
        pools_in_split = _sums(split, known, len(means))[split]
        row_weight = np.where(known, 1 / (splits * pools_in_split), 0)
        row_pull = np.where(known, row_weight * (delta - centre), 0)
        pool_weight = _sums(pool, row_weight, pool.max() + 1)
        pool_pull = _sums(pool, row_pull, pool.max() + 1)
        pools = (pool_weight > 0).sum(axis=0)
        variance = (pool_pull**2 / (1 - pool_weight)).sum(axis=0) + (step / pools) ** 2
        effective_pools = 1 / (pool_weight**2).sum(axis=0)
        # Some pools may have no value, as when they are no larger than k. They must not cost the others their interval.
        has_enough = (pools >= LEAST_POOLS) | ((pools >= 2) & (splits >= LEAST_SPLITS))
        return Estimate(centre, np.where(has_enough, variance, np.nan), effective_pools - 1)


def overall(by_occupation: Estimate, by_split: Array, test_share: float, step: float) -> Estimate:
    """Estimates the mean over occupations. They share a ranker, so what moves together across them is counted too.

    `by_split` holds the means as occupations × splits. `step` is as in `for_occupation`.
    """
    deltas, variances, freedoms = by_occupation
    count = len(deltas)
    unsure = np.isnan(variances)
    if unsure.all() and count < LEAST_OCCUPATIONS:
        return Estimate(float(deltas.mean()) if count else np.nan)
    if unsure.any():
        # An occupation's distance from the others bounds the noise within it. It has less data than those that have a
        # variance, so it is taken to be no less noisy.
        distances = (deltas[unsure] - deltas.mean()) ** 2 * count / (count - 1) + step**2 / count
        least = 0 if unsure.all() else variances[~unsure].mean()
        variances = np.append(variances[~unsure], np.maximum(distances, least).sum())
        freedoms = np.append(freedoms[~unsure], count - 1)
    variances = variances / count**2

    is_measured = ~np.isnan(by_split).all(axis=0)
    swings = np.nan_to_num((by_split - deltas[:, None])[:, is_measured])
    splits = swings.shape[1]
    if splits >= LEAST_SPLITS:
        # How much the mean swings between splits, beyond what the occupations' separate swings explain.
        shared = swings.mean(axis=0).var(ddof=1) - swings.var(axis=1, ddof=1).sum() / count**2
        variances = np.append(variances, _overlap(splits, test_share) * max(shared, 0))
        freedoms = np.append(freedoms, splits - 1)

    variance = float(variances.sum())
    # Welch and Satterthwaite's degrees of freedom.
    freedom = variance**2 / (variances**2 / freedoms).sum() if variance > 1e-100 else 1.0
    return Estimate(float(deltas.mean()), variance, freedom)


def more_data(delta: float, margin: float) -> float | None:
    """How many times as much data would show a difference of this size four times in five. None past a hundred."""
    if MOST_MARGIN * abs(delta) > margin:
        return max(1.0, (POWER_FACTOR * margin / delta) ** 2)
    return None


def holm(p: Array) -> Array:
    """Adjusts p-values by Holm's method, which limits the chance of any false verdict. NaN takes no part.

    statsmodels gives the same, but runs the garbage collector at each call, which costs a study seconds.
    """
    tests = (~np.isnan(p)).sum()
    smallest_first = np.argsort(p)[:tests]  # NaN sorts last.
    scaled = p[smallest_first] * np.arange(tests, 0, -1)
    adjusted = p.copy()
    adjusted[smallest_first] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted


def _overlap(splits: Any, test_share: float) -> Any:
    """Nadeau and Bengio's factor, in place of 1 / splits: more splits of the same people are not more people."""
    return 1 / splits + test_share / (1 - test_share)


def _sums(codes: Array, values: Array, count: int) -> Array:
    """Adds up the rows of `values` that have the same code, giving `count` rows."""
    sums = np.zeros((count, values.shape[1]))
    np.add.at(sums, codes, values)
    return sums


def _divided(sums: Array, counts: Array) -> Array:
    return sums / np.where(counts > 0, counts, np.nan)
