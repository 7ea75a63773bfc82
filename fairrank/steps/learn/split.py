"""Who is held out, and which training rows the fits read. Both follow from dates and seeded hashes alone.

The side that each row is on travels as three sets of bits, with a bit for each split.
"""

from collections.abc import Sequence
from math import ceil, floor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.segments import places, segments
from fairrank.arrays.types import Array
from fairrank.columns import APPLICATION, combined, encode, firsts, joined, records, stacked, summed, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.errors import InputError
from fairrank.metrics.intervals import LEAST_POOLS, LEAST_SPLITS
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.buckets import Buckets, check_pool_size

LEAST_GROUP = 4
SAMPLE_OF_A_POOL = 500
"""An occupation's sample is spread over pools in pieces of this size, or larger ones if it has few pools."""
MOST_TESTED = 2 / 3
"""With dates, the earliest third is only ever trained on."""
TOO_FEW = f"it has no two known groups of at least {LEAST_GROUP} people"
POOL = ["occupation", "pool"]


def count(attributes: pa.Table | None, config: Config, buckets: Buckets, candidates: pa.Table | None = None) -> Tables:
    """The size of each pool and group, sent to where all of an occupation meets. `candidates` give the dates."""
    if attributes is None:
        return {}
    people, names = Applications(attributes, config.source, {}), attributes.select(POOL)
    groups = (
        with_columns(names, attribute=name, group=people.groups[name], size=1) for name in config.source.sensitive
    )
    pools = with_columns(
        names.take(firsts(people.pool)), size=np.bincount(people.pool), opened=_opened(people, candidates)
    )
    return {
        "pools": buckets.by_occupation(pools),
        "groups": buckets.by_occupation(
            summed(stacked(groups).drop_columns("pool"), ["occupation", "attribute", "group"])
        ),
        # Without requisitions, each application has its own place in time.
        "days": candidates
        and _days(pools["opened"].to_numpy()[people.pool] if config.source.pool else _dates(people, candidates)),
    }


def cutoffs(days: pa.Table, config: Config) -> list[float]:
    """Split s trains on what came before the sth, and tests what came from then until the next."""
    if not len(days):
        return []
    days, (count, share) = summed(days, ["day"]).sort_by("day"), (config.splits.count, config.splits.test_share)
    tested, day, rows = min(count * share, max(share, MOST_TESTED)), days["day"].to_numpy(), days["rows"].to_numpy()
    if len(day) < 2:
        raise InputError(
            f"Every pool opened on one day by {config.source.date!r}, so none is later; leave source.date out"
        )
    before = (np.cumsum(rows) - rows / 2) / rows.sum()
    return [*day[np.searchsorted(before, 1 - tested + tested * np.arange(count) / count).clip(1, len(day) - 1)], np.inf]


def plan_pools(pools: pa.Table, groups: pa.Table, cuts: Sequence[float], config: Config, buckets: Buckets) -> Tables:
    """For each pool and split: whether it is held out whole, and what share of its training rows is sampled."""
    pools = pools.sort_by("pool")
    sizes, opened = pools["size"].to_numpy(), pools["opened"].to_numpy()
    check_pool_size(int(sizes.max()))
    large = summed(groups.drop_null(), ["occupation", "attribute", "group"]).filter(pc.field("size") >= LEAST_GROUP)
    known = large.group_by(["occupation", "attribute"]).aggregate([([], "count_all")])
    studied = set(known.filter(pc.field("count_all") >= 2)["occupation"].to_pylist())

    codes, names = encode(pools["occupation"])
    draws = [chance.draw(config.seed, "pools", pools, split) for split in range(config.splits.count + 1)]
    planned, occupations = [], []
    for name, own in zip(names, segments(codes), strict=True):
        turn = np.argsort(np.argsort(draws[1][own], kind="stable"))
        whole = _holds_out_whole_pools(sizes[own], opened[own], turn, cuts, config)
        occupations.append({"occupation": name, "whole_pools": whole, "skipped": None if name in studied else TOO_FEW})
        occupations[-1]["tiny_pools"] = bool(sizes[own].min() < LEAST_PEOPLE)
        for split in range(config.splits.count + 1 if name in studied else 1):
            held, later = np.zeros((2, len(own)), bool)
            if split and whole:
                held, later = _in_time(opened[own], cuts, split) if cuts else (_in_turn(turn, split, config), later)
            order = np.argsort(draws[split][own], kind="stable")
            order = order[~later[order]]
            training = np.where(
                held, 0, sizes[own] if whole or not split else np.ceil(sizes[own] * (1 - config.splits.test_share))
            )
            same = np.full(len(order), split), np.full(len(order), whole)
            planned.append(
                (own[order], *same, held[order], _sampled_shares(training[order], config.sampling.occupation_rows))
            )
    rows, *columns = map(np.concatenate, zip(*planned, strict=True))
    plans = with_columns(pools.take(rows), **dict(zip(("split", "whole", "held", "rate"), columns, strict=True)))
    return {"plans": buckets.by_pool(plans), "occupations": records(occupations)}


