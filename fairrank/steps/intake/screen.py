"""Looks for features that give the outcome away or stand in for a group, on a sample of all occupations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.columns import APPLICATION, packed, records, single, with_columns
from fairrank.config import Config
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.errors import InputError
from fairrank.features.encoder import Features

SAMPLE_ROWS = 50_000
LARGE_POOL = SAMPLE_ROWS // 100
"""Of a larger pool single people are drawn, so that a few pools cannot make up the sample."""
LETTERS = 400
"""So much of each text is looked at. A note that gives the outcome away is short."""
Verdicts = dict[str, dict[str, str]]
"""For each feature that was remarked on, its `status` and the `reason`. The run log stores them."""


class Selection(NamedTuple):
    """The features that a study learns from."""

    kinds: dict[str, str]
    remarks: list[str]
    """Lines that tell the user which they are, and why the others are left out."""


def drawn(rows: pa.Table, total_rows: int, config: Config) -> pa.Table:
    """Sends this bucket's part of the sample to bucket 0. Pools stay whole, since the checks compare within one."""
    pool = Applications(rows, config.source, {}).pool
    draws = chance.draw(config.seed, "screen", rows)
    in_large_pool = np.flatnonzero(np.bincount(pool)[pool] > LARGE_POOL)
    draws[in_large_pool] = chance.extend(draws[in_large_pool], rows["candidate_id"].take(in_large_pool))
    sample = rows.filter(chance.uniform(draws) < SAMPLE_ROWS / total_rows)
    texts = single(sample["texts"])
    beginnings = {
        field.name: pc.utf8_slice_codeunits(column, 0, LETTERS)
        for field, column in zip(texts.type, texts.flatten(), strict=True)
    }
    return with_columns(sample, texts=packed(beginnings, len(sample)), bucket=0)


def screen(sample: pa.Table, kinds: Mapping[str, str], config: Config) -> Tables:
    """Makes `findings`, with a row for each feature that looks wrong. A given score is checked like a feature."""
    from fairrank.features import leaks  # Slow to import.

    source = config.source
    sample = sample.sort_by([(name, "ascending") for name in APPLICATION])
    people = Applications(sample, source, kinds)
    values = {}
    for name, column in Features(sample, kinds).values.items():
        values[name] = pc.utf8_lower(column) if pa.types.is_string(column.type) else column
    if source.given and source.given not in kinds:
        values[source.given] = single(sample["given"])
        kinds = {**kinds, source.given: "number"}
    groupings = {name: people.groupings[name].codes for name in source.sensitive}
    has_stages = bool(source.score_order)
    last_day = pc.max(sample["date"]).as_py()
    scores = sample["score"].to_numpy()
    findings = leaks.screen(values, kinds, scores, people.occupation, people.pool, groupings, has_stages, last_day)
    return {"findings": records([vars(finding) for finding in findings])}


def verdicts(findings: Sequence[Mapping[str, str]], source: Source) -> Verdicts:
    """Adds what the configuration says to the findings of `screen`. `source.allow` overrules the checks."""
    by_feature = {row["feature"]: {"status": row["status"], "reason": row["reason"]} for row in findings}
    for name in source.named_statuses:
        if name in source.features:
            by_feature[name] = {"status": "leak", "reason": "It is the application's status."}
    if source.date and source.date in source.features:
        by_feature[source.date] = {"status": "empty", "reason": "It is the application's date, so its age is always 0."}
    for name, verdict in by_feature.items():
        if name in source.allow and verdict["status"] != "empty":
            by_feature[name] = {"status": "used", "reason": f"source.allow overrules this finding: {verdict['reason']}"}
    return by_feature


def select(kinds: Mapping[str, str], by_feature: Verdicts, given: str | None) -> Selection:
    """Picks the features that no verdict rules out, or refuses a study that would have none."""
    faults = {
        name: f"({verdict['status']}). {verdict['reason']}"
        for name, verdict in by_feature.items()
        if verdict["status"] != "used"
    }
    used_kinds = {name: kind for name, kind in kinds.items() if name not in faults}
    remarks = [f"  {name} is left out {faults[name]}" for name in kinds if name in faults]
    if not used_kinds:
        advice = "No feature is left to learn from. source.allow overrules a check by name."
        raise InputError("\n".join([advice, *remarks]))
    remarks.append("  features: " + ", ".join(f"{name} ({kind})" for name, kind in used_kinds.items()))
    if given and given not in kinds and given in faults:
        remarks.append(f"  {given} will not be recommended {faults[given]}")
    return Selection(used_kinds, remarks)
