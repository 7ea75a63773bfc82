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
from fairrank.columns import encode, joined, stacked, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.features import KINDS
from fairrank.steps.buckets import Buckets, bucket_count, by_key
from fairrank.trained import Parts


def sample(
    candidates: pa.Table,
    attributes: pa.Table | None,
    splits: pa.Table | None,
    texts: pa.Table | None,
    kinds: Mapping[str, str],
    config: Config,
    fits: Buckets,
) -> Tables:
    """The sample goes to a bucket for each split and each of `fits`."""
    if splits is None:
        return {}
    people, chosen = (
        Applications.judged(candidates, config.source, kinds, attributes, texts),
        splits.filter(pc.field("sampled")),
    )
    at, split = people.find(chosen), chosen["split"].to_numpy()
    # A bit for each split that samples the row, so that a value is sent once and not once a split.
    splits_of = np.zeros(len(people), np.int64)
    np.bitwise_or.at(splits_of, at, 1 << split.astype(np.int64))
    sampled, uses = np.flatnonzero(splits_of), []
    person = chance.digests(people.table["candidate_id"].take(sampled))
    for name, kind in kinds.items():
        row, level = KINDS[kind].uses(people.features.values[name].take(sampled))
        used = pa.table({"person": person[row], "splits": splits_of[sampled[row]], "level": level})
        uses.append(with_columns(used, feature=name).drop_null())
    rows, used = with_columns(people.table.take(at), split=split), stacked(uses)
    return {
        "sample": with_columns(rows, bucket=fits.first(rows) * (config.splits.count + 1) + split),
        "uses": by_key(used, used["level"], bucket_count(fits.count * 20_000)) if len(used) else None,
    }


def count_levels(uses: pa.Table, kinds: Mapping[str, str], splits: int) -> Tables:
    """A rarer value is not learnt: it says little, and would store a few people's own words."""
    found, least = [], pa.array([KINDS[kind].least_people for kind in kinds.values()])
    for split in range(splits + 1):
        own = uses.filter(pc.bit_wise_and(uses["splits"], 1 << split).cast(pa.bool_()))
        people = own.group_by(["feature", "level"], use_threads=False).aggregate([("person", "count_distinct")])
        people = with_columns(people.rename_columns({"person_count_distinct": "people"}), split=split)
        found.append(
            people.filter(
                pc.greater_equal(people["people"], least.take(pc.index_in(people["feature"], pa.array(kinds))))
            )
        )
    return {"levels": stacked(found)}


def encoders(counts: Sequence[Mapping[str, Any]], kinds: Mapping[str, str], splits: int) -> list[Parts]:
    """For each split, the states `encoder` and `flags`: the commonest values of each feature in its training rows."""
    found = defaultdict(list)
    for row in sorted(counts, key=lambda row: (-row["people"], row["level"])):
        found[row["split"], row["feature"]].append(row["level"])
    parts: list[Parts] = [{"encoder": {}, "flags": {}} for _ in range(splits + 1)]
    for (split, feature), names in sorted(found.items()):
        kind = KINDS[kinds[feature]]
        chosen = {"encoder": names[: kind.most_columns], "flags": names[kind.most_columns :][: kind.most_flags]}
        for part, levels in chosen.items():
            parts[split][part] |= {feature: np.array(sorted(levels))} if levels else {}
    return parts


def in_training_order(rows: pa.Table, seed: int) -> tuple[pa.Table, Array]:
    """Pools, and people within them, in an order that follows from their names alone; and each row's pool."""
    pool_draw, name = chance.draw(seed, "order", rows), encode(joined(rows, ["occupation", "pool"]))[0]
    # The draw ignores letter case, so the name keeps `R1` and `r1` apart.
    order = np.lexsort((chance.extend(pool_draw, rows["split"], rows["candidate_id"]), name, pool_draw))
    return rows.take(order), np.cumsum(np.diff(name[order], prepend=name[order[:1]]) != 0)


def first_of_each_pool(pool: Array, count: int, piece: int = 25) -> Array:
    """`count` rows, taking `piece` from one pool before the next, so that they hold pairs."""
    return np.argsort((places(pool, np.zeros(len(pool))) - 1) // piece, kind="stable")[:count]
