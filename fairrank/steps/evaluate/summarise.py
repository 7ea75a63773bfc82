"""From the readings of an occupation's pools to its means, and to each method's difference from `original`."""

import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.columns import as_matrix, combined, encode, firsts, records, single, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.methods import ORIGINAL
from fairrank.metrics import METRICS, intervals
from fairrank.privacy import studies
from fairrank.steps.learn.groups import Plan

AVERAGED = (
    "ndcg",
    "agreement",
    "protected_share",
    "protected_pool_share",
    "parity_gap",
    "ynn",
    "consistency",
    "in_group_order",
)
"""The metrics of the table `averages`."""
COMPARED = ("ndcg", "protected_share", "parity_gap", "ynn", "consistency", "lift")
"""The metrics that are compared with `original`'s. `lift` is left as it is, being a difference from a shuffle."""
OF_GROUPS = ("protected_share", "parity_gap")
"""The compared metrics that count a group's people in the top k."""
Row = dict[str, Any]


class Figure(NamedTuple):
    """What is measured of each pool."""

    metric: str
    k: int | None
    attribute: str | None


class _Readings(NamedTuple):
    """The table of readings as arrays, with an entry for each reading."""

    split: Array
    pool: Array
    people: Array
    group_name: Array
    figure: Array
    """Indexes into `figures`."""
    figures: list[Figure]
    values: Array
    """Readings × methods."""
    is_ranked: Array
    """Readings × methods: whether the method ranked the pool. Its value can be NaN even so."""


class _Swaps(NamedTuple):
    """For each method: in how many of the measured `pools` a protected minority took most of the top k."""

    swapped: list[float]
    pools: list[int]


def summarise(readings: pa.Table, ranking_methods: Collection[str], plan: Plan, config: Config) -> Tables:
    """Makes each occupation's `averages` and `estimates`, and the stored `metrics` of its pools.

    `ranking_methods` names the methods that ranked anything at all in the study.
    """
    # Sorted, because a sum of floats depends on their order.
    readings = readings.sort_by([(name, "ascending") for name in ("occupation", "split", "pool", "group_name")])
    arrays = _as_arrays(readings)
    method_names = [method.name for method in config.methods]
    ranking_places = [place for place, name in enumerate(method_names) if name in ranking_methods]
    is_ranked_by_all = np.all(arrays.is_ranked[:, ranking_places], axis=1)

    averages: list[Row] = []
    estimates: list[Row] = []
    occupation_codes, occupation_names = encode(readings["occupation"])
    for name, rows in zip(occupation_names, segments(occupation_codes), strict=True):
        occupation = _Occupation(name, rows, arrays, plan, config)
        averages.extend(occupation.averages(ranking_places, is_ranked_by_all[rows]))
        estimates.extend(occupation.estimates())
    metrics = studies.metrics(_metric_rows(readings, arrays, method_names))
    return metrics | {"averages": records(averages), "estimates": records(estimates)}


def least_change(metric: str, k: int | None) -> float:
    """The smallest change that a metric can show in one pool: for a group's share, that of one person in the top k."""
    return 1 / (k or 1) if metric in OF_GROUPS else 0.0


def _as_arrays(readings: pa.Table) -> _Readings:
    figure = combined(*(encode(readings[name])[0] for name in Figure._fields))
    values = as_matrix(readings["values"])
    has_value = single(readings["values"]).flatten().is_valid().to_numpy(zero_copy_only=False)
    return _Readings(
        split=readings["split"].to_numpy(),
        pool=encode(readings["pool"])[0],
        people=readings["people"].to_numpy(),
        group_name=readings["group_name"].to_numpy(),
        figure=figure,
        figures=[Figure(**row) for row in readings.select(Figure._fields).take(firsts(figure)).to_pylist()],
        values=values,
        is_ranked=has_value.reshape(values.shape),
    )


