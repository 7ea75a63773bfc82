"""From a source to checked rows in the buckets of their pools. A study, a scoring run and an audit all start so."""

import json
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from fairrank.config.sources import Source, condition_cell
from fairrank.engines import Engine, Merge, Result, Rows
from fairrank.engines.pieces import Step
from fairrank.errors import InputError
from fairrank.lake import erasures
from fairrank.pipeline.other_files import JoinAccount, Joiner, findings_of, with_documents
from fairrank.pipeline.run import Run
from fairrank.progress import say
from fairrank.sources.base import Reader
from fairrank.sources.inputs import Inputs
from fairrank.steps.buckets import Buckets, bucket_count, check_pool_size
from fairrank.steps.intake import attributes, expectations, identify, keys, tally, validate
from fairrank.steps.intake.accounts import Accounts
from fairrank.steps.intake.expectations import Finding
from fairrank.steps.intake.parse import parse
from fairrank.steps.intake.profile import Profile, profile
from fairrank.trained import Conventions

STAGE_ROW = "the row is one more stage of an application, and is merged with its furthest"


class Identified(NamedTuple):
    rows: Rows
    """Raw rows with their ids and attributes."""
    match: attributes.Match | None
    """How well a second file of attributes matched, if there is one."""
    joins: list[JoinAccount]


class Parsed(NamedTuple):
    rows: Rows
    """With typed columns, on their way to the buckets of their pools."""
    profile: Profile
    buckets: Buckets


class Validated(NamedTuple):
    tables: Result
    """What the validating step made. `valid` is among them."""
    validation_results: pa.Table
    """The job publishes it with its other tables."""
    has_stage_rows: bool
    """Whether some application had a row for each of its stages."""


def read_source(run: Run, reader: Reader) -> Rows:
    """Returns the raw rows, with those of erased people blanked, and notes in the run log how they were read."""
    is_erased = erasures.barred(run.home)
    log_row = run.log.rows[run.job]
    rows, match, joins = identified(reader, run.inputs, log_row["inputs"])
    if reader.filtered:
        say(f"  {reader.filtered:,} rows do not meet source.where")
    if is_erased:
        rows = run.apply(identify.without_erased, rows=rows, is_erased=is_erased)["rows"]
    rows, documents = with_documents(run.engine, rows, reader.source)
    reading = {"columns": reader.readings, "match": match._asdict() if match else {}, "filtered": reader.filtered}
    log_row["reading"] = json.dumps(reading | {"joins": joins, "documents": documents})
    return rows


def identified(reader: Reader, inputs: Inputs, fingerprints: dict[str, str]) -> Identified:
    """Reads the source as it was when it had these `fingerprints`, and gives each row its id and its attributes."""
    source = reader.source
    joiner = Joiner(inputs.engine, source)
    reader.join = joiner.join
    with inputs.watch.reading():
        rows = reader.read(inputs, fingerprints)
        answers = reader.read_attributes(inputs, fingerprints)
    count = bucket_count(rows.count)
    if source.id is None:
        identity = reader.identity()
        numbered = inputs.engine.apply(
            partial(identify.number_copies, sensitive=identity.sensitive),
            rows=rows.by(partial(identify.by_digest, content=identity.content, count=count)),
        )
        return Identified(numbered["rows"], None, joiner.accounts)
    if answers is None:
        return Identified(rows, None, joiner.accounts)
    not_yet_there = (*source.sensitive, *source.documents)
    columns = [name for name in (*source.text_columns, *source.value_columns) if name not in not_yet_there]
    joined = inputs.engine.apply(
        partial(attributes.join, sensitive=source.sensitive, columns=[*columns, *map(condition_cell, source.requires)]),
        merge=attributes.MERGES,
        rows=rows.by(partial(keys.by_loose_key, columns=[source.id], count=count)),
        answers=answers.by(partial(keys.by_loose_key, columns=[source.sensitive_id or source.id], count=count)),
    )
    match = attributes.checked_match(joined.records("match"), joined.records("misspelt"), source)
    return Identified(joined["rows"], match, joiner.accounts)


def parsed(
    engine: Engine, raw: Rows, source: Source, known_kinds: Mapping[str, str], trained: Conventions | None = None
) -> Parsed:
    """Profiles raw rows that `Reader.derive` gave, in one pass. They are parsed when they are next used.

    `known_kinds` need no inferring. In scoring, `trained` says how the model's study read its input.
    """
    tallied = engine.apply(partial(tally.tally, source=source, known_kinds=known_kinds), merge=tally.MERGES, rows=raw)
    tallies = {name: tallied.records(name) for name in tally.MERGES}
    input_profile = profile(tallies, source, known_kinds, trained or Conventions())
    check_pool_size(input_profile.largest_pool)
    buckets = Buckets.for_cores(input_profile.sizes, engine.cores, input_profile.kinds)

    def parse_and_route(rows: pa.Table) -> pa.Table:
        return buckets.by_pool(parse(rows, source, input_profile))

    return Parsed(raw.by(parse_and_route), input_profile, buckets)


def validated(
    run: Run, typed: Parsed, step: Step = validate.validate, merge: Mapping[str, Merge] = validate.MERGES
) -> Validated:
    """Sets the bad rows aside in `quarantine`, or stops the job if the input cannot be used.

    A job may give a `step` that does more than `validate`, with the merges of all its small tables.
    """
    config = run.config
    checks = expectations.suite(config.source, typed.profile.kinds, run.job)
    checked = run.apply(
        step, merge=merge, write=["quarantine"], rows=typed.rows, checks=checks, repeats=typed.profile.repeats
    )

    reading_job = "ingest" if run.job == "validate" else run.job
    reading = run.log.reading(reading_job)
    match = reading.get("match")
    findings = attributes.findings(attributes.Match(**match), config.max_bad_share) if match else []
    findings += findings_of(reading)
    stage_rows = [counts for counts in checked.records("stage_rows") if counts["merged"]]
    findings += [Finding.note("stage_rows", None, STAGE_ROW, counts["rows"], counts["merged"]) for counts in stage_rows]
    findings += expectations.findings(checked.records("counts"), checks, config.max_bad_share)
    accounts = Accounts(findings, checked.records("reasons"), typed.profile)
    if refusal := accounts.refusal(config):
        run.write(validation_results=accounts.table())
        raise InputError(refusal)
    for line in accounts.remarks():
        say(line)
    return Validated(checked, accounts.table(), bool(stage_rows))
