"""Ranks the held-out rows of each split by every method."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.types import Array
from fairrank.columns import stacked, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.steps.evaluate.gap_sources import GapSums
from fairrank.steps.people import in_split
from fairrank.trained import Description, Parts, Ranking, TrainedMethod


class _Blind(NamedTuple):
    """One occupation's ranking before any re-ranker. Methods that differ in their re-ranker alone share it."""

    parts: Parts
    ranking: Ranking
    relevance: Array


class _Ranked(NamedTuple):
    """Held-out rows, as one method ranked them."""

    rows: Array
    rank: Array
    predicted: Array
    relevance: Array
    rerank: Array


def rank_held_out(
    people: pa.Table | None, states: pa.Table | None, descriptions: Sequence[Description], config: Config
) -> Tables:
    """Makes `rankings`, and the sums of `gap_sources`.

    `states` are rows of `model_states`, for these people's occupations at least.
    """
    if people is None or states is None:
        return {}
    gap_sums = GapSums(Applications(people, config.source, {}))
    if all(method.reranker is None for method in config.methods):
        people = people.drop_columns("attributes")
    applications = Applications(people, config.source, descriptions[0].kinds)
    states_of = defaultdict(list)
    for row in of_occupations(states, applications).to_pylist():
        states_of[row["split"], row["method"]].append(row)

    rankings: list[pa.Table] = []
    for split in range(1, config.splits.count + 1):
        is_held = in_split(people, "held_out", split)
        # `score` ranks whole pools, and the top 10 of a slice is a far wider top. So everyone is ranked, and only
        # the places of the held-out are kept.
        is_ranked = is_held if config.source.paper_protocol else np.isin(applications.pool, applications.pool[is_held])
        models = [
            TrainedMethod(description, [*states_of[split, None], *states_of[split, description.learner]], split)
            for description in descriptions
        ]
        rankings += _rankings(applications, np.flatnonzero(is_ranked), is_held, models, gap_sums)
    return {"rankings": stacked(rankings), **gap_sums.tables()}


def of_occupations(states: pa.Table, applications: Applications) -> pa.Table:
    """The rows of `model_states` that these people's occupations have, or share with all others."""
    occupation = pc.field("occupation")
    return states.filter(occupation.is_null() | occupation.isin(applications.occupations))


def _rankings(
    applications: Applications, ranked_rows: Array, is_held: Array, models: list[TrainedMethod], gap_sums: GapSums
) -> Iterator[pa.Table]:
    """A table for each method, in one split."""
    by_method: dict[str, list[_Ranked]] = defaultdict(list)
    for occupation, rows in applications.by_occupation(ranked_rows).items():
        kept = is_held[rows]
        by_learner: dict[str, _Blind | None] = {}
        for model in models:
            learner = model.description.learner
            if learner not in by_learner:
                by_learner[learner] = _blind(model, applications, occupation, rows)
            blind = by_learner[learner]
            if blind is None:
                continue
            if model.method.ranker.explains and model.method.reranker is None:
                gap_sums.add(model, blind.parts, applications, rows, kept)
            final = model.rerank(applications, rows, blind.parts, blind.ranking)
            rerank = np.empty(0, object) if final.rerank is None else final.rerank[kept]
            ranked = _Ranked(rows[kept], final.rank[kept], final.predicted[kept], blind.relevance[kept], rerank)
            by_method[model.method.name].append(ranked)

    for method, of_occupation in by_method.items():
        ranked = _Ranked(*map(np.concatenate, zip(*of_occupation, strict=True)))
        yield with_columns(
            applications.named(ranked.rows),
            method=method,
            split=np.int32(models[0].split),
            rank=ranked.rank,
            predicted_score=pa.array(ranked.predicted, mask=np.isinf(ranked.predicted)),
            relevance=ranked.relevance,
            rerank=pa.array(ranked.rerank, pa.string()) if len(ranked.rerank) else pa.scalar(None, pa.string()),
        )


def _blind(model: TrainedMethod, applications: Applications, occupation: str, rows: Array) -> _Blind | None:
    """None if the method has no fit for this occupation."""
    parts = model.parts(occupation)
    if parts is None:
        return None
    scores = applications.table["score"].to_numpy()[rows]
    return _Blind(parts, model.order(applications, rows, parts), scaling.relevance(parts["scaler"], scores))
