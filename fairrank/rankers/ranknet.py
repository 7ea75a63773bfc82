"""RankNet (Burges et al.): a small network, trained on pairs of people from one pool."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, PositiveInt

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers.base import Ranker

if TYPE_CHECKING:
    from torch import Tensor

PATIENCE = 10
BLOCK = 4096
"""Rows scored at a time, so that the layers stay in the processor's cache."""


class RankNet(Ranker):
    kind: str = "ranknet"
    hidden: tuple[PositiveInt, ...] = (10, 10)
    pairs: int = Field(default=40_000, ge=1)
    weight_decay: float = Field(default=0.25, ge=0)
    """Divided by the number of rows, as a prior is."""
    tolerance: float = Field(default=3e-4, gt=0)
    """Converged: the loss fell by less than this in the last ten steps."""
    max_steps: int = Field(default=1000, ge=1)

    def fit(self, rows: TrainingSet) -> Fit:
        import torch
        from scipy.optimize import minimize

        torch.set_num_threads(1)
        rng = np.random.default_rng(rows.seed)
        better, worse = map(
            torch.from_numpy, sample_pairs(rows.pool, rows.target, min(self.pairs, 20 * len(rows)), rng)
        )
        if len(better) == 0:
            return Fit.skipped("no pool has two training rows whose relevance differs")
        mean, spread = rows.features.mean(axis=0), rows.features.std(axis=0)
        spread[spread < 1e-12] = 1
        x = torch.tensor(((rows.features - mean) / spread).T, dtype=torch.float32).contiguous()
        # A layer is one matrix, with its bias as the last column.
        shapes = [(out, into + 1) for into, out in pairwise([len(mean), *self.hidden, 1])]
        sizes = [out * into for out, into in shapes]
        penalty = self._penalty(rows)

        def loss(values: Array) -> tuple[float, Array]:
            parameters = torch.tensor(values, dtype=torch.float32, requires_grad=True)
            signal = x
            for depth, (flat, shape) in enumerate(zip(parameters.split(sizes), shapes, strict=True)):
                weights, bias = flat.view(shape).split([shape[1] - 1, 1], dim=1)
                signal = torch.addmm(bias, weights, signal.tanh() if depth else signal)
            score = signal[0]
            total = torch.nn.functional.softplus(score.gather(0, worse) - score.gather(0, better)).mean()
            total = total + self.weight_decay / len(rows) * parameters.dot(parameters) + penalty(score)
            return total.item(), torch.autograd.grad(total, parameters)[0].numpy().astype(float)

        history: list[float] = []

        def stop_when_flat(intermediate_result: dict[str, float]) -> None:
            history.append(intermediate_result["fun"])
            if len(history) > PATIENCE and history[-1 - PATIENCE] - history[-1] < self.tolerance:
                raise StopIteration

        start = np.concatenate([rng.normal(scale=0.7 / np.sqrt(into), size=out * into) for out, into in shapes])
        options = {"maxiter": self.max_steps, "ftol": 0}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", callback=stop_when_flat, options=options)
        if not np.isfinite(found.fun):
            return Fit.skipped("the optimiser diverged")
        state = {"mean": mean, "spread": spread, "loss": np.array(found.fun), "steps": np.array(found.nit)}
        for depth, (flat, shape) in enumerate(zip(np.split(found.x, np.cumsum(sizes)[:-1]), shapes, strict=True)):
            state[f"layer_{depth}"] = flat.reshape(shape)
        return Fit(state, reason="stopped at max_steps before it converged" if found.nit >= self.max_steps else None)

    def predict(self, state: State, features: Array) -> Array:
        layers = [state[f"layer_{depth}"] for depth in range(sum(name.startswith("layer_") for name in state))]
        scores = np.empty(len(features))
        for start in range(0, len(features), BLOCK):
            signal = np.ascontiguousarray(((features[start : start + BLOCK] - state["mean"]) / state["spread"]).T)
            for depth, layer in enumerate(layers):
                signal = affine(layer[:, :-1], layer[:, -1], np.tanh(signal) if depth else signal)
            scores[start : start + BLOCK] = signal[0]
        return scores

    def _penalty(self, rows: TrainingSet) -> Callable[["Tensor"], "Tensor | float"]:
        """A term to add to the loss, as a function of the predicted scores."""
        return lambda score: 0.0


def sample_pairs(pool: Array, target: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Row numbers of the better and the worse of pairs from one pool: all such pairs, or `count` of them."""
    order = np.lexsort((target, pool))
    pool, target = pool[order], target[order]
    first_in_pool = np.searchsorted(pool, pool)
    starts_tie = np.append(True, (np.diff(pool) != 0) | (np.diff(target) != 0))
    below = np.maximum.accumulate(np.where(starts_tie, np.arange(len(pool)), 0)) - first_in_pool
    # Number the pairs, so that they can be drawn without being listed.
    ends = np.cumsum(below)
    drawn = np.arange(ends[-1]) if ends[-1] <= count else np.sort(rng.integers(ends[-1], size=count))
    better = np.searchsorted(ends, drawn, side="right")
    return order[better], order[first_in_pool[better] + drawn - (ends - below)[better]]
