"""Who is held out. That follows from dates and seeded hashes alone.

Split 0 holds nobody out: its models are the ones that rank new people.
"""

from collections.abc import Sequence
from math import floor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.segments import places, segments
from fairrank.arrays.types import Array
from fairrank.columns import APPLICATION, combined, encode, firsts, stacked, summed, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.errors import InputError
from fairrank.metrics.intervals import LEAST_POOLS, LEAST_SPLITS
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.buckets import Buckets, by_key, check_pool_size
from fairrank.steps.learn import pool_order, sampling
from fairrank.steps.people import in_split, split_rows

LEAST_GROUP = 4
MOST_TESTED = 2 / 3
"""With dates, the earliest third is only ever trained on."""
TOO_FEW = f"it has no two known groups of at least {LEAST_GROUP} people"
GROUP = ["occupation", "attribute", "group"]
PLANS = pa.schema(
    {"occupation": pa.string(), "split": pa.int64(), "whole_pools": pa.bool_(), "wraps": pa.bool_()}
    | pool_order.end_columns("first")
    | pool_order.end_columns("last")
)
"""How an occupation is split. Without dates, the whole pools from `first` to `last` are held out. Where that
stretch `wraps`, it goes past the end of the order and on from its start."""


class Sides(NamedTuple):
    """A mask over rows or pools for each side that is not trained on."""

    tested: Array
    later: Array
    """Those that come after the tested period, and so take no part."""


def count_pools(people: pa.Table, config: Config, buckets: Buckets) -> Tables:
    """Sends the size of each pool and group to where all of an occupation meets, and counts the rows of each day."""
    applications = Applications(people, config.source, {})
    pools = _pools(applications)
    of_attributes = [
        with_columns(people.select(["occupation"]), attribute=name, group=applications.groups[name], size=1)
        for name in config.source.sensitive
    ]
    groups = summed(stacked(of_attributes), GROUP)
    days = None
    if config.source.date:
        # Without requisitions, each application has its own place in time.
        day = pools["opened"].to_numpy()[applications.pool] if config.source.pool else _days(applications)
        days = pa.table(np.unique(day, return_counts=True), ["day", "rows"])
    return {
        "pools": by_key(pools, pools["occupation"], buckets.narrow_count),
        "groups": by_key(groups, groups["occupation"], buckets.narrow_count),
        "days": days,
    }


def cutoff_days(days: pa.Table, config: Config) -> list[float]:
    """The first day of each split's tested period, and then infinity. It is empty if the input has no dates.

    A split trains on all that came before its period. `days` has the number of `rows` on each `day`.
    """
    if not len(days):
        return []
    if len(days) < 2:
        raise InputError(
            f"Every pool opened on one day by {config.source.date!r}, so none is later; leave source.date out"
        )
    days = days.sort_by("day")
    rows = days["rows"].to_numpy()
    share_before = (np.cumsum(rows) - rows / 2) / rows.sum()
    splits = config.splits
    tested_share = min(splits.count * splits.test_share, max(splits.test_share, MOST_TESTED))
    starts = 1 - tested_share + tested_share * np.arange(splits.count) / splits.count
    first_days = np.searchsorted(share_before, starts).clip(1, len(days) - 1)
    return [*days["day"].to_numpy()[first_days], np.inf]


def plan_splits(pools: pa.Table, groups: pa.Table, cutoffs: Sequence[float], config: Config) -> Tables:
    """Decides for each occupation whether it is studied, and whether whole pools or a part of each are held out."""
    check_pool_size(pc.max(pools["size"]).as_py())
    studied = _with_two_groups(groups)
    pools = pool_order.in_order(with_columns(pools, draw=pool_order.draws(pools, config.seed, 1)))
    occupation, names = encode(pools["occupation"])
    occupations = []
    plans: list[dict[str, Any]] = []
    for name, rows in zip(names, segments(occupation), strict=True):
        its_pools = pools.slice(rows[0], len(rows))
        whole_pools = _holds_out_whole_pools(its_pools, cutoffs, config)
        occupations.append(
            {
                "occupation": name,
                "whole_pools": whole_pools,
                "skipped": None if name in studied else TOO_FEW,
                "tiny_pools": pc.min(its_pools["size"]).as_py() < LEAST_PEOPLE,
            }
        )
        for split in range(1, config.splits.count + 1) if name in studied else ():
            plan = {"occupation": name, "split": split, "whole_pools": whole_pools}
            if whole_pools and not cutoffs:
                turns = _held_turns(len(its_pools), split, config)
                plan |= pool_order.end("first", its_pools, turns[0]) | pool_order.end("last", its_pools, turns[-1])
                plan["wraps"] = bool(turns[-1] < turns[0])
            plans.append(plan)
    return {"occupations": pa.Table.from_pylist(occupations), "plans": pa.Table.from_pylist(plans, PLANS)}


