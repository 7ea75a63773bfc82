"""RankNet with a penalty on unequal exposure, in the manner of DELTR (Zehlike and Castillo)."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from fairrank.arrays.types import UNKNOWN, Fit, TrainingSet
from fairrank.rankers.ranknet import RankNet

if TYPE_CHECKING:
    from torch import Tensor

NO_CONTRAST = "the training rows do not hold both protected and other people"
TOP = 1.5
"""Exposure rises from 0 to 1 around this many standard deviations above the mean score: about the top 7%."""


def has_contrast(rows: TrainingSet) -> bool:
    return bool((rows.protected == 1).any() and (rows.protected == 0).any())


class ExposureRankNet(RankNet):
    """The group appears in the loss alone. Gaps run both ways across occupations, so each has its own network."""

    kind: str = "exposure"
    per_occupation: Literal[True] = True
    strength: float = Field(1.0, ge=0)

    def fit(self, rows: TrainingSet) -> Fit:
        return super().fit(rows) if has_contrast(rows) else Fit.skipped(NO_CONTRAST)

    def _penalty(self, rows: TrainingSet) -> Callable[["Tensor"], "Tensor | float"]:
        import torch

        known = rows.protected != UNKNOWN
        flags = rows.protected[known]
        surplus = torch.tensor(np.where(known, (rows.protected - flags.mean()) / flags.std(), 0), dtype=torch.float32)

        def squared_gap(score: "Tensor") -> "Tensor":
            # Standardised, or the network could shrink the penalty by flattening its scores and change no rank.
            exposure = torch.sigmoid(4 * ((score - score.mean()) / (score.var() + 1e-8).sqrt() - TOP))
            return self.strength * (exposure.dot(surplus) / exposure.sum()) ** 2

        return squared_gap
