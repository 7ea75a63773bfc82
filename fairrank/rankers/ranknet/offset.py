"""RankNet plus a multiple of the probability, judged from features, of being protected.

For a blind ranker this is the cheapest way to move a group's expected share of the top.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from fairrank.arrays.group_model import fit_group_model, probability
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers.ranknet.exposure import NO_CONTRAST, has_contrast
from fairrank.rankers.ranknet.ranker import RankNet


class GroupOffset(RankNet):
    kind: str = "offset"
    per_occupation: Literal[True] = True
    strength: float = 1.0
    """In standard deviations of the network's score. A negative value lowers an over-represented group."""

    def fit(self, rows: TrainingSet) -> Fit:
        if not has_contrast(rows):
            return Fit.skipped(NO_CONTRAST)
        network = super().fit(rows)
        if network.status == "skipped":
            return network
        applicants = rows.applicants()
        spread = super().predict(network.state, applicants.features).std()
        return replace(network, state=network.state | fit_offset(applicants, self.strength * spread))

    def predict(self, state: State, features: Array) -> Array:
        return super().predict(state, features) + bonus(state, features)


def fit_offset(rows: TrainingSet, size: float) -> State:
    """Returns what a ranker's state gains, so that someone who is surely protected scores `size` more."""
    return {"group_model": fit_group_model(rows.features, rows.protected), "offset": np.array(size)}


def bonus(state: State, features: Array) -> Array:
    """Returns what each row gains by looking like the protected group."""
    return state["offset"] * probability(state["group_model"], features)
