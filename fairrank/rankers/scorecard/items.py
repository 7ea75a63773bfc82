"""Which items of a list and terms of a text may earn points: each needs evidence of its own, here or pooled.

One item's estimate depends on what is believed of the others, above all where everyone lists about as many. So the
regression and the prior of `spike_slab` are solved in turn, which is expectation propagation.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, ndtri

from fairrank.arrays.types import Array
from fairrank.rankers.scorecard import spike_slab
from fairrank.rankers.scorecard.curves import Curve
from fairrank.rankers.scorecard.regression import WIDE, Belief, Estimate, Regression, places_among, unshrunk

ROUNDS = 4
STEP = 0.8
"""The share of the way that a round moves each prior. Full steps can swing back and forth."""
LIKELY = 0.5
"""From this chance that it counts, an item's evidence is clear."""
MOST_COUNT = np.log(20)
"""The log odds from which most of a feature's items are taken to count a little."""
SMALL_WIDTHS = (0.15, 0.07, 0.03, 0.012)
"""The sizes that are tried for those little weights, in deviations of the judgement."""
STANDS_OUT_P = 0.05
"""The bar for an item that stands out: the chance that any of a feature's items passes it by luck."""
DILUTED = 0.5
"""A pooled weight under this share of an occupation's is taken to come from only some of the occupations."""
ABOVE_POOLED = 2.5
"""The standard errors by which the two must also differ."""
DOUBTFUL = 2
"""Under so many standard errors, an item owes its points to the pooled fit or to the other items."""
TRIFLING = 0.005
"""The share of the score's variance that may go with the slightest of those."""
HALF_NORMAL_MEAN = 0.8
HALF_NORMAL_VARIANCE = 0.36
"""Weights that have a direction follow half a bell curve, whose moments these are."""


class Selection(NamedTuple):
    """Positions among the design's terms."""

    kept: Array
    doubtful: Array
    """The kept items that these rows alone would not have given points."""


def select(regression: Regression, alone: Belief, terms: Array, pooled: Array) -> Selection:
    """Takes the items that earn no points out of `terms`. `alone` and `pooled` are about all of the design's terms."""
    direction_of = regression.design.item_directions
    features = places_among(terms, [levels for levels in regression.design.levels if levels[0] in direction_of])
    if not features:
        return Selection(terms, terms[:0])
    directions = np.array([direction_of.get(term) or 0 for term in terms])
    belief = regression.posterior(terms, pooled[terms], alone.variance[terms], alone.noise)
    skew = regression.skew(belief)
    for _ in range(ROUNDS):
        estimate, error = _estimates(belief)
        error *= skew
        lent = _lent(pooled[terms], estimate, error, features)
        weights = _believe(estimate, error, features, lent, directions)
        belief = _moved_towards(weights, regression, belief, np.concatenate(features))

    raises = weights.above_zero >= LIKELY
    lowers = weights.below_zero >= LIKELY
    clear = raises | lowers
    earns = (raises & (directions >= 0)) | (lowers & (directions <= 0))
    kept = np.ones(len(terms), bool)
    for items in features:
        kept[items] = earns[items]
        direction = directions[items[0]]
        # What was settled with the help of other occupations says nothing about the rest.
        rest = items[~clear[items] | (lent[items] == 0)]
        if len(rest) and _most_count(regression, belief, rest, clear[rest], estimate[rest], error[rest], direction):
            # The bar falls to zero: `directions` takes the points from any whose estimate has the wrong sign.
            kept[rest] = True
    doubtful = kept & np.isin(terms, list(direction_of)) & (estimate**2 < DOUBTFUL**2 * error)
    return Selection(terms[kept], terms[doubtful])


def without_trifles(fitted: list[Curve], regression: Regression, doubtful: Array) -> list[Curve]:
    """Takes the points from as many doubtful items as the score hardly misses, the slightest first."""
    terms_of = {terms.column: terms for terms in regression.design.columns}
    weights = np.zeros(len(regression.gram))
    for curve in fitted:
        terms = terms_of[curve.column]
        if terms.is_level:
            weights[terms.positions] = curve.slopes
        else:
            weights[terms.positions] = np.linalg.solve(terms.to_slopes, curve.slopes)
    variances = (weights**2 * regression.gram.diagonal())[doubtful]
    order = np.argsort(variances, kind="stable")
    score_variance = weights @ regression.gram @ weights
    is_trifle = np.cumsum(variances[order]) <= TRIFLING * score_variance
    trifles = set(doubtful[order[is_trifle]])
    return [curve for curve in fitted if terms_of[curve.column].trend not in trifles]


