"""Where a number's curve may bend: at round values in the user's units, and never at anyone's extreme."""

import numpy as np

from fairrank.arrays.types import Array

LEVELS = ((400, (0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97)), (60, (0.1, 0.35, 0.65, 0.9)), (10, (0.3, 0.7)))
"""From how many rows, and the quantiles. Few rows get a straight line."""


def place_knots(scaled: Array, low: float, span: float) -> Array:
    """At least two knots, in scaled units, for a column that varies."""
    levels = next((levels for least, levels in LEVELS if len(scaled) >= least), None)
    raw = low + span * np.sort(scaled)
    # Among fewer than ten people, any quantile is near an extreme.
    quantiles = raw[np.round(np.array(levels) * (len(raw) - 1)).astype(int)] if levels else raw.mean()
    # Two significant digits of the spread, which is the width of the central 95% of a bell curve.
    spread = 4 * span * scaled.std()
    step = 10 ** (np.floor(np.log10(spread)) - 1)
    knots = np.unique(np.round(quantiles / step)) * step
    if len(knots) < 2:
        # A second knot only has to show the slope.
        knots = np.append(knots, knots[0] + 10 * step)
    return (knots - low) / span
