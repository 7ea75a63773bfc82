"""The contract of a pre-processor."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from fairrank.arrays.types import Array, Fit, Settings, State, TrainingSet

TOO_FEW_GROUPS = "fewer than two groups have enough training rows"


class Preprocessor(Settings):
    kind: str

    @abstractmethod
    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        """One fit for each set, in order."""

    def transform(self, state: State, features: Array) -> Array:
        """The features that the ranker sees for new people. It is given nothing else, so it cannot leak."""
        return features

    def prepare(self, state: State, rows: TrainingSet) -> TrainingSet:
        """The rows that the ranker learns from."""
        return replace(rows, features=self.transform(state, rows.features))
