"""Fits a ranker to each occupation of a study, as the pipeline does, for benchmarks/scorecard.py."""

from typing import NamedTuple

from fairrank.arrays.types import Array, State
from fairrank.rankers import Ranker

from .measure import timed
from .occupations import Occupation, together
from .outcomes import K


class Fitted(NamedTuple):
    occupation: Occupation
    state: State
    predicted: Array
    """The scores of the occupation's held-out rows."""
    seconds: float
    """The CPU time of the fit, with an equal share of the pooled fit's."""


def fit_study(ranker: Ranker, study: list[Occupation]) -> list[Fitted]:
    """Fits each occupation, after a pooled fit on all of them if the ranker starts from one."""
    pooled = None
    pooled_seconds = 0.0
    if pooled_ranker := ranker.starts_from:
        pooled, pooled_seconds = timed(lambda: pooled_ranker.fit(together(study)).state)
    fits = []
    for occupation in study:
        fit, seconds = timed(ranker.fit_occupation, occupation.train, pooled, K)
        predicted = ranker.predict(fit.state, occupation.test.features)
        fits.append(Fitted(occupation, fit.state, predicted, seconds + pooled_seconds / len(study)))
    return fits
