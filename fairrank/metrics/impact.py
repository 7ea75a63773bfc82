"""Impact ratios: each group's selection rate against the highest group's."""

from collections.abc import Mapping
from fractions import Fraction
from math import sqrt
from typing import NamedTuple

from fairrank.metrics.base import UNKNOWN_NAME

SMALL_GROUP = Fraction(2, 100)
FOUR_FIFTHS = Fraction(4, 5)
Z = 1.959964


class Impact(NamedTuple):
    group_name: str
    applicants: int
    selected: int
    rate: float
    small_group: bool
    reference: bool = False
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    below_four_fifths: bool | None = None


def impact_ratios(counts: Mapping[str, tuple[int, int]]) -> list[Impact]:
    """From each group's applicants and selected. Fractions keep a ratio of exactly 0.8 from falling below it."""
    known = {name: pair for name, pair in sorted(counts.items()) if name != UNKNOWN_NAME}
    total = sum(applicants for applicants, _ in known.values())
    rates = {name: Fraction(selected, applicants) for name, (applicants, selected) in counts.items()}
    large = [name for name, (applicants, _) in known.items() if applicants >= SMALL_GROUP * total]
    best = max(large, key=lambda name: (rates[name], known[name][0]), default=None)
    rows = []
    for name, (applicants, selected) in sorted(counts.items()):
        row = Impact(name, applicants, selected, selected / applicants, name in known and name not in large)
        if name in known and best is not None and rates[best] > 0:
            ratio = rates[name] / rates[best]
            low, high = (None, None) if name == best else _ratio_interval(counts[name], counts[best])
            row = row._replace(
                reference=name == best, ratio=float(ratio), low=low, high=high, below_four_fifths=ratio < FOUR_FIFTHS
            )
        rows.append(row)
    return rows


def _ratio_interval(group: tuple[int, int], reference: tuple[int, int]) -> tuple[float, float]:
    """Donner and Zou's 95% interval, built from two Wilson intervals. It also holds where nobody was selected."""
    (p, p_low, p_high), (q, q_low, q_high) = _wilson(*group), _wilson(*reference)
    # The lower root is written so that it never divides by zero.
    below = p * q + sqrt(max(0.0, (p * q) ** 2 - p_low * q_high * (2 * p - p_low) * (2 * q - q_high)))
    above = p * q + sqrt(max(0.0, (p * q) ** 2 - p_high * q_low * (2 * p - p_high) * (2 * q - q_low)))
    return p_low * (2 * p - p_low) / below if p > 0 else 0.0, above / (q_low * (2 * q - q_low))


def _wilson(applicants: int, selected: int) -> tuple[float, float, float]:
    centre = (selected + Z**2 / 2) / (applicants + Z**2)
    margin = Z * sqrt(selected * (applicants - selected) / applicants + Z**2 / 4) / (applicants + Z**2)
    return selected / applicants, max(0.0, centre - margin), min(1.0, centre + margin)
