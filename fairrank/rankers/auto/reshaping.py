"""The search among scorecards: each segment of each curve is scaled, to trade merit at the top for a higher ratio.

A factor is positive, so no curve is reversed, and a column without points has no segment to scale.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from fairrank.arrays.types import Array, State
from fairrank.rankers.scorecard import curves

STRENGTHS = np.geomspace(0.02, 2.56, 8)
"""The merit at the top, in standard deviations of the score, that a unit of log impact ratio is worth."""
BETWEEN = 5
"""Steps from each solution to the next, so that a budget can be used to the full."""
FACTORS = (0.02, 2.0)
SOFTNESS = 0.25
"""Of the edge of the top, in standard deviations of the score."""
NEAR_LOWEST = 0.15
"""Groups whose log ratio is about this near to the lowest are helped with it."""
STEADYING = 3.0
"""Each group's rate starts from this many people selected at the common rate, lest a small group's luck lead."""
RESTRAINT = 1.0
"""The pull of every factor towards one, which fades as the top holds more people."""
STEPS = 12


def segment_points(state: State, features: Array) -> Array:
    """Rows × segments, adding up to the score. Sparse where most columns are levels, items and words."""
    parts = [c.slopes[:, None] * curves.ramps(c.knots, features[:, c.column]) for c in curves.unpack(state)]
    points = np.vstack(parts).T
    return csr_array(points) if np.count_nonzero(points) < points.size / 4 else points


def rescaled(state: State, factors: Array) -> State:
    own = curves.unpack(state)
    parts = np.split(factors, np.cumsum([len(curve.knots) - 1 for curve in own])[:-1])
    return curves.pack(
        curves.from_slopes(curve.column, curve.knots, curve.slopes * part)
        for curve, part in zip(own, parts, strict=True)
    )


def search(points: Array, pool: Array, members: Array, rivals: Array, chance: Array) -> Iterator[tuple[float, Array]]:
    """For rising strengths, a factor for each segment. The last three arguments are as in `Validation`."""
    sizes, by_segment = np.maximum(np.bincount(pool), 1), points.T
    places, expected = chance.sum(), members @ chance
    compared = rivals & ~np.eye(len(rivals), dtype=bool)

    def centred(values: Array) -> Array:
        return values - (np.bincount(pool, values) / sizes)[pool]

    merit = centred(points @ np.ones(points.shape[1]))
    unit = max(merit.std(), 1e-12)
    merit /= unit
    # The optimiser moves in units of each segment's effect on the score, or it would crawl along the small ones.
    reach = np.sqrt(np.maximum((points**2).mean(axis=0) - points.mean(axis=0) ** 2, 0)) / unit + 0.01

    def loss(position: Array, strength: float) -> tuple[float, Array]:
        factors = position / reach
        score = centred(points @ factors)
        spread = max(score.std(), 1e-12)
        score /= spread
        top = _soft_top(score, places)
        selected = members @ top + STEADYING
        rates = np.log(selected / (expected + STEADYING))
        # A smooth maximum of how far any group's rate lies below a rival's.
        behind = compared * np.exp((rates - rates[:, None]) / NEAR_LOWEST)
        value = strength * NEAR_LOWEST * np.log(behind.sum()) - top @ merit / places
        by_rate = (behind.sum(axis=0) - behind.sum(axis=1)) / behind.sum()
        by_top = strength * (by_rate / selected) @ members - merit / places
        # The top has a fixed size and the score a fixed spread, so what moves only those does nothing.
        edge = top * (1 - top) / SOFTNESS
        by_score = edge * (by_top - edge @ by_top / max(edge.sum(), 1e-12))
        by_score -= score * (score @ by_score) / len(score)
        pull = RESTRAINT / places * (factors - 1) * reach
        return value + pull @ (factors - 1) / 2, (by_segment @ centred(by_score) / spread + pull) / reach

    last, weaker = np.ones(len(reach)), 0.0
    for strength in STRENGTHS:
        bounds, options = np.outer(reach, FACTORS), {"maxiter": STEPS, "ftol": 1e-5}
        found = (
            minimize(loss, last * reach, (strength,), "L-BFGS-B", jac=True, bounds=bounds, options=options).x / reach
        )
        for part in np.arange(1, BETWEEN + 1) / BETWEEN:
            yield float(weaker + part * (strength - weaker)), last + part * (found - last)
        last, weaker = found, strength


def _soft_top(score: Array, places: float) -> Array:
    """Memberships from 0 to 1 that add up to `places`."""
    first = len(score) - min(len(score), max(1, round(places)))
    edge = np.partition(score, first)[first]
    for _ in range(3):
        top = expit((score - edge) / SOFTNESS)
        edge += SOFTNESS * np.clip(np.log(top.sum() / places) * top.sum() / max(top @ (1 - top), 1e-12), -3, 3)
    return expit((score - edge) / SOFTNESS)
