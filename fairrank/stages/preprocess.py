"""Scales each occupation's training sample and fits the pre-processors to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairrank.arrays import scaling
from fairrank.arrays.group_model import group_auc
from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.segments import places, segments
from fairrank.arrays.types import UNKNOWN, Array, Fit, State, TrainingSet
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.methods import ORIGINAL, Method
from fairrank.preprocessors import CifRank
from fairrank.rankers import Shuffle
from fairrank.stages import outputs
from fairrank.stages.columns import (
    APPLICATION,
    Features,
    encode,
    feature_columns,
    group_columns,
    groupings,
    in_splits,
    protected_flags,
    seeded,
)
from fairrank.stages.states import model_row
from fairrank.stages.units import Plan, Units, spread

TABLES = ("models", "causal_effects", "training_examples")
MOST_LEVELS = 20
LEAST_LEVEL_PEOPLE = 5
"""A rarer category is not learnt: it says little, and would put one person's words into an open table."""
LEAST_EXAMPLES = 10
POOL_PIECE = 25
"""A pooled ranker's sample takes this many from one pool before the next, so that it holds pairs."""


def preprocess(
    candidates: DataFrame, people: DataFrame, splits: DataFrame, plan: Plan, kinds: Mapping[str, str], config: Config
) -> DataFrame:
    """The rows of all TABLES, for each learner."""
    details = candidates.select(*APPLICATION, "score", *feature_columns(kinds))
    sample = in_splits(splits, "sampled", config, details, people.select(*APPLICATION, *group_columns(config)))
    sample = sample.withColumns(
        {"pool_order": seeded(config, "order"), "order": seeded(config, "order", "split", "candidate_id")}
    )
    most = config.sampling.occupation_rows
    units = Units({name: min(size, most) for name, size in plan.sizes.items()}, rows=max(most, 100_000))
    work = _Work(config, dict(kinds), plan, _levels(sample, kinds))
    grouped = spread(units.of_pools(sample), units.count * (config.splits.count + 1), "split", "unit").groupBy(
        "split", "unit"
    )
    return grouped.applyInPandas(lambda rows: work.fit_unit(rows), outputs.ddl(outputs.wide_columns(*TABLES)))


def _levels(sample: DataFrame, kinds: Mapping[str, str]) -> dict[int, dict[int, list[str]]]:
    """For each split and categorical feature, the commonest values in training. All occupations share them."""
    cells = [
        F.struct(F.lit(i).alias("feature"), F.col(f"f{i}").alias("level"))
        for i, kind in enumerate(kinds.values())
        if kind == "category"
    ]
    levels: dict[int, dict[int, list[str]]] = {}
    if cells:
        counts = sample.select("split", "candidate_id", F.inline(F.array(*cells))).dropna()
        counts = counts.groupBy("split", "feature", "level").agg(F.count_distinct("candidate_id").alias("count"))
        place = F.row_number().over(Window.partitionBy("split", "feature").orderBy(F.desc("count"), "level"))
        common = (
            counts.where(F.col("count") >= LEAST_LEVEL_PEOPLE)
            .withColumn("place", place)
            .where(F.col("place") <= MOST_LEVELS)
        )
        for row in sorted(common.collect(), key=lambda row: row.level):
            levels.setdefault(row.split, {}).setdefault(row.feature, []).append(row.level)
    return levels


@dataclass(frozen=True)
class _Occupation:
    name: str
    people: pd.DataFrame
    unscaled: Array
    scaler: State
    rows: TrainingSet
    obstacle: str | None


