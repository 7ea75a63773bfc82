"""RankNet (Burges et al.): a small network, trained on pairs of people from one pool.

On a weak signal such a network learns the noise, so a linear path comes first. The network then reads the path's score
and the columns that are numbers, and is kept only if it orders held-out rows better than the path alone. The paper's
studies get the network by itself, as the paper has it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, PositiveInt

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, Column, Fit, State, TrainingSet
from fairrank.rankers import blanks
from fairrank.rankers.base import Ranker
from fairrank.rankers.ranknet.linear_path import fit_linear, is_flag, slopes

if TYPE_CHECKING:
    from torch import Tensor

PATIENCE = 10
BLOCK = 4096
"""Rows scored at a time, so that the layers stay in the processor's cache."""
WIDEST = 30
"""The most columns that the network reads. With more, it learns the training rows by heart."""
LEAST_FOR_NETWORK = 150
"""With fewer rows, a held-out quarter cannot show that the network beats the linear path."""
LEAD, CLEAR_LEAD = 1, 2
"""The standard errors by which the network must beat the path: more if that has pooled curves or many columns."""
NETWORK_ROWS = 40_000
"""The most rows of a learning sample that the network reads, since each costs time in every step."""
TRIAL_ROWS = 10_000
"""The same for the rough fit that shows whether the network helps."""
LEAST_PAIRS_A_ROW = 5
"""With fewer, a ranker learns the luck of the draw of pairs, and a large sample is wasted."""
POOLED = "pooled_"
"""The prefix under which a state holds the pooled ranker that it borrows from."""
NO_PAIRS = "no pool has two training rows whose relevance differs"


