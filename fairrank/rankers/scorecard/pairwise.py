"""Fits a sum of terms on RankNet's pairwise loss, under the prior that the regression chose."""

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from fairrank.arrays.segments import places
from fairrank.arrays.types import Array, TrainingSet
from fairrank.rankers.ranknet.ranker import sample_pairs
from fairrank.rankers.scorecard.regression import Belief

MAX_STEPS = 30
PAIRS_PER_ROW = 30
LARGEST_HEAT = 128
"""Larger pools are dealt into heats of this size. Pairs grow as the square, and would drown the small pools."""


def weighted_pairs(rows: TrainingSet, most: int) -> tuple[Array, Array, Array]:
    """The better row, the worse row and the share of the loss of each pair.

    Every person counts about the same, and a pair counts by how far apart the two were judged.
    """
    rng, target = np.random.default_rng(rows.seed), rows.target
    sizes = np.bincount(rows.pool)[rows.pool]
    # Where nearly everyone ties, as when few are hired, those few must meet many others.
    heats = np.ceil(sizes * (1 - _tied(target)) / LARGEST_HEAT).astype(int)
    # Dealt in order of merit, so that each heat has its share of the few who were hired.
    heat = places(rows.pool, target, lambda tied: rng.random(len(tied))) % heats
    better, worse = sample_pairs(rows.pool * heats.max() + heat, target, min(most, PAIRS_PER_ROW * len(rows)), rng)
    weight = (heats / sizes)[better] * (target[better] - target[worse])
    return better, worse, weight / weight.sum()


def widest_prior(target: Array, judgement: Array, pairs: tuple[Array, Array, Array], noise: float) -> float:
    """A limit on the deviation of a level's prior, which binds where few people stand out from a tie.

    There the regression's errors are far from normal, and two hires who share a rare word would look like proof.
    """
    lead = _lead(judgement, pairs)
    standing_out = len(target) / lead**2
    log_odds = max(0.5, np.sqrt(standing_out) / 10) / _tied(target)
    return float(log_odds * np.sqrt(noise) / lead)


def fit_pairs(values: Array, judgement: Array, pairs: tuple[Array, Array, Array], belief: Belief, rows: int) -> Array:
    """The weights of `values` (terms × rows), in the units of `judgement`, which has a variance of one."""
    torch.set_num_threads(1)
    better, worse, share = pairs
    # The log-odds that a lead of one unit is worth, were the regression's noise normal.
    sharpness = _lead(judgement, pairs) / np.sqrt(belief.noise)
    start = belief.mean @ values
    right = expit(sharpness * (start[better] - start[worse]))
    # Pairs overlap, so the loss is scaled to hold as much information as the rows do, and no more.
    worth = rows / (2 * sharpness**2 * belief.noise * max(share @ (right * (1 - right)), 0.01))
    # A step of one is one standard error in any direction, so few steps are needed.
    stride = np.linalg.cholesky(belief.covariance)

    x, counts = (torch.from_numpy(part.astype(np.float32)) for part in (values, worth * share))
    above, below = torch.from_numpy(better), torch.from_numpy(worse)

    def loss(steps: Array) -> tuple[float, Array]:
        weights = belief.mean + stride @ steps
        parameters = torch.tensor(weights, dtype=torch.float32, requires_grad=True)
        score = (sharpness * parameters) @ x
        misorder = torch.nn.functional.softplus(score.gather(0, below) - score.gather(0, above))
        total = (misorder * counts).sum(dtype=torch.float64)
        pull = (weights - belief.centre) / belief.variance
        gradient = torch.autograd.grad(total, parameters)[0].numpy() + pull
        return total.item() + float(pull @ (weights - belief.centre)) / 2, gradient @ stride

    options = {"maxiter": MAX_STEPS, "gtol": 0.05}
    return belief.mean + stride @ minimize(loss, np.zeros(len(stride)), jac=True, method="L-BFGS-B", options=options).x


def _lead(judgement: Array, pairs: tuple[Array, Array, Array]) -> float:
    better, worse, share = pairs
    return float(share @ (judgement[better] - judgement[worse]))


def _tied(target: Array) -> float:
    """The chance that two rows drawn at random were judged alike."""
    return float(((np.unique(target, return_counts=True)[1] / len(target)) ** 2).sum())
