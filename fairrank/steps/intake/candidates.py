"""What a study makes of its valid rows: who has a judgement to learn from, and the tables that the lake keeps."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.types import Array
from fairrank.columns import APPLICATION, blanked, distinct, packed, single, sum_of, unpacked, with_columns
from fairrank.config import Config
from fairrank.config.sources import Source
from fairrank.engines import Merge, Tables
from fairrank.privacy import rare_names
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.intake import expectations, screen, validate
from fairrank.steps.intake.job_features import Matcher, match_rows
from fairrank.steps.intake.parse import STORES
from fairrank.steps.intake.profile import Profile
from fairrank.steps.intake.stages import Repeats
from fairrank.steps.learn.groups import configured_groups

UNJUDGED = {
    "undecided": "undecided",
    "withdrawn": "withdrawn",
    "unread": "unread",
    "open": "in pools that are still open",
}
"""The values of the column `unjudged`, with their words for the user."""


def _first_and_last_month(rows: pa.Table) -> pa.Table:
    """A day could be one person's."""
    ends = pc.min_max(rows["month"])
    return pa.table({"month": pa.array([ends["min"], ends["max"]], pa.string())})


MERGES: Mapping[str, Merge] = {
    **validate.MERGES,
    "unjudged": sum_of("rows"),
    "rare_groups": distinct,
    "months": _first_and_last_month,
}


def names_to_merge(profile: Profile, config: Config) -> dict[str, list[str]]:
    """For each attribute, the rare names that a study takes as one group: all that the configuration does not name."""
    return {
        attribute: sorted(set(names) - configured_groups(attribute, profile.groups[attribute].values(), config))
        for attribute, names in profile.rare.items()
    }


def validate_for_study(
    rows: pa.Table,
    checks: Sequence[expectations.Check],
    repeats: Repeats,
    config: Config,
    total_rows: int | None,
    rare: Mapping[str, Sequence[str]],
) -> Tables:
    """As `validate`, and also marks who has no judgement, merges the `rare` groups, and draws the screen's `sample`."""
    source = config.source
    tables = dict(validate.validate(rows, checks, repeats))
    valid = tables.pop("valid")
    if not valid:
        return tables
    in_open_pool = blanked(pa.repeat("open", len(valid)), ~still_open(valid, source))
    unjudged = pc.coalesce(single(valid["unjudged"]), in_open_pool)
    valid = with_columns(valid, unjudged=unjudged, score=blanked(valid["score"], unjudged.is_valid()))
    merged = rare_names.with_rare_merged(valid, source.sensitive, rare)
    tables["valid"] = merged
    tables["unjudged"] = pa.table(pc.value_counts(unjudged).flatten(), ["state", "rows"])
    if source.date:
        days = pc.floor(valid["date"]).cast(pa.int32()).cast(pa.date32())
        tables["months"] = pa.table({"month": pc.strftime(days.unique(), "%Y-%m")})
    judged = _judged(valid)
    if len(judged):
        tables["rare_groups"] = rare_names.rare_group_rows(judged, rare)
        if not source.paper_protocol:
            teaching = _judged(merged).filter(~Applications(judged, source, {}).fails)
            tables["sample"] = screen.drawn(teaching, total_rows or screen.SAMPLE_ROWS, config) if teaching else None
    return tables


def remarks_on_unjudged(counts: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Lines for the user, from the merged table `unjudged`."""
    rows_in_state = {row["state"]: row["rows"] for row in counts}
    for state, words in UNJUDGED.items():
        if state in rows_in_state:
            yield f"  {rows_in_state[state]:,} applications are {words}, and teach nothing"


def still_open(rows: pa.Table, source: Source) -> Array:
    """Whether each row's pool has undecided applications and nobody at the last stage.

    Rejections precede offers, so the decided of such a pool are not typical of it.
    """
    if not source.undecided:
        return np.zeros(len(rows), bool)
    pool = Applications(rows, source, {}).pool
    score = rows["score"].to_numpy()
    is_undecided = pc.equal(rows["unjudged"], "undecided").fill_null(False).to_numpy()
    # A rating has no last stage. Of yes and no, it is yes.
    is_at_last_stage = score == len(source.score_order) - 1 if source.score_order else np.nan_to_num(score) != 0
    is_open = (np.bincount(pool, is_undecided) > 0) & (np.bincount(pool, is_at_last_stage) == 0)
    return is_open[pool]


def study_tables(valid: pa.Table, kinds: Mapping[str, str], source: Source, matcher: Matcher | None) -> Tables:
    """The three tables that the lake keeps of valid applications, and the `people` that the later jobs work on.

    Only the features in `kinds` stay: one that was left out may be someone's birth date or title. Only applications
    with a judgement go into `texts` and `sensitive_attributes`. With a `matcher`, there are `evidence` and
    `requirements` too.
    """
    tables = {}
    if matcher:
        valid, tables["evidence"] = match_rows(valid, matcher)
        tables["requirements"] = _requirements(tables["evidence"])
    valid = with_columns(valid, **{store: _only(valid[store], kinds) for store in STORES})
    shared_columns = [*APPLICATION, "score", "date", "given", "features", "categories"]
    if source.requires:
        shared_columns.append("eligible")
    if source.criteria:
        shared_columns.append("criteria")
    tables["candidates"] = valid.select([*shared_columns, "unjudged"])
    judged = _judged(valid)
    if not len(judged):
        return tables
    applications = Applications(judged, source, {})
    finest_groups = applications.groups[applications.finest.attribute]
    tables["sensitive_attributes"] = with_columns(judged.select([*APPLICATION, "attributes"]), group_name=finest_groups)
    tables["people"] = judged.select([*shared_columns, "attributes"])
    if judged["texts"].type.num_fields:
        tables["texts"] = judged.select([*APPLICATION, "texts"])
        tables["people"] = with_columns(tables["people"], texts=judged["texts"])
    return tables


def _requirements(evidence: pa.Table) -> pa.Table:
    """What each pool's job asks. The table is open, so it leaves out what is asked of only a few."""
    asked = ["occupation", "pool", "column_name", "requirement", "required", "feature"]
    counted = evidence.group_by(asked, use_threads=False).aggregate([([], "count_all")])
    return counted.filter(pc.field("count_all") >= LEAST_PEOPLE).select(asked)


def _judged(valid: pa.Table) -> pa.Table:
    if valid["unjudged"].null_count == len(valid):
        return valid  # A filter would copy every column.
    return valid.filter(valid["unjudged"].is_null())


def _only(features: pa.ChunkedArray, names: Collection[str]) -> pa.Array:
    kept = [field.name for field in features.type if field.name in names]
    return packed(unpacked(features, kept), len(features))
