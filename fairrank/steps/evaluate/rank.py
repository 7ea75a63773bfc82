"""Ranks the held-out rows of each split by every method."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.types import Array
from fairrank.columns import stacked, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.trained import Description, TrainedMethod


def rank_held_out(
    candidates: pa.Table | None,
    splits: pa.Table | None,
    states: pa.Table | None,
    texts: pa.Table | None,
    descriptions: Sequence[Description],
    config: Config,
    attributes: pa.Table | None = None,
) -> Tables:
    """`attributes` are needed only by methods with a re-ranker."""
    if candidates is None or splits is None or states is None:
        return {}
    people, learnt = (
        Applications.judged(candidates, config.source, descriptions[0].kinds, attributes, texts),
        defaultdict(list),
    )
    for row in states.to_pylist():
        learnt[row["split"], row["method"]].append(row)
    tests = splits.filter(pc.field("held_out"))
    test_rows, test_splits = people.find(tests), tests["split"].to_numpy()
    rankings: list[pa.Table] = []
    for split in np.unique(test_splits).tolist():
        held = np.zeros(len(people), bool)
        held[test_rows[test_splits == split]] = True
        # `score` ranks whole pools, and the top 10 of a slice is a far wider top. So everyone is ranked, and only
        # the places of the held-out are kept.
        ranked = held if config.source.paper_protocol else np.isin(people.pool, people.pool[held])
        models = [
            TrainedMethod(own, [*learnt[split, None], *learnt[split, own.learner]], split) for own in descriptions
        ]
        rankings += _rankings(people, people.by_occupation(np.flatnonzero(ranked)), held, models)
    return {"rankings": stacked(rankings)}


def _rankings(
    people: Applications, occupations: dict[str, Array], held: Array, models: list[TrainedMethod]
) -> Iterator[pa.Table]:
    pieces: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    scores = people.table["score"].to_numpy()
    for occupation, rows in occupations.items():
        # Methods that differ in their re-ranker alone share one blind ranking.
        shared: dict[str, Any] = {}
        for model in models:
            if (learner := model.description.learner) not in shared:
                parts = model.parts(occupation)
                shared[learner] = parts and (
                    parts,
                    model.order(people, rows, parts),
                    scaling.relevance(parts["scaler"], scores[rows]),
                )
            if shared[learner]:
                parts, blind, relevance = shared[learner]
                final = model.rerank(people, rows, parts, blind)
                columns = (
                    rows,
                    final.rank,
                    final.predicted,
                    relevance,
                    *([] if final.rerank is None else [final.rerank]),
                )
                pieces[model.method.name].append(tuple(column[held[rows]] for column in columns))
    for name, own in pieces.items():
        rows, rank, predicted, relevance, *outcomes = map(np.concatenate, zip(*own, strict=True))
        yield with_columns(
            people.named(rows),
            method=name,
            split=np.int32(models[0].split),
            rank=rank,
            predicted_score=pa.array(predicted, mask=np.isinf(predicted)),
            relevance=relevance,
            rerank=pa.array(outcomes[0], pa.string()) if outcomes else pa.nulls(len(rows), pa.string()),
        )
