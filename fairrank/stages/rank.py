"""Ranks each split's held-out rows by every method."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from fairrank.arrays import scaling
from fairrank.config import Config
from fairrank.stages.columns import APPLICATION, feature_columns, group_columns, in_splits
from fairrank.stages.ranking import MODEL_FIELDS, RERANK_OUTCOMES, Applicants, Models, pooled_models, with_tie_breaks
from fairrank.stages.units import Plan, Units, spread

SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in APPLICATION),
        ("split", pa.int32()),
        ("method", pa.string()),
        ("rank", pa.int32()),
        ("predicted_score", pa.float64()),
        ("relevance", pa.float64()),
        ("rerank", pa.string()),
    ]
)


def rank(
    candidates: DataFrame,
    people: DataFrame | None,
    splits: DataFrame,
    models: DataFrame,
    plan: Plan,
    kinds: Mapping[str, str],
    config: Config,
) -> DataFrame:
    """`people` is needed only by methods with a re-ranker."""
    details = [candidates.select(*APPLICATION, "score", *feature_columns(kinds))]
    if people is not None:
        details.append(people.select(*APPLICATION, *group_columns(config)))
    rows = with_tie_breaks(in_splits(splits, "held_out", config, *details), config)
    models = models.where(F.col("method").isin([method.name for method in config.learners]) & (F.col("split") > 0))
    pooled = pooled_models(models)

    def rank_unit(rows: pa.Table, own_models: pa.Table) -> pa.Table:
        if len(rows) == 0:
            return SCHEMA.empty_table()
        split = rows["split"][0].as_py()
        stored = Models([*own_models.to_pylist(), *(row for row in pooled if row["split"] == split)])
        return _rank_unit(rows, split, stored, plan, kinds, config)

    units = Units(plan.studied)
    left, right = (
        spread(side, units.count * config.splits.count, "split", "unit").groupBy("split", "unit")
        for side in (units.of_pools(rows), units.of_occupations(models.select(*MODEL_FIELDS)))
    )
    return left.cogroup(right).applyInArrow(rank_unit, from_arrow_schema(SCHEMA))


def _rank_unit(
    table: pa.Table, split: int, models: Models, plan: Plan, kinds: Mapping[str, str], config: Config
) -> pa.Table:
    applicants, scores = Applicants(table, kinds, config), table["score"].to_numpy()
    pieces: dict[str, list[tuple[np.ndarray, ...]]] = {method.name: [] for method in config.methods}
    learner_of = {method.name: config.learner(method) for method in config.methods}
    learners = config.learners
    for occupation, rows in applicants.occupations.items():
        protected = plan.protected.get((split, occupation), frozenset())
        for learner in learners:
            if (model := models.of(learner.name, occupation)) is None:
                continue
            blind, relevance = applicants.rank(rows, learner, model), scaling.relevance(model["scaler"], scores[rows])
            for method in config.methods:
                if learner_of[method.name] == learner.name:
                    ranked = applicants.rerank(rows, method, blind, protected)
                    outcome = np.full(len(rows), -1) if ranked.outcome is None else ranked.outcome
                    pieces[method.name].append((rows, ranked.rank, ranked.predicted, relevance, outcome))

    keys, tables = table.select([*APPLICATION, "split"]).combine_chunks(), [SCHEMA.empty_table()]
    for name, own in pieces.items():
        if own:
            rows, ranks, predicted, relevance, outcome = map(np.concatenate, zip(*own, strict=True))
            rerank = pa.array(RERANK_OUTCOMES).take(pa.array(outcome, mask=outcome < 0))
            tables.append(
                pa.table(
                    [*keys.take(rows).columns, pa.repeat(name, len(rows)), ranks, predicted, relevance, rerank], SCHEMA
                )
            )
    return pa.concat_tables(tables)
