"""Makes each curve run one way, unless the user or the data says otherwise."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from fairrank.arrays.types import Array
from fairrank.rankers.scorecard.curves import Curve, from_slopes
from fairrank.rankers.scorecard.terms import Design, Terms

CLEAR = 3.5
"""A segment must run against the trend by this many standard errors for the curve to turn."""
LEAST_SLOPE = 0.02
"""As a share of the trend. No segment is quite flat, so that a new best applicant still beats the others."""
ROUNDING = 1e-7


class _Rule(NamedTuple):
    """Which way one column's curve must run."""

    terms: Terms
    sign: float
    """1 for up, -1 for down and 0 for free."""
    least_slope: float


def directed_curves(design: Design, weights: Array, covariance: Array) -> list[Curve]:
    """Returns the curves nearest to `weights`, counted in standard errors, that keep to their directions."""
    rules = [_rule(terms, weights, covariance) for terms in design.columns if weights[terms.positions].any()]
    bounds = []
    least_slopes = []
    for rule in rules:
        if rule.sign:
            for segment in rule.terms.to_slopes:
                bounds.append(np.bincount(rule.terms.positions, rule.sign * segment, len(weights)))
                least_slopes.append(rule.least_slope)
    if bounds:
        weights = _nearest(weights, covariance, np.array(bounds), np.array(least_slopes))

    directed = []
    for terms, sign, least_slope in rules:
        slopes = terms.to_slopes @ weights[terms.positions]
        if sign:
            # The bounds are met only up to rounding.
            slopes = sign * np.where(sign * slopes > least_slope + ROUNDING, sign * slopes, least_slope)
        directed.append(from_slopes(terms.column, terms.knots, slopes))
    return directed


def _rule(terms: Terms, weights: Array, covariance: Array) -> _Rule:
    sign = _sign(terms, weights, covariance)
    trend = sign * weights[terms.trend] * terms.to_slopes[0, 0]
    return _Rule(terms, sign, LEAST_SLOPE * max(trend, 0))


def _sign(terms: Terms, weights: Array, covariance: Array) -> float:
    """Returns the user's direction, or else that of the trend, or 0 if a segment clearly runs against the trend."""
    if terms.direction is not None:
        return terms.direction
    if len(terms.bends) == 0:
        return 0
    trend = np.sign(weights[terms.trend])
    slopes = terms.to_slopes @ weights[terms.positions]
    slope_covariance = terms.to_slopes @ covariance[np.ix_(terms.positions, terms.positions)] @ terms.to_slopes.T
    turns = (trend * slopes < -CLEAR * np.sqrt(slope_covariance.diagonal())).any()
    return 0 if turns else trend


def _nearest(weights: Array, covariance: Array, bounds: Array, least: Array) -> Array:
    """Returns the nearest weights with `bounds @ weights >= least`. The dual problem is non-negative least squares."""
    shortfall = least - bounds @ weights
    if shortfall.max() <= 0:
        return weights
    moves = covariance @ bounds.T
    root = np.linalg.cholesky(bounds @ moves)
    multipliers, _residual = nnls(root.T, np.linalg.solve(root, shortfall), maxiter=30 * len(least))
    return weights + moves @ multipliers
