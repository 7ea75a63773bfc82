"""Where a number's curve may bend: at round values in the user's units, and never at anyone's extreme."""

import numpy as np

from fairrank.arrays.types import Array

QUANTILES_FROM_ROWS = {400: (0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97), 60: (0.1, 0.35, 0.65, 0.9), 10: (0.3, 0.7)}
"""The quantiles at which the knots stand, from so many rows. Few rows get a straight line."""


def place_knots(scaled: Array, low: float, span: float) -> Array:
    """Returns at least two knots, in scaled units, for a column that varies. A raw value is low + span × scaled."""
    # Two significant digits of the spread, which is the width of the central 95% of a bell curve.
    spread = 4 * span * scaled.std()
    step = 10 ** (np.floor(np.log10(spread)) - 1)
    knots = np.unique(np.round(_quantiles(low + span * np.sort(scaled)) / step)) * step
    if len(knots) < 2:
        # A second knot only has to show the slope.
        knots = np.append(knots, knots[0] + 10 * step)
    return (knots - low) / span


def _quantiles(ascending: Array) -> Array:
    for least_rows, levels in QUANTILES_FROM_ROWS.items():
        if len(ascending) >= least_rows:
            return ascending[np.round(np.array(levels) * (len(ascending) - 1)).astype(int)]
    return ascending.mean(keepdims=True)  # Among so few people, any quantile is near an extreme.
