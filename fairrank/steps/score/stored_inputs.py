"""The table `raw_scored`: what a scoring run read, and how late applications join it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import conformed, distinct, encode, joined, packed, records, stacked, unpacked, with_columns
from fairrank.config.job import JobColumns
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.errors import InputError
from fairrank.lake.tables import tables
from fairrank.steps.buckets import KEYED_APPLICATION
from fairrank.steps.intake.cells import read_as

COUNTS = ("pools", "known_pools", "earlier", "replaced")
"""Of the late input's pools, those that an earlier run has; their applications that stay, and those that give way."""


def stored_form(rows: pa.Table, source: Source) -> pa.Table:
    """Raw rows with their pools, and with no cells but those that the ranking reads."""
    cells = unpacked(rows["cells"], [*source.text_columns, *source.value_columns, *source.made_cells])
    pool = cells[source.pool or source.occupation]
    return with_columns(rows, cells=packed(cells, len(rows)), occupation=cells[source.occupation], pool=pool)


def to_store(rows: pa.Table, source: Source) -> Tables:
    return {"raw_scored": stored_form(rows, source)}


def as_text(rows: pa.Table) -> pa.Table:
    """Rows in their `stored_form`, with the types that the lake gives them."""
    declared = tables()["raw_scored"]
    return conformed(rows, declared.schema_of([name for name in declared.columns if name != "run_id"]))


def add_earlier(late: pa.Table | None, earlier: pa.Table | None, newest_first: Sequence[str], source: Source) -> Tables:
    """Adds to the `late` rows the earlier ones of the same pools. Both were sent `by_pool_name`.

    A pool comes from the first of the runs `newest_first` that has it. Whoever is in both inputs has corrected their
    application, so the late one counts.
    """
    if late is None:
        return {}
    pools = late["key"].drop_null().unique()
    counts = dict.fromkeys(COUNTS, 0) | {"pools": len(pools)}
    parts = [late]
    if earlier is not None:
        earlier = _from_newest_run(earlier.filter(pc.is_in(earlier["key"], pools)), newest_first)
        is_replaced = pc.is_in(joined(earlier, KEYED_APPLICATION), joined(late, KEYED_APPLICATION), skip_nulls=True)
        parts.append(earlier.filter(pc.invert(is_replaced)))
        _require_same_jobs(late, parts[-1], source)
        counts["known_pools"] = len(earlier["key"].unique())
        counts["earlier"] = is_replaced.false_count
        counts["replaced"] = is_replaced.true_count
    return {"rows": stacked(map(as_text, parts)), "counts": records([counts])}


def _require_same_jobs(late: pa.Table, earlier: pa.Table, source: Source) -> None:
    """Refuses a pool whose one job has changed. Its people would be ranked against two sets of requirements."""
    if not (source.job and source.pool):
        return
    jobs = _jobs_by_pool(earlier, source.job)
    for pool, late_jobs in _jobs_by_pool(late, source.job).items():
        if len(jobs.get(pool, ())) == 1 and late_jobs != jobs[pool]:
            raise InputError(
                f"The job of the pool {pool[1]!r} is not what it was for the earlier applications. "
                "Score the whole pool again, without --add-to."
            )


def _jobs_by_pool(rows: pa.Table, job: JobColumns) -> dict[tuple[str, str], set[tuple[object, ...]]]:
    texts = unpacked(rows["cells"], job.texts.values()).values()
    minimums = [read_as(cells, "number") for cells in unpacked(rows["cells"], job.minimums.values()).values()]
    columns = [rows["key"], rows["pool"], *texts, *minimums]
    versions = distinct(pa.table(columns, [str(place) for place in range(len(columns))]))
    jobs = defaultdict(set)
    for key, pool, *cells in zip(*versions.to_pydict().values(), strict=True):
        jobs[key, pool].add(tuple(cells))
    return jobs


def _from_newest_run(rows: pa.Table, newest_first: Sequence[str]) -> pa.Table:
    age = pc.index_in(rows["run_id"], pa.array(newest_first)).to_numpy()
    pool, pool_names = encode(rows["key"])
    least_age = np.full(len(pool_names), len(newest_first))
    np.minimum.at(least_age, pool, age)
    return rows.filter(age == least_age[pool])
