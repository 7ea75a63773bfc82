"""Finds the rare names of groups in a lake of format 2, and merges them in its studies."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, map_distinct, records, summed, unpacked, with_columns
from fairrank.config import Config
from fairrank.config.names import INTERSECTION
from fairrank.engines import Tables
from fairrank.lake import removal
from fairrank.lake.runlog import RunLog
from fairrank.lake.tables import tables
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.privacy import rare_names, studies
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.learn.groups import configured_groups

RareNames = Mapping[str, Sequence[str]]
"""For each sensitive column, the names that too few people have."""
RESTRICTED = ("sensitive_attributes", "training_examples", "model_states", "exact_group_sizes", "exact_metrics")
"""The tables in which a study's names are merged, besides the open ones."""
SHOWS_FIVE_PEOPLE = {
    "impact_ratios": "small_group",
    "funnel": "small_group",
    "realised_impact": "small_group",
    "group_sizes": "train_rows",
}
"""For each table that names groups, a column that was null in the rows of a few people."""
FIGURES = {
    "group_sizes": ["train_rows", "test_rows"],
    "impact_ratios": ["applicants", "selected", "rate", "ratio", "low", "high"],
    "causal_effects": ["direct_effect", "indirect_effect", "total_effect"],
}
"""For each table in which a study's groups are merged, the columns that hold figures."""


class Group(NamedTuple):
    """One value of one sensitive column."""

    column: str
    name: str


def rare_group_rows(log: RunLog) -> Iterator[dict[str, Any]]:
    """Yields a run's rows of `rare_groups`. Only a study that still has its people can say whose the names are."""
    is_study = "ingest" in log.rows
    is_common = _groups_in_tables(log)
    holders = _holders(log) if is_study else {}
    if holders:
        # Counting people is surer than reading the tables.
        is_common = {group: len(holders.get(group, ())) >= LEAST_PEOPLE for group in [*is_common, *holders]}

    names_by_column = defaultdict(set)
    for group in is_common:
        names_by_column[group.column].add(group.name)
    for column, names in names_by_column.items():
        # A name that the configuration spells out is no secret.
        configured = configured_groups(column, names, log.config()) if is_study else set()
        for name in sorted(names - configured):
            group = Group(column, name)
            if is_common[group]:
                continue
            for person in holders.get(group) or [None]:
                yield {"run_id": log.run_id, "candidate_id": person, "attribute": column, "group_name": name}


def _groups_in_tables(log: RunLog) -> dict[Group, bool]:
    """Returns every group that the run's tables name, and whether an open table shows it to have enough people."""
    is_common: dict[Group, bool] = {}
    for open_table, telling_column in SHOWS_FIVE_PEOPLE.items():
        for table in (open_table, f"exact_{open_table}"):
            for row in log.lake.records(table, ["attribute", "group_name", telling_column], run_id=log.run_id):
                shows_enough = table == open_table and row[telling_column] is not None
                for group in _groups_of_row(row):
                    is_common[group] = shows_enough or is_common.get(group, False)
    return is_common


def _groups_of_row(row: dict[str, Any]) -> list[Group]:
    """Returns the group that a row names, or each part of an intersection."""
    if row["group_name"] in (None, UNKNOWN_NAME):
        return []
    columns = row["attribute"].split(INTERSECTION)
    names = row["group_name"].split(INTERSECTION)
    return [Group(column, name) for column, name in zip(columns, names, strict=False)]


def _holders(log: RunLog) -> dict[Group, set[str]]:
    """Returns the ids of some of each group's people in a study: all of a rare group's, and enough of any other's."""
    sensitive = log.config().source.sensitive

    def holders_in_piece(rows: pa.Table) -> Tables:
        ids = rows["candidate_id"].combine_chunks()
        holder_rows = []
        for column, groups in unpacked(rows["attributes"], sensitive).items():
            for name, people in rare_names.some_holders(groups, ids).items():
                holder_rows.append({"column": column, "name": name, "people": people})
        return {"holders": records(holder_rows)}

    stored = log.lake.read("sensitive_attributes", ["candidate_id", "attributes"], run_id=log.run_id)
    holders = defaultdict(set)
    for row in log.lake.engine.apply(holders_in_piece, ["holders"], rows=stored).records("holders"):
        holders[Group(row["column"], row["name"])].update(row["people"])
    return holders


