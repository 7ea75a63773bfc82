"""The contract of a ranker."""

from abc import abstractmethod

from fairrank.arrays.types import Array, Fit, Settings, State, TrainingSet


class Ranker(Settings):
    kind: str
    per_occupation: bool = False

    @abstractmethod
    def fit(self, rows: TrainingSet) -> Fit: ...

    @abstractmethod
    def predict(self, state: State, features: Array) -> Array:
        """Higher is better. A row's value depends on that row alone."""
