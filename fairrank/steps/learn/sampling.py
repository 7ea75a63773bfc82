"""Which training rows the fits read, where an occupation has more than a fit can hold.

Two samples are drawn, and the fits get both:

- The representative sample takes pools in a random order, without regard to the judgements. Whatever describes the
  applicants, or estimates who would be shortlisted, reads only this one.
- The learning sample is larger, and takes the rows that teach most. A ranker learns from pairs in one pool that were
  judged differently, so it needs every rare hire and only some of the many who were rejected. As in a matched
  case-control study, a `case` is a row without its pool's commonest judgement, and the others are `controls`.
"""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.columns import combined, encode, stacked, with_columns
from fairrank.config import Config
from fairrank.steps.learn import pool_order
from fairrank.steps.learn.judgements import Judgements
from fairrank.steps.people import in_split

ROWS_OF_A_POOL = 500
"""A sample takes at most so many rows from one pool, or more if the occupation has few pools."""
PLANS = pa.schema(
    {"occupation": pa.string(), "split": pa.int64(), "controls_a_case": pa.float64()}
    | {"representative_rows_a_pool": pa.int64(), "learning_rows_a_pool": pa.int64()}
    | pool_order.end_columns("representative")
    | pool_order.end_columns("learning")
)
"""For each sample: the last pool that it takes, and the most rows that it takes from one."""


def learning_rows(config: Config, occupations: int) -> int:
    """About how many rows an occupation's learning sample may hold."""
    if config.source.paper_protocol:
        return 0
    if config.fits_each_occupation:
        return config.sampling.learning_rows
    # A ranker that serves all occupations reads an equal part of each.
    return pooled_learning_rows(config) // occupations


def pooled_learning_rows(config: Config) -> int:
    """How many of the rows that teach most a pooled ranker reads, from all occupations together."""
    if config.source.paper_protocol:
        return 0
    if any(method.ranker.learns and not method.ranker.per_occupation for method in config.learners):
        return config.sampling.learning_rows
    # It is only a start for the occupations' own rankers, and their fallback.
    return min(config.sampling.learning_rows, config.sampling.ranker_rows)


def training_pools(applications: Applications, config: Config) -> pa.Table:
    """A row for each pool and each split that trains on it, with its `cases` and `controls` and its `draw`."""
    judgements = Judgements(applications.pool, applications.table["score"].to_numpy())
    tables = []
    for split in range(config.splits.count + 1):
        pools = _counted(applications, judgements, split, config.seed).pools
        tables.append(with_columns(pools, split=split).filter(_sizes(pools) > 0))
    return stacked(tables)


def plan_samples(pools: pa.Table, config: Config, occupations: int) -> pa.Table:
    """The rows of PLANS, from all `training_pools` of some occupations. `occupations` counts those of the study."""
    pools = pool_order.in_order(pools)
    most_learning_rows = learning_rows(config, occupations)
    plans = []
    for rows in segments(combined(encode(pools["occupation"])[0], pools["split"].to_numpy())):
        plans.append(_plan(pools.take(rows), config.sampling.occupation_rows, most_learning_rows))
    return pa.Table.from_pylist(plans, PLANS)


def with_samples(applications: Applications, plans: pa.Table, config: Config) -> pa.Table:
    """The applications' table, with the bits `representative` and `sampled`."""
    people = applications.table
    pool = applications.pool
    judgements = Judgements(applications.pool, applications.table["score"].to_numpy())
    pool_draws = chance.draw(config.seed, "sample", applications.pools)
    representative = np.zeros(len(people), np.int64)
    sampled = np.zeros(len(people), np.int64)
    for split in range(config.splits.count + 1):
        is_trained = _teaches(applications, split)
        counted = _counted(applications, judgements, split, config.seed)
        rates = _rates(counted.pools, pool_order.plans_for(counted.pools, plans, split))
        representative_rate = rates.representative[pool] * is_trained
        learning_rate = np.where(counted.is_case, rates.cases[pool], rates.controls[pool]) * is_trained

        # One number decides both samples, so that they overlap as far as they can.
        luck = np.zeros(len(people))
        rows = np.flatnonzero((representative_rate % 1 > 0) | (learning_rate % 1 > 0))
        luck[rows] = chance.uniform(chance.extend(pool_draws[pool[rows]], split, people["candidate_id"].take(rows)))
        representative[luck < representative_rate] |= 1 << split
        sampled[luck < np.maximum(representative_rate, learning_rate)] |= 1 << split
    return with_columns(people, sampled=sampled, representative=representative)


