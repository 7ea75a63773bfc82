"""`scorecard`: a sum of points, one curve for each column, trained on RankNet's pairwise loss.

The groups are controls in training and absent in ranking (Pope and Sydnor 2011), so that a bias in past judgements
lands on the control and not on whatever goes with the group.
"""

from typing import ClassVar

from pydantic import Field

from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers.base import Ranker
from fairrank.rankers.scorecard import curves


class Scorecard(Ranker):
    kind: str = "scorecard"
    per_occupation: bool = True
    is_open: ClassVar[bool] = True
    pairs: int = Field(default=100_000, ge=1)

    @property
    def explains(self) -> bool:
        return True

    @property
    def starts_from(self) -> Ranker | None:
        return self.model_copy(update={"per_occupation": False}) if self.per_occupation else None

    def fit(self, rows: TrainingSet) -> Fit:
        return self.fit_occupation(rows, None, k=10)

    def fit_occupation(self, rows: TrainingSet, pooled: State | None, k: int) -> Fit:
        from fairrank.rankers.scorecard.fitting import fit_scorecard  # Ranking needs no torch.

        return fit_scorecard(rows, pooled, self.pairs)

    def predict(self, state: State, features: Array) -> Array:
        return curves.total(state, features)

    def points(self, state: State, features: Array) -> Array:
        return curves.points(state, features)

    def curves(self, state: State) -> list[tuple[int, Array, Array]]:
        return list(curves.unpack(state))
