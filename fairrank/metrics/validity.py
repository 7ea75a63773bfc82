"""Whether a score x predicts a criterion y, from sums of squares and products about each occupation's means."""

from math import atanh, ceil
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, ndtri, stdtrit

from fairrank.arrays.types import Array

USUAL_CORRELATION = 0.2
"""What a useful score reaches among hires, at the least."""
NEEDED_HIRES = ceil(((ndtri(0.975) + ndtri(0.8)) / atanh(USUAL_CORRELATION)) ** 2 + 3)
"""So many show that correlation four times in five."""


class Moments(NamedTuple):
    """Each array has an entry for each figure."""

    freedom: Array
    """The number of people, less one for each mean."""
    xx: Array
    xy: Array
    yy: Array

    @property
    def unexplained(self) -> Array:
        """The sum of squares of y about the best line."""
        return np.maximum(self.yy - self.xy**2 / self.xx, 0)


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: Array
    low: Array
    high: Array


def correlation(hires: Moments) -> Estimate:
    """Pearson's, with Fisher's interval."""
    seen = np.clip(hires.xy / np.sqrt(hires.xx * hires.yy), -1, 1)
    margin = ndtri(0.975) / np.sqrt(hires.freedom - 2)
    return Estimate(seen, np.tanh(np.arctanh(seen) - margin), np.tanh(np.arctanh(seen) + margin))


def corrected(hires: Moments, applicants_variance: Array, applicants: Array) -> Estimate:
    """Thorndike's case II: the correlation that the hires' line would give over the applicants' spread of scores.

    The interval is that of the signal, which is the slope times that spread over the scatter about the line.
    """
    freedom = hires.freedom - 1
    signal = hires.xy / hires.xx * np.sqrt(applicants_variance * freedom / hires.unexplained)
    variance = applicants_variance / hires.xx + signal**2 / (2 * freedom) + signal**2 / (2 * applicants)
    margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
    seen = correlation(hires).value
    ratio = applicants_variance * hires.freedom / hires.xx
    value = seen * np.sqrt(ratio / (1 + seen**2 * (ratio - 1)))
    return Estimate(value, np.sin(np.arctan(signal - margin)), np.sin(np.arctan(signal + margin)))


def above_others(products: Array, freedom: float) -> tuple[Estimate, float]:
    """Cleary's question of one group: does one line predict the criterion for it and for the others?

    `products` is 4 × 4, of the score, being in the group, their product, and the criterion. It returns how far the
    group lies above the others at the same score, in standard deviations of the criterion, and the p-value of one line.
    """

    def unexplained(terms: int) -> float:
        weights = np.linalg.lstsq(products[:terms, :terms], products[:terms, 3])[0]
        return max(products[3, 3] - weights @ products[:terms, 3], 0)

    inverse = np.linalg.inv(products[:2, :2])
    difference = (inverse @ products[:2, 3])[1]
    margin = stdtrit(freedom - 2, 0.975) * np.sqrt(unexplained(2) / (freedom - 2) * inverse[1, 1])
    deviation = np.sqrt(products[3, 3] / freedom)
    gain = np.divide(max(unexplained(1) - unexplained(3), 0) / 2, unexplained(3) / (freedom - 3))
    estimate = Estimate(*np.array([difference, difference - margin, difference + margin]) / deviation)
    return estimate, fdtrc(2, freedom - 3, gain)
