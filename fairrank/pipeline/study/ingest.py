"""Reads the source into its raw table."""

import json
from functools import partial
from typing import Any

from fairrank.engines import Rows
from fairrank.lake import erasures
from fairrank.pipeline.run import Run
from fairrank.progress import say
from fairrank.sources.base import Reader
from fairrank.sources.inputs import Inputs
from fairrank.sources.registry import reader_of
from fairrank.steps.buckets import bucket_count
from fairrank.steps.intake import attributes, identify


def ingest(run: Run) -> None:
    reader = reader_of(run.config.source)
    run.write(**{reader.raw_table: read_source(run, reader)})


def read_source(run: Run, reader: Reader) -> Rows:
    is_erased = erasures.barred(run.lake)
    rows, match = identified(reader, run.inputs, run.log.rows[run.job]["inputs"])
    run.log.rows[run.job]["reading"] = json.dumps(
        {"columns": reader.readings, "match": match, "filtered": reader.filtered}
    )
    if reader.filtered:
        say(f"  {reader.filtered:,} rows do not meet source.where")
    return run.apply(identify.without_erased, rows=rows, is_erased=is_erased)["rows"] if is_erased else rows


def identified(reader: Reader, inputs: Inputs, recorded: dict[str, str]) -> tuple[Rows, dict[str, Any]]:
    """The rows with their ids and attributes, and how well a second file of attributes matched."""
    source = reader.source
    engine = inputs.engine
    with inputs.watch.reading():
        rows = reader.read(inputs, recorded)
        answers = reader.read_attributes(inputs, recorded)
    count = bucket_count(rows.count)
    if source.id is None:
        content, sensitive = reader.identity()
        rows = rows.by(partial(identify.by_digest, content=content, count=count))
        return engine.apply(partial(identify.number_copies, sensitive=sensitive), rows=rows)["rows"], {}
    if answers is None:
        return rows, {}
    columns = [name for name in (*source.text_columns, *source.value_columns) if name not in source.sensitive]
    joined = engine.apply(
        partial(attributes.join, sensitive=source.sensitive, columns=columns),
        ["counts", "misspelt"],
        rows=rows.by(partial(attributes.by_loose_id, column=source.id, count=count)),
        answers=answers.by(partial(attributes.by_loose_id, column=source.sensitive_id or source.id, count=count)),
    )
    return joined["rows"], attributes.checked_match(joined.records("counts"), joined.records("misspelt"), source)
