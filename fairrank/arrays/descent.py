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
BATCH_ROWS = 8192
"""Rows a step over all the fits of a batch: more would spill out of the processor's cache."""


def batches(sets: Sequence[TrainingSet]) -> Iterator[list[int]]:
    """The positions of sets that are alike enough in shape to be fitted together."""
    alike = defaultdict(list)
    for position, rows in enumerate(sets):
        alike[rows.features.shape[1], _padded(len(rows))].append(position)
    for (_, size), positions in alike.items():
        for start in range(0, len(positions), BATCH_ROWS // size):
            yield positions[start : start + BATCH_ROWS // size]


class Minibatches:
    """Deals each fit's rows into minibatches, like cards, so that rows sorted by stratum spread evenly.

    `at(step)` has the shape (fits, columns, rows). Padding rows are all zero.
    """

    def __init__(self, tables: Sequence[Array]) -> None:
        size = _padded(len(tables[0]))
        counts = np.array([math.ceil(len(table) / size) for table in tables])
        starts = np.cumsum(counts) - counts
        dealt = np.zeros((counts.sum(), max(table.shape[1] for table in tables), size), dtype=np.float32)
        for table, start, count in zip(tables, starts, counts, strict=True):
            row = np.arange(len(table))
            dealt[start + row % count, : table.shape[1], row // count] = table
        self._dealt, self._starts, self.counts = map(torch.from_numpy, (dealt, starts, counts))

    def at(self, step: int) -> torch.Tensor:
        return self._dealt.index_select(0, self._starts + step % self.counts)


def descend(start: Array, loss: Callable[[torch.Tensor, int], torch.Tensor], steps: int, rate: float) -> Array:
    """Adam, with a rate that falls to zero. Written out because importing `torch.optim` outlasts most fits."""
    torch.set_num_threads(1)
    values = start.astype(np.float32)
    parameters = torch.from_numpy(values).requires_grad_()  # Shares its memory with `values`.
    mean, square = np.zeros_like(values), np.zeros_like(values)
    for step in range(steps):
        gradient = torch.autograd.grad(loss(parameters, step), parameters)[0].numpy()
        mean += 0.2 * (gradient - mean)
        square += 0.1 * (gradient * gradient - square)
        unbias = math.sqrt(1 - 0.9 ** (step + 1)) / (1 - 0.8 ** (step + 1))
        values -= rate * (1 - step / steps) * unbias * mean / (np.sqrt(square) + 1e-8)
    return values.astype(float)


def _padded(rows: int) -> int:
    return min(MINIBATCH, 16 * math.ceil(rows / 16))
