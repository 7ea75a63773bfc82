"""Ranks new applicants with the models of split 0."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.errors import UsageError
from fairrank.methods import ORIGINAL, Method
from fairrank.stages import states
from fairrank.stages.columns import APPLICATION, intersection
from fairrank.stages.ranking import MODEL_FIELDS, Applicants, Model, Models, with_tie_breaks
from fairrank.stages.units import Plan, Units, check_pool_size, spread

KEYS = [*APPLICATION, "source_file", "row_number"]
SCHEMA = pa.schema(
    [
        *((name, pa.int64() if name == "row_number" else pa.string()) for name in KEYS),
        ("rank", pa.int32()),
        ("predicted_score", pa.float64()),
        ("ranked_by", pa.string()),
        ("fallback", pa.string()),
    ]
)


def score(
    rows: DataFrame, models: DataFrame, plan: Plan | None, method: Method, kinds: Mapping[str, str], config: Config
) -> DataFrame:
    """`rows` are parsed and valid. They hold groups, and `plan` is given, only for a method with a re-ranker."""
    pools = (
        rows.groupBy("occupation", "pool").count().groupBy("occupation").agg(F.sum("count"), F.max("count")).collect()
    )
    check_pool_size(max((largest for _, _, largest in pools), default=0))
    sizes = {name: size for name, size, _ in pools}
    models = models.where((F.col("split") == 0) & F.col("method").isin(method.name, ORIGINAL)).select(*MODEL_FIELDS)
    # One query for the pooled rows and the occupations' names, without the states of all occupations.
    brief = models.withColumn("state", F.when(F.col("occupation").isNull(), F.col("state"))).toArrow().to_pylist()
    pooled = [row for row in brief if row["occupation"] is None]
    own = models.where(F.col("method") == method.name)
    trained = {fold(row["occupation"]): row["occupation"] for row in brief if row["occupation"]}
    as_trained = {name: trained[fold(name)] for name in sizes if fold(name) in trained}
    fallback = _fallback(pooled, models, kinds)

    def score_unit(table: pa.Table, own_models: pa.Table) -> pa.Table:
        stored = Models([*own_models.to_pylist(), *pooled])
        pieces: list[tuple[Any, ...]] = []
        applicants = Applicants(table, kinds, config)
        for occupation, people in applicants.occupations.items():
            model, why_not = stored.of(method.name, occupation), _why_not(stored, method.name, occupation)
            if model and not why_not:
                protected = plan.protected.get((0, as_trained[occupation]), frozenset()) if plan else frozenset()
                ranked = applicants.rerank(people, method, applicants.rank(people, method, model), protected)
            elif fallback:
                ranked = applicants.rank(people, config.method(ORIGINAL), fallback)
            else:
                raise UsageError(
                    "Some occupations have no model, and the run could train no pooled one to fall back on"
                )
            pieces.append((people, ranked.rank, ranked.predicted, np.full(len(people), len(pieces)), [why_not]))
        if not pieces:
            return SCHEMA.empty_table()
        people, ranks, predicted, piece, reasons = map(np.concatenate, zip(*pieces, strict=True))
        ranked_by = pa.array([ORIGINAL if reason else method.name for reason in reasons]).take(piece)
        why = pa.array(reasons.tolist(), pa.string()).take(piece)
        return pa.table([*table.select(KEYS).take(people).columns, ranks, predicted, ranked_by, why], SCHEMA)

    # The models take the new file's spelling of each occupation.
    spellings = pa.table(
        [list(as_trained.values()), list(as_trained)], pa.schema({"occupation": pa.string(), "spelt": pa.string()})
    )
    own = own.join(F.broadcast(rows.sparkSession.createDataFrame(spellings)), "occupation").withColumn(
        "occupation", F.col("spelt")
    )
    used = [name for name in rows.columns if name in KEYS or name[1:].isdigit()]
    rows = rows.select(*used)
    if method.reranker and len(config.attributes) > 1:
        rows = rows.withColumn(f"g{len(config.attributes) - 1}", intersection(len(config.source.sensitive)))
    units = Units(sizes)
    left, right = (
        spread(side, units.count, "unit").groupBy("unit")
        for side in (
            units.of_pools(with_tie_breaks(rows.withColumn("split", F.lit(0)), config)),
            units.of_occupations(own),
        )
    )
    return left.cogroup(right).applyInArrow(score_unit, from_arrow_schema(SCHEMA))


def _fallback(pooled: list[dict[str, Any]], models: DataFrame, kinds: Mapping[str, str]) -> Model | None:
    model = Models(pooled).pooled("fallback", ORIGINAL)
    if model and "category" in kinds.values():
        # Every occupation of a split has the same category columns, and the fallback was trained on those.
        scalers = models.where((F.col("part") == "preprocessor") & F.col("state").isNotNull()).select("state").take(1)
        if not scalers:
            return None
        model["scaler"] = states.load(scalers[0].state)["scaler"] | model["scaler"]
    return model


def _why_not(models: Models, method: str, occupation: str) -> str | None:
    first = models.row("preprocessor", method, occupation)
    if not first:
        return "the occupation is new"
    # A collapsed fit is a lottery. The study ranks by it to show that, and real applicants should not be.
    for row in (first, models.row("ranker", method, occupation) or models.row("ranker", method, None)):
        if row.get("status") != "fitted":
            return f"{row.get('status', 'skipped')}: {row.get('reason', 'no ranker was trained')}"
    return None
