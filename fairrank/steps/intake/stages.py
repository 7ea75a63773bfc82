"""Makes one row of an application that has a row for each stage. Its furthest stage counts."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.columns import (
    APPLICATION,
    blanked,
    combined,
    encode,
    fields_of,
    firsts,
    joined,
    packed,
    single,
    stacked,
    with_columns,
)
from fairrank.steps.intake import first_place, standing
from fairrank.steps.intake.cells import UNKNOWN_STAGE
from fairrank.steps.intake.identify import position

Repeats = Literal["duplicates", "stages", "merged"]
"""What several rows of one application are taken for. `stages` merges them if they differ in stage or status. An input
to score has no stages to go by, so where its study had such rows, they are all `merged`."""

ENDINGS = ("withdrawn", "unread")
"""The statuses after which nothing follows."""
AFTER_EVERY_STAGE = 1e9


class Merged(NamedTuple):
    rows: pa.Table
    extra_rows: int
    """How many fewer rows there are."""


class History:
    """Several rows for each application, put in the order in which they count."""

    def __init__(self, application: Array, stage: pa.Array, status: pa.Array, content: Sequence[pa.Array]) -> None:
        """`application` numbers them from 0, `status` is the column `unjudged`, and `content` settles what is left."""
        has_ended = pc.is_in(status, pa.array(ENDINGS))
        # A row without a stage closes the history, as a rejection or a withdrawal does, unless it says "undecided".
        is_closing = pc.or_(has_ended, status.is_null())
        reached = pc.coalesce(stage, pc.if_else(is_closing, AFTER_EVERY_STAGE, -1.0))
        order = position([pc.negate(reached), pc.invert(has_ended), status, *content])
        self._application = application
        self._order = np.lexsort((order, application))

    def furthest(self, column: pa.Array) -> pa.Array:
        """Each application's cell in the row that counts."""
        return column.take(self._order[firsts(self._application[self._order])])

    def filled(self, column: pa.Array) -> pa.Array:
        """The same, with a blank filled in from an earlier stage."""
        if pa.types.is_struct(column.type):
            fields = {name: self.filled(field) for name, field in fields_of(column).items()}
            return packed(fields, self._application.max() + 1)
        is_blank = column.is_null().to_numpy(zero_copy_only=False)
        order = self._order[np.argsort(is_blank[self._order], kind="stable")]
        return column.take(order[firsts(self._application[order])])

    def earliest(self, dates: pa.Array, days: pa.Array) -> pa.Array:
        """Each application's first date. `days` are the same dates as numbers."""
        order = np.argsort(days.to_numpy(zero_copy_only=False), kind="stable")
        return dates.take(order[firsts(self._application[order])])


def merge(rows: pa.Table, repeats: Repeats) -> Merged:
    """Merges the parsed rows of the main input. Rows that are mere copies are left for the quarantine."""
    rows, extra_rows = _merged(rows, repeats)
    score = blanked(rows["score"], pc.equal(rows["score"], UNKNOWN_STAGE).fill_null(False))
    return Merged(with_columns(rows, score=score), extra_rows)


def _merged(rows: pa.Table, repeats: Repeats) -> Merged:
    if repeats == "duplicates":
        return Merged(rows, 0)
    keys = pc.if_else(single(rows["problem"]).is_null(), joined(rows, APPLICATION), None).dictionary_encode()
    if len(keys.dictionary) + keys.null_count == len(rows):
        return Merged(rows, 0)
    application = keys.indices.fill_null(len(keys.dictionary)).to_numpy()
    step = np.arange(len(rows))
    if repeats == "stages":
        step = combined(application, encode(rows["score"])[0], encode(rows["unjudged"])[0])
    step_counts = np.bincount(application[firsts(step)])
    is_merged = (step_counts[application] > 1) & (application < len(keys.dictionary))
    if not is_merged.any():
        return Merged(rows, 0)
    merged = _one_row_each(rows.filter(is_merged), combined(application[is_merged]))
    return Merged(stacked([rows.filter(~is_merged), merged]), int(is_merged.sum()) - len(merged))


def content_of(rows: pa.Table) -> list[pa.Array]:
    """The columns by which parsed rows of one application are put in order, whatever the order of the input."""
    content = []
    for name in ("features", "categories", "attributes", "texts"):
        content += single(rows[name]).flatten()
    others = [name for name in ("date", "given", "eligible") if name in rows.column_names]
    return [*content, *(single(rows[name]) for name in (*others, *first_place.PLACE))]


def _one_row_each(rows: pa.Table, application: Array) -> pa.Table:
    history = History(application, single(rows["score"]), single(rows["unjudged"]), content_of(rows))
    merged = pa.table({name: history.filled(single(rows[name])) for name in rows.column_names})
    dates = single(rows["date"])
    merged = with_columns(
        merged, date=history.earliest(dates, dates), unjudged=history.furthest(single(rows["unjudged"]))
    )
    if "conditions" in rows.column_names:
        return with_columns(merged, **standing.eligibility(single(merged["conditions"])))
    return merged