def _holds_out_whole_pools(sizes: Array, opened: Array, turn: Array, cuts: Sequence[float], config: Config) -> bool:
    """Whole pools are the truer test, unless so few would be tested that splitting each gives the better interval."""
    if len(sizes) < LEAST_POOLS:
        return False
    splits = range(1, config.splits.count + 1)
    held = [_in_time(opened, cuts, split)[0] if cuts else _in_turn(turn, split, config) for split in splits]
    tested = np.any(held, axis=0)
    if config.splits.count < LEAST_SPLITS:
        return bool(tested.any())  # Split pools would get no interval either.
    # A pool of k or fewer has no group figures. That is no reason to split where such pools are the rule.
    large = sizes > config.k[0]
    if 2 * sizes[large].sum() > sizes.sum():
        tested &= large
    return bool(tested.sum() >= LEAST_POOLS)


def _in_time(days: Array, cuts: Sequence[float], split: int) -> tuple[Array, Array]:
    """Who is tested, and who comes later and so takes no part."""
    return (days >= cuts[split - 1]) & (days < cuts[split]), days >= cuts[split]


def _in_turn(turn: Array, split: int, config: Config) -> Array:
    """Each split goes on where the last one ended, so that every pool is tested before any is tested twice."""
    held = max(1, min(floor(len(turn) * config.splits.test_share + 0.5), len(turn) - 1))
    return (turn - (split - 1) * held) % len(turn) < held


def _sampled_shares(training: Array, most: int) -> Array:
    """The pools are in the split's random order."""
    taken = np.minimum(training, max(min(most, SAMPLE_OF_A_POOL), ceil(most / max(1, (training > 0).sum()))))
    return np.where(np.cumsum(taken) - taken < most, taken / np.maximum(training, 1), 0)


def assign(
    attributes: pa.Table | None,
    plans: pa.Table,
    cuts: Sequence[float],
    config: Config,
    buckets: Buckets,
    candidates: pa.Table | None = None,
) -> Tables:
    """`sides` stays with its pool, and `people` meets each person's other applications."""
    if attributes is None:
        return {}
    people = Applications(attributes, config.source, {})
    keys, pools = attributes.select(APPLICATION), joined(attributes, POOL).dictionary_encode()
    strata = [people.groups[name] for name in dict.fromkeys([*config.source.sensitive, people.finest.attribute])]
    stratum, sampling = combined(people.pool, _cells(people, config)), chance.draw(config.seed, "sample", keys)
    bits = {name: np.zeros(len(people), np.int64) for name in ("tested", "trained", "sampled")}
    for split in range(config.splits.count + 1):
        own = plans.filter(pc.field("split") == split)
        at = pc.index_in(pools.dictionary, joined(own, POOL)).take(pools.indices)
        rows, plan = np.flatnonzero(at.is_valid()), own.take(at.drop_null())
        held, rate, later = plan["held"].to_numpy().copy(), plan["rate"].to_numpy(), np.zeros(len(rows), bool)
        if split and (divided := ~plan["whole"].to_numpy()).any():
            at = rows[divided]
            if cuts:
                held[divided], later[divided] = _in_time(_dates(people, candidates)[at], cuts, split)
            else:
                held[divided] = _held_in_strata(
                    keys.take(at), stratum[at], [group.take(at) for group in strata], split, config
                )
        trained = ~held & ~later
        sampled, by_chance = trained & (rate >= 1), trained & (rate > 0) & (rate < 1)
        draws = chance.extend(sampling[rows[by_chance]], split, keys["candidate_id"].take(rows[by_chance]))
        sampled[by_chance] = chance.uniform(draws) < rate[by_chance]
        for name, chosen in zip(bits, (held, trained, sampled), strict=True):
            bits[name][rows[chosen]] |= 1 << split
    person, home = chance.digests(keys["candidate_id"]), buckets.by_pool(keys)["bucket"]
    meeting = {
        "person": person,
        "home": home,
        "tested": bits["tested"],
        "trained": bits["trained"],
        "bucket": person % buckets.count,
    }
    return {"sides": with_columns(attributes, person=person, **bits), "people": pa.table(meeting)}


