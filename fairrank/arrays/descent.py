"""Many small fits as one torch computation.

Each fit has its own rows, seed and optimiser moments, and the same number of steps, so it learns what it would alone.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from fairrank.arrays.types import Array, TrainingSet

MINIBATCH = 128
"""The most rows that one fit sees in a step."""
PADDING_STEP = 16
"""A smaller set is padded to a multiple of this, so that sets of nearly one size can share a batch."""
BATCH_ROWS = 8192
"""The most rows in a step over all the fits of a batch. More would spill out of the processor's cache."""
MEAN_UPDATE = 0.2
SQUARE_UPDATE = 0.1
"""Adam's 1 − β₁ and 1 − β₂. Its memory is short, since a fit takes few steps."""
EPSILON = 1e-8


def batches(sets: Sequence[TrainingSet]) -> Iterator[list[int]]:
    """Yields the positions of sets that are alike enough in shape to be fitted together."""
    by_shape = defaultdict(list)
    for position, rows in enumerate(sets):
        width = rows.features.shape[1]
        by_shape[width, _minibatch_size(len(rows))].append(position)
    for (_, size), positions in by_shape.items():
        fits_a_batch = BATCH_ROWS // size
        for start in range(0, len(positions), fits_a_batch):
            yield positions[start : start + fits_a_batch]


class Minibatches:
    """Deals each fit's rows into minibatches, like cards, so that rows sorted by stratum spread evenly."""

    def __init__(self, tables: Sequence[Array]) -> None:
        """`tables` has rows × columns for each fit of one batch."""
        size = _minibatch_size(len(tables[0]))
        width = max(table.shape[1] for table in tables)
        counts = np.array([math.ceil(len(table) / size) for table in tables])
        starts = np.cumsum(counts) - counts
        dealt = np.zeros((counts.sum(), width, size), dtype=np.float32)
        for table, start, count in zip(tables, starts, counts, strict=True):
            row = np.arange(len(table))
            dealt[start + row % count, : table.shape[1], row // count] = table
        self._dealt = torch.from_numpy(dealt)
        self._starts = torch.from_numpy(starts)
        self.counts = torch.from_numpy(counts)
        """How many minibatches each fit has."""

    def for_step(self, step: int) -> torch.Tensor:
        """Each fit's next minibatch, as fits × columns × rows. The padding is all zero."""
        return self._dealt.index_select(0, self._starts + step % self.counts)


def descend(start: Array, loss: Callable[[torch.Tensor, int], torch.Tensor], steps: int, rate: float) -> Array:
    """Returns the parameters that Adam reaches from `start`, with a rate that falls to zero.

    `loss` takes the parameters and the number of the step. Adam is written out, because importing `torch.optim` takes
    longer than most fits.
    """
    torch.set_num_threads(1)
    values = start.astype(np.float32)
    parameters = torch.from_numpy(values).requires_grad_()  # Shares its memory with `values`.
    mean = np.zeros_like(values)
    mean_square = np.zeros_like(values)
    for step in range(steps):
        gradient = torch.autograd.grad(loss(parameters, step), parameters)[0].numpy()
        mean += MEAN_UPDATE * (gradient - mean)
        mean_square += SQUARE_UPDATE * (gradient * gradient - mean_square)
        # Both running means start from zero, and so are too small at first.
        bias_correction = math.sqrt(1 - (1 - SQUARE_UPDATE) ** (step + 1)) / (1 - (1 - MEAN_UPDATE) ** (step + 1))
        step_size = rate * (1 - step / steps) * bias_correction
        values -= step_size * mean / (np.sqrt(mean_square) + EPSILON)
    return values.astype(float)


def _minibatch_size(rows: int) -> int:
    return min(MINIBATCH, PADDING_STEP * math.ceil(rows / PADDING_STEP))
