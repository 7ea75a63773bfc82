"""Who is held out, and which training rows the fits read. Both follow from seeded hashes alone."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fairrank.arrays.types import unknown_name
from fairrank.config import Config
from fairrank.config.names import fold, group_of, is_gender
from fairrank.errors import InputError, UsageError
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.stages.columns import group_columns, seeded
from fairrank.stages.units import check_pool_size

LEAST_GROUP = 4
LEAST_POOLS = 4
SAMPLE_OF_A_POOL = 500
"""An occupation's sample is spread over pools in pieces of this size, or larger ones if it has few pools."""
TOO_FEW = f"it has no two known groups of at least {LEAST_GROUP} people"


def split(
    people: DataFrame, config: Config, cached: Callable[[DataFrame], DataFrame]
) -> tuple[DataFrame, pd.DataFrame]:
    """The rows of `splits` and of `group_sizes`, from `sensitive_attributes`."""
    people = people.select("candidate_id", "occupation", "pool", *group_columns(config))
    groups = [f"g{i}" for i in range(len(config.attributes))]
    cells = cached(people.groupBy("occupation", "pool", *groups).count())
    pools = cells.groupBy("occupation", "pool").agg(F.sum("count").alias("size"))
    occupations = _occupations(cells, pools, config)

    facts = people.sparkSession.createDataFrame(
        pa.Table.from_pandas(
            occupations.assign(studied=occupations.skipped.isna())[["occupation", "whole_pools", "studied"]]
        )
    )
    plans = cached(_plan_pools(pools.join(F.broadcast(facts), "occupation"), config))
    parts, counts = [], []
    for whole in sorted(set(occupations.whole_pools)):
        own = plans.where(F.col("whole_pools") == whole)
        rows = people.join(F.broadcast(own) if occupations.pools.sum() < 1_000_000 else own, ["occupation", "pool"])
        rows, sizes = (
            rows.select("*", F.inline("plan")),
            cells.join(own, ["occupation", "pool"]).select("*", F.inline("plan")),
        )
        if whole:
            held, tests = F.col("held"), F.when(F.col("held"), F.col("count")).otherwise(0)
        else:
            # Strata are the cells of all attributes, so `tests` counts exactly the rows that `held` picks.
            stratum = Window.partitionBy("split", "occupation", "pool", *groups)
            order = stratum.orderBy(seeded(config, "hold out", "split", "candidate_id"), "candidate_id")
            held = F.row_number().over(order) <= _test_rows(F.count("*").over(stratum), groups, config)
            tests = _test_rows(F.col("count"), groups, config)
        drawn = _uniform(seeded(config, "sample", "split", "candidate_id")) < F.col("sample_rate")
        rows = rows.withColumn("held_out", held).withColumn("sampled", ~F.col("held_out") & drawn)
        parts.append(rows.select("candidate_id", "split", "occupation", "pool", "held_out", "sampled"))
        counts.append(sizes.select("split", "occupation", *groups, "count", tests.cast("long").alias("test_rows")))

    both = counts[0].union(counts[1]) if len(counts) > 1 else counts[0]
    sizes = both.groupBy("split", "occupation", *groups).agg(
        F.sum("count").alias("rows"), F.sum("test_rows").alias("test_rows")
    )
    group_sizes = _group_sizes(sizes.toArrow().to_pandas(), config).merge(occupations, on="occupation")
    return parts[0].union(parts[1]) if len(parts) > 1 else parts[0], _without_skipped_groups(group_sizes)


def _occupations(cells: DataFrame, pools: DataFrame, config: Config) -> pd.DataFrame:
    """For each: its number of pools, whether it holds out whole ones, and why it is skipped."""
    occupations = (
        pools.groupBy("occupation")
        .agg(F.count("*").alias("pools"), F.max("size").alias("largest"))
        .toArrow()
        .to_pandas()
    )
    check_pool_size(occupations.largest.max())
    groups = [f"g{i}" for i in range(len(config.source.sensitive))]
    sizes = cells.groupBy("occupation", *groups).sum("count").toArrow().to_pandas()
    studied = set()
    for group in groups:
        large = (sizes.groupby(["occupation", group])["sum(count)"].sum() >= LEAST_GROUP).groupby("occupation").sum()
        studied |= set(large.index[large >= 2])
    if not studied:
        raise InputError(
            f"No occupation has two known groups of at least {LEAST_GROUP} people, so nothing can be compared. "
            "Check source.occupation and source.sensitive, and that the ids of a second file match."
        )
    skipped = [None if name in studied else TOO_FEW for name in occupations.occupation]
    return occupations.assign(whole_pools=occupations.pools >= LEAST_POOLS, skipped=skipped)


