"""RankNet's network: its training on pairs, and its scores. A layer is one matrix, with its bias as the last column."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers import blanks
from fairrank.rankers.ranknet.pairs import NO_PAIRS, pair_count, sample_pairs

if TYPE_CHECKING:
    from torch import Tensor

    from fairrank.rankers.ranknet.ranker import RankNet

Penalty = Callable[["Tensor"], "Tensor | float"]
"""A term to add to the loss, as a function of the rows' predicted scores."""

PATIENCE = 10
"""The steps over which the loss must be flat."""
MOST_PAIRS_A_ROW = 20
FIRST_WEIGHTS = 0.7
"""The spread of a neuron's input at the start, which keeps tanh nearly straight."""


def fit_network(rows: TrainingSet, settings: "RankNet", penalty: Penalty) -> Fit:
    """Trains the network by L-BFGS, until the logistic loss of the pairs is flat."""
    import torch
    from scipy.optimize import minimize

    torch.set_num_threads(1)
    rng = np.random.default_rng(rows.seed)
    count = min(pair_count(settings.pairs, rows), MOST_PAIRS_A_ROW * len(rows))
    better, worse = map(torch.from_numpy, sample_pairs(rows.pool, rows.target, count, rng))
    if len(better) == 0:
        return Fit.skipped(NO_PAIRS)
    mean = rows.features.mean(axis=0)
    spread = rows.features.std(axis=0)
    spread[spread < 1e-12] = 1
    inputs = torch.tensor(((rows.features - mean) / spread).T, dtype=torch.float32).contiguous()
    shapes = [(neurons, sources + 1) for sources, neurons in pairwise([len(mean), *settings.hidden, 1])]
    sizes = [neurons * weights for neurons, weights in shapes]
    # Whoever has a blank gets an offset, in training only. The network would otherwise bend at the median for them.
    controls = torch.tensor(np.reshape(blanks.disguised(rows), (-1, len(rows))), dtype=torch.float32)

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        parameters = torch.tensor(values, dtype=torch.float32, requires_grad=True)
        *layers, offsets = parameters.split([*sizes, len(controls)])
        signal = inputs
        for depth, (layer, shape) in enumerate(zip(layers, shapes, strict=True)):
            weights, bias = layer.view(shape).split([shape[1] - 1, 1], dim=1)
            signal = torch.addmm(bias, weights, signal.tanh() if depth else signal)
        score = signal[0]
        judged = score + offsets @ controls if len(controls) else score
        misorder = torch.nn.functional.softplus(judged.gather(0, worse) - judged.gather(0, better)).mean()
        loss = misorder + settings.weight_decay / len(rows) * parameters.dot(parameters) + penalty(score)
        return loss.item(), torch.autograd.grad(loss, parameters)[0].numpy().astype(float)

    first_layers = [
        rng.normal(scale=FIRST_WEIGHTS / np.sqrt(weights), size=neurons * weights) for neurons, weights in shapes
    ]
    optimum = minimize(
        loss_and_gradient,
        np.concatenate([*first_layers, np.zeros(len(controls))]),
        jac=True,
        method="L-BFGS-B",
        callback=_stopper(settings.tolerance),
        options={"maxiter": settings.max_steps, "ftol": 0},
    )
    if not np.isfinite(optimum.fun):
        return Fit.skipped("the optimiser diverged")
    state = {"mean": mean, "spread": spread, "loss": np.array(optimum.fun), "steps": np.array(optimum.nit)}
    *layers, _offsets = np.split(optimum.x, np.cumsum(sizes))
    for depth, (layer, shape) in enumerate(zip(layers, shapes, strict=True)):
        state[f"layer_{depth}"] = layer.reshape(shape)
    if optimum.nit >= settings.max_steps:
        return Fit(state, reason="stopped at max_steps before it converged")
    return Fit(state)


def network_scores(state: State, inputs: Array) -> Array:
    signal = np.ascontiguousarray(((inputs - state["mean"]) / state["spread"]).T)
    layer_count = sum(name.startswith("layer_") for name in state)
    for depth in range(layer_count):
        layer = state[f"layer_{depth}"]
        signal = affine(layer[:, :-1], layer[:, -1], np.tanh(signal) if depth else signal)
    return signal[0]


def _stopper(tolerance: float) -> Callable[[dict[str, float]], None]:
    """Returns a callback for SciPy, which ends the search once the loss is flat."""
    losses: list[float] = []

    def stop_when_flat(intermediate_result: dict[str, float]) -> None:  # SciPy goes by the argument's name.
        losses.append(intermediate_result["fun"])
        if len(losses) > PATIENCE and losses[-1 - PATIENCE] - losses[-1] < tolerance:
            raise StopIteration

    return stop_when_flat
