"""Measures every ranked pool, and notes who reached the top."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays import scaling, states
from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.columns import as_lists, combined, single
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.methods import ORIGINAL
from fairrank.metrics import METRICS, UNSTORED, utility
from fairrank.metrics.base import Grouping, RankedPool
from fairrank.privacy import studies
from fairrank.steps import impact
from fairrank.steps.buckets import Buckets
from fairrank.steps.learn.groups import Plan

LABELS = pa.schema(
    {
        **dict.fromkeys(("occupation", "pool", "metric", "attribute", "group_name"), pa.string()),
        **dict.fromkeys(("split", "k", "people"), pa.int32()),
        "withheld": pa.bool_(),
    }
)


def measure(
    rankings: pa.Table | None,
    candidates: pa.Table,
    attributes: pa.Table,
    scalers: pa.Table,
    kinds: Mapping[str, str],
    plan: Plan,
    config: Config,
    buckets: Buckets,
) -> Tables:
    """`readings` has a row for each figure of a pool, with a value for each method. `outcomes` counts people."""
    if rankings is None:
        return {}
    people, methods = Applications.judged(candidates, config.source, kinds, attributes), len(config.methods)
    labels: list[tuple[Any, ...]] = []
    values, ranked_by = [], []
    outcome = np.full((len(people), len(config.k), methods), impact.NOT_COUNTED, np.int8)
    pull = np.zeros((len(people), len(config.k), methods, 2), np.float32)
    for split, present, rows, pool in _pools(people, rankings, scalers, plan, config):
        name = people.occupations[people.occupation[rows[0]]], people.pool_names[people.pool_name[rows[0]]]
        too_few = studies.too_few(pool, config.source.attributes)
        for metric, function in (*METRICS.items(), *UNSTORED.items()):
            for reading in function(pool):
                where = reading.attribute, reading.group_name, split, reading.k
                labels.append((*name, metric, *where, *too_few[reading.k, reading.attribute if reading.k else None]))
                values.append(reading.values)
                ranked_by.append(present)
        for depth, k in enumerate(pool.ks):
            at = rows[:, None], depth, present
            if pool.selects(k):
                # An application counts once: in the first split that holds it out.
                outcome[at] = np.where(outcome[at] == impact.NOT_COUNTED, (pool.ranks <= k).T, outcome[at])
            pull[at] += _pulls(pool, k)

    matrix, absent = np.zeros((len(labels), methods)), np.ones((len(labels), methods), bool)
    cells = np.repeat(np.arange(len(labels)), list(map(len, ranked_by))), np.concatenate(ranked_by)
    matrix[cells], absent[cells] = np.concatenate(values), False
    readings = pa.table(list(zip(*labels, strict=True)), LABELS).append_column("values", as_lists(matrix, absent))
    person, moved = chance.digests(people.table["candidate_id"]), np.flatnonzero(pull.any(axis=(1, 2, 3)))
    pulls = {"person": person[moved], "occupation": people.table["occupation"].take(moved)}
    pulls |= {"pull": as_lists(pull.reshape(len(people), -1)[moved]), "bucket": person[moved] % buckets.count}
    return {
        "readings": buckets.by_occupation(readings),
        "outcomes": impact.outcomes(people, person, outcome.reshape(len(people), -1), buckets.count),
        "pulls": pa.table(pulls),
        "methods": pa.table({"method": pc.unique(rankings["method"])}),
    }


def _pools(
    people: Applications, rankings: pa.Table, scalers: pa.Table, plan: Plan, config: Config
) -> Iterator[tuple[int, Array, Array, RankedPool]]:
    """The split, the methods that ranked the pool, its held-out people's row numbers, and the pool itself."""
    names, table, sizes = [method.name for method in config.methods], people.table, np.bincount(people.pool)
    learnt = {(row["split"], row["occupation"]): row["state"] for row in scalers.to_pylist()}
    shuffled = np.argsort(chance.draw(config.seed, "key", table, table["pool"], table["candidate_id"]))
    person, splits = people.find(rankings), rankings["split"].to_numpy()
    method = pc.index_in(rankings["method"], pa.array(names)).to_numpy()
    ranks, relevances = (single(rankings[name]).to_numpy() for name in ("rank", "relevance"))
    for own in segments(splits):
        split, rank, relevance = (
            int(splits[own[0]]),
            np.zeros((len(names), len(people)), np.int32),
            np.zeros(len(people)),
        )
        rank[method[own], person[own]], relevance[person[own]] = ranks[own], relevances[own]
        encoder = states.load(learnt[split, None])["encoder"]
        for name, rows in people.by_occupation(shuffled[rank.max(axis=0)[shuffled] > 0]).items():
            scaler = states.load(learnt[split, name])["scaler"]
            scaled = scaling.scale_features(scaler, people.features.matrix(rows, encoder))
            flags = people.protected(rows, config.protected_attribute, plan.protected[name])
            who = ("others", ", ".join(plan.protected[name]))
            for inside in segments(people.pool[rows]):
                at = rows[inside]
                present = np.flatnonzero(rank[:, at[0]])
                others = 0 if config.source.paper_protocol else int(sizes[people.pool[at[0]]]) - len(at)
                found = rank[np.ix_(present, at)]
                pool = RankedPool(
                    # Erasure leaves gaps in stored ranks.
                    ranks=found if others or found.max() == len(at) else found.argsort(axis=1).argsort(axis=1) + 1,
                    relevance=relevance[at],
                    features=scaled[inside],
                    groupings=tuple(own._replace(codes=own.codes[at]) for own in people.groupings.values()),
                    protected=Grouping(config.protected_attribute, flags[inside], who) if who[1] else None,
                    original=present.tolist().index(names.index(ORIGINAL))
                    if names.index(ORIGINAL) in present
                    else None,
                    ks=config.k,
                    equal_target=config.target == "equal",
                    others=others,
                )
                yield split, present, at, pool


def _pulls(pool: RankedPool, k: int) -> Array:
    """People × methods × 2: what each person adds to a method's change in NDCG, and in the protected share."""
    pulls = np.zeros((pool.size, len(pool.ranks), 2))
    if pool.original is not None:
        depth = pool.depth(k)
        seen = np.append(utility.discounts(depth), 0)[np.minimum(pool.order, depth + 1) - 1]
        change = seen - seen[pool.original]
        usual = np.abs(change) @ pool.relevance / np.maximum(np.abs(change).sum(axis=1), 1e-12)
        pulls[..., 0] = np.nan_to_num(change * (pool.relevance - usual[:, None]) / utility.ideal(pool, depth)).T
        if pool.protected is not None:
            top, inside = (pool.ranks <= k).astype(int), pool.protected.codes == 1
            pulls[..., 1] = ((top - top[pool.original]) * (inside - inside.mean())).T
    return pulls


def repeats(pulls: pa.Table) -> pa.Table:
    """Sums of squared pulls: by application, by person within an occupation, and by person.

    Their ratios say how much a person's applications move together.
    """
    person = np.unique(pulls["person"].to_numpy(), return_inverse=True)[1]
    units = (
        np.arange(len(pulls)),
        combined(person, single(pulls["occupation"]).dictionary_encode().indices.to_numpy()),
        person,
    )
    columns = single(pulls["pull"]).flatten().to_numpy().reshape(len(pulls), -1).T
    return pa.table({"squares": [[[(np.bincount(unit, own) ** 2).sum() for own in columns] for unit in units]]})
