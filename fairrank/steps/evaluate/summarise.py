"""From the readings of an occupation's pools to its means, and to each method's difference from `original`."""

from collections.abc import Collection, Iterator
from typing import Any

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
COMPARED = ("ndcg", "protected_share", "parity_gap", "ynn", "consistency", "lift")
"""Each against `original`, but for `lift`, which is against a shuffle already."""
OF_GROUPS = ("protected_share", "parity_gap")
Key = tuple[str, int | None, str | None]
"""A metric, its k and its attribute."""


def summarise(readings: pa.Table, ranking: Collection[str], plan: Plan, config: Config) -> Tables:
    """`ranking` names the methods that ranked anything at all."""
    # Sorted, because a sum of floats depends on their order.
    readings = readings.sort_by([(name, "ascending") for name in ("occupation", "split", "pool", "group_name")])
    names, averages, estimates = [method.name for method in config.methods], list[Any](), list[Any]()
    values = as_matrix(readings["values"])
    present = single(readings["values"]).flatten().is_valid().to_numpy(zero_copy_only=False).reshape(values.shape)
    for occupation in _occupations(readings, values, plan, config):
        by_all = present[occupation.rows][:, [name in ranking for name in names]].all(axis=1)
        averages += occupation.averages([name for name in names if name in ranking], by_all)
        estimates += occupation.estimates()

    row, method = np.nonzero(present & pc.is_in(readings["metric"], pa.array(METRICS)).to_numpy()[:, None])
    long = with_columns(
        studies.with_complements(readings.drop_columns("values")).take(row),
        method=pa.array(names).take(method),
        value=pa.array(values[row, method], from_pandas=True),
    )
    return studies.metrics(long) | {"averages": records(averages), "estimates": records(estimates)}


class _Occupation:
    """An observation is one held-out pool in one split."""

    def __init__(
        self, name: str, rows: Array, columns: dict[str, Array], keys: list[Key], plan: Plan, config: Config
    ) -> None:
        self.name, self.rows, self._plan, self._config = name, rows, plan, config
        self._observation = combined(columns["split"][rows], columns["pool"][rows])
        first = rows[firsts(self._observation)]
        self._split, self._pool = columns["split"][first], combined(columns["pool"][first])
        self._series: dict[Key, Array] = {}
        """Observations × methods. For `excess`, observations × groups × methods."""
        self._people: dict[Key, int] = {}
        for own in segments(columns["key"][rows]):
            key, at, observation = keys[columns["key"][rows[own[0]]]], rows[own], self._observation[own]
            found, totals = columns["values"][at], np.full((len(first), len(config.methods)), np.nan)
            totals[observation] = found
            # The same people can be in every split, so only the largest split counts.
            once = firsts(observation)
            self._people[key] = int(np.bincount(self._split[observation[once]], columns["people"][at[once]]).max())
            if key[0] == "excess":
                groups, group = np.unique(columns["group_name"][at], return_inverse=True)
                totals = np.repeat(0 * totals[:, None], len(groups), axis=1)  # A group that a pool lacks has none.
                totals[observation, group] = found
                if key[2] == config.protected_attribute:
                    inside = np.isin(groups, plan.protected[name])
                    self._series["lean", key[1], key[2]] = totals[:, inside].sum(axis=1) + 0 * totals[:, 0]
            self._series[key] = totals

    def averages(self, methods: list[str], by_all: Array) -> Iterator[dict[str, Any]]:
        """Over the splits in which every method ranked the occupation."""
        if not by_all.any():
            return
        common, names = np.unique(self._observation[by_all]), [method.name for method in self._config.methods]
        keys = [key for key in self._series if key[0] in AVERAGED]
        keys = [key for key in keys if key[0] != "parity_gap" or key[2] == self._config.protected_attribute]
        means = {key: self._mean(self._values(key, common), common).tolist() for key in keys}
        for k in self._config.k:
            own = [key for key in keys if key[1] in (k, None)]
            people = min((self._people[key] for key in own if not np.isnan(means[key]).all()), default=0)
            for method in methods:
                figures = {key[0]: means[key][names.index(method)] for key in own}
                yield {"method": method, "k": k, "occupation": self.name, "people": people} | figures

    def estimates(self) -> Iterator[dict[str, Any]]:
        config, everything = self._config, np.arange(len(self._split))
        names, keys = [method.name for method in config.methods], [key for key in self._series if key[0] in COMPARED]
        original = names.index(ORIGINAL)
        delta = np.hstack(
            [(own := self._values(key, everything)) - own[:, [original]] * (key[0] != "lift") for key in keys]
        )
        steps = np.repeat([1 / (k or 1) if metric in OF_GROUPS else 0 for metric, k, _ in keys], len(names))
        whole_pools, share = self.name in self._plan.whole_pools, config.splits.test_share
        found = np.transpose(
            intervals.for_occupation(delta, self._split, self._pool, whole_pools, share, steps)
        ).tolist()
        by_split = intervals.split_means(delta, self._split, config.splits.count + 1).T.tolist()
        nothing = np.full((len(everything), len(names)), np.nan)
        for place, (metric, k, attribute) in enumerate(keys):
            depth = k if metric in OF_GROUPS else None
            lean = self._mean(self._series.get(("lean", depth, attribute), nothing), everything)
            swaps = self._series.get(("swapped", depth, config.protected_attribute), nothing)
            swapped, pools = np.nansum(swaps, axis=0), (~np.isnan(swaps)).sum(axis=0)
            for m, method in enumerate(names):
                if (m != original or metric == "lift") and not np.isnan((estimate := found[place * len(names) + m])[0]):
                    yield dict(zip(intervals.Estimate._fields, estimate, strict=True)) | {
                        **{"method": method, "occupation": self.name, "metric": metric, "k": k, "attribute": attribute},
                        **{"by_split": by_split[place * len(names) + m], "people": self._people[metric, k, attribute]},
                        **{"before": lean[original], "after": lean[m], "swapped": swapped[m], "pools": pools[m]},
                    }

    def _values(self, key: Key, at: Array) -> Array:
        """For the parity gap, each observation's part in the gap of the summed pools: their mean is that gap.

        A pool's own gap is mostly noise, since ten places cannot match the shares exactly.
        """
        excess = self._series.get(("excess", *key[1:]))
        if key[0] != "parity_gap" or excess is None or self._config.source.paper_protocol:
            return self._series[key][at]
        direction = np.sign(self._mean(excess[at].reshape(len(at), -1), at).round(12)).reshape(excess.shape[1:])
        return (direction * excess[at]).sum(axis=1) / 2

    def _mean(self, values: Array, at: Array) -> Array:
        """Over pools, then over splits."""
        return intervals.mean(intervals.split_means(values, self._split[at], self._config.splits.count + 1))


def _occupations(readings: pa.Table, values: Array, plan: Plan, config: Config) -> Iterator[_Occupation]:
    (occupation, names), pool = encode(readings["occupation"]), encode(readings["pool"])[0]
    key = combined(*(encode(readings[name])[0] for name in ("metric", "k", "attribute")))
    keys = [tuple(row.values()) for row in readings.select(["metric", "k", "attribute"]).take(firsts(key)).to_pylist()]
    columns = {name: readings[name].to_numpy() for name in ("split", "people", "group_name")}
    columns |= {"pool": pool, "key": key, "values": values}
    for name, rows in zip(names, segments(occupation), strict=True):
        yield _Occupation(name, rows, columns, keys, plan, config)
