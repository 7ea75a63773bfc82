"""Sorts parsed rows into candidates and quarantine."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.segments import places
from fairrank.columns import APPLICATION, blanked, joined, packed, records, single, unpacked, with_columns
from fairrank.config import Config
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.errors import InputError, place
from fairrank.privacy import rare_names
from fairrank.steps.intake import expectations, screen
from fairrank.steps.intake.identify import position
from fairrank.steps.intake.parse import Profile
from fairrank.steps.learn.groups import configured_groups


def validate(rows: pa.Table, checks: Sequence[expectations.Check]) -> Tables:
    """`valid` keeps every column, for the jobs that store no candidates."""
    # An application that is undecided or withdrawn needs no score.
    score = pc.if_else(rows["unjudged"].is_valid(), 0.0, rows["score"])
    reason, counts = expectations.validate(with_columns(rows, copy=copy_numbers(rows), score=score), checks)
    quarantine = with_columns(rows.select(["candidate_id", "source_file", "row_number"]), reason=reason)
    quarantine = quarantine.filter(reason.is_valid()).sort_by(
        [("source_file", "ascending"), ("row_number", "ascending")]
    )
    firsts = [(name, "first") for name in ("source_file", "row_number")]
    return {
        "valid": (rows.filter(reason.is_null()) if len(quarantine) else rows).drop_columns(["problem", "unreadable"]),
        "quarantine": quarantine,
        "counts": records(counts),
        "reasons": quarantine.group_by("reason", use_threads=False).aggregate([([], "count_all"), *firsts]),
    }


def to_pool(profile: Profile, config: Config) -> dict[str, list[str]]:
    """For each attribute, the rare names that a study takes as one group."""
    return {
        attribute: sorted(set(names) - configured_groups(attribute, profile.groups[attribute].values(), config))
        for attribute, names in profile.rare.items()
    }


def for_study(
    rows: pa.Table,
    checks: Sequence[expectations.Check],
    config: Config,
    total: int | None,
    rare: Mapping[str, Sequence[str]],
) -> Tables:
    """As `validate`, and also marks who has no judgement and pools rare groups. `total` is the number of all rows."""
    source, made = config.source, dict(validate(rows, checks))
    if not (valid := made.pop("valid")):
        return made
    unjudged = pc.coalesce(
        single(valid["unjudged"]), blanked(pa.repeat("open", len(valid)), ~still_open(valid, source))
    )
    valid = with_columns(valid, unjudged=unjudged, score=blanked(valid["score"], unjudged.is_valid()))
    made["unjudged"] = pa.Table.from_struct_array(pc.value_counts(unjudged))
    made["valid"] = rare_names.pooled_attributes(valid, source.sensitive, rare)
    if len(judged := _judged(valid)):
        made["rare_groups"] = rare_names.holders(judged, rare)
        if not source.paper_protocol:
            made["sample"] = screen.drawn(_judged(made["valid"]), total or screen.ROWS, config)
    return made


def study_tables(valid: pa.Table, kinds: Mapping[str, str], source: Source) -> Tables:
    """The three tables that the lake keeps of valid applications, and the `people` that the later jobs work on.

    Only the features in `kinds` stay: one that was left out may be someone's birth date or title. Only applications
    with a judgement go into the sensitive tables.
    """
    valid = with_columns(valid, **{store: _only(valid[store], kinds) for store in ("features", "categories", "texts")})
    shared_columns = [*APPLICATION, "score", "date", "given", "features", "categories"]
    tables = {"candidates": valid.select([*shared_columns, "unjudged"])}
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


def _judged(valid: pa.Table) -> pa.Table:
    return valid if valid["unjudged"].null_count == len(valid) else valid.filter(valid["unjudged"].is_null())


def _only(features: pa.ChunkedArray, names: Collection[str]) -> pa.Array:
    kept = [field.name for field in features.type if field.name in names]
    return packed(unpacked(features, kept), len(features))


def still_open(rows: pa.Table, source: Source) -> np.ndarray:
    """Rows of a pool with undecided applications and nobody at the last stage: rejections precede offers."""
    if not source.undecided:
        return np.zeros(len(rows), bool)
    pool, score = Applications(rows, source, {}).pool, rows["score"].to_numpy()
    waiting = np.bincount(pool, pc.equal(rows["unjudged"], "undecided").fill_null(False).to_numpy()) > 0
    # A rating has no last stage. Of yes and no, it is yes.
    last = score == len(source.score_order) - 1 if source.score_order else np.nan_to_num(score) != 0
    return (waiting & (np.bincount(pool, last) == 0))[pool]


def require_sound(rows: pa.Table) -> None:
    """For a ranking that has no quarantine to show: it takes every row or none."""
    faults = {
        f"the {role} is missing": rows[name].is_null()
        for role, name in zip(("occupation", "pool", "id"), APPLICATION, strict=True)
    }
    faults = {"": rows["problem"].is_valid(), **faults, "the id is already in this pool": copy_numbers(rows) > 1}
    for fault, where in faults.items():
        if len(bad := rows.filter(where)):
            [first] = bad.sort_by("row_number").select(["source_file", "row_number", "problem"])[:1].to_pylist()
            raise InputError(f"{place(first['source_file'], first['row_number'])}: {fault or first['problem']}")


def copy_numbers(rows: pa.Table) -> np.ndarray:
    """Among one id's rows in a pool, from 1: the best score first, then by content, never by input order."""
    keys, copy = joined(rows, APPLICATION).dictionary_encode(), np.ones(len(rows), int)
    if len(keys.dictionary) + keys.null_count < len(rows):
        key = keys.indices.fill_null(len(keys.dictionary)).to_numpy()
        repeated = np.flatnonzero((np.bincount(key)[key] > 1) & (key < len(keys.dictionary)))
        own = rows.take(repeated)
        content = [
            column
            for name in ("features", "categories", "attributes", "texts")
            for column in single(own[name]).flatten()
        ] + [own[name] for name in ("date", "given")]
        best = [own["problem"].is_valid(), own["unjudged"], own["score"].is_null(), pc.negate(own["score"])]
        copy[repeated] = places(key[repeated], -position([*best, *content, own["source_file"], own["row_number"]]))
    return copy
