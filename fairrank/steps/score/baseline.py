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
ROWS = 100_000
"""The baselines of all occupations together rest on so many rows."""
LEAST_ROWS = 300
"""But each occupation may have this many."""
NO_VARIANCE = 1e-9
"""A variance below this is only rounding."""
Occupations = Mapping[str, Array]
"""The numbers of each occupation's rows."""


class Spread(NamedTuple):
    """How a figure varies in an occupation. Each field has a value for each level."""

    mean: Array
    variance: Array
    excess: Array
    """The variation between pools beyond chance: `reach` times the correlation within a pool, on average."""
    reach: Array
    """What `excess` would be if all people of a pool were alike."""
    freedom: Array
    """The degrees of freedom between pools, or 0 for a level that never varies."""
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
    """Makes `states`, the rows of `model_states` that describe each occupation's features and each method's scores.

    `prepared` and `trained` are the states of the pre-processors and the rankers. No more than `most` rows of an
    occupation are read.
    """
    if sample is None:
        return {}
    study = descriptions[0]
    sample, pool = in_training_order(sample, study.seed)
    people = Applications(sample, study.source, study.kinds)
    occupations = {
        name: rows[first_of_each_pool(pool[rows], most)]
        for name, rows in people.by_occupation().items()
        if len(rows) >= LEAST_PEOPLE
    }
    model_states = prepared.to_pylist()
    if trained:
        model_states += trained.to_pylist()
    models = [TrainedMethod(description, model_states) for description in descriptions]

    features = watched.features(people, models[0].shared)
    state_rows = _state_rows(features, occupations, people.pool, part="features", method=None)
    for model in models:
        scores = {watched.SCORE: watched.Numbers(_predicted(model, people, occupations))}
        state_rows += _state_rows(scores, occupations, people.pool, part="scores", method=model.method.name)
    return {"states": records(state_rows)}


def _predicted(model: TrainedMethod, people: Applications, occupations: Occupations) -> Array:
    """The scores that a scoring run would give these rows, and NaN for all others."""
    scores = np.full(len(people), np.nan)
    for name, rows in occupations.items():
        with suppress(UsageError):  # Nothing can rank this occupation.
            deployed, parts = model.deployed(name)
            blocks = [deployed.predict(parts, inputs) for _, inputs in deployed.inputs(people, rows, parts)]
            scores[rows] = np.concatenate(blocks)
    return scores


def _state_rows(
    features: Mapping[str, watched.Watched], occupations: Occupations, pool: Array, part: str, method: str | None
) -> list[dict[str, Any]]:
    """A row of `model_states` for each occupation, with the baselines of these features."""
    by_feature = {name: _baselines_of(feature, occupations, pool) for name, feature in features.items()}
    rows = []
    for occupation in occupations:
        state = states.dump(**{name: by_occupation[occupation] for name, by_occupation in by_feature.items()})
        key = {"part": part, "method": method, "occupation": occupation, "split": 0}
        rows.append(key | {"status": "fitted", "state": state})
    return rows


def _baselines_of(feature: watched.Watched, occupations: Occupations, pool: Array) -> dict[str, State]:
    """One feature's baseline in each occupation: its scale, and the MOMENTS of each statistic."""
    by_occupation = {name: feature.scale(rows) for name, rows in occupations.items()}
    spreads: dict[str, dict[str, Spread]] = defaultdict(dict)
    for name, rows in occupations.items():
        for figure in watched.figures(feature, rows, by_occupation[name]):
            if len(figure.rows) >= LEAST_PEOPLE:
                spreads[figure.statistic][name] = _spread(figure.values, pool[figure.rows])
    totals = {statistic: Spread(*np.sum(list(spreads[statistic].values()), axis=0)) for statistic in spreads}

    # What never varied goes by the rest of its feature: where a pool shares its city, it also shares a new city.
    all_excess = sum(total.excess.sum() for total in totals.values())
    all_reach = sum(total.reach.sum() for total in totals.values())
    usual_correlation = all_excess / max(all_reach, 1)
    for statistic, total in totals.items():
        common_correlation = np.where(total.freedom > 0, _common_correlation(total), usual_correlation)
        for name, spread in spreads[statistic].items():
            correlation = np.maximum(common_correlation, spread.excess / np.maximum(spread.reach, 1)).clip(0, 1)
            moments = [spread.mean, spread.variance, correlation, spread.rows, spread.squares]
            by_occupation[name][statistic] = np.array(moments).round(6)
    return by_occupation


def _spread(values: Any, pool: Array) -> Spread:
    """A one-way analysis of variance by pool, of `values` that are one column, or sparse rows × levels."""
    _, pool, sizes = np.unique(pool, return_inverse=True, return_counts=True)
    values = values.astype(float)
    rows = len(pool)
    squares = (sizes**2).sum()
    if isinstance(values, np.ndarray):
        pool_totals = np.bincount(pool, values[:, 0])[:, None]
    else:
        pool_totals = (csr_array((np.ones(rows), (pool, np.arange(rows)))) @ values).toarray()
    mean = pool_totals.sum(axis=0) / rows
    variance = ((values**2).sum(axis=0) - rows * mean**2).clip(0) / (rows - 1)
    between_pools = (pool_totals**2 / sizes[:, None]).sum(axis=0) - rows * mean**2
    varies = variance > NO_VARIANCE
    freedom = varies * (len(sizes) - 1)
    excess = varies * between_pools / np.maximum(variance, NO_VARIANCE) - freedom
    reach = varies * (rows - squares / rows) - freedom
    return Spread(*np.broadcast_arrays(mean, variance, excess, reach, freedom, rows, squares))


def _common_correlation(total: Spread) -> Array:
    """An upper bound on how alike a pool's people are: the estimate from all occupations, plus two standard errors.

    One occupation has too few pools to tell.
    """
    reach = np.maximum(total.reach, 1)
    estimate = (total.excess / reach).clip(0)
    return estimate + 2 * (total.freedom / reach + estimate) * np.sqrt(2 / np.maximum(total.freedom, 1))