def _estimates(belief: Belief) -> Estimate:
    """Returns each term's estimate, with every prior but its own."""
    shift, error = unshrunk(belief.mean - belief.centre, belief.uncertainty, belief.variance)
    return Estimate(belief.centre + shift, error)


def _stand_out(estimate: Array, error: Array) -> Array:
    """Marks the estimates that are too large to be the luckiest of so many."""
    return np.abs(estimate) / np.sqrt(error) > -ndtri(STANDS_OUT_P / len(estimate))


def _lent(pooled: Array, estimate: Array, error: Array, features: list[Array]) -> Array:
    """Returns the pooled weights that are evidence for this occupation, and zero in place of the others.

    An item that counts in one occupation alone has a small pooled weight. Where this occupation clearly has such items
    of its own, other small pooled weights are probably other occupations' items.
    """
    lent = pooled.copy()
    for items in features:
        size = np.abs(estimate[items])
        pooled_size = np.abs(pooled[items])
        above_pooled = (pooled_size < DILUTED * size) & (size - pooled_size > ABOVE_POOLED * np.sqrt(error[items]))
        particular = _stand_out(size, error[items]) & above_pooled
        if particular.sum() >= 2:
            lent[items[pooled_size < DILUTED * np.median(size[particular])]] = 0
    return lent


def _believe(
    estimate: Array, error: Array, features: list[Array], pooled: Array, directions: Array
) -> spike_slab.Weights:
    """Returns what to believe of every term under the spike and slabs. It is all zero for those that are no item."""
    table = np.zeros((len(spike_slab.Weights._fields), len(estimate)))
    for items in features:
        # An item with pooled points has other prospects than one without, so the two kinds learn their priors apart.
        has_pooled_points = pooled[items] != 0
        for alike in (items[has_pooled_points], items[~has_pooled_points]):
            if len(alike):
                table[:, alike] = spike_slab.believe(estimate[alike], error[alike], pooled[alike], directions[alike[0]])
    return spike_slab.Weights(*table)


def _moved_towards(weights: spike_slab.Weights, regression: Regression, belief: Belief, items: Array) -> Belief:
    """Moves each item's normal prior towards the one that would give its weight this mean and variance."""
    estimate, error = _estimates(belief)
    precision = 1 / np.maximum(weights.variance, 1e-3 * error) - 1 / error
    # An item that is torn between spike and slab would ask for a negative precision.
    precision = np.maximum(precision, np.minimum(0.1 / error, 1 / WIDE**2))
    pull = weights.mean * (precision + 1 / error) - estimate / error
    precision = STEP * precision + (1 - STEP) / belief.variance
    pull = STEP * pull + (1 - STEP) * belief.centre / belief.variance
    centre = belief.centre.copy()
    centre[items] = pull[items] / precision[items]
    variance = belief.variance.copy()
    variance[items] = 1 / precision[items]
    return regression.posterior(belief.terms, centre, variance, regression.unexplained_variance(belief))


def _most_count(
    regression: Regression, belief: Belief, items: Array, clear: Array, estimate: Array, error: Array, direction: int
) -> bool:
    """Whether the rows clearly favour "most of these items count a little" over "a few count and the rest do not"."""

    def log_odds(large: Array, small_width: float) -> float:
        """Returns the log odds that the `large` items count much, and the others have weights of this size."""
        centre = belief.centre.copy()
        variance = belief.variance.copy()
        centre[items] = np.where(large, 0, direction * HALF_NORMAL_MEAN * small_width)
        variance[items] = (HALF_NORMAL_VARIANCE if direction else 1) * small_width**2
        count = large.sum()
        if count:
            variance[items[large]] = (belief.mean**2 + belief.uncertainty)[items[large]].mean()
        used = variance > 0
        evidence = regression.log_evidence(belief.terms[used], centre[used], variance[used], belief.noise)
        # The large items were picked by these same rows, so there is a price for the number of ways to pick them.
        return evidence + betaln(count + 1, len(items) - count + 1) + count * abs(direction) * np.log(2)

    stands_out = _stand_out(estimate, error)
    few = log_odds(stands_out, 0)
    if direction:
        # A minority may count and yet not stand out. Without a direction, that looks too much like all counting.
        few += max(spike_slab.log_odds_of_some(estimate[~stands_out], error[~stands_out], direction), 0)
    few = max(few, log_odds(clear, 0))
    # With no direction and no clear item, this repeats the test that the feature has passed as a whole.
    needed = MOST_COUNT if direction or clear.any() else 0
    choices = [stands_out, np.zeros(len(items), bool)] if stands_out.any() else [stands_out]
    return any(log_odds(large, width) - few >= needed for large, width in product(choices, SMALL_WIDTHS))
