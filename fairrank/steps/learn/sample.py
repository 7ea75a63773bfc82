"""Gathers the training rows that the fits read, and finds the values that all occupations learn."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.segments import places
from fairrank.arrays.types import Array
from fairrank.columns import combined, encode, joined, stacked, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.features import KINDS
from fairrank.steps.buckets import Buckets, bucket_count, by_key
from fairrank.steps.people import in_split, without_sides
from fairrank.trained import Parts

LEVEL_ROWS_A_FIT = 20_000
"""A guess at the uses of levels that one bucket of fits brings. It only sizes the buckets that count them."""
ROWS_AT_A_TIME = 25
"""A choice of rows takes so many from one pool before it goes to the next, so that they hold pairs."""


def gather_sample(people: pa.Table, kinds: Mapping[str, str], config: Config, fits: Buckets) -> Tables:
    """Sends the sampled rows to a bucket for each split and each of `fits`, and their levels to be counted.

    In the `sample`, a row stands once for each split, and `representative` is true or false.
    """
    sampled = people.filter(pc.field("sampled") != 0)
    if not len(sampled):
        return {}
    samples = []
    for split in range(config.splits.count + 1):
        is_representative = in_split(sampled, "representative", split)
        of_split = with_columns(without_sides(sampled), split=np.int32(split), representative=is_representative)
        samples.append(of_split.filter(in_split(sampled, "sampled", split)))
    sample = stacked(samples)
    bucket = fits.first(sample) * (config.splits.count + 1) + sample["split"].to_numpy()
    uses = _uses_of_levels(sampled, kinds, config)
    return {
        "sample": with_columns(sample, bucket=bucket),
        "uses": by_key(uses, uses["level"], bucket_count(fits.count * LEVEL_ROWS_A_FIT)) if len(uses) else None,
    }


def count_levels(uses: pa.Table, kinds: Mapping[str, str], splits: int) -> Tables:
    """For each split, the levels that enough people have.

    A rarer value is not learnt: it says little, and would store a few people's own words.
    """
    least_people = pa.array([KINDS[kind].least_people for kind in kinds.values()])
    common_levels = []
    for split in range(splits + 1):
        of_split = uses.filter(in_split(uses, "sampled", split))
        levels = of_split.group_by(["feature", "level"], use_threads=False).aggregate([("person", "count_distinct")])
        levels = with_columns(levels.rename_columns({"person_count_distinct": "people"}), split=split)
        needed = least_people.take(pc.index_in(levels["feature"], pa.array(kinds)))
        common_levels.append(levels.filter(pc.greater_equal(levels["people"], needed)))
    return {"levels": stacked(common_levels)}


def commonest_levels(levels: pa.Table, kinds: Mapping[str, str]) -> pa.Table:
    """For each split and feature, as many of its commonest levels as can be learnt, the commonest first."""
    levels = levels.sort_by([("people", "descending"), ("level", "ascending")])
    feature = pc.index_in(levels["feature"], pa.array(kinds)).to_numpy()
    most_levels = np.array([KINDS[kind].most_columns + KINDS[kind].most_flags for kind in kinds.values()])
    place = places(combined(levels["split"].to_numpy(), feature), np.zeros(len(levels)))
    return levels.filter(place <= most_levels[feature])


def encoders(levels: Sequence[Mapping[str, Any]], kinds: Mapping[str, str], splits: int) -> list[Parts]:
    """For each split, the states `encoder` and `flags`, from the rows that `commonest_levels` gave."""
    levels_of = defaultdict(list)
    for row in levels:
        levels_of[row["split"], row["feature"]].append(row["level"])
    parts: list[Parts] = [{"encoder": {}, "flags": {}} for _ in range(splits + 1)]
    for (split, feature), names in sorted(levels_of.items()):
        most_columns = KINDS[kinds[feature]].most_columns
        for part, chosen in (("encoder", names[:most_columns]), ("flags", names[most_columns:])):
            if chosen:
                parts[split][part][feature] = np.array(sorted(chosen))
    return parts


def in_training_order(rows: pa.Table, seed: int) -> tuple[pa.Table, Array]:
    """Sorts pools, and people within them, by their names' hashes. Returns the rows, and a number for each's pool."""
    pool_draw = chance.draw(seed, "order", rows)
    person_draw = chance.extend(pool_draw, rows["split"], rows["candidate_id"])
    # The draw ignores letter case, so the name keeps `R1` and `r1` apart.
    pool_name = encode(joined(rows, ["occupation", "pool"]))[0]
    order = np.lexsort((person_draw, pool_name, pool_draw))
    starts_a_pool = np.diff(pool_name[order], prepend=pool_name[order[:1]]) != 0
    return rows.take(order), np.cumsum(starts_a_pool)


def first_of_each_pool(pool: Array, count: int, rows_at_a_time: int = ROWS_AT_A_TIME) -> Array:
    """Returns the numbers of `count` rows, which the pools give in turns."""
    turn = (places(pool, np.zeros(len(pool))) - 1) // rows_at_a_time
    return np.argsort(turn, kind="stable")[:count]


def _uses_of_levels(sampled: pa.Table, kinds: Mapping[str, str], config: Config) -> pa.Table:
    """A row for each person and each level or item that they have. Its bits say which splits sampled them."""
    values = Applications(sampled, config.source, kinds).features.values
    users = pa.table({"person": chance.digests(sampled["candidate_id"]), "sampled": sampled["sampled"]})
    uses = []
    for feature, kind in kinds.items():
        row, level = KINDS[kind].uses(values[feature])
        uses.append(with_columns(users.take(row), level=level, feature=feature).drop_null())
    return stacked(uses)