def assign_sides(
    people: pa.Table, plans: pa.Table, cutoffs: Sequence[float], config: Config, buckets: Buckets
) -> Tables:
    """Gives each row its bits `held_out` and `trained`.

    `appearances` go to meet each person's other applications, and `training_pools` the other pools of their occupation.
    """
    applications = Applications(people, config.source, {})
    pools = _pools(applications)
    pools = with_columns(pools, draw=pool_order.draws(pools, config.seed, 1))
    tested = np.zeros(len(people), np.int64)
    trained = np.ones(len(people), np.int64)  # Split 0 trains on everyone.
    for split in range(1, config.splits.count + 1):
        pool_plans = pool_order.plans_for(pools, plans, split)
        is_studied = pool_plans["whole_pools"].is_valid().to_numpy()
        is_whole = pool_plans["whole_pools"].fill_null(False).to_numpy()
        is_divided = is_studied & ~is_whole
        pool_sides = _sides_of_pools(pools, pool_plans, cutoffs, split)
        is_training_pool = is_whole & ~pool_sides.tested & ~pool_sides.later
        is_tested = (is_whole & pool_sides.tested)[applications.pool]
        is_trained = is_training_pool[applications.pool]

        divided_rows = np.flatnonzero(is_divided[applications.pool])
        if len(divided_rows):
            row_sides = _sides_of_rows(applications, divided_rows, cutoffs, split, config)
            is_tested[divided_rows] = row_sides.tested
            is_trained[divided_rows] = ~row_sides.tested & ~row_sides.later
        tested[is_tested] |= 1 << split
        trained[is_trained] |= 1 << split

    # Whoever fails a knock-out was rejected for that, and teaches nothing. Split 0 still counts them, as applicants.
    only_split_0 = 1 << 0
    trained[applications.fails] = only_split_0
    people = with_columns(people, held_out=tested, trained=trained)
    training_pools = sampling.training_pools(applications.with_table(people), config)
    return {
        "people": people,
        "appearances": _appearances(people, buckets) if config.source.id else None,
        "training_pools": by_key(training_pools, training_pools["occupation"], buckets.narrow_count),
    }


def cross_check(
    appearances: pa.Table | None, training_pools: pa.Table | None, config: Config, occupations: int
) -> Tables:
    """What no pool's bucket can settle alone: who is `barred` from training, and how large each sample may be."""
    return {
        "barred": None if appearances is None else _tested_elsewhere(appearances),
        "sample_plans": None if training_pools is None else sampling.plan_samples(training_pools, config, occupations),
    }


def _tested_elsewhere(appearances: pa.Table) -> pa.Table:
    """Finds each person who would be on both sides of a split, and sends the splits that test them to their pools."""
    person = np.unique(appearances["person"].to_numpy(), return_inverse=True)[1]
    tested_anywhere = np.zeros(len(appearances), np.int64)
    np.bitwise_or.at(tested_anywhere, person, appearances["held_out"].to_numpy())
    tested = tested_anywhere[person]
    barred = pa.table({"person": appearances["person"], "held_out": tested, "bucket": appearances["home_bucket"]})
    return barred.filter(tested & appearances["trained"].to_numpy() != 0)


def settle_sides(people: pa.Table, barred: pa.Table | None, sample_plans: pa.Table, config: Config) -> Tables:
    """Draws the samples, and takes whoever a split tests out of its training rows.

    Besides `people` and `splits`, it counts each group on each side (`cells`), and the people who are in no
    measured top k (`unseen`).
    """
    applications = Applications(people, config.source, {})
    people = sampling.with_samples(applications, sample_plans, config)
    if barred is not None:
        person = pa.array(chance.digests(people["candidate_id"]))
        tested = barred["held_out"].take(pc.index_in(person, barred["person"].combine_chunks())).fill_null(0).to_numpy()
        sides = {side: people[side].to_numpy() & ~tested for side in ("trained", "sampled", "representative")}
        people = with_columns(people, **sides)
    applications = applications.with_table(people)
    return {
        "people": people,
        "splits": split_rows(applications, config.splits.count),
        "cells": _cell_sizes(applications, config),
        "unseen": _unseen(applications, config),
    }


def _pools(applications: Applications) -> pa.Table:
    """Each pool's name, its size, and the day of its first application."""
    opened = np.full(applications.pool.max() + 1, np.inf)
    np.minimum.at(opened, applications.pool, _days(applications))
    return with_columns(applications.pools, size=np.bincount(applications.pool), opened=opened)


def _days(applications: Applications) -> Array:
    if not applications.source.date:
        return np.zeros(len(applications))
    return np.floor(applications.table["date"].to_numpy())


def _with_two_groups(groups: pa.Table) -> set[str]:
    """The occupations in which some attribute has two known groups that are large enough to compare."""
    large_groups = summed(groups.drop_null(), GROUP).filter(pc.field("size") >= LEAST_GROUP)
    counts = large_groups.group_by(["occupation", "attribute"]).aggregate([([], "count_all")])
    return set(counts.filter(pc.field("count_all") >= 2)["occupation"].to_pylist())


