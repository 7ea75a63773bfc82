"""RankNet with a penalty on unequal exposure, in the manner of DELTR (Zehlike and Castillo)."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from fairrank.arrays.types import UNKNOWN, Fit, TrainingSet
from fairrank.rankers.ranknet.network import Penalty
from fairrank.rankers.ranknet.ranker import RankNet

if TYPE_CHECKING:
    from torch import Tensor

NO_CONTRAST = "the training rows do not hold both protected and other people"
LEAST_EXPOSED = 5


def has_contrast(rows: TrainingSet) -> bool:
    """Whether the representative rows hold both protected and other people."""
    protected = rows.protected[rows.is_representative]
    return bool((protected == 1).any() and (protected == 0).any())


class ExposureRankNet(RankNet):
    """The group appears in the loss alone. Gaps run both ways across occupations, so each has its own network."""

    kind: str = "exposure"
    per_occupation: Literal[True] = True
    strength: float = Field(default=0.1, ge=0)
    top: float = Field(default=0.05, gt=0, le=0.5)
    """The share of the list that counts as exposed."""

    def fit(self, rows: TrainingSet) -> Fit:
        return super().fit(rows) if has_contrast(rows) else Fit.skipped(NO_CONTRAST)

    def _penalty(self, rows: TrainingSet) -> Penalty:
        """The square of the protected group's surplus in the top of the representative rows."""
        import torch

        applicant_rows = torch.from_numpy(np.flatnonzero(rows.is_representative))
        rows = rows.applicants()
        known = rows.protected != UNKNOWN
        standardised = (rows.protected - rows.protected[known].mean()) / rows.protected[known].std()
        surplus = torch.tensor(np.where(known, standardised, 0), dtype=torch.float32)
        depth = min(len(rows) // 2, max(LEAST_EXPOSED, round(self.top * len(rows))))

        def squared_gap(score: "Tensor") -> "Tensor":
            score = score[applicant_rows]
            # The edge and its softness follow the scores, or the network could cut the penalty and change no rank.
            best = score.topk(2 * depth).values
            edge = best[depth // 2 : depth + (depth + 1) // 2].mean()
            softness = (best[:depth].mean() - best[depth:].mean()) / 4 + 1e-6
            exposure = torch.sigmoid((score - edge) / softness)
            return self.strength * (exposure.dot(surplus) / exposure.sum()) ** 2

        return squared_gap
