"""What to believe of many weights of which most may be zero, from an estimate and an error for each.

The prior is a mixture: a spike at zero, slabs of several widths on each side of it, and a slab around the pooled
weight. Their shares are learnt from the estimates, which is empirical Bayes.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, softmax

from fairrank.arrays.types import Array

WIDTHS = (0.04, 0.1, 0.25, 0.6, 1.5)
"""Of the slabs, in deviations of the judgement."""
POOLED_WIDTH = 0.5
"""Of the slab around a pooled weight, as a share of that weight."""
IMAGINED_ZEROS = 10
"""A narrow slab looks much like the spike. So many imagined weights of zero settle a doubt in favour of the spike."""
IMAGINED_POOLED = 3
IMAGINED_NOT_HERE = 1
"""Until an occupation's rows say otherwise, three in four of the items that count elsewhere count there too."""
IMAGINED_IN_SLAB = 0.1
CONTRARY_WIDTH = 1.0
CONTRARY_SHARE = 0.01
"""One slab of a fixed share runs against the direction. Without it, a bad item's rivals would all look good."""
MINORITIES = (0.05, 0.1, 0.2)
"""The shares that are tried for a minority of weights that count."""
ROUNDS = 40


class Weights(NamedTuple):
    """What to believe of each weight."""

    mean: Array
    variance: Array
    above_zero: Array
    """The chance that the weight is positive."""
    below_zero: Array


class _Slab(NamedTuple):
    """A bell curve that is cut off at zero."""

    side: Array | int
    """1 or -1."""
    distance: Array | float
    """Of its centre from zero."""
    width: Array | float


class _Posterior(NamedTuple):
    """Under one slab: each estimate's log likelihood, and its weight's mean and variance."""

    log_likelihood: Array
    mean: Array
    variance: Array


def believe(estimate: Array, error: Array, pooled: Array, direction: int) -> Weights:
    """Learns the prior from the estimates, and returns what follows for each weight.

    `error` is each estimate's variance. `pooled` is all zero or nowhere zero, and `direction` is 1, -1 or 0.
    """
    allowed_sides = [direction] if direction else [1, -1]
    slabs = [_Slab(side, 0, width) for side in allowed_sides for width in WIDTHS]
    contrary_side = -direction if direction else 1  # Without a direction, this slab gets no share.
    slabs.append(_Slab(contrary_side, 0, CONTRARY_WIDTH))
    if pooled.any():
        slabs.append(_Slab(np.sign(pooled), np.abs(pooled), POOLED_WIDTH * np.abs(pooled)))
    sides = np.array([np.broadcast_to(slab.side, len(estimate)) for slab in slabs])
    log_likelihoods, means, variances = np.stack([_under(slab, estimate, error) for slab in slabs], axis=1)

    likelihood = softmax(np.vstack([_at_zero(estimate, error), log_likelihoods]), axis=0)
    shares = _shares(likelihood, len(allowed_sides) * len(WIDTHS), abs(direction) * CONTRARY_SHARE)
    belonging = shares[:, None] * likelihood / (shares @ likelihood)
    in_slab = belonging[1:]  # The first row is the spike.
    mean = (in_slab * means).sum(axis=0)
    return Weights(
        mean=mean,
        variance=(in_slab * (variances + means**2)).sum(axis=0) - mean**2,
        above_zero=(in_slab * (sides > 0)).sum(axis=0),
        below_zero=(in_slab * (sides < 0)).sum(axis=0),
    )


def log_odds_of_some(estimate: Array, error: Array, direction: int) -> float:
    """Returns the log odds that a minority of the weights run in this direction, against all being zero."""
    log_odds = []
    for width in WIDTHS:
        gain = _under(_Slab(direction, 0, width), estimate, error).log_likelihood - _at_zero(estimate, error)
        log_odds += [np.logaddexp(np.log(1 - share), np.log(share) + gain).sum() for share in MINORITIES]
    return max(log_odds)


def _at_zero(estimate: Array, error: Array) -> Array:
    """Returns each estimate's log likelihood if its weight is zero."""
    return -0.5 * (estimate**2 / error + np.log(error))


def _under(slab: _Slab, estimate: Array, error: Array) -> _Posterior:
    """Returns the posterior with this slab as the prior, which is a normal that is cut off at zero."""
    size = slab.side * estimate
    spread = slab.width**2 + error
    uncut_mean = (size * slab.width**2 + slab.distance * error) / spread
    uncut_variance = slab.width**2 * error / spread
    z_score = uncut_mean / np.sqrt(uncut_variance)
    log_kept = log_ndtr(z_score)
    log_likelihood = -0.5 * ((size - slab.distance) ** 2 / spread + np.log(spread))
    log_likelihood += log_kept - log_ndtr(slab.distance / slab.width)
    inverse_mills = np.exp(-0.5 * z_score**2 - log_kept) / np.sqrt(2 * np.pi)
    mean = slab.side * (uncut_mean + np.sqrt(uncut_variance) * inverse_mills)
    variance = uncut_variance * np.clip(1 - inverse_mills * (inverse_mills + z_score), 0, 1)
    return _Posterior(log_likelihood, mean, variance)


def _shares(likelihood: Array, free_slabs: int, contrary_share: float) -> Array:
    """Learns the share of each part of the prior, by EM.

    The rows of `likelihood` are the spike, the free slabs, the contrary slab and then the pooled one, if there is one.
    """
    imagined = np.append(IMAGINED_ZEROS, np.full(free_slabs, IMAGINED_IN_SLAB))
    has_pooled = len(likelihood) > len(imagined) + 1
    counts = np.ones(len(likelihood))
    for _ in range(ROUNDS):
        free = counts[: len(imagined)] + imagined
        shares = np.append(free / free.sum(), contrary_share)
        if has_pooled:
            as_pooled = (counts[-1] + IMAGINED_POOLED) / (counts.sum() + IMAGINED_POOLED + IMAGINED_NOT_HERE)
            shares = np.append((1 - as_pooled) * shares, as_pooled)
        counts = shares * (likelihood @ (1 / (shares @ likelihood)))
    return shares