def tested_elsewhere(people: pa.Table) -> Tables:
    """For each person who would be on both sides of a split: the splits that test them, sent to their pools."""
    person, tested = np.unique(people["person"].to_numpy(), return_inverse=True)[1], np.zeros(len(people), np.int64)
    np.bitwise_or.at(tested, person, people["tested"].to_numpy())
    found = pa.table({"person": people["person"], "tested": tested[person], "bucket": people["home"]})
    return {"barred": found.filter(tested[person] & people["trained"].to_numpy() != 0)}


def finish(sides: pa.Table, barred: pa.Table | None, config: Config) -> Tables:
    """The rows of `splits`, the size of each group on each side, and how many are in no top k that is measured."""
    people, keys = Applications(sides, config.source, {}), sides.select(APPLICATION)
    tested, trained, sampled = (sides[name].to_numpy() for name in ("tested", "trained", "sampled"))
    if barred is not None:
        trained = (
            trained & ~barred["tested"].take(pc.index_in(sides["person"], barred["person"])).fill_null(0).to_numpy()
        )
    cell = _cells(people, config)
    named = {"occupation": keys["occupation"], **{f"group of {name}": own for name, own in people.groups.items()}}
    cells, splits, sizes = pa.table(named).take(firsts(cell)), [], []
    for split in range(config.splits.count + 1):
        test, train = (own >> split & 1 == 1 for own in (tested, trained))
        rows, drawn = np.flatnonzero(test | train), train & (sampled >> split & 1 == 1)
        splits.append(with_columns(people.named(rows), split=np.int32(split), held_out=test[rows], sampled=drawn[rows]))
        train_rows, test_rows = (np.bincount(cell[side], minlength=len(cells)) for side in (train, test))
        sizes.append(
            with_columns(cells, split=split, train_rows=train_rows, test_rows=test_rows).filter(
                train_rows + test_rows > 0
            )
        )
    pool_size = np.bincount(people.pool)[people.pool]
    unseen = {str(k): np.bincount(people.occupation, (tested == 0) | (pool_size <= k)) for k in config.k}
    return {
        "splits": stacked(splits),
        "cells": stacked(sizes),
        "unseen": pa.table({"occupation": people.occupations, **unseen}),
    }


def _cells(people: Applications, config: Config) -> Array:
    return combined(people.occupation, *(people.groupings[name].codes for name in config.source.sensitive))


def _dates(people: Applications, candidates: pa.Table | None) -> Array:
    if candidates is None:
        return np.zeros(len(people))
    return np.floor(candidates["date"].to_numpy()[Applications(candidates, people.source, {}).find(people.table)])


def _opened(people: Applications, candidates: pa.Table | None) -> Array:
    """The day of each pool's first application."""
    days = np.full(people.pool.max() + 1, np.inf)
    np.minimum.at(days, people.pool, _dates(people, candidates))
    return days


def _days(days: Array) -> pa.Table:
    return pa.table(np.unique(days, return_counts=True), ["day", "rows"])


def _held_in_strata(keys: pa.Table, stratum: Array, groups: list[pa.Array], split: int, config: Config) -> Array:
    """A stratum's share is rounded up or down by chance, so that a group of one is sometimes tested too."""
    rounding = chance.uniform(chance.draw(config.seed, "rounding", keys, split, *groups))
    draws = chance.draw(config.seed, "hold out", keys, split, keys["candidate_id"])
    place = places(stratum, np.zeros(len(keys)), lambda rows: draws[rows])
    return place <= np.floor(np.bincount(stratum)[stratum] * config.splits.test_share + rounding)
