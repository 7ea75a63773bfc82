"""Turns raw cells into typed columns, as the input's profile says."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, map_distinct, packed, with_columns
from fairrank.config.documents import check_cell
from fairrank.config.job import JobColumns
from fairrank.config.sources import Source, condition_cell
from fairrank.features import KINDS
from fairrank.sources.tabular import as_text
from fairrank.steps.intake import missing, standing
from fairrank.steps.intake.cells import cells_of, read_as, stage_of, unjudged_of
from fairrank.steps.intake.profile import Profile

STORES = ("features", "categories", "texts")
"""The columns into which features are packed, each by its kind."""
Cells = Mapping[str, pa.Array]


def parse(rows: pa.Table, source: Source, profile: Profile) -> pa.Table:
    """Returns one row for each raw row, with the columns of `candidates` and `sensitive_attributes`.

    A score may still be UNKNOWN_STAGE, until `stages.merge` has seen it.
    """
    cells = cells_of(rows, source)
    occupation = map_distinct(cells[source.occupation], profile.occupations.get, pa.string())
    groups = {name: map_distinct(cells[name], profile.groups[name].get, pa.string()) for name in source.sensitive}
    no_number = pa.nulls(len(rows), pa.float64())
    parsed = with_columns(
        rows.select(["candidate_id", "source_file", "row_number", "problem"]),
        occupation=occupation,
        pool=occupation if source.pool in (None, source.occupation) else cells[source.pool],
        score=_scores(cells, source.score, source, profile) if source.score else no_number,
        unjudged=unjudged_of(cells, source, len(rows)),
        date=_numbers(cells, source.date, "date", profile) if source.date else no_number,
        given=_numbers(cells, source.given, "number", profile) if source.given else no_number,
        attributes=packed(groups, len(rows)),
        **_features(cells, source, profile, len(rows)),
        **_standing(cells, source, len(rows)),
        **(_opening(cells, source.job, len(rows)) if source.job else {}),
    )
    if source.criteria:
        criteria = {name: _numbers(cells, name, profile.kinds[name], profile) for name in source.criteria}
        parsed = with_columns(parsed, criteria=packed(criteria, len(rows)))
    if source.kept:
        return with_columns(parsed, kept=packed({name: as_text(cells[name]) for name in source.kept}, len(rows)))
    return parsed


def _numbers(cells: Cells, column: str, kind: str, profile: Profile) -> pa.Array:
    """A column of a numeric kind, with null in place of its codes for "unknown"."""
    return missing.without_codes(read_as(cells[column], kind), kind, profile.codes.get(column, ()))


def _scores(cells: Cells, column: str, source: Source, profile: Profile) -> pa.Array:
    if source.score_order:
        return stage_of(cells[column], source)
    return _numbers(cells, column, profile.kinds[column], profile)


def _standing(cells: Cells, source: Source, row_count: int) -> dict[str, pa.Array]:
    """The columns on knock-outs and documents, as far as the source has any."""
    columns = {}
    if source.requires:
        conditions = {name: cells[condition_cell(name)].cast(pa.bool_()) for name in source.requires}
        columns["conditions"] = packed(conditions, row_count)
        columns |= standing.eligibility(columns["conditions"])
    if source.documents:
        checks = [pc.binary_join_element_wise(name, cells[check_cell(name)], ": ") for name in source.documents]
        columns["check"] = standing.listed(checks)
    return columns


def _opening(cells: Cells, job: JobColumns, row_count: int) -> dict[str, pa.Array]:
    """The cells that describe each row's job."""
    texts = {role: as_text(cells[column]) for role, column in job.texts.items()}
    minimums = {feature: read_as(cells[column], "number") for feature, column in job.minimums.items()}
    return {"opening": packed(texts, row_count), "minimums": packed(minimums, row_count)}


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
        elif barred := source.never.get(name):
            values = KINDS[kind].without(values, barred)
        columns[KINDS[kind].stored_in][name] = values
    return {name: packed(features, row_count) for name, features in columns.items()}
