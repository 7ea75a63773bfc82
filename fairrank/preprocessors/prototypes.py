"""What LFR and iFair share: a person becomes a blend of K prototypes."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.preprocessors.base import Preprocessor

COLLAPSED_BELOW = 0.01
"""The share of the input's spread under which the output counts as one point."""


class PrototypeModel(Preprocessor):
    prototypes: int = Field(default=10, ge=1, le=200)
    a_x: float = Field(default=0.1, ge=0)

    @abstractmethod
    def _distances(self, state: State, squares: Array) -> Array:
        """From squared differences (features × people) to each person's distance."""

    @abstractmethod
    def _fit_batch(self, sets: Sequence[TrainingSet]) -> list[State]: ...

    def _obstacle(self, rows: TrainingSet) -> str | None:
        return None

    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        from fairrank.arrays.descent import batches  # Imports torch, which ranking does not need.

        fits = {i: Fit.skipped(reason) for i, rows in enumerate(sets) if (reason := self._obstacle(rows))}
        rest = [i for i in range(len(sets)) if i not in fits]
        for batch in batches([sets[i] for i in rest]):
            positions = [rest[i] for i in batch]
            for i, state in zip(positions, self._fit_batch([sets[i] for i in positions]), strict=True):
                fits[i] = self._judge(state, sets[i])
        return [fits[i] for i in range(len(sets))]

    def membership(self, state: State, features: Array) -> Array:
        """Prototypes × people: the softmax of minus the distance."""
        columns = np.ascontiguousarray(features.T)
        distance = np.array([self._distances(state, (columns - v[:, None]) ** 2) for v in state["prototypes"]])
        closeness = np.exp(distance.min(axis=0) - distance)
        return closeness / sum(closeness)

    def transform(self, state: State, features: Array) -> Array:
        prototypes = state["prototypes"]
        return affine(prototypes.T, np.zeros(prototypes.shape[1]), self.membership(state, features)).T

    def _first_prototypes(self, rows: TrainingSet, rng: np.random.Generator) -> Array:
        """Training rows, pushed apart: a blend lies well inside its prototypes."""
        centre, spread = rows.features.mean(axis=0), rows.features.std(axis=0)
        drawn = rows.features[rng.integers(len(rows), size=self.prototypes)]
        return centre + 2 * (drawn - centre) + 0.5 * spread * rng.normal(size=drawn.shape)

    def _judge(self, state: State, rows: TrainingSet) -> Fit:
        if not all(np.isfinite(values).all() for values in state.values()):
            return Fit.skipped("the optimiser diverged")
        before = rows.features[:: max(1, len(rows) // 500)]
        spread = np.linalg.norm(self.transform(state, before).std(axis=0))
        if spread <= COLLAPSED_BELOW * np.linalg.norm(before.std(axis=0)) + 1e-12:
            return Fit(state, "collapsed", "everyone maps to nearly one point, so the ranking is close to a lottery")
        return Fit(state)
