"""Ranks one input by two models, and finds who enters and leaves each top. It writes nothing to the lake."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from fairrank.columns import APPLICATION, sum_of
from fairrank.lake.memory import MemoryLake
from fairrank.lake.store import Lake
from fairrank.pipeline import score
from fairrank.sources.inputs import Inputs
from fairrank.steps.buckets import bucket_count, by_pool_name
from fairrank.steps.score import tops
from fairrank.trained import TrainedMethod

RUNS = ("first", "second")


class Moves(NamedTuple):
    k: int
    applications: int
    pools: int
    in_top: int
    """How many applications the tops of all pools hold."""
    moved: list[dict[str, Any]]
    """Those who enter or leave, each with their rank `before` and `after`."""


def compare(
    lake: Lake, inputs: Inputs, models: Sequence[TrainedMethod], changes: dict[str, Any], allow_sensitive: bool
) -> Moves:
    """Each model reads the input as `score` would. The top is that of the first model's study."""
    scratch = MemoryLake(inputs.engine)
    for run_id, model in zip(RUNS, models, strict=True):
        score.score(lake, inputs, model, changes, run_id, allow_sensitive, explain="none", into=scratch)
    ranks = [scratch.read("scores", [*APPLICATION, "rank"], run_id=run_id) for run_id in RUNS]

    k = models[0].description.k
    to_pools = partial(by_pool_name, count=bucket_count(ranks[0].count))
    compared = inputs.engine.apply(
        partial(tops.changes, k=k),
        collect=["moved"],
        merge={"counts": sum_of(*tops.COUNTS)},
        first=ranks[0].by(to_pools),
        second=ranks[1].by(to_pools),
    )
    [counts] = compared.records("counts")
    return Moves(k, **counts, moved=compared.records("moved"))
