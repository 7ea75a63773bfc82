"""A linear score for many columns and few rows: Bayesian regression whose priors are learnt from the rows."""

from collections.abc import Callable

import numpy as np

from fairrank.arrays.types import Array

ROUNDS = 6
POOLED_PRIOR = 0.5, 0.25
"""The mean and spread of the pooled ranker's weight before any row is seen, in standard deviations of the target."""
FIRST_GUESS = 0.1
"""The share of the target's variance that each family of columns is first taken to explain."""
TAILS = 5
"""The degrees of freedom of the weights' Student prior: a few columns may matter much more than their family."""
LOG_ODDS = 4
"""For a yes-or-no target: the log-odds that one standard deviation of a linear score is taken to be worth."""


def is_flag(features: Array) -> Array:
    """Which columns have no more than two values."""
    return ((features == features.min(axis=0)) | (features == features.max(axis=0))).all(axis=0)


def slopes(scores: Callable[[Array], Array], features: Array, rng: np.random.Generator) -> Array:
    """The straight line nearest to another ranker, measured on made-up rows that it cannot have learnt by heart."""
    width = features.shape[1]
    made_up = features[rng.integers(len(features), size=(1000 + 3 * width, width)), np.arange(width)]
    x = made_up - made_up.mean(axis=0)
    return np.linalg.solve(x.T @ x + 1e-6 * np.eye(width), x.T @ scores(made_up))


def fit_linear(
    features: Array, target: Array, pool: Array, pooled: Array, line: Array, controls: Array
) -> tuple[Array, float]:
    """The weights of the features and of `pooled`, the scores of a ranker whose slopes on the first columns are `line`.

    The pooled ranker has seen these rows, so its scores fit them too well. Its line, which cannot, sets the prior.
    Numbers, shared flags and the occupation's own flags are three families, each with its own spread about that.
    Whatever the `controls` (controls × rows) explain is taken out first.
    """
    from scipy.sparse import csr_array
    from scipy.special import ndtri
    from scipy.stats import rankdata

    flags, own = is_flag(features), np.arange(features.shape[1]) >= len(line)
    line = np.pad(line, (0, own.sum()))
    # Only the target's order counts, as in RankNet, so that one huge score cannot bend the line.
    table = np.column_stack([features, features @ line, pooled, ndtri((rankdata(target) - 0.5) / len(target))])
    pool = np.unique(pool, return_inverse=True)[1]
    members = csr_array((np.ones(len(pool)), (pool, np.arange(len(pool)))))
    table -= (members @ table / np.bincount(pool)[:, None])[pool]
    free = len(pool) - pool.max() - 1
    # A few rows cannot tell controls from features, and the controls would leave nothing to learn from.
    if 0 < len(controls) < free / 4:
        centred = controls.T - (members @ controls.T / np.bincount(pool)[:, None])[pool]
        residuals = table - centred @ (np.linalg.pinv(centred.T @ centred, hermitian=True) @ (centred.T @ table))
        if residuals[:, -1].std() < 1e-9:
            return np.zeros(len(flags)), 0.0
        table = residuals
        free -= len(controls)
    products = table.T @ table
    spread = np.sqrt(products.diagonal() / free)
    # Flags are not standardised: a rare skill is no likelier to matter much than a common one.
    unit = np.append(np.where(flags, np.ptp(features, axis=0) / 2, spread[:-3]), spread[-2])
    used = np.flatnonzero(np.append(spread[:-3], spread[-2]) > 1e-9)
    unit, family, weights = unit[used], np.append(flags * (1 + own), -1)[used], np.zeros(len(flags) + 1)
    if len(used) == 0:
        return weights[:-1], 0.0
    gram = products[np.ix_(used, used)] / np.outer(unit, unit)
    found, prior = _posterior(gram, products[used, -1] / unit / spread[-1], free, family)
    weights[used] = found / unit

    # The pooled ranker's curves count as far as the rows bear them out, and never for more than its line.
    curves, left = table[:, -2] - table[:, -3], table[:, -1] / spread[-1] - table[:, :-2] @ weights
    trust = float(np.clip(curves @ left / (curves @ curves + 1e-9), 0, max(weights[-1], 0)))
    if len(np.unique(target)) == 2:
        weights[used] = _logistic(table[:, used] / unit, target > target.min(), pool, prior, family < 0) / unit
    return weights[:-1] + (weights[-1] - trust) * line, trust


def _posterior(gram: Array, moment: Array, free: int, family: Array) -> tuple[Array, Array]:
    """The weights and their prior variances, after MacKay's updates. The family -1 is the pooled ranker's line."""
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dtrtri

    is_pooled, family = family < 0, np.unique(family, return_inverse=True)[1]
    centre = POOLED_PRIOR[0] * is_pooled
    guess = FIRST_GUESS * free / np.bincount(family, gram.diagonal())
    typical, factor, noise = guess, np.ones(len(family)), 0.6
    for _ in range(ROUNDS):
        prior = np.where(is_pooled, POOLED_PRIOR[1] ** 2, typical[family] * factor)
        root = dtrtri(cholesky(gram / noise + np.diag(1 / prior), lower=True, check_finite=False), lower=True)[0]
        weights = root.T @ (root @ (moment / noise + centre / prior))
        doubt = (root * root).sum(axis=0)
        learnt = 1 - doubt / prior
        # Each update counts the first guess as a little evidence, which is all that a tiny occupation has.
        error = free - 2 * weights @ moment + weights @ gram @ weights
        noise = (error + 2 * 0.6) / (free - learnt.sum() + 2)
        typical = (np.bincount(family, weights**2 / factor) + guess) / (np.bincount(family, learnt) + 1)
        factor = (TAILS + (weights**2 + doubt) / typical[family]) / (TAILS + 1)
    return weights, prior


def _logistic(x: Array, chosen: Array, pool: Array, prior: Array, is_pooled: Array) -> Array:
    """The weights for a yes-or-no target, where a straight line lets no feature outweigh a strong one."""
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    base = logit((np.bincount(pool, chosen) + 0.5) / (np.bincount(pool) + 1))[pool]
    # The last column is the intercept. The unknowns are in units of their priors, which speeds the search.
    spread = LOG_ODDS * np.sqrt(prior)
    base = base + x @ (LOG_ODDS * POOLED_PRIOR[0] * is_pooled)
    x = np.column_stack([x * spread, np.ones(len(x))]).astype(np.float32)

    def loss(values: Array) -> tuple[float, Array]:
        odds = base + x @ values.astype(np.float32)
        total = np.logaddexp(0, odds).sum() - odds @ chosen + values @ values / 2
        return total, (expit(odds) - chosen).astype(np.float32) @ x + values

    found = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B", options={"ftol": 1e-6, "maxiter": 100})
    return found.x[:-1] * spread / LOG_ODDS + POOLED_PRIOR[0] * is_pooled
