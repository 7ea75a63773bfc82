"""Whether a group passes less often than the others who applied to the same pools."""

import numpy as np

from fairrank.arrays.types import Array

SUMS = ("shortfall", "variance", "third_moment")


def terms(applicants: Array, selected: Array, pool_applicants: Array, pool_selected: Array) -> dict[str, Array]:
    """Returns the test's SUMS for a group in a pool. They add up over pools.

    The shortfall is how many more of the group would have passed, had the pool's places been drawn by lot. The other
    two are its moments under that lot.
    """
    share = applicants / pool_applicants
    rate = pool_selected / pool_applicants
    shortfall = applicants * rate - selected
    variance = share * (1 - share) * rate * (1 - rate) * pool_applicants**2 / np.maximum(pool_applicants - 1, 1)
    lean = (2 * share - 1) * (1 - 2 * rate) * pool_applicants / np.maximum(pool_applicants - 2, 1)
    return {"shortfall": shortfall, "variance": variance, "third_moment": variance * lean}


def p_values(shortfall: Array, variance: Array) -> Array:
    """The Mantel-Haenszel test: two-sided, and without a continuity correction."""
    from scipy.stats import chi2

    return chi2.sf(shortfall**2 / variance, 1)


def cautious_p_values(shortfall: Array, variance: Array, third_moment: Array, effect: Array) -> Array:
    """P-values that allow for continuity, skew and repeat applicants. They are never below `p_values`.

    Many looks take the test far into the tail, where a small group's count is too skewed for the normal curve.
    `effect` is the design effect of people who apply more than once.
    """
    from scipy.stats import norm, pearson3

    corrected_shortfall = np.maximum(np.abs(shortfall) - 0.5, 0)
    z_score = corrected_shortfall / np.sqrt(variance * effect)
    skew = np.sign(shortfall) * third_moment / variance**1.5
    heavier_tail = np.maximum(norm.sf(z_score), pearson3.sf(z_score, skew))
    return np.minimum(2 * heavier_tail, 1)
