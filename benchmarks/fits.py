"""Single fits beside their baselines, in CPU seconds on one core. Usage: python -m benchmarks.fits

The inputs are the files fits/fit_input_nN.csv in FAIRRANK_REFERENCE, or else generated ones of the same shape.
"""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.spatial.distance import pdist
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fairrank.arrays.descent import descend
from fairrank.arrays.types import Array, State, TrainingSet
from fairrank.preprocessors import IFair, Lfr
from fairrank.rerankers.fair import adjusted_table

from .measure import timed

COLUMNS = ["X0", "X1", "X2", "Y"]
BATCHES = {24: 220, 2000: 64, 20_000: 64}
"""For each number of rows in a training set, how many sets are fitted together."""
# AIF360 sums Lx over the two groups and averages Lz over the ten prototypes.
LIKE_AIF360 = Lfr(a_x=0.2, a_z=0.1)


def rows_of(size: int) -> TrainingSet:
    """Returns a training set of this many rows in one pool: the reference input if there is one, or else generated."""
    file = Path(os.environ.get("FAIRRANK_REFERENCE", ""), f"fits/fit_input_n{size}.csv")
    if file.is_file():
        people = pd.read_csv(file)
        features = people[COLUMNS].to_numpy()
        label = people.label.to_numpy(float)
        group = (people.G == "m").to_numpy(int)
    else:
        rng = np.random.default_rng(size)
        group = (rng.random(size) < 0.7).astype(int)
        features = rng.normal(0.45, 0.13, (size, len(COLUMNS))) + 0.08 * group[:, None]
        score = features[:, :-1].mean(axis=1) + rng.normal(0, 0.08, size)
        features[:, -1] = score
        label = (score > np.median(score)).astype(float)
    pool = np.zeros_like(group)
    return TrainingSet(features, label, pool, group, protected=group, seed=0, group_names=("f", "m"), threshold=0.5)


def batch_of(rows: TrainingSet, count: int) -> list[TrainingSet]:
    return [replace(rows, seed=seed) for seed in range(count)]


def aif360_fit(rows: TrainingSet) -> Array:
    """Fits AIF360's LFR, and returns its parameters: the prototypes' labels, and then the prototypes."""
    from aif360.algorithms.preprocessing import LFR
    from aif360.datasets import BinaryLabelDataset

    frame = pd.DataFrame(rows.features).assign(g=rows.group, label=rows.score)
    dataset = BinaryLabelDataset(df=frame, label_names=["label"], protected_attribute_names=["g"])
    dataset.features = rows.features  # Without the group, as ours.
    return LFR([{"g": 0}], [{"g": 1}], k=10, Ax=0.1, Ay=1, Az=1, verbose=0, seed=0).fit(dataset).learned_model


def as_aif360_parameters(state: State) -> Array:
    return np.append(expit(state["label_logits"]), state["prototypes"])


def aif360_objective(parameters: Array, rows: TrainingSet) -> float:
    """Returns the loss that AIF360 minimises, with the weights of `aif360_fit`."""
    from aif360.algorithms.preprocessing.lfr_helpers.helpers import LFR_optim_objective

    women = rows.take(rows.group == 0)
    men = rows.take(rows.group != 0)
    return LFR_optim_objective(
        parameters, women.features, men.features, women.score, men.score, k=10, A_x=0.1, A_y=1, A_z=1, verbose=0
    )


def lfr() -> None:
    """Prints how much faster LFR is than AIF360's, and how much higher its loss is by AIF360's own objective."""
    for size, count in BATCHES.items():
        rows = rows_of(size)
        aif360_parameters, aif360_seconds = timed(aif360_fit, rows)
        fits, batch_seconds = timed(LIKE_AIF360.fit, batch_of(rows, count))
        single_seconds = np.median([timed(LIKE_AIF360.fit, [rows]).seconds for _ in range(5)])
        losses = np.array([aif360_objective(as_aif360_parameters(fit.state), rows) for fit in fits])
        excess = losses / aif360_objective(aif360_parameters, rows) - 1
        print(
            f"LFR, {size:,} rows: AIF360 {aif360_seconds:.2f} s; "
            f"{aif360_seconds * count / batch_seconds:.0f} times as fast in a batch of {count}, "
            f"{aif360_seconds / single_seconds:.0f} times alone; "
            f"objective {excess.mean():+.2%} (worst {excess.max():+.2%})"
        )


def ifair_speed() -> None:
    for size, count in (BATCHES | {1_000_000: 1}).items():
        batch = batch_of(rows_of(size), count)
        ratio = timed(IFair().fit, batch).seconds / timed(Lfr().fit, batch).seconds
        print(f"iFair, {size:,} rows: {ratio:.2f} times an LFR fit")


def ifair_accuracy() -> None:
    """Prints how well iFair keeps the distances between new people, when it learns from sampled pairs and from all."""
    people = rows_of(20_000)
    held_out = people.features[-2000:]
    distances = pdist(held_out)

    def error(state: State) -> float:
        return float(((pdist(IFair().transform(state, held_out)) - distances) ** 2).mean())

    batch = batch_of(people.take(np.arange(2000)), 3)
    sampled = np.mean([error(fit.state) for fit in IFair().fit(batch)])
    complete = np.mean([error(fit_on_all_pairs(IFair(), rows)) for rows in batch])
    print(
        f"iFair, squared error on held-out pairs: {sampled:.2e} from sampled pairs, {complete:.2e} from all "
        f"({sampled / complete - 1:+.0%}); the distances' variance is {distances.var():.2e}"
    )


def fit_on_all_pairs(ifair: IFair, rows: TrainingSet) -> State:
    """Fits iFair with its own start, steps and optimiser, but with every pair in every step.

    As in the paper, x holds the people, v the prototypes, and x_hat the people as blends of prototypes.
    """
    x = torch.tensor(rows.features, dtype=torch.float32)
    distances = torch.pdist(x)

    def loss(parameters: torch.Tensor, step: int) -> torch.Tensor:
        v = parameters[:-1]
        weights = parameters[-1].exp()
        x_hat = torch.softmax(-((x[:, None] - v) ** 2 @ weights), dim=1) @ v
        return ifair.a_x * ((x_hat - x) ** 2).mean() + ifair.a_z * ((torch.pdist(x_hat) - distances) ** 2).mean()

    _, start = ifair._lay_out(rows)
    parameters = descend(start, loss, ifair.steps, ifair.rate)
    return {"prototypes": parameters[:-1], "weights": np.exp(parameters[-1])}


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # AIF360 lists the extras that it lacks.
    # Imports are no part of a fit, so each library runs once before any timing.
    aif360_fit(rows_of(24))
    Lfr().fit([rows_of(24)])
    with threadpool_limits(1):
        lfr()
        ifair_speed()
        ifair_accuracy()
        print(f"FA*IR, adjusted table for k = 1,000: {timed(adjusted_table, 1000, 0.5, 0.1).seconds:.2f} s")
