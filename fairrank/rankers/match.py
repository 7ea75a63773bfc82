"""`match`: ranks by how well someone meets the job. It learns nothing, and so needs no history."""

from typing import ClassVar

import numpy as np

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers.base import Ranker

REQUIRED = "Job: required"
PREFERRED = "Job: preferred"
MINIMUMS = "Job: minimums"
TITLE = "Job: title"

POINTS = {REQUIRED: 50.0, PREFERRED: 25.0, MINIMUMS: 15.0, TITLE: 10.0}
"""For meeting all of each kind of requirement. The names are those of the features that matching makes."""


class Match(Ranker):
    """Its features are those of POINTS, unscaled and in that order. What is not known earns nothing."""

    kind: str = "match"

    learns: ClassVar[bool] = False
    reads_job: ClassVar[bool] = True

    @property
    def explains(self) -> bool:
        return True

    def fit(self, rows: TrainingSet) -> Fit:
        return Fit()

    def predict(self, state: State, features: Array) -> Array:
        [total] = affine(np.array([list(POINTS.values())]), np.zeros(1), np.nan_to_num(features).T)
        return total.round(6)

    def points(self, state: State, features: Array) -> Array:
        return np.nan_to_num(features) * list(POINTS.values())
