"""Applying stored models to the pools of one occupation. `rank` and `score` share it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank.arrays import scaling
from fairrank.arrays.segments import places, segments
from fairrank.arrays.types import Array, State
from fairrank.config import Config
from fairrank.methods import Method
from fairrank.stages import states
from fairrank.stages.columns import Features, encode, groupings, protected_flags, seeded

RERANK_OUTCOMES = ("moved", "idle", "unmet")
MODEL_FIELDS = ("part", "method", "split", "occupation", "status", "reason", "state")
Model = dict[str, State]
"""The states `scaler`, `preprocessor` and `ranker`."""


class Models:
    """The rows of `models` for one split."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._rows = {(row["part"], row["method"], row["occupation"]): row for row in rows}
        self._pooled = {
            key: states.load(row["state"]) for key, row in self._rows.items() if key[2] is None and row["state"]
        }

    def row(self, part: str, method: str, occupation: str | None) -> Mapping[str, Any]:
        return self._rows.get((part, method, occupation), {})

    def pooled(self, part: str, method: str) -> Model | None:
        return self._pooled.get((part, method, None))

    def of(self, method: str, occupation: str) -> Model | None:
        """None if either part was skipped."""
        first, own = (self.row(part, method, occupation).get("state") for part in ("preprocessor", "ranker"))
        ranker = states.load(own) if own else self.pooled("ranker", method)
        return states.load(first) | ranker if first and ranker else None


def pooled_models(models: DataFrame) -> list[dict[str, Any]]:
    return models.where(F.col("occupation").isNull()).select(*MODEL_FIELDS).toArrow().to_pylist()


def with_tie_breaks(rows: DataFrame, config: Config) -> DataFrame:
    return rows.withColumn("tie", seeded(config, "ties", "split", "candidate_id"))


@dataclass(frozen=True)
class Ranked:
    rank: Array
    predicted: Array
    outcome: Array | None = None
    """For each row, its pool's index into RERANK_OUTCOMES."""


class Applicants:
    """The rows of one unit of work."""

    def __init__(self, rows: pa.Table, kinds: Mapping[str, str], config: Config) -> None:
        self._config, self._features = config, Features(rows, kinds)
        self._pool = encode(rows["pool"])[0]
        self._groups = groupings(rows, config) if "g0" in rows.column_names else []
        codes, names = encode(rows["occupation"])
        by_tie = np.argsort(rows["tie"].to_numpy())
        self.occupations = {names[codes[by_tie[own[0]]]]: by_tie[own] for own in segments(codes[by_tie])}
        """Each occupation's row numbers, in the order that breaks ties."""

    def rank(self, rows: Array, method: Method, model: Model) -> Ranked:
        """The blind part of a method: it reads features and nothing else."""
        features = scaling.scale_features(model["scaler"], self._features.matrix(rows, model["scaler"]))
        if method.preprocessor:
            features = method.preprocessor.transform(model["preprocessor"], features)
        predicted = method.ranker.predict(model["ranker"], features)
        return Ranked(places(self._pool[rows], predicted), predicted)

    def rerank(self, rows: Array, method: Method, blind: Ranked, protected: frozenset[str]) -> Ranked:
        if method.reranker is None:
            return blind
        protection = self._groups[self._config.attributes.index(self._config.protected_attribute)]
        flags, groups = (
            protected_flags(protection.codes[rows], protection.names, protected),
            self._groups[-1].codes[rows],
        )
        rank, outcome = np.empty_like(blind.rank), np.empty(len(rows), dtype=np.int8)
        for pool in segments(self._pool[rows]):
            result = method.reranker.rerank(-blind.rank[pool], groups[pool], flags[pool], max(self._config.k))
            rank[pool[result.order]] = np.arange(1, len(pool) + 1)
            idle = np.array_equal(rank[pool], blind.rank[pool])
            outcome[pool] = RERANK_OUTCOMES.index("unmet" if not result.met else "idle" if idle else "moved")
        return Ranked(rank, blind.predicted, outcome)
