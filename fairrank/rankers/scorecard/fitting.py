"""The steps of fitting a scorecard: terms, evidence, shrinkage, the pairwise loss, and directions."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fairrank.arrays.types import Fit, State, TrainingSet
from fairrank.rankers.ranknet.pairs import NO_PAIRS, pair_count
from fairrank.rankers.scorecard import curves, items
from fairrank.rankers.scorecard.directions import directed_curves
from fairrank.rankers.scorecard.evidence import Evidence
from fairrank.rankers.scorecard.pairwise import fit_pairs, weighted_pairs, widest_prior
from fairrank.rankers.scorecard.regression import Regression
from fairrank.rankers.scorecard.terms import Design, within_pools

NO_EVIDENCE = "no feature says anything clear about the judgement within groups"


def fit_scorecard(rows: TrainingSet, pooled: State | None, pairs_setting: int) -> Fit:
    """Fits a scorecard to the rows, drawn towards the `pooled` scorecard if there is one."""
    if rows.features.size == 0:
        return Fit.skipped("there are no features to learn from")
    rows = replace(rows, pool=np.unique(rows.pool, return_inverse=True)[1])
    judgement = within_pools(rows.target[None], rows.pool)[0]
    # A pool in which everyone was judged alike teaches nothing.
    teaches = np.bincount(rows.pool, np.abs(judgement) > 1e-9)[rows.pool] > 0
    if not teaches.any():
        return _borrowed(rows, pooled)
    teaching_rows = rows if teaches.all() else rows.take(teaches)
    applicants = teaching_rows if rows.representative is None else rows.applicants()
    design = Design(teaching_rows, pooled, applicants)
    if not design.columns:
        return Fit(curves.pack([]), "collapsed", NO_EVIDENCE)

    # From here on, weights are in standard deviations of the judgement.
    freedom = len(teaching_rows) - len(np.unique(teaching_rows.pool))
    spread = np.sqrt(judgement @ judgement / freedom)
    judgement = judgement[teaches] / spread
    pooled_weights = design.pooled / spread
    regression = Regression(design, judgement, freedom)
    alone = regression.alone()
    evident_terms = Evidence(regression, alone, pooled_weights).kept()
    kept, doubtful = items.select(regression, alone, evident_terms, pooled_weights)
    if len(kept) == len(design.controls):
        return Fit(curves.pack([]), "collapsed", NO_EVIDENCE)

    pairs = weighted_pairs(teaching_rows, pair_count(pairs_setting, teaching_rows))
    widest = widest_prior(teaching_rows.target, judgement, pairs, alone.noise)
    belief = regression.around(pooled_weights, kept, alone, widest)
    term_count = len(pooled_weights)
    weights = np.zeros(term_count)
    weights[kept] = spread * fit_pairs(design.values[kept], judgement, pairs, belief, freedom)
    if not np.isfinite(weights).all():
        return Fit.skipped("the optimiser diverged")

    covariance = np.zeros((term_count, term_count))
    covariance[np.ix_(kept, kept)] = spread**2 * belief.covariance
    fitted = items.without_trifles(directed_curves(design, weights, covariance), regression, doubtful)
    state = curves.pack(_from_the_median(fitted, design, applicants))
    if len(state["knots"]) == 0:
        return Fit(state, "collapsed", "every feature that counts runs against the direction that it was given")
    return Fit(state)


def _borrowed(rows: TrainingSet, pooled: State | None) -> Fit:
    """Returns the pooled curves at this occupation's knots. They are taken as certain, and so keep their shape."""
    applicants = rows.applicants()
    design = Design(rows, pooled, applicants)
    pooled_curves = directed_curves(design, design.pooled, 1e-12 * np.eye(len(design.pooled)))
    state = curves.pack(_from_the_median(pooled_curves, design, applicants))
    if len(state["knots"]) == 0:
        return Fit.skipped(NO_PAIRS)
    return Fit(state, reason=f"{NO_PAIRS}, so the points are the pooled ones")


def _from_the_median(fitted: list[curves.Curve], design: Design, applicants: TrainingSet) -> list[curves.Curve]:
    """Raises all of a category's levels alike where a blank, which is in none, would earn more than the median person.

    Where one level has a majority, a blank is filled in with it, and so earns the median already.
    """
    by_column = {curve.column: curve for curve in fitted}
    categories = defaultdict(list)
    for terms in design.columns:
        if terms.about.kind == "category" and terms.about.direction != "down":
            categories[terms.about.feature].append(terms.column)
    for columns in categories.values():
        points = np.array([by_column[column].points[-1] if column in by_column else 0.0 for column in columns])
        people = (applicants.features[:, columns] > 0.5).sum(axis=0)
        median = np.quantile(np.repeat(points, people), 0.5, method="lower") if people.any() else 0
        has_majority = 2 * people.max() > people.sum()
        if median < 0 and not has_majority:
            for column, level_points in zip(columns, points, strict=True):
                by_column[column] = curves.Curve(column, np.array([0.0, 1.0]), np.array([0, level_points - median]))
    return [by_column[column] for column in sorted(by_column)]
