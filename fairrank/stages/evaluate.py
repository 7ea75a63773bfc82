"""Measures every ranked pool, and counts who reached the top."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from fairrank.arrays import scaling
from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.cells import look_up
from fairrank.config import Config
from fairrank.errors import UsageError
from fairrank.methods import ORIGINAL
from fairrank.metrics import METRICS
from fairrank.metrics.base import UNKNOWN_NAME, Grouping, RankedPool
from fairrank.stages import states
from fairrank.stages.columns import (
    APPLICATION,
    Features,
    encode,
    feature_columns,
    group_columns,
    groupings,
    protected_flags,
    seeded,
)
from fairrank.stages.units import Plan, Units, spread

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("table", "occupation", "pool", "metric", "attribute", "group_name"), pa.string()),
        **dict.fromkeys(("split", "k"), pa.int32()),
        "method": pa.string(),
        "value": pa.float64(),
        **dict.fromkeys(("applicants", "selected"), pa.int64()),
    }
)


def evaluate(
    rankings: DataFrame,
    candidates: DataFrame,
    people: DataFrame,
    models: DataFrame,
    plan: Plan,
    kinds: Mapping[str, str],
    config: Config,
) -> DataFrame:
    """Rows of `metrics`, and of `selections`: applicants and selected by method, occupation and group."""
    units = Units(plan.studied, rows=250_000 // config.splits.count)
    key = seeded(config, "key", "pool", "candidate_id").alias("key")
    method = look_up({method.name: i for i, method in enumerate(config.methods)}, F.col("method"), "tinyint")
    # There are ten ranks for each applicant, so they travel as a few numbers and meet the rest in Python.
    ranks = units.of_pools(rankings).select(
        "unit", key, method.alias("method"), F.col("split").cast("tinyint"), "rank", "relevance"
    )
    applicants = candidates.select(*APPLICATION, *feature_columns(kinds)).join(
        people.select(*APPLICATION, *group_columns(config)), APPLICATION
    )
    scalers = models.where(
        (F.col("part") == "preprocessor") & (F.col("method") == ORIGINAL) & F.col("state").isNotNull()
    )
    context = (
        units.of_pools(applicants).withColumn("key", key).drop("candidate_id")
        .unionByName(units.of_occupations(scalers.select("occupation", "split", "state")), allowMissingColumns=True)
    )  # fmt: skip
    left, right = (spread(side, units.count, "unit").groupBy("unit") for side in (ranks, context))
    work = _Work(config, dict(kinds), plan)
    return left.cogroup(right).applyInArrow(
        lambda ranks, context: work.measure(ranks, context), from_arrow_schema(SCHEMA)
    )


@dataclass(frozen=True)
class _Work:
    config: Config
    kinds: dict[str, str]
    plan: Plan

    def measure(self, ranks: pa.Table, context: pa.Table) -> pa.Table:
        names = [method.name for method in self.config.methods]
        labels: list[tuple[Any, ...]] = []
        methods, values = [], []
        applicants, selected = Counter[tuple[Any, ...]](), Counter[tuple[Any, ...]]()
        counted = np.zeros((len(self.config.k), len(names), len(context)), dtype=bool)
        for split, occupation, pool_name, present, rows, pool in self._pools(ranks, context):
            for metric, measure in METRICS.items():
                for reading in measure(pool):
                    labels.append(
                        (
                            "metrics",
                            occupation,
                            pool_name,
                            metric,
                            reading.attribute,
                            reading.group_name,
                            split,
                            reading.k,
                        )
                    )
                    methods.append(present)
                    values.append(reading.values)
            for depth, k in enumerate(pool.ks):
                if pool.size > k:
                    # An application counts once: in the first split that holds it out.
                    new = ~counted[depth][np.ix_(present, rows)]
                    counted[depth][np.ix_(present, rows)] = True
                    for method, attribute, group, total, top in _selections(pool, k, new):
                        cell = occupation, attribute, group, k, names[present[method]]
                        applicants[cell] += total
                        selected[cell] += top
        if not labels:
            return SCHEMA.empty_table()

        metrics = pa.table(list(zip(*labels, strict=True)), pa.schema(list(SCHEMA)[:8])).take(
            np.repeat(np.arange(len(labels)), list(map(len, methods)))
        )
        metrics = metrics.append_column("method", pa.array(names).take(np.concatenate(methods)))
        metrics = metrics.append_column("value", pa.array(np.concatenate(values), pa.float64(), from_pandas=True))
        fields = ("occupation", "attribute", "group_name", "k", "method")
        selections = [
            dict(zip(fields, cell, strict=True), table="selections", applicants=total, selected=selected[cell])
            for cell, total in applicants.items()
        ]
        return pa.concat_tables([pa.Table.from_pylist(selections, SCHEMA), metrics], promote_options="default")

    def _pools(self, ranks: pa.Table, context: pa.Table) -> Iterator[tuple[int, str, str, Array, Array, RankedPool]]:
        """Split, occupation, pool, the methods that ranked it, its people's row numbers, and the pool itself."""
        config = self.config
        scalers = context.filter(pc.is_valid(context["state"])).select(["split", "occupation", "state"]).to_pylist()
        scaler_of = {(row["split"], row["occupation"]): row["state"] for row in scalers}
        # Sorted by a seeded hash: a random order that does not depend on how the rows arrived.
        people = context.filter(pc.is_null(context["state"])).sort_by("key")
        features, groups, keys = Features(people, self.kinds), groupings(people, config), people["key"].to_numpy()
        (occupation, occupations), (pool, pools) = encode(people["occupation"]), encode(people["pool"])
        protection = groups[config.attributes.index(config.protected_attribute)]
        original = [method.name for method in config.methods].index(ORIGINAL)
        for split in sorted(pc.unique(ranks["split"]).to_pylist()):
            own = ranks.filter(pc.equal(ranks["split"], split))
            person = np.minimum(np.searchsorted(keys, own["key"].to_numpy()), len(keys) - 1)
            if not len(keys) or (keys[person] != own["key"].to_numpy()).any() or (np.diff(keys) == 0).any():
                raise UsageError("`rankings` and `candidates` disagree; if an erase was cut short, repeat it")
            rank, relevance = np.zeros((len(config.methods), len(people)), dtype=np.int32), np.zeros(len(people))
            rank[own["method"].to_numpy(), person], relevance[person] = (
                own["rank"].to_numpy(),
                own["relevance"].to_numpy(),
            )
            held = np.flatnonzero(rank.any(axis=0))
            for members in segments(occupation[held]):
                rows, name = held[members], occupations[occupation[held[members[0]]]]
                scaler = states.load(scaler_of[split, name])["scaler"]
                scaled = scaling.scale_features(scaler, features.matrix(rows, scaler))
                protected = self.plan.protected.get((split, name), frozenset())
                flags = protected_flags(protection.codes[rows], protection.names, protected)
                who = ("others", ", ".join(sorted(protected)))
                for inside in segments(pool[rows]):
                    at = rows[inside]
                    present = np.flatnonzero(rank[:, at[0]])
                    ranked = RankedPool(
                        ranks=_without_gaps(rank[np.ix_(present, at)]),
                        relevance=relevance[at],
                        features=scaled[inside],
                        groupings=tuple(group._replace(codes=group.codes[at]) for group in groups),
                        protected=Grouping(protection.attribute, flags[inside], who) if protected else None,
                        original=present.tolist().index(original) if original in present else None,
                        ks=config.k,
                        equal_target=config.target == "equal",
                    )
                    yield split, name, pools[pool[at[0]]], present, at, ranked


def _without_gaps(ranks: Array) -> Array:
    """Erasure leaves gaps in stored ranks."""
    return ranks if ranks.max() == ranks.shape[1] else ranks.argsort(axis=1).argsort(axis=1) + 1


def _selections(pool: RankedPool, k: int, new: Array) -> Iterator[tuple[int, str, str, int, int]]:
    """For each method, attribute and group: how many of the `new` people applied, and how many reached the top k."""
    if not new.any():
        return
    for grouping in pool.groupings:
        names = (*grouping.names, UNKNOWN_NAME)
        cells = np.arange(len(new))[:, None] * len(names) + grouping.codes % len(names)
        total = np.bincount(cells[new])
        top = np.bincount(cells[new & (pool.ranks <= k)], minlength=len(total))
        for cell in np.flatnonzero(total).tolist():
            yield cell // len(names), grouping.attribute, names[cell % len(names)], int(total[cell]), int(top[cell])
