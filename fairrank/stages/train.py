"""Trains the rankers: one across occupations for each learner and split, or one in each occupation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank.arrays import scaling
from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import UNKNOWN, Fit, TrainingSet
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.methods import ORIGINAL
from fairrank.rankers import Auto, Shuffle
from fairrank.rankers.auto import Choice
from fairrank.stages import outputs, states
from fairrank.stages.columns import seeded
from fairrank.stages.units import Plan, Units, spread

TABLES = ("models", "choices")


def train_pooled(examples: DataFrame, config: Config) -> DataFrame:
    """The pooled rankers, and the fallback for occupations that `score` has no model for."""
    names = [method.name for method in config.learners if not method.ranker.per_occupation]
    own = _ordered(examples.where(F.col("method").isin(names) | (F.col("part") == "fallback")), config)
    keys = ("part", "method", "split")
    grouped = spread(own, len(names) * (config.splits.count + 1), *keys).groupBy(*keys)
    return grouped.applyInPandas(
        lambda rows: _Work(config).fit_pooled(rows), outputs.ddl(outputs.wide_columns(*TABLES))
    )


def train_per_occupation(examples: DataFrame, pooled: DataFrame, plan: Plan, config: Config) -> DataFrame | None:
    """None if no method asks for it. `pooled` is read now, because `auto` starts from `original`."""
    names = [method.name for method in config.learners if method.ranker.per_occupation]
    if not names:
        return None
    originals = (
        pooled.where((F.col("method") == ORIGINAL) & (F.col("part") == "ranker")).select("split", "state").collect()
    )
    most = config.sampling.occupation_rows
    units = Units({name: min(size, most) for name, size in plan.studied.items()}, rows=max(most, 10_000))
    own = units.of_pools(_ordered(examples.where(F.col("method").isin(names) & (F.col("part") == "ranker")), config))
    keys = ("method", "split", "unit")
    grouped = spread(own, len(names) * (config.splits.count + 1) * units.count, *keys).groupBy(*keys)
    work = _Work(config, {row.split: row.state for row in originals})
    return grouped.applyInPandas(lambda rows: work.fit_each(rows), outputs.ddl(outputs.wide_columns(*TABLES)))


def control_models(config: Config) -> list[dict[str, Any]]:
    """A shuffle learns nothing, so it has no examples to be grouped by."""
    return [
        {"method": method.name, "split": split} | states.model_row("ranker", Fit(), 0)
        for method in config.methods
        if isinstance(method.ranker, Shuffle) and not method.ranker.per_occupation
        for split in range(config.splits.count + 1)
    ]


def _ordered(examples: DataFrame, config: Config) -> DataFrame:
    return examples.select(
        *("part", "method", "split", "occupation", "pool", "protected", "features_after", "score_after", "threshold"),
        seeded(config, "order").alias("pool_order"),
        seeded(config, "order", "split", "candidate_id").alias("order"),
    )


@dataclass(frozen=True)
class _Work:
    config: Config
    originals: Mapping[int, str | None] = field(default_factory=dict)

    def fit_pooled(self, examples: pd.DataFrame) -> pd.DataFrame:
        part, name, split = examples.part.iloc[0], examples.method.iloc[0], int(examples.split.iloc[0])
        # One seed for all methods of a split, so that they differ by their data and not by luck.
        rows = _training_set(examples, derive_seed(self.config.seed, split))
        parts = {}
        if part == "fallback":
            parts["scaler"] = scaling.fit_scaler(rows.features, rows.score, self.config.clip, None)
            rows = replace(rows, features=scaling.scale_features(parts["scaler"], rows.features))
        fit = self.config.method(name).ranker.fit(rows)
        row = {"method": name, "split": split} | states.model_row(part, fit, len(rows), **parts)
        return outputs.wide_frame([pd.DataFrame([row])], outputs.wide_columns(*TABLES))

    def fit_each(self, examples: pd.DataFrame) -> pd.DataFrame:
        name, split = examples.method.iloc[0], int(examples.split.iloc[0])
        ranker, records = self.config.method(name).ranker, []
        for occupation, own in examples.groupby("occupation"):
            key = {"method": name, "split": split, "occupation": occupation}
            rows = _training_set(own, derive_seed(self.config.seed, split, fold(occupation)))
            rows = replace(rows, threshold=own.threshold.astype(float).fillna(-np.inf).iloc[0])
            if not isinstance(ranker, Auto):
                fit = ranker.fit(rows)
            elif original := self.originals.get(split):
                fit, choices = ranker.improve(states.load(original)["ranker"], rows, self.config.k[0])
                records += [key | choice for choice in _choice_rows(choices, ranker.budget)]
            else:
                fit = Fit.skipped("original could not be trained")
            records.append(key | states.model_row("ranker", fit, len(rows)))
        return outputs.wide_frame([pd.DataFrame(records)], outputs.wide_columns(*TABLES))


def _training_set(examples: pd.DataFrame, seed: int) -> TrainingSet:
    examples = examples.sort_values(["pool_order", "order"])
    protected = examples.protected.astype(float).fillna(UNKNOWN).to_numpy(dtype=int)
    return TrainingSet(
        features=np.array(examples.features_after.tolist(), dtype=float),
        # Occupations have their own thresholds, so each row is held to its own.
        score=np.fmax(examples.score_after.to_numpy(), examples.threshold.to_numpy(dtype=float)),
        pool=np.unique(examples.pool_order, return_inverse=True)[1],
        group=protected,
        protected=protected,
        seed=seed,
    )


def _choice_rows(choices: list[Choice], budget: float) -> Iterator[dict[str, Any]]:
    for choice in choices:
        trial = choice.trial
        yield {
            "table": "choices",
            "budget": choice.budget,
            "applied": choice.budget == budget,
            "chosen": trial.name if trial else ORIGINAL,
            "strength": trial.strength if trial else 0.0,
            "reason": choice.reason,
            "gap_before": choice.gap_before,
            "gap_after": trial and trial.gap,
            "gap_p": choice.gap_p,
            "gain_p": trial and trial.gain_p,
            "expected_cost": trial.cost if trial else 0.0,
        }