@dataclass(frozen=True)
class _Work:
    config: Config
    kinds: dict[str, str]
    plan: Plan
    levels: dict[int, dict[int, list[str]]]

    def fit_unit(self, sample: pd.DataFrame) -> pd.DataFrame:
        split = int(sample.split.iloc[0])
        occupations = list(self._occupations(sample.sort_values(["pool_order", "order"], ignore_index=True), split))
        records: list[dict[str, Any]] = []
        examples = []
        for method in self.config.learners:
            able = [o for o in occupations if o.obstacle is None]
            fitted = iter(
                method.preprocessor.fit([o.rows for o in able]) if method.preprocessor else [Fit()] * len(able)
            )
            for occupation in occupations:
                fit = Fit.skipped(occupation.obstacle) if occupation.obstacle else next(fitted)
                key = {"method": method.name, "split": split, "occupation": occupation.name}
                records += [key | record for record in self._records(method, occupation, fit, split)]
                if fit.status != "skipped" and not isinstance(method.ranker, Shuffle):
                    examples.append(key | self._examples(method, occupation, fit))
                if split == 0 and method.name == ORIGINAL:
                    examples.append(key | self._fallback_examples(occupation))
        return outputs.wide_frame([pd.DataFrame(records), _stacked(examples)], outputs.wide_columns(*TABLES))

    def _occupations(self, sample: pd.DataFrame, split: int) -> Iterator[_Occupation]:
        config, table = self.config, pa.Table.from_pandas(sample)
        features, groups = Features(table, self.kinds), groupings(table, config)
        protection = groups[config.attributes.index(config.protected_attribute)]
        learnt = self.levels.get(split, {})
        levels = {
            f"levels_{i}": np.array(learnt.get(i, []), dtype=str)
            for i, kind in enumerate(self.kinds.values())
            if kind == "category"
        }
        people = sample[["candidate_id", "pool", "score"]].assign(group_name=sample[f"g{len(groups) - 1}"])
        reference = config.reference_group and fold(config.reference_group)
        codes, names = encode(table["occupation"])
        scores, pools = sample.score.to_numpy(), sample.pool_order.to_numpy()
        for rows in sorted(segments(codes), key=lambda rows: fold(names[codes[rows[0]]])):
            name, unscaled = names[codes[rows[0]]], features.matrix(rows, levels)
            scaler = scaling.fit_scaler(unscaled, scores[rows], config.clip, config.threshold)
            scaler |= levels | {"columns": np.array(features.names(levels))}
            protected = self.plan.protected.get((split, name), frozenset())
            training = TrainingSet(
                features=scaling.scale_features(scaler, unscaled),
                score=scaling.scale_score(scaler, scores[rows]),
                pool=np.unique(pools[rows], return_inverse=True)[1],
                group=groups[-1].codes[rows],
                protected=protected_flags(protection.codes[rows], protection.names, protected),
                seed=derive_seed(config.seed, split, fold(name)),
                group_names=groups[-1].names,
                feature_names=features.names(levels),
                threshold=scaling.scaled_threshold(scaler),
                reference=reference,
            )
            obstacle = self.plan.skipped.get(name)
            if obstacle is None and scaler["score"][1] == 0:
                obstacle = "all its training scores are equal"
            if obstacle is None and not scaler["span"].any():
                obstacle = "no feature varies in its training rows"
            yield _Occupation(name, people.iloc[rows], unscaled, scaler, training, obstacle)

    def _records(self, method: Method, occupation: _Occupation, fit: Fit, split: int) -> Iterator[dict[str, Any]]:
        rows, state = occupation.rows, fit.state
        model = model_row("preprocessor", fit, len(rows), scaler=occupation.scaler)
        if split == 0 and method.name == ORIGINAL and fit.status != "skipped":
            model["group_auc"], model["group_auc_margin"] = group_auc(rows.features, rows.protected, rows.seed) or (
                None,
                None,
            )
        yield model
        if isinstance(method.preprocessor, CifRank) and fit.status != "skipped":
            span = occupation.scaler["score"][1]
            for g, group in enumerate(state["groups"]):
                mediated = [
                    (rows.feature_names[j], effect)
                    for j, effect in zip(state["mediators"], state["indirect"][g], strict=True)
                ]
                for mediator, indirect in mediated or [(None, 0.0)]:
                    yield {
                        "table": "causal_effects",
                        "group_name": str(group),
                        "reference_group": str(state["reference"]),
                        "mediator": mediator,
                        "direct_effect": span * state["direct"][g],
                        "indirect_effect": span * indirect,
                        "total_effect": span * state["total"][g],
                        "score_range": span,
                    }

    def _examples(self, method: Method, occupation: _Occupation, fit: Fit) -> dict[str, Any]:
        rows = occupation.rows
        chosen = np.arange(len(rows)) if method.ranker.per_occupation else self._quota(rows, len(self.plan.studied))
        before = rows.take(chosen)
        after = method.preprocessor.prepare(fit.state, before) if method.preprocessor else before
        return _example_columns(
            occupation, chosen, "ranker", (before.features, after.features), (before.score, after.score), rows.threshold
        )

    def _fallback_examples(self, occupation: _Occupation) -> dict[str, Any]:
        chosen = self._quota(occupation.rows, len(self.plan.sizes))
        features, score = occupation.unscaled[chosen], occupation.people.score.to_numpy()[chosen]
        return _example_columns(occupation, chosen, "fallback", (features, features), (score, score), -np.inf)

    def _quota(self, rows: TrainingSet, occupations: int) -> Array:
        """This occupation's equal part of a pooled ranker's sample."""
        piece = (places(rows.pool, np.zeros(len(rows))) - 1) // POOL_PIECE
        return np.argsort(piece, kind="stable")[: max(LEAST_EXAMPLES, self.config.sampling.ranker_rows // occupations)]


def _example_columns(
    occupation: _Occupation,
    chosen: Array,
    part: str,
    features: tuple[Array, Array],
    scores: tuple[Array, Array],
    threshold: float,
) -> dict[str, Any]:
    flags = occupation.rows.protected[chosen]
    return {
        "table": "training_examples",
        "part": part,
        **{name: occupation.people[name].to_numpy()[chosen] for name in ("candidate_id", "pool", "group_name")},
        "protected": np.where(flags == UNKNOWN, None, flags == 1),
        "features_before": np.fromiter(features[0], object),
        "features_after": np.fromiter(features[1], object),
        "score_before": scores[0],
        "score_after": scores[1],
        "threshold": threshold if np.isfinite(threshold) else None,
    }


def _stacked(pieces: list[dict[str, Any]]) -> pd.DataFrame:
    """One frame from pieces whose values are arrays, or scalars that hold for the whole piece."""
    sizes = [len(piece["candidate_id"]) for piece in pieces]
    return pd.DataFrame(
        {
            name: np.concatenate([piece[name] for piece in pieces])
            if isinstance(value, np.ndarray)
            else np.repeat(np.array([piece[name] for piece in pieces], dtype=object), sizes)
            for name, value in (pieces[0] if pieces else {}).items()
        }
    )
