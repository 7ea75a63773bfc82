"""Intervals for the difference between a method and `original`, from held-out pools that overlap across splits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from fairrank.arrays.types import Array

LEAST_POOLS = 5
LEAST_SPLITS = 3
LEAST_OCCUPATIONS = 5


@dataclass(frozen=True)
class Estimate:
    """A mean difference. Its variance is NaN where there is too little data to tell."""

    delta: float
    variance: float = np.nan
    freedom: float = np.nan

    @property
    def margin(self) -> float:
        return float(stdtrit(self.freedom, 0.975) * np.sqrt(self.variance))

    @property
    def p(self) -> float:
        if self.variance == 0:
            return float(abs(self.delta) < 1e-12)
        return float(2 * stdtr(self.freedom, -abs(self.delta) / np.sqrt(self.variance)))


def split_means(delta: Array, split: Array) -> dict[int, float]:
    counts, sums = np.bincount(split), np.bincount(split, delta)
    return {int(s): sums[s] / counts[s] for s in np.flatnonzero(counts)}


def for_occupation(
    delta: Array, split: Array, pool: Array, whole_pools: bool, test_share: float, step: float
) -> Estimate:
    """From one difference for each split and held-out pool.

    `step` is the least change that the metric can show. One imagined observation that far out is added, so that a few
    equal differences do not pass for certainty.
    """
    means = np.array(list(split_means(delta, split).values()))
    mean = float(means.mean())
    if whole_pools:
        # A pool is one observation, however many splits held it out.
        if (pools := len(np.unique(pool))) < LEAST_POOLS:
            return Estimate(mean)
        weight = 1 / (len(means) * np.bincount(split)[split])
        _, cluster = np.unique(pool, return_inverse=True)
        pull, mass = np.bincount(cluster, weight * (delta - mean)), np.bincount(cluster, weight)
        variance = (pull**2 / (1 - mass)).sum() + (step / pools) ** 2
        return Estimate(mean, float(variance), float(1 / (mass**2).sum() - 1))
    if len(means) < LEAST_SPLITS:
        return Estimate(mean)
    spread = means.var(ddof=1) + step**2 / len(means) ** 2
    return Estimate(mean, _overlap(len(means), test_share) * spread, len(means) - 1)


def overall(
    estimates: Sequence[Estimate], by_split: Sequence[dict[int, float]], test_share: float, step: float
) -> Estimate:
    """The mean over these occupations. They share a ranker, so what moves together across them is counted too."""
    count = len(estimates)
    deltas, variances, freedoms = np.array([(e.delta, e.variance, e.freedom) for e in estimates]).T
    mean = float(deltas.mean())
    if (unsure := np.isnan(variances)).any():
        if count < LEAST_OCCUPATIONS:
            return Estimate(mean)
        # The spread between occupations bounds the noise within them.
        variances = np.append(variances[~unsure], unsure.sum() * (deltas.var(ddof=1) + step**2 / count))
        freedoms = np.append(freedoms[~unsure], count - 1)
    variances = variances / count**2

    splits = sorted({s for means in by_split for s in means})
    if len(splits) >= LEAST_SPLITS:
        swings = np.array([[means.get(s, d) - d for s in splits] for means, d in zip(by_split, deltas, strict=True)])
        shared = swings.mean(axis=0).var(ddof=1) - swings.var(axis=1, ddof=1).sum() / count**2
        variances = np.append(variances, _overlap(len(splits), test_share) * max(shared, 0))
        freedoms = np.append(freedoms, len(splits) - 1)
    total = float(variances.sum())
    # Welch and Satterthwaite's degrees of freedom.
    return Estimate(mean, total, total**2 / (variances**2 / freedoms).sum() if total > 1e-100 else 1.0)


def holm(p: Array) -> Array:
    """P-values adjusted so that the chance of any false verdict among them is held. NaN takes no part."""
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p[tested])]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def _overlap(splits: int, test_share: float) -> float:
    """Nadeau and Bengio's factor, in place of 1 / splits: more splits of the same people are not more people."""
    return 1 / splits + test_share / (1 - test_share)
