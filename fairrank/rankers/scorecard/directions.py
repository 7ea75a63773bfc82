"""Makes each curve run one way, unless the user or the data says otherwise."""

import numpy as np
from scipy.optimize import nnls

from fairrank.arrays.types import Array
from fairrank.rankers.scorecard.curves import Curve, from_slopes
from fairrank.rankers.scorecard.terms import Design, Terms

CLEAR = 3.5
"""A segment must run against the trend by this many standard errors for the curve to turn."""
LEAST_SLOPE = 0.02
"""Of the trend. No segment is quite flat, so that a new best applicant still beats the others."""


def directed_curves(design: Design, weights: Array, covariance: Array) -> list[Curve]:
    """The curves nearest to `weights`, counted in standard errors, that keep to their directions."""
    columns = [terms for terms in design.columns if weights[terms.at].any()]
    signs = [_sign(terms, weights, covariance) for terms in columns]
    floors = [
        LEAST_SLOPE * max(sign * weights[terms.at[0]] * terms.to_slopes[0, 0], 0)
        for terms, sign in zip(columns, signs, strict=True)
    ]
    bounds, least = [], []
    for terms, sign, floor in zip(columns, signs, floors, strict=True):
        for segment in terms.to_slopes if sign else ():
            bounds.append(np.bincount(terms.at, sign * segment, len(weights)))
            least.append(floor)
    if bounds:
        weights = _nearest(weights, covariance, np.array(bounds), np.array(least))
    found = []
    for terms, sign, floor in zip(columns, signs, floors, strict=True):
        slopes = terms.to_slopes @ weights[terms.at]
        if sign:
            # The bounds are met only up to rounding.
            slopes = sign * np.where(sign * slopes > floor + 1e-7, sign * slopes, floor)
        found.append(from_slopes(terms.column, terms.knots, slopes))
    return found


def _sign(terms: Terms, weights: Array, covariance: Array) -> float:
    """1 for up, -1 for down and 0 for free."""
    if terms.direction is not None:
        return terms.direction
    if len(terms.at) == 1:
        return 0
    trend, slopes = np.sign(weights[terms.at[0]]), terms.to_slopes @ weights[terms.at]
    errors = np.sqrt((terms.to_slopes @ covariance[np.ix_(terms.at, terms.at)] @ terms.to_slopes.T).diagonal())
    return 0 if (trend * slopes < -CLEAR * errors).any() else trend


def _nearest(weights: Array, covariance: Array, bounds: Array, least: Array) -> Array:
    """Meets `bounds @ weights >= least`. The dual of this problem is a non-negative least squares."""
    shortfall = least - bounds @ weights
    if shortfall.max() <= 0:
        return weights
    moves = covariance @ bounds.T
    root = np.linalg.cholesky(bounds @ moves)
    return weights + moves @ nnls(root.T, np.linalg.solve(root, shortfall), maxiter=30 * len(least))[0]
