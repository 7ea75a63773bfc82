"""LFR (Zemel et al.): prototypes that keep the features and the label, and that all groups use alike."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fairrank.arrays.types import UNKNOWN, Array, State, TrainingSet
from fairrank.preprocessors.base import TOO_FEW_GROUPS
from fairrank.preprocessors.prototypes import PrototypeModel


class Lfr(PrototypeModel):
    kind: str = "lfr"
    a_y: float = Field(default=1.0, ge=0)
    a_z: float = Field(default=1.0, ge=0)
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
        tables, starts = zip(*map(self._lay_out, sets), strict=True)
        minibatches = Minibatches(tables)
        counts = minibatches.counts[:, None, None].float()
        fresh = 1 / counts.clamp(max=8)
        running_gap = torch.zeros(())

        def loss(parameters: torch.Tensor, step: int) -> torch.Tensor:
            nonlocal running_gap
            rows = minibatches.at(step)
            x, x_norm, y, weight, contrast = rows.split([width, 1, 1, 1, rows.shape[1] - width - 3], dim=1)
            v, w = parameters.split([width, 1], dim=2)
            squared = torch.baddbmm(x_norm + (v * v).sum(dim=2, keepdim=True), v, x, alpha=-2)
            membership = torch.softmax(-squared.clamp_min(1e-6).sqrt(), dim=1)
            x_hat = v.transpose(1, 2) @ membership
            y_hat = (w.sigmoid().transpose(1, 2) @ membership).clamp(1e-6, 1 - 1e-6)
            l_x = ((x_hat - x) ** 2 * weight).sum() / width
            l_y = torch.nn.functional.binary_cross_entropy(y_hat, y, weight, reduction="sum")
            gap = membership @ contrast.transpose(1, 2)
            # |gap| takes its sign from recent minibatches: one alone is mostly noise, and punishing noise collapses.
            running_gap = running_gap + fresh * (gap.detach() - running_gap)
            l_z = (gap * running_gap.sign()).sum()
            return self.a_x * l_x + self.a_y * l_y + self.a_z * l_z

        found = descend(np.array(starts), loss, self.steps, self.rate)
        return [{"prototypes": fit[:, :-1], "label_logits": fit[:, -1]} for fit in found]

    def _lay_out(self, rows: TrainingSet) -> tuple[Array, Array]:
        """The rows as the loss reads them, sorted by group and label, and the first parameters."""
        rng = np.random.default_rng(rows.seed)
        label, x = labels(rows), rows.features
        table = np.column_stack([x, (x * x).sum(axis=1), label, np.full(len(rows), 1 / len(rows)), contrasts(rows)])
        prototypes = self._first_prototypes(rows, rng)
        # Start each prototype's label from a linear guess, which saves the steps that would discover it.
        slopes = np.linalg.lstsq(x - x.mean(axis=0), label - label.mean(), rcond=1e-3)[0]
        logits = np.clip(8 * (label.mean() - 0.5 + (prototypes - x.mean(axis=0)) @ slopes), -4, 4)
        order = np.argsort(2 * rows.group + label + rng.random(len(rows)))
        return table[order], np.column_stack([prototypes, logits])


def labels(rows: TrainingSet) -> Array:
    """Score above the threshold; where that leaves one class, above the median, or else at it."""
    median = np.median(rows.score)
    cuts = (rows.score > rows.threshold, rows.score > median, rows.score >= median)
    return next((cut for cut in cuts if 0 < cut.sum() < len(cut)), cuts[-1]).astype(float)


def contrasts(rows: TrainingSet) -> Array:
    """Weights that turn memberships into each group's mean minus the rest's, averaged over the groups."""
    groups = rows.comparable_groups()
    known = rows.group != UNKNOWN
    if np.isin(rows.group[known], groups[:2]).all():
        groups = groups[:1]  # The second of two contrasts mirrors the first.
    inside = rows.group[:, None] == groups
    outside = known[:, None] & ~inside
    return (inside / inside.sum(axis=0) - outside / outside.sum(axis=0)) / len(groups)
