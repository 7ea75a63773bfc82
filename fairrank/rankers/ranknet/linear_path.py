"""A linear score for many columns and few rows: Bayesian regression whose priors are learnt from the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from fairrank.arrays.types import Array

ROUNDS = 6
POOLED_MEAN = 0.5
POOLED_SPREAD = 0.25
"""The prior of the pooled ranker's weight, in standard deviations of the target."""
FIRST_GUESS = 0.1
"""The share of the target's variance that each family of columns is first taken to explain."""
FIRST_NOISE = 0.6
"""The share that is first taken to be noise. The guess counts as much as NOISE_GUESS_ROWS rows do."""
NOISE_GUESS_ROWS = 2
TAILS = 5
"""The degrees of freedom of the weights' Student prior: a few columns may matter much more than their family."""
LOG_ODDS = 4
"""For a yes-or-no target: the log-odds that one standard deviation of a linear score is taken to be worth."""

# The families of columns. The columns of one family share a prior.
POOLED_FAMILY = -1
NUMBERS = 0
SHARED_FLAGS = 1
OCCUPATIONS_FLAGS = 2

# The regression's table has the features, and then these three columns.
POOLED_LINE = -3
POOLED_SCORE = -2
TARGET = -1


class Path(NamedTuple):
    weights: Array
    """Of the features."""
    pooled_weight: float
    """Of the pooled ranker's score."""


class _Posterior(NamedTuple):
    weights: Array
    prior_variance: Array


def is_flag(features: Array) -> Array:
    """Marks the columns that have no more than two values."""
    return ((features == features.min(axis=0)) | (features == features.max(axis=0))).all(axis=0)


def slopes(scores: Callable[[Array], Array], features: Array, rng: np.random.Generator) -> Array:
    """Returns the straight line nearest to another ranker, on made-up rows that it cannot have learnt by heart."""
    width = features.shape[1]
    made_up = features[rng.integers(len(features), size=(1000 + 3 * width, width)), np.arange(width)]
    centred = made_up - made_up.mean(axis=0)
    return np.linalg.solve(centred.T @ centred + 1e-6 * np.eye(width), centred.T @ scores(made_up))


def fit_linear(
    features: Array, target: Array, pool: Array, pooled_scores: Array, pooled_slopes: Array, controls: Array
) -> Path:
    """Regresses the target on the features and on a pooled ranker, within pools.

    The pooled ranker has seen these rows, so its scores fit them too well. Its line, which cannot, sets the prior.
    `pooled_slopes` gives that line on the first columns, and is empty without a pooled ranker. Whatever the `controls`
    (controls × rows) explain is taken out first.
    """
    width = features.shape[1]
    flags = is_flag(features)
    flag_family = np.where(np.arange(width) < len(pooled_slopes), SHARED_FLAGS, OCCUPATIONS_FLAGS)
    family = np.append(np.where(flags, flag_family, NUMBERS), POOLED_FAMILY)
    line = np.pad(pooled_slopes, (0, width - len(pooled_slopes)))
    pool = np.unique(pool, return_inverse=True)[1]

    table = np.column_stack([features, features @ line, pooled_scores, normal_scores(target)])
    table -= pool_means(table, pool)
    freedom = len(pool) - pool.max() - 1
    # A few rows cannot tell controls from features, and the controls would leave nothing to learn from.
    if 0 < len(controls) < freedom / 4:
        table -= _explained_by(controls.T - pool_means(controls.T, pool), table)
        if table[:, TARGET].std() < 1e-9:
            return Path(np.zeros(width), 0.0)
        freedom -= len(controls)

    # The unknowns are the weights of the features, and then that of the pooled line.
    products = table.T @ table
    spread = np.sqrt(products.diagonal() / freedom)
    used = np.flatnonzero(np.append(spread[:width], spread[POOLED_SCORE]) > 1e-9)
    if len(used) == 0:
        return Path(np.zeros(width), 0.0)
    # Flags are not standardised: a rare skill is no likelier to matter much than a common one.
    feature_units = np.where(flags, np.ptp(features, axis=0) / 2, spread[:width])
    units = np.append(feature_units, spread[POOLED_SCORE])[used]
    gram = products[np.ix_(used, used)] / np.outer(units, units)
    moment = products[used, TARGET] / units / spread[TARGET]
    posterior = _posterior(gram, moment, freedom, family[used])
    weights = np.zeros(width + 1)
    weights[used] = posterior.weights / units

    pooled_weight = _weight_of_pooled_curves(table, weights, spread[TARGET])
    if len(np.unique(target)) == 2:
        standardised = table[:, used]
        standardised /= units
        is_pooled = family[used] == POOLED_FAMILY
        is_chosen = target > target.min()
        weights[used] = _logistic(standardised, is_chosen, pool, posterior.prior_variance, is_pooled) / units
    return Path(weights[:width] + (weights[width] - pooled_weight) * line, pooled_weight)


