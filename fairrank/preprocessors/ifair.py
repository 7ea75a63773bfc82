"""iFair (Lahoti, Gummadi and Weikum): prototypes that keep the distances between people."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, State, TrainingSet
from fairrank.preprocessors.prototypes import PrototypeModel

MOST_ROWS = 32_768
"""More rows than the steps can visit are not laid out."""


class IFair(PrototypeModel):
    kind: str = "ifair"
    a_z: float = Field(default=5.0, ge=0)
    steps: int = Field(default=200, ge=1)
    rate: float = Field(default=0.1, gt=0)

    def _distances(self, state: State, squares: Array) -> Array:
        return affine(state["weights"][None], np.zeros(1), squares)[0]

    def _fit_batch(self, sets: Sequence[TrainingSet]) -> list[State]:
        import torch

        from fairrank.arrays.descent import Minibatches, descend

        width = sets[0].features.shape[1]
        tables, starts = zip(*map(self._lay_out, sets), strict=True)
        minibatches = Minibatches(tables)

        def loss(parameters: torch.Tensor, step: int) -> torch.Tensor:
            x, real = minibatches.at(step).split([width, 1], dim=1)
            v, log_weights = parameters.split([self.prototypes, 1], dim=1)
            weighted = v * log_weights.exp()
            # A person's own squared length is the same for every prototype, so it drops out of the softmax.
            membership = torch.softmax(torch.baddbmm(-(weighted * v).sum(dim=2, keepdim=True), weighted, x, alpha=2), 1)
            x_hat = v.transpose(1, 2) @ membership
            l_x = ((x_hat - x) ** 2 * real).sum() / width

            # Rows are in random order, so pairing each with a shifted one samples new pairs at every step.
            shift = 1 + step % (x.shape[2] - 1)
            before, after = ((((p - p.roll(shift, 2)) ** 2).sum(dim=1, keepdim=True) + 1e-9).sqrt() for p in (x, x_hat))
            l_z = ((after - before) ** 2 * (real * real.roll(shift, 2))).sum()
            return (self.a_x * l_x + self.a_z * l_z) / x.shape[2]

        found = descend(np.array(starts), loss, self.steps, self.rate)
        return [{"prototypes": fit[:-1], "weights": np.exp(fit[-1])} for fit in found]

    def _lay_out(self, rows: TrainingSet) -> tuple[Array, Array]:
        """The rows in random order with a column that tells them from padding, and the first parameters."""
        rng = np.random.default_rng(rows.seed)
        x = rows.features[rng.choice(len(rows), min(len(rows), MOST_ROWS), replace=False)]
        prototypes = self._first_prototypes(rows, rng)
        # With these weights the blend starts close to the identity.
        weights = 1 / np.maximum(2 * prototypes.var(axis=0), 0.02)
        return np.column_stack([x, np.ones(len(x))]), np.vstack([prototypes, np.log(weights)])
