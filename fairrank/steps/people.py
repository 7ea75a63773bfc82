"""The one table that a study carries from job to job: a row for each application that has a judgement.

It has the columns of `candidates`, `sensitive_attributes` and `texts`. After the split it also has four sets of bits,
with a bit for each split: whether the row is `held_out`, `trained` on, `sampled`, and `representative`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.types import UNKNOWN, Array
from fairrank.columns import with_columns
from fairrank.config.sources import Source
from fairrank.engines import Tables

SIDES = ("held_out", "trained", "sampled", "representative")


def in_split(people: pa.Table, side: str, split: int) -> Array:
    """Whether each row is on this one of the SIDES in this split."""
    return people[side].to_numpy() >> split & 1 == 1


def without_sides(people: pa.Table) -> pa.Table:
    return people.drop_columns(list(SIDES))


def split_rows(applications: Applications, splits: int) -> pa.Table:
    """The rows of the table `splits`, from the bits."""
    people = applications.table
    tables = []
    for split in range(splits + 1):
        tested = in_split(people, "held_out", split)
        rows = np.flatnonzero(tested | in_split(people, "trained", split))
        tables.append(
            with_columns(
                applications.named(rows),
                split=np.int32(split),
                held_out=tested[rows],
                sampled=in_split(people, "sampled", split)[rows],
                representative=in_split(people, "representative", split)[rows],
            )
        )
    return pa.concat_tables(tables)


def gather(
    candidates: pa.Table | None,
    attributes: pa.Table | None,
    source: Source,
    texts: pa.Table | None = None,
    splits: pa.Table | None = None,
) -> Tables:
    """Builds the table from the lake's, for a job that runs alone."""
    if candidates is None or attributes is None:
        return {}
    people = candidates.filter(candidates["score"].is_valid()).drop_columns("unjudged")
    applications = Applications(people, source, {})
    people = with_columns(people, attributes=_aligned(applications, attributes, "attributes"))
    if texts is not None:
        people = with_columns(people, texts=_aligned(applications, texts, "texts"))
    return {"people": with_columns(people, **_bits(applications, splits))}


def _aligned(applications: Applications, other: pa.Table, column: str) -> pa.ChunkedArray:
    """A column of another table of the same applications, in their order."""
    row_in_other = np.full(len(applications), UNKNOWN)
    row_in_other[applications.find(other)] = np.arange(len(other))
    return other[column].take(pa.array(row_in_other, mask=row_in_other == UNKNOWN))


def _bits(applications: Applications, splits: pa.Table | None) -> dict[str, Array]:
    """The reverse of `split_rows`."""
    bits = {side: np.zeros(len(applications), np.int64) for side in SIDES}
    if splits is None:
        return bits
    row = applications.find(splits)
    bit = 1 << splits["split"].to_numpy().astype(np.int64)
    is_on_side = {
        "held_out": splits["held_out"],
        "trained": pc.invert(splits["held_out"]),
        "sampled": splits["sampled"],
        "representative": pc.coalesce(splits["representative"], splits["sampled"]),
    }
    for side, flags in is_on_side.items():
        np.bitwise_or.at(bits[side], row, bit * flags.to_numpy())
    return bits
