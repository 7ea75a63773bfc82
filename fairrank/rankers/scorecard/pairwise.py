"""Fits a sum of terms on RankNet's pairwise loss, under the prior that the regression chose."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from fairrank.arrays.segments import places
from fairrank.arrays.types import Array, TrainingSet
from fairrank.rankers.ranknet.pairs import sample_pairs
from fairrank.rankers.scorecard.regression import Belief

MAX_STEPS = 30
CLOSE_ENOUGH = 0.05
"""The search ends about this many standard errors from the optimum."""
PAIRS_PER_ROW = 30
LARGEST_HEAT = 128
"""Larger pools are dealt into heats of this size. Pairs grow as the square, and would drown the small pools."""


class WeightedPairs(NamedTuple):
    better: Array
    worse: Array
    share: Array
    """Each pair's share of the loss."""

    def mean_lead(self, judgement: Array) -> float:
        """By how much the better of a pair was judged better, on average."""
        return float(self.share @ (judgement[self.better] - judgement[self.worse]))


def weighted_pairs(rows: TrainingSet, most: int) -> WeightedPairs:
    """Draws pairs. Every person counts about the same, and a pair counts by how far apart the two were judged."""
    rng = np.random.default_rng(rows.seed)
    target = rows.target
    pool_sizes = np.bincount(rows.pool)[rows.pool]
    # Where nearly everyone ties, as when few are hired, those few must meet many others.
    heats = np.ceil(pool_sizes * (1 - _chance_of_tie(target)) / LARGEST_HEAT).astype(int)
    # Dealt in order of merit, so that each heat has its share of the few who were hired.
    heat = places(rows.pool, target, lambda tied: rng.random(len(tied))) % heats
    better, worse = sample_pairs(rows.pool * heats.max() + heat, target, min(most, PAIRS_PER_ROW * len(rows)), rng)
    weight = (heats / pool_sizes)[better] * (target[better] - target[worse])
    return WeightedPairs(better, worse, weight / weight.sum())


def widest_prior(target: Array, judgement: Array, pairs: WeightedPairs, noise: float) -> float:
    """Returns a limit on the deviation of a level's prior, which binds where few people stand out from a tie.

    There the regression's errors are far from normal, and two hires who share a rare word would look like proof.
    """
    lead = pairs.mean_lead(judgement)
    people_standing_out = len(target) / lead**2
    log_odds = max(0.5, np.sqrt(people_standing_out) / 10) / _chance_of_tie(target)
    return float(log_odds * np.sqrt(noise) / lead)


def fit_pairs(values: Array, judgement: Array, pairs: WeightedPairs, belief: Belief, freedom: int) -> Array:
    """Returns the weights of `values` (terms × rows), in the units of `judgement`, which has a variance of one."""
    torch.set_num_threads(1)
    # The log-odds that a lead of one unit is worth, were the regression's noise normal.
    sharpness = pairs.mean_lead(judgement) / np.sqrt(belief.noise)
    first_scores = belief.mean @ values
    chance_right = expit(sharpness * (first_scores[pairs.better] - first_scores[pairs.worse]))
    # Pairs overlap, so the loss is scaled to hold as much information as the rows do, and no more.
    curvature = max(pairs.share @ (chance_right * (1 - chance_right)), 0.01)
    worth = freedom / (2 * sharpness**2 * belief.noise * curvature)
    # A step of one is one standard error in any direction, so few steps are needed.
    stride = np.linalg.cholesky(belief.covariance)

    terms = torch.from_numpy(values.astype(np.float32))
    pair_weights = torch.from_numpy((worth * pairs.share).astype(np.float32))
    better = torch.from_numpy(pairs.better)
    worse = torch.from_numpy(pairs.worse)

    def loss_and_gradient(steps: Array) -> tuple[float, Array]:
        weights = belief.mean + stride @ steps
        parameters = torch.tensor(weights, dtype=torch.float32, requires_grad=True)
        score = (sharpness * parameters) @ terms
        misorder = torch.nn.functional.softplus(score.gather(0, worse) - score.gather(0, better))
        pair_loss = (misorder * pair_weights).sum(dtype=torch.float64)
        prior_pull = (weights - belief.centre) / belief.variance
        gradient = torch.autograd.grad(pair_loss, parameters)[0].numpy() + prior_pull
        return pair_loss.item() + float(prior_pull @ (weights - belief.centre)) / 2, gradient @ stride

    options = {"maxiter": MAX_STEPS, "gtol": CLOSE_ENOUGH}
    optimum = minimize(loss_and_gradient, np.zeros(len(stride)), jac=True, method="L-BFGS-B", options=options)
    return belief.mean + stride @ optimum.x


def _chance_of_tie(target: Array) -> float:
    """The chance that two rows drawn at random were judged alike."""
    _judgements, counts = np.unique(target, return_counts=True)
    return float(((counts / len(target)) ** 2).sum())
