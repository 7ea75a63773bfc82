"""iFair (Lahoti, Gummadi and Weikum): prototypes that keep the distances between people.

Section 3 of the paper gives the loss, and the code below uses its symbols:

    X' = Σ_k M_k v_k                                a person as a blend of the prototypes v, by their memberships M
    L_x = (X − X')²                                 here a mean over people and features
    L_z = Σ_ij (d(X'_i, X'_j) − d(X*_i, X*_j))²     here a mean over sampled pairs
    L = A_z L_z + A_x L_x

No feature is a sensitive attribute, so X* is X. The learnt weights α are in the distance to a prototype,
Σ_n α_n (x_n − v_n)², which sets the memberships. The d of L_z is the plain Euclidean distance.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, State, TrainingSet
from fairrank.preprocessors.prototypes import Layout, PrototypeModel

MOST_ROWS = 32_768
"""More rows than the steps can visit are not laid out."""
EPSILON = 1e-9
"""Keeps a square root away from 0, where its slope is infinite."""
LEAST_VARIANCE = 0.01
"""Bounds the first α of a feature in which the prototypes hardly differ."""


class IFair(PrototypeModel):
    kind: str = "ifair"
    a_z: float = Field(default=5.0, ge=0)
    """A_z, the weight of individual fairness."""
    steps: int = Field(default=200, ge=1)
    rate: float = Field(default=0.1, gt=0)

    def _distances(self, state: State, squares: Array) -> Array:
        alpha = state["weights"]
        return affine(alpha[None], bias=np.zeros(1), columns=squares)[0]

    def _fit_batch(self, sets: Sequence[TrainingSet]) -> list[State]:
        import torch

        from fairrank.arrays.descent import Minibatches, descend

        width = sets[0].features.shape[1]
        layouts = [self._lay_out(rows) for rows in sets]
        minibatches = Minibatches([layout.table for layout in layouts])

        def pair_distances(people: torch.Tensor, shift: int) -> torch.Tensor:
            """d, from each person to the one who is `shift` rows away."""
            return (((people - people.roll(shift, 2)) ** 2).sum(dim=1, keepdim=True) + EPSILON).sqrt()

        def loss(parameters: torch.Tensor, step: int) -> torch.Tensor:
            """L, summed over the fits. Each tensor's first axis is the fit, and the people are along the last."""
            x, is_person = minibatches.for_step(step).split([width, 1], dim=1)
            row_count = x.shape[2]
            v, log_alpha = parameters.split([self.prototypes, 1], dim=1)

            # −α(x − v)² = 2αv·x − αv² − αx². The last is the same for every prototype, so the softmax can do without.
            alpha_v = v * log_alpha.exp()
            closeness = torch.baddbmm(-(alpha_v * v).sum(dim=2, keepdim=True), alpha_v, x, alpha=2)
            membership = torch.softmax(closeness, dim=1)
            x_prime = v.transpose(1, 2) @ membership
            l_x = ((x_prime - x) ** 2 * is_person).sum() / width

            # Rows are in random order, so pairing each with a shifted one samples new pairs at every step.
            shift = 1 + step % (row_count - 1)
            is_pair = is_person * is_person.roll(shift, 2)
            distance_before = pair_distances(x, shift)
            distance_after = pair_distances(x_prime, shift)
            l_z = ((distance_after - distance_before) ** 2 * is_pair).sum()
            return (self.a_x * l_x + self.a_z * l_z) / row_count

        learnt = descend(np.array([layout.start for layout in layouts]), loss, self.steps, self.rate)
        return [{"prototypes": parameters[:-1], "weights": np.exp(parameters[-1])} for parameters in learnt]

    def _lay_out(self, rows: TrainingSet) -> Layout:
        """Shuffles the rows, and adds a 1 that tells each from padding. The parameters are each v_k, and then log α."""
        rng = np.random.default_rng(rows.seed)
        x = rows.features[rng.choice(len(rows), min(len(rows), MOST_ROWS), replace=False)]
        prototypes = self._first_prototypes(rows, rng)
        # With these weights the blend starts close to the identity.
        alpha = 1 / (2 * np.maximum(prototypes.var(axis=0), LEAST_VARIANCE))
        return Layout(table=np.column_stack([x, np.ones(len(x))]), start=np.vstack([prototypes, np.log(alpha)]))
