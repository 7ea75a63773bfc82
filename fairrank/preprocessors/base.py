"""The contract of a pre-processor."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from fairrank.arrays.types import Array, Fit, Settings, State, TrainingSet

TOO_FEW_GROUPS = "fewer than two groups have enough training rows"


class Preprocessor(Settings):
    """Holds a method's settings. What it learns from an occupation is a `State`, which is passed back to it."""

    kind: str

    @abstractmethod
    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        """Returns a fit for each training set, in order. It gets many at once, so that it can fit them together."""

    def transform(self, state: State, features: Array) -> Array:
        """The features that the ranker sees for new people. It is given nothing else, so it cannot leak."""
        return features

    def prepare(self, state: State, rows: TrainingSet) -> TrainingSet:
        """The rows that the ranker learns from."""
        return replace(rows, features=self.transform(state, rows.features))

    def effects(self, state: State, rows: TrainingSet, score_range: float) -> Iterator[dict[str, Any]]:
        """Yields rows for the table `causal_effects`, if the pre-processor estimates any.

        `score_range` turns an effect on the scaled score into one in the score's own units.
        """
        return iter(())

    @property
    def recodes(self) -> bool:
        """Whether it changes new people's features, after which a column is no longer one feature's."""
        return type(self).transform is not Preprocessor.transform

    @property
    def named_features(self) -> tuple[str, ...]:
        """The features that its settings name, so that a slip is found before any work."""
        return ()