def _holds_out_whole_pools(pools: pa.Table, cutoffs: Sequence[float], config: Config) -> bool:
    """Whole pools are the truer test, unless so few would be tested that splitting each gives the better interval."""
    if len(pools) < LEAST_POOLS:
        return False
    is_tested = np.zeros(len(pools), bool)
    for split in range(1, config.splits.count + 1):
        if cutoffs:
            is_tested |= _sides_in_time(pools["opened"].to_numpy(), cutoffs, split).tested
        else:
            is_tested[_held_turns(len(pools), split, config)] = True
    if config.splits.count < LEAST_SPLITS:
        return bool(is_tested.any())  # Split pools would get no interval either.
    # A pool of k or fewer has no group figures. That is no reason to split where such pools are the rule.
    sizes = pools["size"].to_numpy()
    is_large = sizes > config.k[0]
    if 2 * sizes[is_large].sum() > sizes.sum():
        is_tested &= is_large
    return bool(is_tested.sum() >= LEAST_POOLS)


def _held_turns(pool_count: int, split: int, config: Config) -> Array:
    """The places, in the occupation's order, of the pools that a split holds out.

    Each split goes on where the last one ended, so that every pool is tested before any is tested twice.
    """
    held_count = max(1, min(floor(pool_count * config.splits.test_share + 0.5), pool_count - 1))
    return ((split - 1) * held_count + np.arange(held_count)) % pool_count


def _sides_of_pools(pools: pa.Table, pool_plans: pa.Table, cutoffs: Sequence[float], split: int) -> Sides:
    """For the pools of occupations that hold whole pools out."""
    if cutoffs:
        return _sides_in_time(pools["opened"].to_numpy(), cutoffs, split)
    from_first = pool_order.compared(pools, pool_plans, "first") >= 0
    up_to_last = pool_order.compared(pools, pool_plans, "last") <= 0
    wraps = pool_plans["wraps"].fill_null(False).to_numpy()
    return Sides(np.where(wraps, from_first | up_to_last, from_first & up_to_last), later=np.zeros(len(pools), bool))


def _sides_of_rows(
    applications: Applications, rows: Array, cutoffs: Sequence[float], split: int, config: Config
) -> Sides:
    """For the rows of pools that are divided. Without dates, each group of a pool has the same share held out."""
    if cutoffs:
        return _sides_in_time(_days(applications)[rows], cutoffs, split)
    keys = applications.table.select(APPLICATION).take(rows)
    stratum = combined(applications.pool[rows], _cells(applications)[rows])
    attributes = dict.fromkeys([*config.source.sensitive, applications.finest.attribute])
    groups = [applications.groups[name].take(rows) for name in attributes]
    # A stratum's share is rounded up or down by chance, so that a group of one is sometimes tested too.
    rounding = chance.uniform(chance.draw(config.seed, "rounding", keys, split, *groups))
    held_count = np.floor(np.bincount(stratum)[stratum] * config.splits.test_share + rounding)
    draws = chance.draw(config.seed, "hold out", keys, split, keys["candidate_id"])
    place = places(stratum, np.zeros(len(rows)), lambda tied: draws[tied])
    return Sides(place <= held_count, later=np.zeros(len(rows), bool))


def _sides_in_time(days: Array, cutoffs: Sequence[float], split: int) -> Sides:
    later = days >= cutoffs[split]
    return Sides((days >= cutoffs[split - 1]) & ~later, later)


def _appearances(people: pa.Table, buckets: Buckets) -> pa.Table:
    person = chance.digests(people["candidate_id"])
    return with_columns(
        people.select(["held_out", "trained"]),
        person=person,
        home_bucket=buckets.of_pools(people),
        bucket=person % buckets.narrow_count,
    )


def _cells(applications: Applications) -> Array:
    """A code for each occupation's people who are in the same group under every attribute."""
    groups = (applications.groupings[name].codes for name in applications.source.sensitive)
    return combined(applications.occupation, *groups)


def _cell_sizes(applications: Applications, config: Config) -> pa.Table:
    people = applications.table
    cell = _cells(applications)
    groups = {f"group of {name}": group for name, group in applications.groups.items()}
    cells = with_columns(people.select(["occupation"]), **groups).take(firsts(cell))
    sizes = []
    for split in range(config.splits.count + 1):
        train_rows = np.bincount(cell[in_split(people, "trained", split)], minlength=len(cells))
        test_rows = np.bincount(cell[in_split(people, "held_out", split)], minlength=len(cells))
        of_split = with_columns(cells, split=split, train_rows=train_rows, test_rows=test_rows)
        sizes.append(of_split.filter(train_rows + test_rows > 0))
    return stacked(sizes)


def _unseen(applications: Applications, config: Config) -> pa.Table:
    """For each occupation and k, how many applications are never tested, or are in a pool of k or fewer."""
    is_never_tested = applications.table["held_out"].to_numpy() == 0
    pool_size = np.bincount(applications.pool)[applications.pool]
    occupations = pa.table({"occupation": applications.occupations})
    return stacked(
        with_columns(occupations, k=k, rows=np.bincount(applications.occupation, is_never_tested | (pool_size <= k)))
        for k in config.k
    )
