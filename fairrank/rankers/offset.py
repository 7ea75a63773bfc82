"""RankNet plus a multiple of the probability, judged from features, of being protected.

For a blind ranker this is the cheapest way to move a group's expected share of the top.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from fairrank.arrays.group_model import fit_group_model, probability
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers.exposure import NO_CONTRAST, has_contrast
from fairrank.rankers.ranknet import RankNet


class GroupOffset(RankNet):
    kind: str = "offset"
    per_occupation: Literal[True] = True
    strength: float = 1.0
    """In standard deviations of the network's score. A negative value lowers an over-represented group."""

    def fit(self, rows: TrainingSet) -> Fit:
        if not has_contrast(rows):
            return Fit.skipped(NO_CONTRAST)
        network = super().fit(rows)
        return network if network.status == "skipped" else replace(network, state=self.around(network.state, rows))

    def around(self, network: State, rows: TrainingSet) -> State:
        """Adds the offset to a network that is already trained."""
        spread = super().predict(network, rows.features).std()
        group_model = fit_group_model(rows.features, rows.protected)
        return {**network, "group_model": group_model, "offset": np.array(self.strength * spread)}

    def predict(self, state: State, features: Array) -> Array:
        return super().predict(state, features) + state["offset"] * probability(state["group_model"], features)
