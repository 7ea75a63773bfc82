"""Single fits beside their baselines, in CPU seconds on one core. Usage: python -m benchmarks.fits

The inputs are the files fits/fit_input_nN.csv in FAIRRANK_REFERENCE, or else generated ones of the same shape.
"""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.spatial.distance import pdist
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fairrank.arrays.descent import descend
from fairrank.arrays.types import State, TrainingSet
from fairrank.preprocessors import IFair, Lfr
from fairrank.rerankers.fair import adjusted_table

COLUMNS = ["X0", "X1", "X2", "Y"]
BATCHES = {24: 220, 2000: 64, 20_000: 64}
# AIF360 sums Lx over the two groups and averages Lz over the ten prototypes.
LIKE_AIF360 = Lfr(a_x=0.2, a_z=0.1)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.process_time()
    result = work(*arguments)
    return time.process_time() - started, result


def rows_of(size: int) -> TrainingSet:
    file = Path(os.environ.get("FAIRRANK_REFERENCE", ""), f"fits/fit_input_n{size}.csv")
    if file.is_file():
        data = pd.read_csv(file)
        x, label, group = data[COLUMNS].to_numpy(), data.label.to_numpy(float), (data.G == "m").to_numpy(int)
    else:
        rng = np.random.default_rng(size)
        group = (rng.random(size) < 0.7).astype(int)
        x = rng.normal(0.45, 0.13, (size, 4)) + 0.08 * group[:, None]
        x[:, 3] = x[:, :3].mean(axis=1) + rng.normal(0, 0.08, size)
        label = (x[:, 3] > np.median(x[:, 3])).astype(float)
    return TrainingSet(x, label, 0 * group, group, group, 0, ("f", "m"), threshold=0.5)


def aif360_fit(rows: TrainingSet) -> Any:
    from aif360.algorithms.preprocessing import LFR
    from aif360.datasets import BinaryLabelDataset

    frame = pd.DataFrame(rows.features).assign(g=rows.group, label=rows.score)
    data = BinaryLabelDataset(df=frame, label_names=["label"], protected_attribute_names=["g"])
    data.features = rows.features  # Without the group, as ours.
    return LFR([{"g": 0}], [{"g": 1}], k=10, Ax=0.1, Ay=1, Az=1, verbose=0, seed=0).fit(data).learned_model


def aif360_objective(parameters: np.ndarray, rows: TrainingSet) -> float:
    from aif360.algorithms.preprocessing.lfr_helpers.helpers import LFR_optim_objective

    a, x, y = rows.group == 0, rows.features, rows.score
    return LFR_optim_objective(parameters, x[a], x[~a], y[a], y[~a], 10, 0.1, 1, 1, verbose=0)


def lfr() -> None:
    for size, count in BATCHES.items():
        rows = rows_of(size)
        theirs, parameters = timed(aif360_fit, rows)
        batched, fits = timed(LIKE_AIF360.fit, [replace(rows, seed=seed) for seed in range(count)])
        alone = np.median([timed(LIKE_AIF360.fit, [rows])[0] for _ in range(5)])
        ours = [np.append(expit(fit.state["label_logits"]), fit.state["prototypes"]) for fit in fits]
        excess = np.array([aif360_objective(fit, rows) for fit in ours]) / aif360_objective(parameters, rows) - 1
        print(
            f"LFR, {size:,} rows: AIF360 {theirs:.2f} s; {theirs * count / batched:.0f} times as fast in a batch of "
            f"{count}, {theirs / alone:.0f} times alone; objective {excess.mean():+.2%} (worst {excess.max():+.2%})"
        )


def ifair() -> None:
    for size, count in (BATCHES | {1_000_000: 1}).items():
        sets = [replace(rows, seed=seed) for rows in [rows_of(size)] for seed in range(count)]
        print(f"iFair, {size:,} rows: {timed(IFair().fit, sets)[0] / timed(Lfr().fit, sets)[0]:.2f} times an LFR fit")
    people = rows_of(20_000)
    held_out = people.features[-2000:]

    def error(state: State) -> float:
        return float(((pdist(IFair().transform(state, held_out)) - pdist(held_out)) ** 2).mean())

    sets = [replace(people.take(np.arange(2000)), seed=seed) for seed in range(3)]
    sampled = np.mean([error(fit.state) for fit in IFair().fit(sets)])
    complete = np.mean([error(on_all_pairs(IFair(), rows)) for rows in sets])
    print(
        f"iFair, squared error on held-out pairs: {sampled:.2e} from sampled pairs, {complete:.2e} from all "
        f"({sampled / complete - 1:+.0%}); the distances' variance is {pdist(held_out).var():.2e}"
    )


def on_all_pairs(part: IFair, rows: TrainingSet) -> State:
    """The same start, steps and optimiser, with every pair in every step."""
    x = torch.tensor(rows.features, dtype=torch.float32)
    before = torch.pdist(x)

    def loss(parameters: torch.Tensor, step: int) -> torch.Tensor:
        v, weights = parameters[:-1], parameters[-1].exp()
        x_hat = torch.softmax(-((x[:, None] - v) ** 2 @ weights), dim=1) @ v
        return part.a_x * ((x_hat - x) ** 2).mean() + part.a_z * ((torch.pdist(x_hat) - before) ** 2).mean()

    found = descend(part._lay_out(rows)[1], loss, part.steps, part.rate)
    return {"prototypes": found[:-1], "weights": np.exp(found[-1])}


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # AIF360 lists the extras that it lacks.
    aif360_fit(rows_of(24)), Lfr().fit([rows_of(24)])  # Imports are no part of a fit.
    with threadpool_limits(1):
        lfr()
        ifair()
        print(f"FA*IR, adjusted table for k = 1,000: {timed(adjusted_table, 1000, 0.5, 0.1)[0]:.2f} s")
