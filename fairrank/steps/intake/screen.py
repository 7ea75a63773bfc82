"""Looks for features that give the outcome away or stand in for a group, on a sample of all occupations."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.columns import APPLICATION, packed, records, single, with_columns
from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.features.encoder import Features

ROWS = 50_000
LETTERS = 400
"""Of each text. A note that gives the outcome away is short."""


def drawn(rows: pa.Table, total: int, config: Config) -> pa.Table:
    """Whole pools, since the checks compare people within one; of a large pool, single people."""
    pool = Applications(rows, config.source, {}).pool
    draws = chance.draw(config.seed, "screen", rows)
    large = np.flatnonzero(np.bincount(pool)[pool] > ROWS // 100)
    draws[large] = chance.extend(draws[large], rows["candidate_id"].take(large))
    rows = rows.filter(chance.uniform(draws) < ROWS / total)
    texts = single(rows["texts"])
    cut = {
        field.name: pc.utf8_slice_codeunits(own, 0, LETTERS)
        for field, own in zip(texts.type, texts.flatten(), strict=True)
    }
    return with_columns(rows, texts=packed(cut, len(rows)), bucket=0)


def screen(sample: pa.Table, kinds: Mapping[str, str], config: Config) -> Tables:
    from fairrank.features import leaks  # Slow to import.

    source, sample = config.source, sample.sort_by([(name, "ascending") for name in APPLICATION])
    people, values = Applications(sample, source, kinds), Features(sample, kinds).values
    values = {name: pc.utf8_lower(own) if pa.types.is_string(own.type) else own for name, own in values.items()}
    if source.given and source.given not in kinds:
        values, kinds = values | {source.given: single(sample["given"])}, {**kinds, source.given: "number"}
    groupings = {name: people.groupings[name].codes for name in source.sensitive}
    last = pc.max(sample["date"]).as_py()
    found = leaks.screen(
        values,
        kinds,
        sample["score"].to_numpy(),
        people.occupation,
        people.pool,
        groupings,
        bool(source.score_order),
        last,
    )
    return {"findings": records([vars(finding) for finding in found])}


def verdicts(found: list[dict[str, str]], config: Config) -> dict[str, dict[str, str]]:
    """For each feature that was remarked on, its status and the reason. `source.allow` overrules the checks."""
    source, said = config.source, {row["feature"]: {"status": row["status"], "reason": row["reason"]} for row in found}
    known = {
        source.status: {"status": "leak", "reason": "It is the application's status."},
        source.date: {"status": "empty", "reason": "It is the application's date, so its age is always 0."},
    }
    said |= {name: own for name, own in known.items() if name and name in source.features}
    return {
        name: {"status": "used", "reason": f"source.allow overrules this finding: {own['reason']}"}
        if name in source.allow and own["status"] != "empty"
        else own
        for name, own in said.items()
    }