def _plan_pools(pools: DataFrame, config: Config) -> DataFrame:
    """For each pool and split: whether it is held out whole, and what share of its training rows is sampled."""
    share, most = config.splits.test_share, config.sampling.occupation_rows
    rows = pools.withColumn(
        "split", F.explode(F.sequence(F.lit(0), F.when(F.col("studied"), config.splits.count).otherwise(0)))
    )
    occupation = Window.partitionBy("occupation", "split")
    in_order = occupation.orderBy(seeded(config, "pools", "split"), "pool")
    count = F.count("*").over(occupation)
    held_pools = F.when(
        F.col("whole_pools") & (F.col("split") > 0), F.greatest(F.lit(1), F.least(F.round(count * share), count - 1))
    ).otherwise(0)
    rows = rows.withColumns({"held": F.row_number().over(in_order) <= held_pools, "training_pools": count - held_pools})

    training = (
        F.when(F.col("held"), 0)
        .when(F.col("whole_pools") | (F.col("split") == 0), F.col("size"))
        .otherwise(F.ceil(F.col("size") * (1 - share)))
    )
    taken = F.least(training, F.greatest(F.lit(min(most, SAMPLE_OF_A_POOL)), F.ceil(most / F.col("training_pools"))))
    rate = F.when((F.sum(taken).over(in_order) - taken < most) & (taken > 0), taken / training).otherwise(0.0)
    plan = F.collect_list(F.struct("split", "held", "sample_rate")).alias("plan")
    return rows.withColumn("sample_rate", rate).groupBy("occupation", "pool", "whole_pools").agg(plan)


def _test_rows(size: Column, groups: list[str], config: Config) -> Column:
    """A stratum's share, rounded up or down by chance, so that a group of one is sometimes tested too."""
    chance = _uniform(seeded(config, "rounding", "split", *groups))
    return F.when(F.col("split") > 0, F.floor(size * config.splits.test_share + chance)).otherwise(0)


def _uniform(digest: Column) -> Column:
    return F.pmod(digest, F.lit(2**40)) / 2**40


def _group_sizes(cells: pd.DataFrame, config: Config) -> pd.DataFrame:
    finest = sorted(set(cells[f"g{len(config.attributes) - 1}"].dropna()))
    if config.reference_group and fold(config.reference_group) not in finest:
        raise UsageError(f"reference_group: {unknown_name('group', config.reference_group, finest)}")
    cells["train_rows"] = cells.rows - cells.test_rows
    tables = []
    for i, attribute in enumerate(config.attributes):
        named = cells.assign(group_name=cells[f"g{i}"].fillna(UNKNOWN_NAME))
        sizes = named.groupby(["split", "occupation", "group_name"], as_index=False)[["train_rows", "test_rows"]].sum()
        protected: Any = _protected(sizes, cells, config) if attribute == config.protected_attribute else False
        tables.append(sizes.assign(attribute=attribute, protected=protected))
    return pd.concat(tables, ignore_index=True)


def _without_skipped_groups(sizes: pd.DataFrame) -> pd.DataFrame:
    """The table is open, and the groups of an occupation that is tiny or all alike would give its people's away."""
    keys = ["split", "occupation", "attribute", "whole_pools", "skipped"]
    totals = sizes.groupby(keys, as_index=False)[["train_rows", "test_rows"]].sum()
    studied = sizes[sizes.skipped.isna()]
    return pd.concat([studied, totals.assign(group_name=None, protected=False)]) if len(totals) else studied


def _protected(sizes: pd.DataFrame, cells: pd.DataFrame, config: Config) -> pd.Series:
    known = sizes.group_name != UNKNOWN_NAME
    if not config.protected:
        ordered = sizes[known].sort_values(["train_rows", "group_name"], ascending=[False, True])
        return known & ~sizes.index.isin(ordered.drop_duplicates(["split", "occupation"]).index)

    chosen = pd.Series(True, cells.index)
    for attribute, names in config.protected.items():
        column = cells[f"g{config.attributes.index(attribute)}"]
        present = set(column.dropna())
        gender, renames = is_gender(attribute, present), config.source.values.get(attribute, {})
        wanted = {name: group_of(name, gender, renames) for name in names}
        absent = [name for name, group in wanted.items() if group not in present]
        # A small group may be absent for a week. A name that is nearly another group's is a slip.
        for name in absent:
            if len(absent) == len(wanted) or get_close_matches(fold(name), present - set(wanted.values()), cutoff=0.8):
                raise UsageError(f"protected.{attribute}: {unknown_name('group', name, sorted(present))}")
        chosen &= column.isin(wanted.values())
    return known & sizes.group_name.isin(cells[f"g{config.attributes.index(config.protected_attribute)}"][chosen])
