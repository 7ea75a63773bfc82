"""A logistic estimate of who is protected, from features alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fairrank.arrays.segments import affine
from fairrank.arrays.types import UNKNOWN, Array

FOLDS = 3
INTERCEPT_SCALE = 10
"""The intercept is a column of this value, which makes its prior so many times as wide as a weight's."""
LEAST_SPREAD = 1e-9
"""A feature with less is constant, and is not standardised."""


class GroupAuc(NamedTuple):
    """The area under the ROC curve, which is 0.5 by chance, and its 95% margin."""

    auc: float
    margin: float


def fit_group_model(features: Array, protected: Array) -> Array:
    """Returns a weight for each feature and then the intercept, under a unit prior on standardised weights.

    `protected` is 1, 0 or UNKNOWN for each row.
    """
    from sklearn.linear_model import LogisticRegression  # Ranking needs only `probability`.

    is_known = protected != UNKNOWN
    if len(np.unique(protected[is_known])) < 2:
        return np.zeros(features.shape[1] + 1)
    mean = features.mean(axis=0)
    spread = features.std(axis=0)
    spread[spread < LEAST_SPREAD] = 1
    design = np.column_stack([(features[is_known] - mean) / spread, np.full(is_known.sum(), INTERCEPT_SCALE)])
    regression = LogisticRegression(solver="newton-cholesky", fit_intercept=False, tol=1e-10)
    coefficients = regression.fit(design, protected[is_known]).coef_[0]
    weights = coefficients[:-1] / spread
    intercept = INTERCEPT_SCALE * coefficients[-1] - weights @ mean
    return np.append(weights, intercept)


def probability(weights: Array, features: Array) -> Array:
    """The estimated chance that each row is protected. `weights` is what `fit_group_model` gave."""
    log_odds = affine(weights[None, :-1], bias=weights[-1], columns=features.T)[0]
    return expit(log_odds)


def deal_folds(protected: Array, seed: int) -> Array:
    """A validation fold for each row, with the groups spread evenly over the folds."""
    draws = np.random.default_rng(seed).random(len(protected))
    group_after_group = np.lexsort((draws, protected))
    return np.argsort(group_after_group) % FOLDS


def group_auc(features: Array, protected: Array, seed: int) -> GroupAuc | None:
    """How well the features tell the protected from the rest on held-out rows. None if either are too few."""
    is_known = protected != UNKNOWN
    features = features[is_known]
    protected = protected[is_known]
    protected_count = int(protected.sum())
    other_count = len(protected) - protected_count
    if min(protected_count, other_count) < FOLDS:
        return None
    folds = deal_folds(protected, seed)
    areas = []
    for fold in range(FOLDS):
        is_held = folds == fold
        weights = fit_group_model(features[~is_held], protected[~is_held])
        areas.append(_area_under_curve(probability(weights, features[is_held]), protected[is_held]))
    # The Mann-Whitney variance under no signal, doubled because the folds train on each other's rows.
    variance = 2 * (protected_count + other_count + 1) / (12 * protected_count * other_count)
    return GroupAuc(float(np.mean(areas)), margin=1.96 * float(np.sqrt(variance)))


def _area_under_curve(guess: Array, protected: Array) -> float:
    """The share of pairs in which the protected person has the higher guess. A tie counts half."""
    of_protected = guess[protected == 1]
    of_others = np.sort(guess[protected == 0])
    below = np.searchsorted(of_others, of_protected, "left")
    below_or_tied = np.searchsorted(of_others, of_protected, "right")
    return (below + below_or_tied).mean() / 2 / len(of_others)
