"""RankNet (Burges et al.): a small network, trained on pairs of people from one pool.

On a weak signal such a network learns the noise, so a linear path comes first. The network then reads the path's score
and the columns that are numbers, and is kept only if it orders held-out rows better than the path alone. The paper's
studies get the network by itself, as the paper has it.

A state holds the path's weights as `linear`, the weight of the pooled ranker as `borrowed`, and the columns that the
network reads as `inputs`.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field, PositiveInt

from fairrank.arrays.segments import affine
from fairrank.arrays.types import Array, Column, Fit, State, TrainingSet
from fairrank.rankers import blanks
from fairrank.rankers.base import Ranker
from fairrank.rankers.ranknet.leftovers import has_leftovers
from fairrank.rankers.ranknet.linear_path import fit_linear, is_flag, slopes
from fairrank.rankers.ranknet.network import Penalty, fit_network, network_scores
from fairrank.rankers.ranknet.pairs import NO_PAIRS, has_pairs, sample_pairs

BLOCK = 4096
"""Rows scored at a time, so that the layers stay in the processor's cache."""
WIDEST = 30
"""The most columns that the network reads. With more, it learns the training rows by heart."""
LEAST_FOR_NETWORK = 150
"""With fewer rows, a held-out quarter cannot show that the network beats the linear path."""
LEAD = 1
"""The standard errors by which the network must beat the path."""
CLEAR_LEAD = 2
"""The same, if the path has pooled curves or many columns."""
NETWORK_ROWS = 40_000
"""The most rows of a learning sample that the network reads, since each costs time in every step."""
TRIAL_ROWS = 10_000
TRIAL_PAIRS = 15_000
TRIAL_STEPS = 50
"""A rough fit within these limits shows whether there is a curve to learn, in a fraction of the time."""
POOLED = "pooled_"
"""The prefix under which a state holds the pooled ranker that it borrows from."""


