"""Measures every ranked pool, and notes who reached the top."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays import scaling, states
from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.columns import as_lists, single, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.methods import ORIGINAL
from fairrank.metrics import METRICS, UNSTORED
from fairrank.metrics.base import Grouping, RankedPool
from fairrank.privacy import studies
from fairrank.steps import impact
from fairrank.steps.buckets import Buckets
from fairrank.steps.evaluate import hires, repeats
from fairrank.steps.evaluate.rank import of_occupations
from fairrank.steps.learn.groups import Plan

LABELS = pa.schema(
    {
        **dict.fromkeys(("occupation", "pool", "metric", "attribute", "group_name"), pa.string()),
        **dict.fromkeys(("split", "k", "people"), pa.int32()),
        "withheld": pa.bool_(),
    }
)
"""What a reading is of, and how many people it rests on."""


class TestedPool(NamedTuple):
    """The held-out people of one pool in one split."""

    occupation: str
    name: str
    split: int
    rows: Array
    methods: Array
    """The places, among the configuration's methods, of those that ranked it."""
    ranked: RankedPool


def measure(
    rankings: pa.Table | None,
    people: pa.Table,
    states: pa.Table,
    kinds: Mapping[str, str],
    plan: Plan,
    config: Config,
    buckets: Buckets,
) -> Tables:
    """Sends each pool's `readings` to its occupation, and each application's `outcomes` and `pulls` to its person.

    A reading is one figure of a pool, with a value for each method. `states` are the rows of `model_states`.
    """
    if not rankings:
        return {}
    applications = Applications(people, config.source, kinds)
    shape = (len(people), len(config.k), len(config.methods))
    outcomes = np.full(shape, impact.NOT_COUNTED, np.int8)
    pulls = np.zeros((*shape, len(repeats.FIGURES)), np.float32)
    readings = _Readings(config)
    for pool in _tested_pools(applications, rankings, states, plan, config):
        readings.add(pool)
        for depth, k in enumerate(config.k):
            cells = (pool.rows[:, None], depth, pool.methods)
            if pool.ranked.selects(k):
                # An application counts once: in the first split that holds it out.
                is_new = outcomes[cells] == impact.NOT_COUNTED
                outcomes[cells] = np.where(is_new, (pool.ranked.ranks <= k).T, outcomes[cells])
            pulls[cells] += repeats.pulls(pool.ranked, k)

    person = chance.digests(people["candidate_id"])
    pulls_of_rows = pulls.reshape(len(people), -1)
    pulling = np.flatnonzero(pulls_of_rows.any(axis=1))
    return {
        "readings": buckets.by_occupation(readings.table()),
        "outcomes": impact.outcomes(applications, person, outcomes.reshape(len(people), -1), buckets.narrow_count),
        "pulls": with_columns(
            people.select(["occupation"]).take(pulling),
            person=person[pulling],
            pull=as_lists(pulls_of_rows[pulling]),
            bucket=person[pulling] % buckets.narrow_count,
        ),
        "methods": pa.table({"method": pc.unique(rankings["method"])}),
        **hires.gather(applications, rankings, config, buckets.narrow_count),
    }


class _Readings:
    """Collects the figures of pool after pool."""

    def __init__(self, config: Config) -> None:
        self._attributes = config.source.attributes
        self._method_count = len(config.methods)
        self._labels: list[dict[str, Any]] = []
        self._values: list[Array] = []
        self._methods: list[Array] = []

    def add(self, pool: TestedPool) -> None:
        denominators = studies.denominators(pool.ranked, self._attributes)
        for metric, read in (METRICS | UNSTORED).items():
            for reading in read(pool.ranked):
                people, withheld = denominators[reading.k, reading.attribute if reading.k else None]
                self._labels.append(
                    {
                        "occupation": pool.occupation,
                        "pool": pool.name,
                        "split": pool.split,
                        "metric": metric,
                        "k": reading.k,
                        "attribute": reading.attribute,
                        "group_name": reading.group_name,
                        "people": people,
                        "withheld": withheld,
                    }
                )
                self._values.append(reading.values)
                self._methods.append(pool.methods)

    def table(self) -> pa.Table:
        """The LABELS, and a list of `values`. That of a method which did not rank the pool is null."""
        values = np.zeros((len(self._labels), self._method_count))
        is_absent = np.ones(values.shape, bool)
        reading = np.repeat(np.arange(len(values)), [len(methods) for methods in self._methods])
        method = np.concatenate(self._methods)
        values[reading, method] = np.concatenate(self._values)
        is_absent[reading, method] = False
        return pa.Table.from_pylist(self._labels, LABELS).append_column("values", as_lists(values, is_absent))


