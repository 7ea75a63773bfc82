"""Who is in one ranking's top and not in another's."""

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import APPLICATION, joined, records, with_columns
from fairrank.engines import Tables
from fairrank.steps.buckets import KEYED_APPLICATION

COUNTS = ("applications", "pools", "in_top")


def changes(first: pa.Table | None, second: pa.Table | None, k: int) -> Tables:
    """Makes `moved`, with each one's rank `before` and `after`, and the `counts`. Both were sent `by_pool_name`."""
    if first is None or second is None:
        return {}
    row_in_second = pc.index_in(joined(first, KEYED_APPLICATION), joined(second, KEYED_APPLICATION))
    ranks = with_columns(first.select(APPLICATION), before=first["rank"], after=second["rank"].take(row_in_second))
    in_top = pc.field("before") <= k
    counts = (len(first), len(first["key"].unique()), len(ranks.filter(in_top)))
    return {
        "moved": ranks.filter(in_top != (pc.field("after") <= k)),
        "counts": records([dict(zip(COUNTS, counts, strict=True))]),
    }