class RankNet(Ranker):
    kind: str = "ranknet"
    hidden: tuple[PositiveInt, ...] = (10, 10)
    pairs: int = Field(default=40_000, ge=1)
    weight_decay: float = Field(default=0.25, ge=0)
    """Divided by the number of rows, as a prior is."""
    tolerance: float = Field(default=3e-4, gt=0)
    """Converged: the loss fell by less than this in the last ten steps."""
    max_steps: int = Field(default=1000, ge=1)

    @property
    def starts_from(self) -> Ranker | None:
        borrows = self.per_occupation and type(self) is RankNet
        return self.model_copy(update={"per_occupation": False}) if borrows else None

    @property
    def _is_penalised(self) -> bool:
        """A penalty acts through the network, so a ranker that has one always needs it."""
        return type(self)._penalty is not RankNet._penalty

    def fit(self, rows: TrainingSet) -> Fit:
        if rows.features.shape[1] <= WIDEST and (rows.paper_protocol or self._is_penalised):
            return self._fit_network(rows)
        return self._fit_with_path(rows, None)

    def fit_occupation(self, rows: TrainingSet, pooled: State | None, k: int) -> Fit:
        """`pooled` was trained on the first columns of `rows`. The fewer the rows, the more the result follows it."""
        # A subclass corrects for the group in its own `fit`, and borrowing would bypass that.
        return self._fit_with_path(rows, pooled) if pooled and type(self) is RankNet else self.fit(rows)

    def predict(self, state: State, features: Array) -> Array:
        scores = np.empty(len(features))
        for start in range(0, len(features), BLOCK):
            scores[start : start + BLOCK] = _scores(state, features[start : start + BLOCK])
        return scores

    def _fit_with_path(self, rows: TrainingSet, pooled: State | None) -> Fit:
        width = rows.features.shape[1]
        state = {POOLED + name: array for name, array in (pooled or {}).items()}
        if not _has_pairs(rows):
            state |= {"linear": np.zeros(width), "borrowed": np.array(1.0)}
            return Fit(state, reason=f"{NO_PAIRS}, so the pooled ranker is used") if pooled else Fit.skipped(NO_PAIRS)
        borrowed, line = np.zeros(len(rows)), np.zeros(0)
        if pooled:
            shared = rows.features[:, : _width(pooled)]
            borrowed = _scores(pooled, shared)
            line = slopes(partial(_scores, pooled), shared, np.random.default_rng(rows.seed))
        controls = np.reshape(blanks.disguised(rows), (-1, len(rows))).astype(float)
        weights, weight = fit_linear(rows.features, rows.target, rows.pool, borrowed, line, controls)
        state |= {"linear": weights, "borrowed": np.array(weight)}

        path = rows.features @ weights + weight * borrowed
        inputs = np.arange(width) if width <= WIDEST else np.flatnonzero(~is_flag(rows.features))
        inputs = inputs[np.argsort(-np.abs(weights[inputs]) * rows.features[:, inputs].std(axis=0))[:WIDEST]]
        narrow = _with_path(rows, path, inputs)
        lead = CLEAR_LEAD if pooled or width > WIDEST else LEAD
        if not self._is_penalised and not (len(inputs) and self._network_helps(narrow, lead)):
            return Fit(state)
        fit = self._fit_network(narrow)
        return fit if fit.status == "skipped" else replace(fit, state=state | fit.state | {"inputs": inputs})

    def _network_helps(self, rows: TrainingSet, lead: float) -> bool:
        """Whether it orders held-out pairs better than the path, in the first column, by `lead` standard errors."""
        if len(rows) < LEAST_FOR_NETWORK:
            return False
        rng = np.random.default_rng(rows.seed)
        # Whole pools are held out where there are several, since pairs come from one pool.
        pool = np.unique(rows.pool, return_inverse=True)[1]
        held, rest = np.split(np.lexsort((rng.random(len(rows)), rng.random(len(rows))[pool])), [len(rows) // 4])
        # A rough fit shows whether there is a curve to learn, in a fraction of the time.
        rough = self.model_copy(update={"pairs": min(self.pairs, 15_000), "max_steps": min(self.max_steps, 50)})
        trial = rough._fit_network(rows.take(rest).most_instructive(TRIAL_ROWS))
        if trial.status == "skipped":
            return False
        rows = rows.take(held)
        better, worse = sample_pairs(rows.pool, rows.target, self.pairs, rng)
        network, path = _scores(trial.state, rows.features), rows.features[:, 0]
        gain = np.sign(network[better] - network[worse]) - np.sign(path[better] - path[worse])
        by_row = np.bincount(better, gain, len(rows)) + np.bincount(worse, gain, len(rows))
        return bool(gain.sum() > lead * np.sqrt(by_row @ by_row))

    def _fit_network(self, rows: TrainingSet) -> Fit:
        import torch
        from scipy.optimize import minimize

        torch.set_num_threads(1)
        rows = rows.most_instructive(NETWORK_ROWS, with_applicants=self._is_penalised)
        rng = np.random.default_rng(rows.seed)
        better, worse = map(
            torch.from_numpy,
            sample_pairs(rows.pool, rows.target, min(pair_count(self.pairs, rows), 20 * len(rows)), rng),
        )
        if len(better) == 0:
            return Fit.skipped(NO_PAIRS)
        mean, spread = rows.features.mean(axis=0), rows.features.std(axis=0)
        spread[spread < 1e-12] = 1
        x = torch.tensor(((rows.features - mean) / spread).T, dtype=torch.float32).contiguous()
        # A layer is one matrix, with its bias as the last column.
        shapes = [(out, into + 1) for into, out in pairwise([len(mean), *self.hidden, 1])]
        sizes = [out * into for out, into in shapes]
        penalty = self._penalty(rows)
        # Whoever has a blank gets an offset, in training only. The network would otherwise bend at the median for them.
        controls = torch.tensor(np.reshape(blanks.disguised(rows), (-1, len(rows))), dtype=torch.float32)

        def loss(values: Array) -> tuple[float, Array]:
            parameters = torch.tensor(values, dtype=torch.float32, requires_grad=True)
            *layers, offsets = parameters.split([*sizes, len(controls)])
            signal = x
            for depth, (flat, shape) in enumerate(zip(layers, shapes, strict=True)):
                weights, bias = flat.view(shape).split([shape[1] - 1, 1], dim=1)
                signal = torch.addmm(bias, weights, signal.tanh() if depth else signal)
            score = signal[0]
            judged = score + offsets @ controls if len(controls) else score
            total = torch.nn.functional.softplus(judged.gather(0, worse) - judged.gather(0, better)).mean()
            total = total + self.weight_decay / len(rows) * parameters.dot(parameters) + penalty(score)
            return total.item(), torch.autograd.grad(total, parameters)[0].numpy().astype(float)

        history: list[float] = []

        def stop_when_flat(intermediate_result: dict[str, float]) -> None:
            history.append(intermediate_result["fun"])
            if len(history) > PATIENCE and history[-1 - PATIENCE] - history[-1] < self.tolerance:
                raise StopIteration

        start = np.concatenate([rng.normal(scale=0.7 / np.sqrt(into), size=out * into) for out, into in shapes])
        start = np.append(start, np.zeros(len(controls)))
        options = {"maxiter": self.max_steps, "ftol": 0}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", callback=stop_when_flat, options=options)
        if not np.isfinite(found.fun):
            return Fit.skipped("the optimiser diverged")
        state = {"mean": mean, "spread": spread, "loss": np.array(found.fun), "steps": np.array(found.nit)}
        for depth, (flat, shape) in enumerate(zip(np.split(found.x, np.cumsum(sizes))[:-1], shapes, strict=True)):
            state[f"layer_{depth}"] = flat.reshape(shape)
        return Fit(state, reason="stopped at max_steps before it converged" if found.nit >= self.max_steps else None)

    def _penalty(self, rows: TrainingSet) -> Callable[["Tensor"], "Tensor | float"]:
        """A term to add to the loss, as a function of the predicted scores."""
        return lambda score: 0.0


def _scores(state: State, features: Array) -> Array:
    if "linear" in state:
        used = np.flatnonzero(state["linear"])
        path = affine(state["linear"][None, used], np.zeros(1), features.T[used])[0]
        if pooled := {name.removeprefix(POOLED): array for name, array in state.items() if name.startswith(POOLED)}:
            path += state["borrowed"] * _scores(pooled, features[:, : _width(pooled)])
        if "inputs" not in state:
            return path
        features = np.column_stack([path, features[:, state["inputs"].astype(int)]])
    signal = np.ascontiguousarray(((features - state["mean"]) / state["spread"]).T)
    for depth in range(sum(name.startswith("layer_") for name in state)):
        layer = state[f"layer_{depth}"]
        signal = affine(layer[:, :-1], layer[:, -1], np.tanh(signal) if depth else signal)
    return signal[0]


def _with_path(rows: TrainingSet, path: Array, inputs: Array) -> TrainingSet:
    """What the network reads: the path's score, and then these columns."""
    return replace(
        rows,
        features=np.column_stack([path, rows.features[:, inputs]]),
        columns=rows.columns and (Column("path", "number"), *(rows.columns[column] for column in inputs)),
        blanks=None if rows.blanks is None else np.column_stack([np.zeros(len(rows), bool), rows.blanks[:, inputs]]),
    )


def _width(state: State) -> int:
    return len(state["linear" if "linear" in state else "mean"])


def _has_pairs(rows: TrainingSet) -> bool:
    order = np.argsort(rows.pool)
    return bool(((np.diff(rows.pool[order]) == 0) & (np.diff(rows.target[order]) != 0)).any())


def pair_count(setting: int, rows: TrainingSet) -> int:
    """How many pairs to draw: as the setting `pairs` says, or more for a large learning sample."""
    return setting if rows.representative is None else max(setting, LEAST_PAIRS_A_ROW * len(rows))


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
