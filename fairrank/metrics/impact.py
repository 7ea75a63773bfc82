"""Impact ratios: each group's selection rate against the highest group's."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fairrank.arrays.segments import places
from fairrank.arrays.types import Array

SMALL_GROUP_PERCENT = 2
"""A group with a smaller part of the known applicants is never the reference."""
FOUR_FIFTHS = 0.8
"""By the rule of thumb, a lower impact ratio is a sign of adverse impact."""
FALSE_FINDINGS = 0.05
"""At most this share of audits of a process with no gap has a finding."""


class Interval(NamedTuple):
    low: Array
    high: Array


def ratios(scope: Array, known: Array, applicants: Array, selected: Array, effect: Array) -> dict[str, Array]:
    """Returns the columns of a table of impact ratios. Each array has a row for each group, and NaN is undefined.

    Groups with the same code in `scope` are compared. Only a `known` group gets a ratio. `effect` is the design
    effect: how many of a group's applications say as much as one by a person of its own.
    """
    known_in_scope = np.bincount(scope, applicants * known)[scope]
    is_small = known & (100 * applicants < SMALL_GROUP_PERCENT * known_in_scope)
    rate = selected / applicants
    eligible_rate = np.where(known & ~is_small, rate, -1)
    # Of groups with equal rates, the largest is the reference.
    reference = row_of_first(scope, places(scope, eligible_rate, lambda rows: -applicants[rows]))
    is_reference = reference == np.arange(len(scope))
    has_ratio = known & (eligible_rate[reference] > 0)
    has_interval = has_ratio & ~is_reference

    effective_size = applicants / effect
    numerator = selected * applicants[reference]
    denominator = selected[reference] * applicants
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = ratio_interval(rate, effective_size, reference)
        ratio = numerator / denominator
    # In whole numbers, so that a ratio of exactly 0.8 is not below it.
    is_below = 5 * numerator < 4 * denominator
    return {
        "rate": rate,
        "ratio": np.where(has_ratio, ratio, np.nan),
        "low": np.where(has_interval, low, np.nan),
        "high": np.where(has_interval, high, np.nan),
        "below_four_fifths": np.where(has_ratio, is_below, np.nan),
        "p": np.where(has_interval, _p_values(rate, effective_size, reference), np.nan),
        "reference": has_ratio & is_reference,
        "small_group": is_small,
    }


def row_of_first(scope: Array, place: Array) -> Array:
    """For each row, the number of the row that has place 1 in its scope. The scopes are numbered from 0."""
    first_rows = np.flatnonzero(place == 1)
    first_by_scope = first_rows[np.argsort(scope[first_rows])]
    return first_by_scope[scope]


def design_effects(family: Array, applicants: Array, selected: Array, squares: tuple[Array, Array, Array]) -> Array:
    """Kish's factor for people who apply more than once, with one correlation for each code in `family`.

    `squares` are sums over a group's people: of applications², of applications × selections, and of selections².
    """
    applications_squared, products, selections_squared = squares
    rate = selected / applicants
    variance = rate * (1 - rate)
    squared_residuals = selections_squared - 2 * rate * products + rate**2 * applications_squared
    # How far one person's applications end alike, and how far they would if they always did.
    covariance = np.bincount(family, squared_residuals - applicants * variance)
    most_covariance = np.bincount(family, (applications_squared - applicants) * variance)
    # Where the data cannot tell, the cautious answer is that they always do.
    correlation = np.divide(covariance, most_covariance, out=np.ones(len(covariance)), where=most_covariance > 1e-9)
    return 1 + (applications_squared / applicants - 1) * correlation.clip(0, 1)[family]


def _p_values(rate: Array, people: Array, reference: Array) -> Array:
    """The chance of a rate so far from the reference's if the two were equal, with Yates's correction."""
    selected = rate * people
    pooled_rate = (selected + selected[reference]) / (people + people[reference])
    inverse_sizes = 1 / people + 1 / people[reference]
    corrected_gap = np.maximum(np.abs(rate - rate[reference]) - inverse_sizes / 2, 0)
    variance = np.maximum(pooled_rate * (1 - pooled_rate) * inverse_sizes, 1e-300)
    return 2 * ndtr(-corrected_gap / np.sqrt(variance))


def ratio_interval(p: Array, people: Array, reference: Array) -> Interval:
    """Donner and Zou's 95% interval for p / q, from two Wilson intervals. It also holds where nobody was selected.

    `p` is each group's rate, and `reference` the row of its reference group, whose rate is q.
    """
    from statsmodels.stats.proportion import proportion_confint

    p_low, p_high = proportion_confint(p * people, people, method="wilson")
    q = p[reference]
    q_low = p_low[reference]
    q_high = p_high[reference]
    # The lower root is written so that it never divides by zero.
    below = p * q + np.sqrt(np.maximum(0, (p * q) ** 2 - p_low * q_high * (2 * p - p_low) * (2 * q - q_high)))
    above = p * q + np.sqrt(np.maximum(0, (p * q) ** 2 - p_high * q_low * (2 * p - p_high) * (2 * q - q_low)))
    low = np.where(p > 0, p_low * (2 * p - p_low) / below, 0)
    high = above / (q_low * (2 * q - q_low))
    return Interval(low, high)
