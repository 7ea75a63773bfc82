"""Turns raw cells into typed columns, as the input's profile says."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, map_distinct, packed, with_columns
from fairrank.config.sources import Source
from fairrank.features import KINDS
from fairrank.sources.tabular import as_text
from fairrank.steps.intake import missing
from fairrank.steps.intake.cells import cells_of, place_in, read_as
from fairrank.steps.intake.profile import Profile

STORES = ("features", "categories", "texts")
"""The columns into which features are packed, each by its kind."""
Cells = Mapping[str, pa.Array]


def parse(rows: pa.Table, source: Source, profile: Profile) -> pa.Table:
    """Returns one row for each raw row, with the columns of `candidates` and `sensitive_attributes`."""
    cells = cells_of(rows, source)
    occupation = map_distinct(cells[source.occupation], profile.occupations.get, pa.string())
    groups = {name: map_distinct(cells[name], profile.groups[name].get, pa.string()) for name in source.sensitive}
    no_number = pa.nulls(len(rows), pa.float64())
    parsed = with_columns(
        rows.select(["candidate_id", "source_file", "row_number", "problem"]),
        occupation=occupation,
        pool=occupation if source.pool in (None, source.occupation) else cells[source.pool],
        score=_scores(cells, source.score, source, profile) if source.score else no_number,
        unjudged=_unjudged(cells, source, len(rows)),
        date=_numbers(cells, source.date, "date", profile) if source.date else no_number,
        given=_numbers(cells, source.given, "number", profile) if source.given else no_number,
        attributes=packed(groups, len(rows)),
        **_features(cells, source, profile, len(rows)),
    )
    if source.kept:
        return with_columns(parsed, kept=packed({name: as_text(cells[name]) for name in source.kept}, len(rows)))
    return parsed


def _numbers(cells: Cells, column: str, kind: str, profile: Profile) -> pa.Array:
    """A column of a numeric kind, with null in place of its codes for "unknown"."""
    return missing.without_codes(read_as(cells[column], kind), kind, profile.codes.get(column, ()))


def _scores(cells: Cells, column: str, source: Source, profile: Profile) -> pa.Array:
    if source.score_order:
        return place_in(source.score_order, cells[column])
    return _numbers(cells, column, profile.kinds[column], profile)


def _unjudged(cells: Cells, source: Source, row_count: int) -> pa.Array:
    """For each row `undecided` or `withdrawn`, by its status, or null if it has been decided."""
    if not source.status_column:
        return pa.nulls(row_count, pa.string())
    states = ["undecided" for _ in source.undecided] + ["withdrawn" for _ in source.withdrawn]
    status = place_in((*source.undecided, *source.withdrawn), cells[source.status_column])
    return pa.array(states).take(status.cast(pa.int64()))


def _features(cells: Cells, source: Source, profile: Profile, row_count: int) -> dict[str, pa.Array]:
    """The STORES, and `unreadable`, which is true where a cell is not of its numeric kind and null elsewhere."""
    columns: dict[str, dict[str, pa.Array]] = {name: {} for name in ("unreadable", *STORES)}
    for name in source.features:
        kind = profile.kinds[name]
        values = read_as(cells[name], kind)
        if KINDS[kind].numeric:
            is_fine = pc.or_(cells[name].is_null(), values.is_valid())
            columns["unreadable"][name] = blanked(cells[name].is_valid(), is_fine)
            values = missing.without_codes(values, kind, profile.codes.get(name, ()))
        columns[KINDS[kind].stored_in][name] = values
    return {name: packed(features, row_count) for name, features in columns.items()}
