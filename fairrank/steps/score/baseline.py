"""What a model's training rows looked like. It is stored with the model, for scoring runs to be compared with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from fairrank.applications import Applications
from fairrank.arrays import states
from fairrank.arrays.types import Array, State
from fairrank.columns import records, with_columns
from fairrank.engines import Tables
from fairrank.errors import UsageError
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.buckets import Buckets
from fairrank.steps.learn.sample import first_of_each_pool, in_training_order
from fairrank.steps.people import in_split, without_sides
from fairrank.steps.score import watched
from fairrank.trained import Description, TrainedMethod

MOMENTS = ("mean", "variance", "correlation", "rows", "squares")
"""What is stored for each figure and level. `squares` is the sum of the squared sizes of the pools."""
ROWS, LEAST_ROWS = 100_000, 300
"""The occupations share so many rows, and each may have at least so many."""


class Spread(NamedTuple):
    """How a figure varies in an occupation. Each has a value for each level."""

    mean: Array
    variance: Array
    excess: Array
    """The variation between pools beyond chance: `reach` times the correlation within a pool, on average."""
    reach: Array
    freedom: Array
    rows: Array
    squares: Array


def gather_sample(people: pa.Table, fits: Buckets) -> Tables:
    """Sends the representative rows of split 0 to a bucket for each of `fits`."""
    rows = without_sides(people).drop_columns("attributes").filter(in_split(people, "representative", 0))
    return {"sample": fits.by_occupation(with_columns(rows, split=0))}


def baselines(
    sample: pa.Table | None,
    prepared: pa.Table,
    trained: pa.Table | None,
    descriptions: Sequence[Description],
    most: int,
) -> Tables:
    """Rows for `model_states`: each occupation's features, and each learner's scores."""
    if sample is None:
        return {}
    sample, pool = in_training_order(sample, descriptions[0].seed)
    people = Applications(sample, descriptions[0].source, descriptions[0].kinds)
    occupations = {
        name: rows[first_of_each_pool(pool[rows], most)]
        for name, rows in people.by_occupation().items()
        if len(rows) >= LEAST_PEOPLE
    }
    learnt = prepared.to_pylist() + (trained.to_pylist() if trained else [])
    models = [TrainedMethod(own, learnt) for own in descriptions]
    predicted = np.full((len(models), len(people)), np.nan)
    for name, rows in occupations.items():
        for scores, model in zip(predicted, models, strict=True):
            with suppress(UsageError):  # Nothing can rank this occupation.
                used, parts = model.deployed(name)
                scores[rows] = np.concatenate([used.predict(parts, own) for _, own in used.inputs(people, rows, parts)])

    subjects: list[tuple[dict[str, Any], Mapping[str, watched.Watched]]] = [
        ({"part": "features", "method": None}, watched.features(people, models[0].shared))
    ]
    for scores, model in zip(predicted, models, strict=True):
        subjects.append(({"part": "scores", "method": model.method.name}, {watched.SCORE: watched.Numbers(scores)}))
    found = []
    for key, features in subjects:
        each = {feature: _states(own, occupations, people.pool) for feature, own in features.items()}
        for name in occupations:
            state = states.dump(**{feature: own[name] for feature, own in each.items()})
            found.append(key | {"occupation": name, "split": 0, "status": "fitted", "state": state})
    return {"states": records(found)}


def _states(feature: watched.Watched, occupations: Mapping[str, Array], pool: Array) -> dict[str, State]:
    found = {name: feature.scale(rows) for name, rows in occupations.items()}
    spreads: dict[str, dict[str, Spread]] = defaultdict(dict)
    for name, rows in occupations.items():
        for figure in watched.figures(feature, rows, found[name]):
            if len(figure.rows) >= LEAST_PEOPLE:
                spreads[figure.statistic][name] = _spread(figure.values, pool[figure.rows])
    totals = {statistic: Spread(*np.sum(list(each.values()), axis=0)) for statistic, each in spreads.items()}
    # What never varied goes by the rest of its feature: where a pool shares its city, it also shares a new city.
    usual = sum(own.excess.sum() for own in totals.values()) / max(sum(own.reach.sum() for own in totals.values()), 1)
    for statistic, each in spreads.items():
        common = np.where(totals[statistic].freedom > 0, _common_correlation(totals[statistic]), usual)
        for name, own in each.items():
            correlation = np.maximum(common, own.excess / np.maximum(own.reach, 1)).clip(0, 1)
            found[name][statistic] = np.array([own.mean, own.variance, correlation, own.rows, own.squares]).round(6)
    return found


def _spread(values: Any, pool: Array) -> Spread:
    """A one-way analysis of variance."""
    _, pool, sizes = np.unique(pool, return_inverse=True, return_counts=True)
    values, rows, squares = csr_array(values, dtype=float), len(pool), (sizes**2).sum()
    totals = (csr_array((np.ones(rows), (pool, np.arange(rows)))) @ values).toarray()
    mean = totals.sum(axis=0) / rows
    variance = ((values**2).sum(axis=0) - rows * mean**2).clip(0) / (rows - 1)
    between, varies = (totals**2 / sizes[:, None]).sum(axis=0) - rows * mean**2, variance > 1e-9
    freedom = varies * (len(sizes) - 1)
    excess = varies * between / np.maximum(variance, 1e-9) - freedom
    reach = varies * (rows - squares / rows) - freedom
    return Spread(*np.broadcast_arrays(mean, variance, excess, reach, freedom, rows, squares))


def _common_correlation(total: Spread) -> Array:
    """An occupation has too few pools to tell how alike a pool's people are. This is an upper bound from all."""
    reach = np.maximum(total.reach, 1)
    estimate = (total.excess / reach).clip(0)
    return estimate + 2 * (total.freedom / reach + estimate) * np.sqrt(2 / np.maximum(total.freedom, 1))
