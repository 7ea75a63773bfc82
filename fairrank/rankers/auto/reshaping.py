"""The search among scorecards: each segment of each curve is scaled, to trade merit at the top for a higher ratio.

A factor is positive, so no curve is reversed, and a column without points has no segment to scale. Merit here is the
unchanged scorecard's score.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from fairrank.arrays.types import Array, State
from fairrank.rankers.auto.groups import Competition
from fairrank.rankers.auto.top import TINY
from fairrank.rankers.scorecard import curves

STRENGTHS = np.geomspace(0.02, 2.56, 8)
"""The merit at the top, in standard deviations of the score, that a unit of log impact ratio is worth."""
STEPS_BETWEEN = 5
"""The reshapings on the straight line from each solution to the next, so that a budget can be used to the full."""
FACTOR_BOUNDS = (0.02, 2.0)
SOFTNESS = 0.25
"""The width of the edge of the top, in standard deviations of the score."""
NEAR_LOWEST = 0.15
"""Groups whose log ratio is about this near to the lowest are helped with it."""
STEADYING = 3.0
"""Each group's rate starts from this many people selected at the common rate, lest a small group's luck lead."""
RESTRAINT = 1.0
"""The pull of every factor towards one, which fades as the top holds more people."""
LEAST_REACH = 0.01
"""Added to each segment's effect on the score, since the optimiser divides by that and it may be zero."""
OPTIMISER_OPTIONS = {"maxiter": 12, "ftol": 1e-5}
"""A rough solution will do: each starts from the last, and is judged on held-out rows before it is used."""
SPARSE_BELOW = 0.25
"""The segments' points are kept as a sparse matrix if less than this share of them is not zero."""
CUT_OFF_STEPS = 3
"""The Newton steps that find the cut-off of the soft top."""
LONGEST_CUT_OFF_STEP = 3
"""The furthest that one such step may go, in units of SOFTNESS."""
LONGEST_LOG_ODDS = 600
"""Longer odds would overflow."""


class Reshaping(NamedTuple):
    strength: float
    factors: Array
    """What the points of each segment are multiplied by."""


def segment_points(state: State, features: Array) -> Array:
    """Returns rows × segments: the points that each row earns on each segment, which add up to its score.

    The matrix is sparse where most columns are levels, items and words.
    """
    points_by_curve = []
    for curve in curves.unpack(state):
        ramps = curves.ramps(curve.knots, features[:, curve.column])
        points_by_curve.append(curve.slopes[:, None] * ramps)
    points = np.vstack(points_by_curve).T
    if np.count_nonzero(points) < SPARSE_BELOW * points.size:
        return csr_array(points)
    return points


def reshaped(state: State, factors: Array) -> State:
    """Returns the scorecard with the slope of each segment multiplied by its factor."""
    new_curves = []
    start = 0
    for curve in curves.unpack(state):
        end = start + len(curve.slopes)
        new_curves.append(curves.from_slopes(curve.column, curve.knots, curve.slopes * factors[start:end]))
        start = end
    return curves.pack(new_curves)


def search(points: Array, competition: Competition) -> Iterator[Reshaping]:
    """Yields reshapings of rising strength, each solved only when it is asked for.

    `points` is what `segment_points` returns for the rows of `competition`.
    """
    objective = _Objective(points, competition)
    weaker = Reshaping(strength=0.0, factors=np.ones(points.shape[1]))
    for strength in STRENGTHS:
        stronger = Reshaping(strength, objective.best_factors(strength, start=weaker.factors))
        for fraction in np.arange(1, STEPS_BETWEEN + 1) / STEPS_BETWEEN:
            yield Reshaping(
                strength=float(weaker.strength + fraction * (stronger.strength - weaker.strength)),
                factors=weaker.factors + fraction * (stronger.factors - weaker.factors),
            )
        weaker = stronger


class _Loss(NamedTuple):
    value: float
    gradient: Array


