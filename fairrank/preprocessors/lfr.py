"""LFR (Zemel et al.): prototypes that keep the features and the label, and that all groups use alike.

Section 3 of the paper gives the loss, and the code below uses its symbols:

    X' = Σ_k M_k v_k                          a person as a blend of the prototypes v, by their memberships M
    Y' = Σ_k M_k w_k                          the label that the blend predicts
    L_x = (X − X')²                           here a mean over people and features
    L_y = −Y log(Y') − (1 − Y) log(1 − Y')    here a mean over people
    L_z = Σ_k |M_k^A − M_k^B|                 where M_k^A is group A's mean membership
    L = A_z L_z + A_x L_x + A_y L_y

The paper prints L_z with the bars outside the sum, which is always 0 since memberships add up to 1. With more than two
groups, L_z is the mean over each group against the rest.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fairrank.arrays.types import UNKNOWN, Array, State, TrainingSet
from fairrank.preprocessors.base import TOO_FEW_GROUPS
from fairrank.preprocessors.prototypes import Layout, PrototypeModel

GAP_MEMORY = 8
"""The sign of a gap in membership is taken from about so many minibatches."""
EPSILON = 1e-6
"""Keeps a square root and a logarithm away from 0, where their slope is infinite."""
LOGIT_SLOPE = 8
MOST_LOGIT = 4
"""A first guess of a prototype's label, from 0 to 1, becomes a logit from −4 to 4."""
SUM = 2
"""The number by which torch's operators know this reduction."""


class Lfr(PrototypeModel):
    kind: str = "lfr"
    a_y: float = Field(default=1.0, ge=0)
    """A_y, the weight of the label's log loss."""
    a_z: float = Field(default=1.0, ge=0)
    """A_z, the weight of statistical parity."""
    steps: int = Field(default=100, ge=1)
    rate: float = Field(default=0.3, gt=0)

    def _distances(self, state: State, squares: Array) -> Array:
        return np.sqrt(sum(squares))

    def _obstacle(self, rows: TrainingSet) -> str | None:
        return TOO_FEW_GROUPS if len(rows.comparable_groups()) < 2 else None

    def _fit_batch(self, sets: Sequence[TrainingSet]) -> list[State]:
        import torch

        from fairrank.arrays.descent import Minibatches, descend

        width = sets[0].features.shape[1]
        layouts = [self._lay_out(rows) for rows in sets]
        minibatches = Minibatches([layout.table for layout in layouts])
        gap_update = 1 / minibatches.counts[:, None, None].float().clamp(max=GAP_MEMORY)
        running_gap = torch.zeros(())

        def loss(parameters: torch.Tensor, step: int) -> torch.Tensor:
            """L, summed over the fits. Each tensor's first axis is the fit, and the people are along the last."""
            nonlocal running_gap
            minibatch = minibatches.for_step(step)
            contrast_count = minibatch.shape[1] - width - 3
            x, x_squared, y, row_weight, contrast = minibatch.split([width, 1, 1, 1, contrast_count], dim=1)
            v, w_logits = parameters.split([width, 1], dim=2)

            # |x − v|² = |x|² + |v|² − 2 v·x
            squared_distance = torch.baddbmm(x_squared + (v * v).sum(dim=2, keepdim=True), v, x, alpha=-2)
            membership = torch.softmax(-squared_distance.clamp_min(EPSILON).sqrt(), dim=1)
            x_prime = v.transpose(1, 2) @ membership
            w = w_logits.sigmoid()
            y_prime = (w.transpose(1, 2) @ membership).clamp(EPSILON, 1 - EPSILON)

            l_x = ((x_prime - x) ** 2 * row_weight).sum() / width
            # The operator's wrapper in `torch.nn.functional` imports sympy, which takes longer than many fits.
            l_y = torch.ops.aten.binary_cross_entropy(y_prime, y, row_weight.expand_as(y), reduction=SUM)
            gap = membership @ contrast.transpose(1, 2)  # M_k^A − M_k^B
            # |gap| takes its sign from recent minibatches: one alone is mostly noise, and punishing noise collapses.
            running_gap = running_gap + gap_update * (gap.detach() - running_gap)
            l_z = (gap * running_gap.sign()).sum()
            return self.a_x * l_x + self.a_y * l_y + self.a_z * l_z

        learnt = descend(np.array([layout.start for layout in layouts]), loss, self.steps, self.rate)
        return [{"prototypes": parameters[:, :-1], "label_logits": parameters[:, -1]} for parameters in learnt]

    def _lay_out(self, rows: TrainingSet) -> Layout:
        """Lays out the columns that the loss splits apart. A row of the parameters is v_k, and then w_k's logit."""
        rng = np.random.default_rng(rows.seed)
        x = rows.features
        y = labels(rows)
        row_weight = np.full(len(rows), 1 / len(rows))
        table = np.column_stack([x, (x * x).sum(axis=1), y, row_weight, contrasts(rows)])
        prototypes = self._first_prototypes(rows, rng)
        start = np.column_stack([prototypes, _first_logits(prototypes, x, y)])
        # By group, then label, then chance, so that every minibatch is dealt its share of each.
        order = np.argsort(2 * rows.group + y + rng.random(len(rows)))
        return Layout(table[order], start)


def labels(rows: TrainingSet) -> Array:
    """Y: 1 for a score above the threshold. Where that leaves one class, above the median, or else at it."""
    median = np.median(rows.score)
    for cut in (rows.threshold, median):
        is_above = rows.score > cut
        if is_above.any() and not is_above.all():
            return is_above.astype(float)
    return (rows.score >= median).astype(float)


def contrasts(rows: TrainingSet) -> Array:
    """Rows × groups: weights that turn memberships into each group's mean less the rest's, over the count of groups."""
    groups = rows.comparable_groups()
    is_known = rows.group != UNKNOWN
    if np.isin(rows.group[is_known], groups[:2]).all():
        groups = groups[:1]  # The second of two contrasts mirrors the first.
    inside = rows.group[:, None] == groups
    outside = is_known[:, None] & ~inside
    return (inside / inside.sum(axis=0) - outside / outside.sum(axis=0)) / len(groups)


def _first_logits(prototypes: Array, features: Array, label: Array) -> Array:
    """Guesses each prototype's label by a linear fit, which saves the steps that would discover it."""
    centre = features.mean(axis=0)
    slopes = np.linalg.lstsq(features - centre, label - label.mean(), rcond=1e-3)[0]
    above_even = label.mean() - 0.5 + (prototypes - centre) @ slopes
    return np.clip(LOGIT_SLOPE * above_even, -MOST_LOGIT, MOST_LOGIT)
