"""What LFR and iFair share: a person X becomes a blend of K prototypes, X' = Σ_k M_k v_k.

As in section 3 of the paper, v_k is a prototype, and the membership M_k is the probability that X maps to it.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.preprocessors.base import Preprocessor

COLLAPSED_BELOW = 0.01
"""The share of the input's spread under which the output counts as one point."""
CHECKED_ROWS = 500
"""About so many rows, or up to twice as many, show whether a fit collapsed."""
START_STRETCH = 2
"""The first prototypes lie so many times as far from the centre as the rows that they come from."""
START_NOISE = 0.5
"""They are also moved at random by this share of each feature's spread, so that no two are equal."""


class Layout(NamedTuple):
    """What the optimiser needs for one fit."""

    table: Array
    """A row for each training row, with the columns that the loss reads."""
    start: Array
    """The first parameters."""


class PrototypeModel(Preprocessor):
    prototypes: int = Field(default=10, ge=1, le=200)
    """K."""
    a_x: float = Field(default=0.1, ge=0)
    """A_x, the weight of the reconstruction error."""

    @abstractmethod
    def _distances(self, state: State, squares: Array) -> Array:
        """Each person's distance from one prototype, given their squared differences as features × people."""

    @abstractmethod
    def _fit_batch(self, sets: Sequence[TrainingSet]) -> list[State]:
        """Learns a state for each of some sets that are alike in shape."""

    def _obstacle(self, rows: TrainingSet) -> str | None:
        """Why these rows cannot be fitted, if they cannot."""
        return None

    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        from fairrank.arrays.descent import batches  # Imports torch, which ranking does not need.

        fits = {}
        fittable = []
        for position, rows in enumerate(sets):
            if obstacle := self._obstacle(rows):
                fits[position] = Fit.skipped(obstacle)
            else:
                fittable.append(position)
        for batch in batches([sets[position] for position in fittable]):
            positions = [fittable[place] for place in batch]
            learnt_states = self._fit_batch([sets[position] for position in positions])
            for position, state in zip(positions, learnt_states, strict=True):
                fits[position] = self._checked(state, sets[position])
        return [fits[position] for position in range(len(sets))]

    def membership(self, state: State, features: Array) -> Array:
        """M, as prototypes × people: the softmax of minus the distance."""
        columns = np.ascontiguousarray(features.T)
        distances = np.array(
            [self._distances(state, (columns - prototype[:, None]) ** 2) for prototype in state["prototypes"]]
        )
        closeness = np.exp(distances.min(axis=0) - distances)
        return closeness / sum(closeness)  # Python's sum adds in the same order for one person as for many.

    def transform(self, state: State, features: Array) -> Array:
        """X' = Σ_k M_k v_k."""
        prototypes = state["prototypes"]
        no_bias = np.zeros(prototypes.shape[1])
        return affine(prototypes.T, no_bias, self.membership(state, features)).T

    def _first_prototypes(self, rows: TrainingSet, rng: np.random.Generator) -> Array:
        """Draws K training rows and pushes them apart, because a blend lies well inside its prototypes."""
        centre = rows.features.mean(axis=0)
        spread = rows.features.std(axis=0)
        drawn = rows.features[rng.integers(len(rows), size=self.prototypes)]
        return centre + START_STRETCH * (drawn - centre) + START_NOISE * spread * rng.normal(size=drawn.shape)

    def _checked(self, state: State, rows: TrainingSet) -> Fit:
        """Makes a fit of what the optimiser reached, marking one that diverged or collapsed."""
        if not all(np.isfinite(values).all() for values in state.values()):
            return Fit.skipped("the optimiser diverged")
        sample = rows.features[:: max(1, len(rows) // CHECKED_ROWS)]
        spread_before = np.linalg.norm(sample.std(axis=0))
        spread_after = np.linalg.norm(self.transform(state, sample).std(axis=0))
        if spread_after <= COLLAPSED_BELOW * spread_before + 1e-12:
            return Fit(state, "collapsed", "everyone maps to nearly one point, so the ranking is close to a lottery")
        return Fit(state)