class _Places(NamedTuple):
    """What `rankings` says of one split."""

    split: int
    rank: Array
    """Methods × applications. It is 0 where the method did not rank the application."""
    relevance: Array


def _tested_pools(
    applications: Applications, rankings: pa.Table, model_states: pa.Table, plan: Plan, config: Config
) -> Iterator[TestedPool]:
    people = applications.table
    state_of = _scaling_states(of_occupations(model_states, applications))
    pool_sizes = np.bincount(applications.pool)
    # Metrics that sample pairs or break ties go by the order of the rows, so that must not be the input's.
    shuffled = np.argsort(chance.draw(config.seed, "key", people, people["pool"], people["candidate_id"]))
    for places in _places_by_split(applications, rankings, config):
        encoder = states.load(state_of[places.split, None])["encoder"]
        ranked_rows = shuffled[places.rank.max(axis=0)[shuffled] > 0]
        for occupation, rows in applications.by_occupation(ranked_rows).items():
            scaler = states.load(state_of[places.split, occupation])["scaler"]
            features = scaling.scale_features(scaler, applications.features.matrix(rows, encoder))
            for in_pool in segments(applications.pool[rows]):
                pool_rows = rows[in_pool]
                size = int(pool_sizes[applications.pool[pool_rows[0]]])
                yield _tested_pool(applications, pool_rows, size, features[in_pool], places, plan, config)


def _scaling_states(model_states: pa.Table) -> dict[tuple[int, str | None], str]:
    """For each split: its encoder under None, and `original`'s scaler under each occupation."""
    is_scaler = (pc.field("part") == "preprocessor") & (pc.field("method") == ORIGINAL)
    rows = model_states.filter((pc.field("part") == "encoder") | is_scaler).to_pylist()
    return {(row["split"], row["occupation"]): row["state"] for row in rows}


def _places_by_split(applications: Applications, rankings: pa.Table, config: Config) -> Iterator[_Places]:
    application = applications.find(rankings)
    method = pc.index_in(rankings["method"], pa.array([method.name for method in config.methods])).to_numpy()
    splits = rankings["split"].to_numpy()
    ranks = single(rankings["rank"]).to_numpy()
    relevances = single(rankings["relevance"]).to_numpy()
    for rows in segments(splits):
        rank = np.zeros((len(config.methods), len(applications)), np.int32)
        rank[method[rows], application[rows]] = ranks[rows]
        relevance = np.zeros(len(applications))
        relevance[application[rows]] = relevances[rows]
        yield _Places(int(splits[rows[0]]), rank, relevance)


def _tested_pool(
    applications: Applications, rows: Array, size: int, features: Array, places: _Places, plan: Plan, config: Config
) -> TestedPool:
    """`rows` are the held-out ones among the pool's `size`."""
    occupation = applications.occupations[applications.occupation[rows[0]]]
    methods = np.flatnonzero(places.rank[:, rows[0]])
    method_names = [config.methods[place].name for place in methods]
    others = 0 if config.source.paper_protocol else size - len(rows)
    ranks = places.rank[np.ix_(methods, rows)]
    if not others and ranks.max() != len(rows):
        ranks = ranks.argsort(axis=1).argsort(axis=1) + 1  # Erasure leaves gaps in stored ranks.
    protected = None
    if protected_groups := plan.protected[occupation]:
        is_protected = applications.protected(rows, config.protected_attribute, protected_groups)
        protected = Grouping(config.protected_attribute, is_protected, ("others", ", ".join(protected_groups)))
    ranked = RankedPool(
        ranks=ranks,
        relevance=places.relevance[rows],
        features=features,
        groupings=tuple(groups._replace(codes=groups.codes[rows]) for groups in applications.groupings.values()),
        protected=protected,
        original=method_names.index(ORIGINAL) if ORIGINAL in method_names else None,
        ks=config.k,
        equal_target=config.target == "equal",
        others=others,
        tier=applications.tier[rows] if config.source.requires else None,
    )
    name = applications.pool_names[applications.pool_name[rows[0]]]
    return TestedPool(occupation, name, places.split, rows, methods, ranked)