class RankNet(Ranker):
    kind: str = "ranknet"
    hidden: tuple[PositiveInt, ...] = (10, 10)
    pairs: int = Field(default=40_000, ge=1)
    weight_decay: float = Field(default=0.25, ge=0)
    """Divided by the number of rows, as a prior is."""
    tolerance: float = Field(default=3e-4, gt=0)
    """The fit has converged when the loss fell by less than this in the last ten steps."""
    max_steps: int = Field(default=1000, ge=1)

    @property
    def starts_from(self) -> Ranker | None:
        if self.per_occupation and self._borrows:
            return self.model_copy(update={"per_occupation": False})
        return None

    @property
    def _borrows(self) -> bool:
        """A subclass corrects for the group in its own `fit`, and borrowing from a pooled ranker would bypass that."""
        return type(self) is RankNet

    @property
    def _is_penalised(self) -> bool:
        """A penalty acts through the network, so a ranker that has one always needs the network."""
        return type(self)._penalty is not RankNet._penalty

    def fit(self, rows: TrainingSet) -> Fit:
        if rows.features.shape[1] <= WIDEST and (rows.paper_protocol or self._is_penalised):
            return self._fit_network(rows)
        return self._fit_with_path(rows, None)

    def fit_occupation(self, rows: TrainingSet, pooled: State | None, k: int) -> Fit:
        """Fits one occupation. The fewer its rows, the more the result follows the pooled ranker."""
        if pooled and self._borrows:
            return self._fit_with_path(rows, pooled)
        return self.fit(rows)

    def predict(self, state: State, features: Array) -> Array:
        scores = np.empty(len(features))
        for start in range(0, len(features), BLOCK):
            scores[start : start + BLOCK] = _scores(state, features[start : start + BLOCK])
        return scores

    def _fit_with_path(self, rows: TrainingSet, pooled: State | None) -> Fit:
        """Fits the linear path, and then the network on top of it if that helps."""
        width = rows.features.shape[1]
        state = {POOLED + name: array for name, array in (pooled or {}).items()}
        if not has_pairs(rows):
            if not pooled:
                return Fit.skipped(NO_PAIRS)
            state |= {"linear": np.zeros(width), "borrowed": np.array(1.0)}
            return Fit(state, reason=f"{NO_PAIRS}, so the pooled ranker is used")

        pooled_scores = np.zeros(len(rows))
        pooled_slopes = np.zeros(0)
        if pooled:
            shared_features = rows.features[:, : _width(pooled)]
            pooled_scores = _scores(pooled, shared_features)
            pooled_slopes = slopes(partial(_scores, pooled), shared_features, np.random.default_rng(rows.seed))
        controls = np.reshape(blanks.disguised(rows), (-1, len(rows))).astype(float)
        path = fit_linear(rows.features, rows.target, rows.pool, pooled_scores, pooled_slopes, controls)
        state |= {"linear": path.weights, "borrowed": np.array(path.pooled_weight)}

        path_scores = rows.features @ path.weights + path.pooled_weight * pooled_scores
        inputs = _network_inputs(rows.features, path.weights)
        network_rows = _with_path(rows, path_scores, inputs)
        lead = CLEAR_LEAD if pooled or width > WIDEST else LEAD
        needs_network = self._is_penalised or (len(inputs) > 0 and self._network_helps(network_rows, lead))
        if not needs_network:
            return Fit(state)
        network = self._fit_network(network_rows)
        if network.status == "skipped":
            return network
        return replace(network, state=state | network.state | {"inputs": inputs})

    def _network_helps(self, rows: TrainingSet, lead: float) -> bool:
        """Whether it orders held-out pairs better than the path, in the first column, by `lead` standard errors."""
        if len(rows) < LEAST_FOR_NETWORK or not has_leftovers(rows.most_instructive(TRIAL_ROWS)):
            return False
        rng = np.random.default_rng(rows.seed)
        # Whole pools are held out where there are several, since pairs come from one pool.
        pool = np.unique(rows.pool, return_inverse=True)[1]
        row_luck = rng.random(len(rows))
        pool_luck = rng.random(len(rows))[pool]
        held_out, trained = np.split(np.lexsort((row_luck, pool_luck)), [len(rows) // 4])
        limits = {"pairs": min(self.pairs, TRIAL_PAIRS), "max_steps": min(self.max_steps, TRIAL_STEPS)}
        trial = self.model_copy(update=limits)._fit_network(rows.take(trained).most_instructive(TRIAL_ROWS))
        if trial.status == "skipped":
            return False

        rows = rows.take(held_out)
        better, worse = sample_pairs(rows.pool, rows.target, self.pairs, rng)
        network = network_scores(trial.state, rows.features)
        path = rows.features[:, 0]
        gain = np.sign(network[better] - network[worse]) - np.sign(path[better] - path[worse])
        # Pairs that share a row are not independent, so the error is taken over rows.
        gain_by_row = np.bincount(better, gain, len(rows)) + np.bincount(worse, gain, len(rows))
        return bool(gain.sum() > lead * np.sqrt(gain_by_row @ gain_by_row))

    def _fit_network(self, rows: TrainingSet) -> Fit:
        rows = rows.most_instructive(NETWORK_ROWS, with_applicants=self._is_penalised)
        return fit_network(rows, self, self._penalty(rows))

    def _penalty(self, rows: TrainingSet) -> Penalty:
        return lambda score: 0.0


def _scores(state: State, features: Array) -> Array:
    """Scores by whatever the state holds: the network alone, the path alone, or the network on top of the path."""
    if "linear" not in state:
        return network_scores(state, features)
    used = np.flatnonzero(state["linear"])
    path = affine(state["linear"][None, used], np.zeros(1), features.T[used])[0]
    pooled = {name.removeprefix(POOLED): array for name, array in state.items() if name.startswith(POOLED)}
    if pooled:
        path += state["borrowed"] * _scores(pooled, features[:, : _width(pooled)])
    if "inputs" not in state:
        return path
    return network_scores(state, np.column_stack([path, features[:, state["inputs"].astype(int)]]))


def _network_inputs(features: Array, weights: Array) -> Array:
    """Returns the columns that the network reads, those that move the path most first. Of many, it reads no flags."""
    width = features.shape[1]
    columns = np.arange(width) if width <= WIDEST else np.flatnonzero(~is_flag(features))
    influence = np.abs(weights[columns]) * features[:, columns].std(axis=0)
    return columns[np.argsort(-influence)[:WIDEST]]


def _with_path(rows: TrainingSet, path: Array, inputs: Array) -> TrainingSet:
    """Returns the rows as the network reads them: the path's score, and then these columns."""
    columns: tuple[Column, ...] = ()
    if rows.columns:
        columns = (Column("path", "number"), *(rows.columns[column] for column in inputs))
    blank_cells = None
    if rows.blanks is not None:
        blank_cells = np.column_stack([np.zeros(len(rows), bool), rows.blanks[:, inputs]])
    features = np.column_stack([path, rows.features[:, inputs]])
    return replace(rows, features=features, columns=columns, blanks=blank_cells)


def _width(state: State) -> int:
    """The number of columns that the state was trained on."""
    return len(state["linear" if "linear" in state else "mean"])