def _metric_rows(readings: pa.Table, arrays: _Readings, method_names: list[str]) -> pa.Table:
    """A row for each reading of a stored metric, and each method that ranked its pool."""
    is_stored = pc.is_in(readings["metric"], pa.array(METRICS)).to_numpy()
    reading, method = np.nonzero(arrays.is_ranked & is_stored[:, None])
    return with_columns(
        studies.with_complements(readings.drop_columns("values")).take(reading),
        method=pa.array(method_names).take(method),
        value=pa.array(arrays.values[reading, method], from_pandas=True),
    )


class _Occupation:
    """One occupation's readings, arranged by figure. An observation is one held-out pool in one split."""

    def __init__(self, name: str, rows: Array, readings: _Readings, plan: Plan, config: Config) -> None:
        """`rows` are the occupation's among the `readings`."""
        self._name = name
        self._plan = plan
        self._config = config
        self._methods = [method.name for method in config.methods]
        self._original = self._methods.index(ORIGINAL)
        self._observation_of_reading = combined(readings.split[rows], readings.pool[rows])
        first_rows = rows[firsts(self._observation_of_reading)]
        self._observations = np.arange(len(first_rows))
        self._split = readings.split[first_rows]
        self._pool = combined(readings.pool[first_rows])

        self._series: dict[Figure, Array] = {}
        """Observations × methods. NaN is for no value."""
        self._people: dict[Figure, int] = {}
        """How many people each series rests on."""
        self._excess: dict[Figure, Array] = {}
        """Observations × groups × methods: by how much each group's share of the top k is over its target."""
        self._protected_excess: dict[int | None, Array] = {}
        """For each k, observations × methods: the same for the protected groups together."""
        for of_figure in segments(readings.figure[rows]):
            self._add_figure(readings, rows[of_figure], self._observation_of_reading[of_figure])

    def averages(self, methods: list[int], is_ranked_by_all: Array) -> Iterator[Row]:
        """Yields the means for each k and method, over the observations that every method ranked.

        `methods` are places in the configuration, and `is_ranked_by_all` is a mask over the occupation's readings.
        """
        if not is_ranked_by_all.any():
            return
        common = np.unique(self._observation_of_reading[is_ranked_by_all])
        figures = [figure for figure in self._series if self._is_averaged(figure)]
        means = {figure: self._mean(self._values(figure, common), common).tolist() for figure in figures}
        for k in self._config.k:
            figures_at_k = [figure for figure in figures if figure.k in (k, None)]
            measured = [figure for figure in figures_at_k if not all(map(math.isnan, means[figure]))]
            people = min((self._people[figure] for figure in measured), default=0)
            for method in methods:
                labels = {"method": self._methods[method], "k": k, "occupation": self._name, "people": people}
                yield labels | {figure.metric: means[figure][method] for figure in figures_at_k}

    def estimates(self) -> Iterator[Row]:
        """Yields each method's mean difference from `original` in each compared figure, and its variance."""
        figures = [figure for figure in self._series if figure.metric in COMPARED]
        # All figures are estimated in one call, which is much quicker. A column is one figure of one method.
        differences = np.hstack([self._differences(figure) for figure in figures])
        steps = np.repeat([least_change(figure.metric, figure.k) for figure in figures], len(self._methods))
        whole_pools = self._name in self._plan.whole_pools
        splits = self._config.splits
        estimate = intervals.for_occupation(differences, self._split, self._pool, whole_pools, splits.test_share, steps)
        shape = (len(figures), len(self._methods))
        deltas = estimate.delta.reshape(shape).tolist()
        variances = estimate.variance.reshape(shape).tolist()
        freedoms = estimate.freedom.reshape(shape).tolist()
        by_split = intervals.split_means(differences, self._split, splits.count + 1).T.reshape(*shape, -1).tolist()

        for place, figure in enumerate(figures):
            excess = self._mean_protected_excess(figure)
            swaps = self._swaps(figure)
            for method, name in enumerate(self._methods):
                is_against_itself = method == self._original and figure.metric != "lift"
                if is_against_itself or math.isnan(deltas[place][method]):
                    continue
                yield {
                    "method": name,
                    "occupation": self._name,
                    "metric": figure.metric,
                    "k": figure.k,
                    "attribute": figure.attribute,
                    "people": self._people[figure],
                    "delta": deltas[place][method],
                    "variance": variances[place][method],
                    "freedom": freedoms[place][method],
                    "by_split": by_split[place][method],
                    "before": excess[self._original],
                    "after": excess[method],
                    "swapped": swaps.swapped[method],
                    "pools": swaps.pools[method],
                }

    def _add_figure(self, readings: _Readings, rows: Array, observation: Array) -> None:
        """Takes in the `rows` of one figure. `observation` says which one each row is of."""
        figure = readings.figures[readings.figure[rows[0]]]
        values = readings.values[rows]
        series = np.full((len(self._observations), len(self._methods)), np.nan)
        series[observation] = values
        if figure.metric != "excess":
            self._series[figure] = series
            # The same people can be in every split, so only the largest split counts.
            once = firsts(observation)
            people_by_split = np.bincount(self._split[observation[once]], readings.people[rows[once]])
            self._people[figure] = int(people_by_split.max())
            return

        group_names, group = np.unique(readings.group_name[rows], return_inverse=True)
        # A group that a measured pool lacks has no excess there.
        no_excess = np.where(np.isnan(series), np.nan, 0)
        excess = np.repeat(no_excess[:, None], len(group_names), axis=1)
        excess[observation, group] = values
        self._excess[figure] = excess
        if figure.attribute == self._config.protected_attribute:
            is_protected = np.isin(group_names, self._plan.protected[self._name])
            is_unmeasured = np.isnan(excess[:, 0])
            self._protected_excess[figure.k] = np.where(is_unmeasured, np.nan, excess[:, is_protected].sum(axis=1))

    def _is_averaged(self, figure: Figure) -> bool:
        if figure.metric == "parity_gap":
            return figure.attribute == self._config.protected_attribute
        return figure.metric in AVERAGED

    def _values(self, figure: Figure, observations: Array) -> Array:
        """These observations × methods, such that their mean is the occupation's figure.

        One pool's parity gap is mostly noise, since ten places cannot match the shares exactly. So but for the paper's
        data, an observation's value is its part in the gap of the summed pools.
        """
        excess = self._excess.get(Figure("excess", figure.k, figure.attribute))
        if figure.metric != "parity_gap" or excess is None or self._config.source.paper_protocol:
            return self._series[figure][observations]
        excess = excess[observations]
        mean_excess = self._mean(excess.reshape(len(observations), -1), observations).reshape(excess.shape[1:])
        direction = np.sign(mean_excess.round(12))  # Rounding error must not pass for a direction.
        return (direction * excess).sum(axis=1) / 2

    def _differences(self, figure: Figure) -> Array:
        """Observations × methods: the difference from `original`. It is NaN wherever `original` has no value."""
        values = self._values(figure, self._observations)
        original = values[:, [self._original]]
        if figure.metric == "lift":
            return np.where(np.isnan(original), np.nan, values)
        return values - original

    def _mean_protected_excess(self, figure: Figure) -> list[float]:
        """For each method, how far the protected group is over its target. NaN if the figure is not about that."""
        is_about_protected = figure.metric in OF_GROUPS and figure.attribute == self._config.protected_attribute
        if is_about_protected and figure.k in self._protected_excess:
            return self._mean(self._protected_excess[figure.k], self._observations).tolist()
        return [math.nan] * len(self._methods)

    def _swaps(self, figure: Figure) -> _Swaps:
        swapped = self._series.get(Figure("swapped", figure.k, self._config.protected_attribute))
        if figure.metric not in OF_GROUPS or swapped is None:
            return _Swaps(swapped=[0.0] * len(self._methods), pools=[0] * len(self._methods))
        return _Swaps(swapped=np.nansum(swapped, axis=0).tolist(), pools=(~np.isnan(swapped)).sum(axis=0).tolist())

    def _mean(self, values: Array, observations: Array) -> Array:
        """Averages `values`, which has a row for each of these observations, over pools and then over splits."""
        by_split = intervals.split_means(values, self._split[observations], self._config.splits.count + 1)
        return intervals.mean(by_split)