class _Objective:
    """What a reshaping minimises: strength × the widest gap in log rates, less the mean merit at the top, plus a
    penalty on factors far from one.
    """

    def __init__(self, points: Array, competition: Competition) -> None:
        self._points = points
        self._points_by_segment = points.T
        self._pool = competition.pool
        self._pool_sizes = np.maximum(np.bincount(competition.pool), 1)
        self._members = competition.members
        self._is_compared = competition.rivals & ~np.eye(len(competition.rivals), dtype=bool)
        self._places = competition.chance.sum()
        self._selected_by_chance = competition.members @ competition.chance + STEADYING

        merit = self._centred(points @ np.ones(points.shape[1]))
        merit_spread = max(merit.std(), TINY)
        self._merit = merit / merit_spread
        self._merit_per_place = self._merit / self._places

        # The optimiser moves in units of each segment's effect on the score, or it would crawl along the small ones.
        segment_variances = np.maximum((points**2).mean(axis=0) - points.mean(axis=0) ** 2, 0)
        self._reach = np.sqrt(segment_variances) / merit_spread + LEAST_REACH

    def best_factors(self, strength: float, start: Array) -> Array:
        """Returns the factors that minimise the loss at this strength, searching from the factors `start`."""
        solution = minimize(
            self._loss,
            start * self._reach,
            args=(strength,),
            method="L-BFGS-B",
            jac=True,
            bounds=np.outer(self._reach, FACTOR_BOUNDS),
            options=OPTIMISER_OPTIONS,
        )
        return solution.x / self._reach

    def _loss(self, position: Array, strength: float) -> _Loss:
        """Returns the loss and its gradient at `position`, which holds each factor times its segment's reach."""
        factors = position / self._reach
        score = self._centred(self._points @ factors)
        spread = max(math.sqrt(score @ score / len(score)), TINY)
        score /= spread
        top = _soft_top(score, self._places)
        top_loss = self._loss_of_top(top, strength)

        # The top has a fixed size and the score a fixed spread, so what moves only those is taken out of the gradient.
        edge = top * (1 - top) / SOFTNESS
        mean_at_edge = edge @ top_loss.gradient / max(edge.sum(), TINY)
        score_gradient = edge * (top_loss.gradient - mean_at_edge)
        score_gradient -= score * (score @ score_gradient) / len(score)
        factor_gradient = self._points_by_segment @ self._centred(score_gradient) / spread

        penalty_gradient = RESTRAINT / self._places * (factors - 1) * self._reach
        penalty = penalty_gradient @ (factors - 1) / 2
        return _Loss(top_loss.value + penalty, (factor_gradient + penalty_gradient) / self._reach)

    def _loss_of_top(self, top: Array, strength: float) -> _Loss:
        """Returns the loss without the penalty, and its gradient by each row's membership of the top."""
        selected = self._members @ top + STEADYING
        log_rates = np.log(selected / self._selected_by_chance)

        # The gap is a smooth maximum of how far any group (a row of `lags`) lies behind a rival (a column).
        lags = self._is_compared * np.exp((log_rates - log_rates[:, None]) / NEAR_LOWEST)
        total_lag = lags.sum()
        gap_loss = strength * NEAR_LOWEST * np.log(total_lag)
        log_rate_gradient = (lags.sum(axis=0) - lags.sum(axis=1)) / total_lag
        gap_gradient = strength * (log_rate_gradient / selected) @ self._members

        mean_merit = top @ self._merit / self._places
        return _Loss(gap_loss - mean_merit, gap_gradient - self._merit_per_place)

    def _centred(self, values: Array) -> Array:
        """Returns each row's value minus the mean of its pool."""
        pool_means = np.bincount(self._pool, values) / self._pool_sizes
        return values - pool_means[self._pool]


def _soft_top(score: Array, places: float) -> Array:
    """Returns memberships of the top, which rise smoothly with the score from 0 to 1 and add up to about `places`."""
    whole_places = min(len(score), max(1, round(places)))
    people_below = len(score) - whole_places
    cut_off = np.partition(score, people_below)[people_below]
    # Moving the cut-off multiplies everyone's odds alike, so the slow exponential is taken once.
    odds_against = np.exp(np.minimum((cut_off - score) / SOFTNESS, LONGEST_LOG_ODDS))
    for _ in range(CUT_OFF_STEPS):
        top = 1 / (1 + odds_against)
        filled = top.sum()
        step = math.log(filled / places) * filled / max(filled - top @ top, TINY)
        odds_against *= math.exp(min(max(step, -LONGEST_CUT_OFF_STEP), LONGEST_CUT_OFF_STEP))
    return 1 / (1 + odds_against)
