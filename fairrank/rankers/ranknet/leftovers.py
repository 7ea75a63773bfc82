"""Whether the linear path leaves anything for a network to learn. Looking takes a fraction of the time of trying one.

It is a score test for neglected non-linearity, after Teräsvirta, Lin and Granger (1993).
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from fairrank.arrays.types import Array, TrainingSet
from fairrank.rankers.ranknet.linear_path import normal_scores, pool_means

FALSE_ALARMS = 0.03
"""For each kind of term, the chance that pure noise passes. That costs only the time of a trial."""
LEAST_GAIN = 0.002
"""The variance that a term must explain, as a share of what the path does. Less moves a correlation by under 0.001."""
BENDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
"""The quantiles of the path between which its link to the judgement is straight."""
FARTHEST = 3
"""In standard deviations. Terms of wilder values would rest on a few people."""
BANDS_A_DEVIATION = 2
TINY = 1e-12


def has_leftovers(rows: TrainingSet) -> bool:
    """Whether some term of the columns explains a part of the judgement that the path, in the first one, does not."""
    columns = (rows.features - rows.features.mean(axis=0)) / (rows.features.std(axis=0) + TINY)
    explained, residual = _explained_by_path(columns[:, 0], rows)
    least_for_gain = LEAST_GAIN * (explained @ explained) / (residual.var() + TINY)
    for squared_z in _tests(columns, residual):
        least_beyond_chance = ndtri(FALSE_ALARMS / 2 / squared_z.size) ** 2
        if squared_z.max() > max(least_beyond_chance, least_for_gain):
            return True
    return False


def _explained_by_path(path: Array, rows: TrainingSet) -> tuple[Array, Array]:
    """The part of the judgement, within pools, that a rising function of the path gives, and the rest.

    Such a function changes nobody's place, so a network would gain nothing by learning it.
    """
    from scipy.optimize import nnls

    knots = np.quantile(path, BENDS)
    table = np.column_stack([path[:, None].clip(knots[:-1], knots[1:]), normal_scores(rows.target)])
    table -= pool_means(table, np.unique(rows.pool, return_inverse=True)[1])
    ramps = table[:, :-1]
    judgement = table[:, -1]
    explained = ramps @ nnls(ramps, judgement, maxiter=1000)[0]
    return explained, judgement - explained


def _tests(columns: Array, residual: Array) -> Iterator[Array]:
    """For each kind of term in turn: how clearly each one goes with the residual, in squared standard errors."""
    inputs = columns[:, 1:]
    ones = np.ones((len(inputs), 1))
    # Where columns are near-copies, as after LFR, what counts may be their small differences.
    differences = inputs @ np.linalg.eigh(inputs.T @ inputs).eigenvectors
    yield _of_products(ones, np.hstack([inputs, differences]), residual)

    clipped = columns.clip(-FARTHEST, FARTHEST)
    yield np.concatenate([_of_bands(column, residual) for column in clipped.T])

    inputs = clipped[:, 1:].astype(np.float32)
    first, second = np.triu_indices(inputs.shape[1])
    pairs = inputs[:, first] * inputs[:, second]
    pairs -= pairs.mean(axis=0)
    yield _of_products(ones, pairs, residual)
    yield _of_products(inputs, pairs, residual)


def _of_bands(column: Array, residual: Array) -> Array:
    """The squared z of being in each band of a column's values, which shows a curve of any shape."""
    band = ((column + FARTHEST) * BANDS_A_DEVIATION).astype(int)
    return np.bincount(band, residual) ** 2 / (np.bincount(band, residual**2) + TINY)


def _of_products(left: Array, right: Array, residual: Array) -> Array:
    """The squared z of the product of each left and each right column."""
    weighted = (left.T * residual).astype(right.dtype)
    return (weighted @ right) ** 2 / (weighted**2 @ right**2 + TINY)
