"""Whether the linear path leaves anything for a network to learn. Looking takes a fiftieth of the time of trying one.

It is a score test for neglected non-linearity, after Teräsvirta, Lin and Granger (1993).
"""

import numpy as np
from scipy.special import ndtri

from fairrank.arrays.types import Array, TrainingSet
from fairrank.rankers.ranknet.linear_path import normal_scores, pool_means

FALSE_ALARMS = 0.1
"""The chance that pure noise passes. That costs only the time of a trial."""
LEAST_GAIN = 0.002
"""The variance that a term must explain, as a share of what the path does. Less moves a correlation by under 0.001."""
BENDS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""The quantiles of the path at which its link to the judgement may bend."""
FARTHEST = 3
"""In standard deviations. Products of wilder values would rest on a few people."""
TINY = 1e-12


def has_leftovers(rows: TrainingSet) -> bool:
    """Whether a column, or a product of up to three, explains what the path in the first column does not."""
    standardised = (rows.features - rows.features.mean(axis=0)) / (rows.features.std(axis=0) + TINY)
    path = standardised[:, :1]
    columns = standardised[:, 1:]
    pool = np.unique(rows.pool, return_inverse=True)[1]

    # Bending the path's score changes nobody's place, so what that would explain is no leftover.
    table = np.column_stack([path, np.maximum(path - np.quantile(path, BENDS), 0), normal_scores(rows.target)])
    table -= pool_means(table, pool)
    bent_paths = table[:, :-1]
    judgement = table[:, -1]
    explained = bent_paths @ np.linalg.lstsq(bent_paths.T @ bent_paths, bent_paths.T @ judgement, rcond=1e-9)[0]
    residual = judgement - explained

    clipped = columns.clip(-FARTHEST, FARTHEST)
    ones = np.ones_like(path)
    products = _squared_z(np.hstack([ones, clipped]), np.hstack([clipped, clipped**2 - 1]), residual)
    # Where columns are near-copies, as after LFR, what counts may be their small differences.
    differences = _squared_z(ones, columns @ np.linalg.eigh(columns.T @ columns).eigenvectors, residual)
    clearest = max(products.max(), differences.max())
    is_beyond_chance = clearest > ndtri(FALSE_ALARMS / 2 / (products.size + differences.size)) ** 2
    return bool(is_beyond_chance and clearest * residual.var() > LEAST_GAIN * (explained @ explained))


def _squared_z(left: Array, right: Array, residual: Array) -> Array:
    """How clearly the residual goes with the product of each left and each right column, in squared standard errors."""
    weighted = left.T * residual
    return (weighted @ right) ** 2 / (weighted**2 @ right**2 + TINY)