def _teaches(applications: Applications, split: int) -> Array:
    return in_split(applications.table, "trained", split) & ~applications.fails


class _Counted(NamedTuple):
    pools: pa.Table
    is_case: Array
    """For each row."""


def _counted(applications: Applications, judgements: Judgements, split: int, seed: int) -> _Counted:
    """Counts each pool's cases and controls. Only training rows count, so a held-out judgement changes no sample."""
    pools = applications.pools
    is_trained = _teaches(applications, split)
    is_control = judgements.controls(is_trained)
    cases = np.bincount(applications.pool[is_trained & ~is_control], minlength=len(pools))
    controls = np.bincount(applications.pool[is_trained & is_control], minlength=len(pools))
    pools = with_columns(pools, cases=cases, controls=controls, draw=pool_order.draws(pools, seed, split))
    return _Counted(pools, is_case=~is_control)


def _plan(pools: pa.Table, most_representative_rows: int, most_learning_rows: int) -> dict[str, Any]:
    """For the pools of one occupation and split, which are in order."""
    plan = {name: pools[name][0].as_py() for name in ("occupation", "split")}
    rows_a_pool = max(min(most_representative_rows, ROWS_OF_A_POOL), ceil(most_representative_rows / len(pools)))
    plan["representative_rows_a_pool"] = rows_a_pool
    last = _last_pool(_sizes(pools), rows_a_pool, most_representative_rows)
    plan |= pool_order.end("representative", pools, last)

    cases = pools["cases"].to_numpy()
    if not (most_learning_rows and cases.any()):
        return plan
    if _sizes(pools)[cases > 0].sum() <= most_learning_rows:
        controls_a_case = float(most_learning_rows)  # More than any pool has.
    else:
        controls_a_case = max(1.0, most_learning_rows / cases.sum() - 1)
    wanted_rows = cases + _wanted_controls(pools, controls_a_case)
    rows_a_pool = max(min(most_learning_rows, ROWS_OF_A_POOL), _even_share(wanted_rows, most_learning_rows))
    plan |= {"controls_a_case": controls_a_case, "learning_rows_a_pool": rows_a_pool}
    return plan | pool_order.end("learning", pools, _last_pool(wanted_rows, rows_a_pool, most_learning_rows))


def _last_pool(sizes: Array, rows_a_pool: int, most_rows: int) -> int:
    """The place of the pool with which a sample becomes full, or of the very last."""
    rows_so_far = np.cumsum(np.minimum(sizes, rows_a_pool))
    return min(int(np.searchsorted(rows_so_far, most_rows)), len(sizes) - 1)


def _even_share(sizes: Array, most_rows: int) -> int:
    """The most rows that each pool may give, if all of them together are to give no more than `most_rows`."""
    sizes = np.sort(sizes)
    rows_of_smaller_pools = np.cumsum(sizes) - sizes
    shares = (most_rows - rows_of_smaller_pools) / np.arange(len(sizes), 0, -1)
    return ceil(shares.max())


class _Rates(NamedTuple):
    """For each pool, the chance of a training row to be in the representative sample, and in the learning sample."""

    representative: Array
    cases: Array
    controls: Array


def _rates(pools: pa.Table, pool_plans: pa.Table) -> _Rates:
    def share_taken(sample: str, sizes: Array) -> Array:
        is_taken = pool_order.compared(pools, pool_plans, sample) <= 0
        rows_a_pool = pool_plans[f"{sample}_rows_a_pool"].fill_null(0).to_numpy()
        return is_taken * np.minimum(sizes, rows_a_pool) / np.maximum(sizes, 1)

    wanted_controls = _wanted_controls(pools, pool_plans["controls_a_case"].fill_null(0).to_numpy())
    case_rate = share_taken("learning", pools["cases"].to_numpy() + wanted_controls)
    control_rate = case_rate * wanted_controls / np.maximum(pools["controls"].to_numpy(), 1)
    return _Rates(share_taken("representative", _sizes(pools)), case_rate, control_rate)


def _wanted_controls(pools: pa.Table, controls_a_case: Array | float) -> Array:
    return np.minimum(pools["controls"].to_numpy(), controls_a_case * pools["cases"].to_numpy())


def _sizes(pools: pa.Table) -> Array:
    return pools["cases"].to_numpy() + pools["controls"].to_numpy()
