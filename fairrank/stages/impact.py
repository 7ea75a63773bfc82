"""Impact ratios, for a method's top k and for real outcomes."""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank.config import Config
from fairrank.errors import InputError, place
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import impact_ratios as ratios_of
from fairrank.progress import say
from fairrank.stages import outputs
from fairrank.stages.columns import intersection

COLUMNS = outputs.wide_columns("impact_ratios")
STRAY_SHARE = 0.1
"""An outcome with so few values besides 0 and 1 is more likely a yes or no with slips than a score."""
LEAST_APPLICANTS = 5
"""A smaller occupation counts only overall: its own rows would give away a person's group and outcome."""


def impact_ratios(counts: DataFrame) -> DataFrame:
    """From applicants and selected by subject, k, occupation, attribute and group_name: by occupation and overall."""
    scopes = counts.withColumn("occupation", F.explode(F.array("occupation", F.lit(None))))
    totals = scopes.groupBy("subject", "k", "occupation", "attribute", "group_name").agg(
        F.sum("applicants").alias("applicants"), F.sum("selected").alias("selected")
    )

    def of_subject(rows: pd.DataFrame) -> pd.DataFrame:
        groups: dict[str | None, dict[str, tuple[int, int]]] = {}
        for row in rows.itertuples():
            groups.setdefault(row.occupation, {})[row.group_name] = row.applicants, row.selected
        key = rows.iloc[0][["subject", "k", "attribute"]].to_dict()
        records = [
            key | {"occupation": name} | impact._asdict()
            for name, own in groups.items()
            if name is None or sum(applicants for applicants, _ in own.values()) >= LEAST_APPLICANTS
            for impact in ratios_of(own)
        ]
        return outputs.wide_frame([pd.DataFrame(records)], COLUMNS)

    return totals.groupBy("subject", "k", "attribute").applyInPandas(of_subject, outputs.ddl(COLUMNS))


def outcome_counts(rows: DataFrame, config: Config) -> DataFrame:
    """From parsed rows whose `score` is the outcome: 0 or 1, or a number that selects above its median."""
    selected = F.col("score") > _cut(rows, str(config.source.score))
    groups = [F.col(f"g{i}") for i in range(len(config.source.sensitive))]
    groups += [intersection(len(groups))] if len(groups) > 1 else []
    named = [
        F.struct(F.lit(attribute).alias("attribute"), F.coalesce(group, F.lit(UNKNOWN_NAME)).alias("group_name"))
        for attribute, group in zip(config.attributes, groups, strict=True)
    ]
    return rows.select(
        F.lit(config.source.score).alias("subject"),
        F.lit(None).cast("int").alias("k"),
        "occupation",
        F.inline(F.array(*named)),
        F.lit(1).alias("applicants"),
        selected.cast("int").alias("selected"),
    )


def _cut(rows: DataFrame, column: str) -> float:
    """The outcome above which someone counts as selected."""
    other = F.when(~F.col("score").isin(0, 1), F.struct("source_file", "row_number"))
    count, others, first, highest = rows.select(F.count("*"), F.count(other), F.min(other), F.max("score")).collect()[0]
    if count == 0:
        raise InputError("No row has a readable outcome")
    if others == 0:
        return 0
    if others <= count * STRAY_SHARE:
        raise InputError(
            f"{place(*first)}: the outcome {column!r} is 0 or 1 in all but {others:,} of {count:,} rows, "
            "and this is the first of those. Make them 0, 1 or blank."
        )
    if (median := lower_median(rows, count)) == highest:
        raise InputError(f"Nobody's outcome {column!r} is above its median, so nobody is selected. Code it as 0 or 1.")
    say(f"  {column} is not 0 or 1, so selected means above its median")
    return median


def lower_median(rows: DataFrame, count: int) -> float:
    """Exact. Spark's sketch only brackets it, so that few values reach the driver.

    No score lies between the two middle ones, so above the lower of them is above the median.
    """
    slack = min(0.5, 0.002 + 2 / count)
    low, high = rows.approxQuantile("score", [0.5 - slack, 0.5 + slack], 0.001)
    seen = rows.where(F.col("score") < low).count()
    for value, times in (
        rows.where(F.col("score").between(low, high)).groupBy("score").count().orderBy("score").collect()
    ):
        seen += times
        if 2 * seen >= count:
            return value
    raise AssertionError("the sketch missed its guarantee")
