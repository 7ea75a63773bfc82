"""From a source to checked rows in the buckets of their pools. A study, a scoring run and an audit all start so."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from fairrank.columns import records
from fairrank.config.sources import Source
from fairrank.engines import Engine, Result, Rows, Tables
from fairrank.errors import InputError, place
from fairrank.lake import erasures
from fairrank.pipeline.run import Run
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.progress import say
from fairrank.sources.base import Reader
from fairrank.sources.inputs import Inputs
from fairrank.sources.registry import reader_of
from fairrank.steps.buckets import Buckets, bucket_count, check_pool_size
from fairrank.steps.intake import attributes, expectations, identify, parse
from fairrank.steps.intake import validate as step
from fairrank.trained import Conventions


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


class Parsed(NamedTuple):
    rows: Rows
    """With typed columns, on their way to the buckets of their pools."""
    profile: parse.Profile
    buckets: Buckets


def parsed(
    engine: Engine, raw: Rows, source: Source, kinds: Mapping[str, str], trained: Conventions | None = None
) -> Parsed:
    raw = reader_of(source).derive(engine, raw)
    tallied = engine.apply(partial(parse.tally, source=source, known=kinds), parse.TALLIES, rows=raw)
    tallies = {name: tallied.records(name) for name in parse.TALLIES}
    profile = parse.profile(tallies, source, kinds, trained or Conventions())
    check_pool_size(profile.largest_pool)
    buckets = Buckets.for_cores(profile.sizes, engine.cores, "text" in profile.kinds.values())
    return Parsed(raw.by(lambda rows: buckets.by_pool(parse.parse(rows, source, profile))), profile, buckets)


def screen(
    run: Run, typed: Parsed, validate: Callable[..., Tables] = step.validate, collect: tuple[str, ...] = ()
) -> tuple[Result, dict[str, pa.Table]]:
    """What `validate` made, and the tables that account for every row."""
    source, most = run.config.source, run.config.max_bad_share
    rows, profile, _ = typed
    suite = expectations.suite(source, profile.kinds)
    if run.job == "audit":
        # An undated application still counts in an audit.
        suite = [replace(check, action="note") if check.kwargs.get("column") == "date" else check for check in suite]
    if run.job != "validate":
        # From one night to the next, the number of unknown group would show a newcomer's answer.
        suite = [check for check in suite if check.label not in source.sensitive]
    made = run.apply(validate, ["counts", "reasons", *collect], write=["quarantine"], rows=rows, checks=suite)
    match = run.log.reading("ingest" if run.job == "validate" else run.job).get("match", {})
    results = [*attributes.findings(match, most), *expectations.results(made.records("counts"), suite, most)]
    shown = [row | {"failed_rows": None} if row["checked_rows"] < LEAST_PEOPLE else row for row in results]
    accounts = {"validation_results": records(shown)}

    failed, reasons = (
        [row for row in results if not row["success"]],
        [*_reasons(made.records("reasons")), *profile.remarks],
    )
    for stop in (row for row in failed if row["action"] == "stop"):
        run.write(**accounts)
        origin = (
            getattr(source, stop["column_name"] or "path", None) or source.path or getattr(source, "table", source.kind)
        )
        share = (
            f" ({stop['failed_rows']:,} of {stop['checked_rows']:,}; max_bad_share is {most:g})"
            if stop["failed_rows"]
            else ""
        )
        raise InputError("\n".join([f"{origin}: {stop['meaning']}{share}", *reasons]))
    notes = [
        f"  {row['failed_rows']:,} in {row['column_name']}: {row['meaning']}"
        for row in failed
        if row["action"] == "note"
    ]
    sizes = {name: len(set(groups.values()) - {None, *profile.rare[name]}) for name, groups in profile.groups.items()}
    groups = [f"  {name}: {size} groups of at least {LEAST_PEOPLE} people" for name, size in sizes.items()]
    for line in (*reasons, *notes, *groups):
        say(line)
    return made, accounts


def _reasons(found: list[dict[str, Any]]) -> list[str]:
    by_reason = defaultdict(list)
    for row in found:
        by_reason[row["reason"]].append(row)
    lines = []
    for reason, own in by_reason.items():
        rows, first = (
            sum(row["count_all"] for row in own),
            min((row["source_file_first"], row["row_number_first"] or 0) for row in own),
        )
        lines.append((-rows, f"  {rows:,} in quarantine: {reason} (first: {place(*first)})"))
    return [line for _, line in sorted(lines)[:30]]
