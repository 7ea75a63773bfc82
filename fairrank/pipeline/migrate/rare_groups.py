"""Finds the rare names of groups in a lake of format 2, and pools them in its studies."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, each_value, records, summed, unpacked, with_columns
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

Rare = Mapping[str, Sequence[str]]
RESTRICTED = ("sensitive_attributes", "training_examples", "model_states", "exact_group_sizes", "exact_metrics")
"""The tables in which a study's names are pooled, besides the open ones."""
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


def rare_groups(log: RunLog) -> Iterator[dict[str, Any]]:
    """A run's rows of `rare_groups`. Only a study that still has its people can say whose the names are."""
    names, common = defaultdict(set), set()
    for table, telling in SHOWS_FIVE_PEOPLE.items():
        for prefix in ("", "exact_"):
            for row in log.lake.records(prefix + table, ["attribute", "group_name", telling], run_id=log.run_id):
                if row["group_name"] not in (None, UNKNOWN_NAME):
                    parts = zip(
                        row["attribute"].split(INTERSECTION), row["group_name"].split(INTERSECTION), strict=False
                    )
                    for column, name in parts:
                        names[column].add(name)
                        common |= {(column, name)} if row[telling] is not None and not prefix else set()

    holders = _holders(log) if "ingest" in log.rows else {}
    for column, name in holders:
        names[column].add(name)
    if holders:
        common = {group for group, people in holders.items() if len(people) >= LEAST_PEOPLE}
    for column, present in names.items():
        named = configured_groups(column, present, log.config()) if "ingest" in log.rows else set()
        for name in sorted(name for name in present - named if (column, name) not in common):
            for person in holders.get((column, name)) or [None]:
                yield {"run_id": log.run_id, "candidate_id": person, "attribute": column, "group_name": name}


def _holders(log: RunLog) -> dict[tuple[str, str], set[str]]:
    sensitive = log.config().source.sensitive

    def some(rows: pa.Table) -> Tables:
        of_each = [
            {"column": column, "name": name, "people": people}
            for column, groups in unpacked(rows["attributes"], sensitive).items()
            for name, people in rare_names.some_holders(groups, rows["candidate_id"].combine_chunks()).items()
        ]
        return {"holders": records(of_each)}

    stored = log.lake.read("sensitive_attributes", ["candidate_id", "attributes"], run_id=log.run_id)
    holders = defaultdict(set)
    for row in log.lake.engine.apply(some, ["holders"], rows=stored).records("holders"):
        holders[row["column"], row["name"]].update(row["people"])
    return holders


def pool_in_study(log: RunLog, rare: Rare) -> None:
    """Leaves the study as a new one would have stored it. `exact_impact_ratios` keeps the names until `erase`."""
    lake, run_id, config = log.lake, log.run_id, log.config()
    renames, finest = rare_names.pooling(rare), list(config.source.attributes)[-1]
    # These names tell where the groups end in a cell that lists several, so the two tables of sizes change last.
    group_names = {
        (row["attribute"], row["group_name"])
        for table in ("group_sizes", "exact_group_sizes")
        for row in lake.records(table, ["attribute", "group_name"], run_id=run_id)
        if row["group_name"]
    }
    changes = {
        "metrics": partial(rare_names.renamed, renames=renames, group_names=group_names),
        "exact_metrics": partial(rare_names.renamed, renames=renames, group_names=group_names),
        "sensitive_attributes": partial(_with_pooled_people, config=config, rare=rare),
        "training_examples": partial(_with_pooled_people, config=config, rare=rare),
        "model_states": partial(_with_pooled_states, config=config, rare=rare),
    }
    for table, change in changes.items():
        if lake.exists(table):
            removal.rewrite(lake, table, run_id, change)

    for table in ("causal_effects", "impact_ratios", "group_sizes"):
        if len(rows := lake.fetch(table, run_id=run_id)):
            rows = rows if "attribute" in rows.column_names else with_columns(rows, attribute=finest)
            lake.replace(table, _pooled_and_withheld(table, rows, renames), run_id=run_id)
    if len(sizes := lake.fetch("exact_group_sizes", run_id=run_id)):
        keys = [name for name in sizes.column_names if name not in FIGURES["group_sizes"]]
        lake.replace("exact_group_sizes", summed(rare_names.renamed(sizes, renames), keys), run_id=run_id)


def _pooled_and_withheld(table: str, rows: pa.Table, renames: rare_names.Renames) -> pa.Table:
    """The figures of one rare group are not those of them all, so the pooled row has none."""
    pooled = rare_names.renamed(rows, renames)
    changed = pc.not_equal(pooled["group_name"], rows["group_name"]).fill_null(False)
    if table == "causal_effects":
        references = rare_names.renamed(with_columns(rows, group_name=rows["reference_group"]), renames)
        pooled = with_columns(pooled, reference_group=references["group_name"])
    hidden = pc.or_(changed, rows["withheld"].fill_null(False))
    pooled = studies.withheld(pooled, hidden, FIGURES[table])
    is_first = ~pooled.select(tables()[table].keys).to_pandas().duplicated().to_numpy()
    return pooled.filter(is_first)


def _with_pooled_people(rows: pa.Table, config: Config, rare: Rare) -> pa.Table:
    has_none = rows["attributes"].is_null()  # The examples of format 1.
    finest = with_columns(rows, attribute=list(config.source.attributes)[-1])
    names = rare_names.renamed(finest, rare_names.pooling(rare))["group_name"]
    attributes = rare_names.pooled_attributes(rows, config.source.sensitive, rare)["attributes"]
    return with_columns(rows, group_name=names, attributes=blanked(attributes, has_none))


def _with_pooled_states(rows: pa.Table, config: Config, rare: Rare) -> pa.Table:
    """A re-ranker must give the ranks that it gave, so for it each rare name stays a group, under its digest."""
    pooled_names, finest = rare_names.pooling(rare), list(config.source.attributes)[-1]
    digests = {column: {name: rare_names.digest(name) for name in names} for column, names in rare.items()}

    def pooled(text: str) -> str:
        stored = json.loads(text)
        if "learner" in stored:  # A model's description.
            renamed = {column: {digest: digest for digest in of_names.values()} for column, of_names in digests.items()}
            return json.dumps(stored | {"conventions": {"renamed": renamed}})
        for array in ("groups", "reference"):
            if names := stored["preprocessor"].get(array):
                names["values"] = [rare_names.renamed_group(finest, name, pooled_names) for name in names["values"]]
        protected = {
            rare_names.renamed_group(config.protected_attribute, name, renames)
            for name in stored["protected"]["groups"]["values"]
            for renames in (digests, pooled_names)
        }
        stored["protected"]["groups"] = {"shape": [len(protected)], "values": sorted(protected)}
        return json.dumps(stored, separators=(",", ":"))

    names_groups = pc.is_in(rows["part"], pa.array(["model", "preprocessor"]))
    changed = each_value(blanked(rows["state"], pc.invert(names_groups)), pooled, pa.string())
    return with_columns(rows, state=pc.coalesce(changed, rows["state"]))