def _weight_of_pooled_curves(table: Array, weights: Array, target_spread: float) -> float:
    """The pooled ranker's curves count as far as the rows bear them out, and never for more than its line."""
    curves = table[:, POOLED_SCORE] - table[:, POOLED_LINE]
    residual = table[:, TARGET] / target_spread - table[:, : len(weights)] @ weights
    line_weight = float(weights[-1])
    return float(np.clip(curves @ residual / (curves @ curves + 1e-9), 0, max(line_weight, 0)))


def normal_scores(target: Array) -> Array:
    """Only the target's order counts, as in RankNet, so that one huge score cannot bend the line."""
    _, level, counts = np.unique(target, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(target))[level]


def pool_means(table: Array, pool: Array) -> Array:
    """Gives each row the means of its pool."""
    members = csr_array((np.ones(len(pool)), (pool, np.arange(len(pool)))))
    return (members @ table / np.bincount(pool)[:, None])[pool]


def _explained_by(controls: Array, table: Array) -> Array:
    """Returns the least-squares fit of each of the table's columns to the controls."""
    return controls @ (np.linalg.pinv(controls.T @ controls, hermitian=True) @ (controls.T @ table))


def _posterior(gram: Array, moment: Array, freedom: int, family: Array) -> _Posterior:
    """Learns the weights and their prior variances in turn, by MacKay's updates."""
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dtrtri

    is_pooled = family == POOLED_FAMILY
    family = np.unique(family, return_inverse=True)[1]
    centre = POOLED_MEAN * is_pooled
    guess = FIRST_GUESS * freedom / np.bincount(family, gram.diagonal())
    family_variance = guess
    column_factor = np.ones(len(family))
    noise = FIRST_NOISE
    for _ in range(ROUNDS):
        prior = np.where(is_pooled, POOLED_SPREAD**2, family_variance[family] * column_factor)
        precision_root = cholesky(gram / noise + np.diag(1 / prior), lower=True, check_finite=False)
        covariance_root = dtrtri(precision_root, lower=True)[0]
        weights = covariance_root.T @ (covariance_root @ (moment / noise + centre / prior))
        uncertainty = (covariance_root * covariance_root).sum(axis=0)
        measured = 1 - uncertainty / prior

        # Each update counts the first guess as a little evidence, which is all that a tiny occupation has.
        squared_error = freedom - 2 * weights @ moment + weights @ gram @ weights
        noise = (squared_error + NOISE_GUESS_ROWS * FIRST_NOISE) / (freedom - measured.sum() + NOISE_GUESS_ROWS)
        squared_weights = np.bincount(family, weights**2 / column_factor)
        family_variance = (squared_weights + guess) / (np.bincount(family, measured) + 1)
        column_factor = (TAILS + (weights**2 + uncertainty) / family_variance[family]) / (TAILS + 1)
    return _Posterior(weights, prior)


def _logistic(columns: Array, is_chosen: Array, pool: Array, prior_variance: Array, is_pooled: Array) -> Array:
    """Returns the weights for a yes-or-no target, where a straight line lets no feature outweigh a strong one."""
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    pool_odds = logit((np.bincount(pool, is_chosen) + 0.5) / (np.bincount(pool) + 1))[pool]
    prior_odds = pool_odds + columns @ (LOG_ODDS * POOLED_MEAN * is_pooled)
    # The unknowns are in units of their priors, which speeds the search. The last is the intercept.
    spread = LOG_ODDS * np.sqrt(prior_variance)
    design = np.column_stack([(columns * spread).astype(np.float32), np.ones(len(columns), np.float32)])

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        log_odds = prior_odds + design @ values.astype(np.float32)
        loss = np.logaddexp(0, log_odds).sum() - log_odds @ is_chosen + values @ values / 2
        return loss, (expit(log_odds) - is_chosen).astype(np.float32) @ design + values

    options = {"ftol": 1e-6, "maxiter": 100}
    optimum = minimize(loss_and_gradient, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", options=options)
    return optimum.x[:-1] * spread / LOG_ODDS + POOLED_MEAN * is_pooled