def merge_in_study(log: RunLog, rare: RareNames) -> None:
    """Merges a study's rare groups, as a new study would have. `exact_impact_ratios` keeps the names until `erase`."""
    lake = log.lake
    run_id = log.run_id
    config = log.config()
    renames = rare_names.merging(rare)
    # These names tell where the groups end in a cell that lists several, so the two tables of sizes change last.
    group_names = _names_in_group_sizes(log)
    changes = {
        "metrics": partial(rare_names.renamed, renames=renames, group_names=group_names),
        "exact_metrics": partial(rare_names.renamed, renames=renames, group_names=group_names),
        "sensitive_attributes": partial(_with_merged_people, config=config, rare=rare),
        "training_examples": partial(_with_merged_people, config=config, rare=rare),
        "model_states": partial(_with_merged_states, config=config, rare=rare),
    }
    for table, change in changes.items():
        if lake.exists(table):
            removal.rewrite(lake, table, run_id, change)

    for table in ("causal_effects", "impact_ratios", "group_sizes"):
        rows = lake.fetch(table, run_id=run_id)
        if not len(rows):
            continue
        if "attribute" not in rows.column_names:
            rows = with_columns(rows, attribute=_finest_attribute(config))
        lake.replace(table, _merged_and_withheld(table, rows, renames), run_id=run_id)
    sizes = lake.fetch("exact_group_sizes", run_id=run_id)
    if len(sizes):
        keys = [name for name in sizes.column_names if name not in FIGURES["group_sizes"]]
        lake.replace("exact_group_sizes", summed(rare_names.renamed(sizes, renames), keys), run_id=run_id)


def _names_in_group_sizes(log: RunLog) -> set[tuple[str, str]]:
    """Returns each attribute and name of a group that the study counted."""
    names = set()
    for table in ("group_sizes", "exact_group_sizes"):
        for row in log.lake.records(table, ["attribute", "group_name"], run_id=log.run_id):
            if row["group_name"]:
                names.add((row["attribute"], row["group_name"]))
    return names


def _finest_attribute(config: Config) -> str:
    """Returns the intersection of all sensitive columns, or the only one. A person's `group_name` is of this."""
    return list(config.source.attributes)[-1]


def _merged_and_withheld(table: str, rows: pa.Table, renames: rare_names.Renames) -> pa.Table:
    """Merges the rare groups' rows into one without figures, since one rare group's are not those of them all."""
    merged = rare_names.renamed(rows, renames)
    is_renamed = pc.not_equal(merged["group_name"], rows["group_name"]).fill_null(False)
    if table == "causal_effects":
        references = rare_names.renamed(with_columns(rows, group_name=rows["reference_group"]), renames)
        merged = with_columns(merged, reference_group=references["group_name"])
    is_hidden = pc.or_(is_renamed, rows["withheld"].fill_null(False))
    merged = studies.withheld(merged, is_hidden, FIGURES[table])
    is_first = ~merged.select(tables()[table].keys).to_pandas().duplicated().to_numpy()
    return merged.filter(is_first)


def _with_merged_people(rows: pa.Table, config: Config, rare: RareNames) -> pa.Table:
    """Gives the people of rare groups the merged name, in `group_name` and in `attributes`."""
    lacks_attributes = rows["attributes"].is_null()  # The examples of format 1.
    with_attribute = with_columns(rows, attribute=_finest_attribute(config))
    names = rare_names.renamed(with_attribute, rare_names.merging(rare))["group_name"]
    attributes = rare_names.with_rare_merged(rows, config.source.sensitive, rare)["attributes"]
    return with_columns(rows, group_name=names, attributes=blanked(attributes, lacks_attributes))


def _with_merged_states(rows: pa.Table, config: Config, rare: RareNames) -> pa.Table:
    """Takes the rare names out of rows of `model_states`.

    A re-ranker must give the ranks that it gave, so for it each rare name stays a group, under its digest.
    """
    merged_names = rare_names.merging(rare)
    digests = {column: {name: rare_names.digest(name) for name in names} for column, names in rare.items()}

    def merged_state(text: str) -> str:
        stored = json.loads(text)
        if "learner" in stored:
            return _description_with_digests(stored, digests)
        return _merged_preprocessor(stored, config, merged_names, digests)

    may_name_groups = pc.is_in(rows["part"], pa.array(["model", "preprocessor"]))
    merged = map_distinct(blanked(rows["state"], pc.invert(may_name_groups)), merged_state, pa.string())
    return with_columns(rows, state=pc.coalesce(merged, rows["state"]))


def _description_with_digests(description: dict[str, Any], digests: rare_names.Renames) -> str:
    """Returns a model's stored description, with the rule that each rare name goes by its digest."""
    renamed = {}
    for column, digest_of_name in digests.items():
        renamed[column] = {digest: digest for digest in digest_of_name.values()}
    return json.dumps(description | {"conventions": {"renamed": renamed}})


def _merged_preprocessor(
    state: dict[str, Any], config: Config, merged_names: rare_names.Renames, digests: rare_names.Renames
) -> str:
    """Returns a pre-processor's stored state. A rare group that is protected is so under both of its new names."""
    finest = _finest_attribute(config)
    for array_name in ("groups", "reference"):
        if array := state["preprocessor"].get(array_name):
            array["values"] = [rare_names.renamed_group(finest, name, merged_names) for name in array["values"]]
    protected = set()
    for name in state["protected"]["groups"]["values"]:
        protected.add(rare_names.renamed_group(config.protected_attribute, name, digests))
        protected.add(rare_names.renamed_group(config.protected_attribute, name, merged_names))
    state["protected"]["groups"] = {"shape": [len(protected)], "values": sorted(protected)}
    return json.dumps(state, separators=(",", ":"))
