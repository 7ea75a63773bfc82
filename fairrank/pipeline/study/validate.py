"""Sorts the raw rows into candidates and quarantine."""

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
from fairrank.pipeline.run import Run
from fairrank.privacy import rare_names
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.progress import say
from fairrank.sources.registry import reader_of
from fairrank.steps.buckets import Buckets, check_pool_size
from fairrank.steps.intake import attributes, expectations, parse
from fairrank.steps.intake import screen as checks
from fairrank.steps.intake import validate as step
from fairrank.trained import Conventions


def validate(run: Run) -> None:
    config, table = run.config, reader_of(run.config.source).raw_table
    raw = run.rows(table)
    typed = parsed(run.engine, raw, config.source, config.source.kinds)
    rare = step.to_pool(typed.profile, config)
    for_study = partial(step.for_study, config=config, total=raw.count, rare=rare)
    made, accounts = screen(run, typed, for_study, ("unjudged", "rare_groups"))
    kinds = {name: typed.profile.kinds[name] for name in config.source.features}
    _say_unjudged(made.records("unjudged"))
    found = run.apply(checks.screen, ["findings"], True, sample=made["sample"], kinds=kinds, config=config).records(
        "findings"
    )
    findings = checks.verdicts(found, config)
    used = {name: kind for name, kind in kinds.items() if findings.get(name, {}).get("status", "used") == "used"}
    left_out = [
        f"  {name} is left out ({findings[name]['status']}). {findings[name]['reason']}"
        for name in kinds
        if name not in used
    ]
    if not used:
        raise InputError(
            "\n".join(["No feature is left to learn from. source.allow overrules a check by name.", *left_out])
        )
    for line in (*left_out, "  features: " + ", ".join(f"{name} ({kind})" for name, kind in used.items())):
        say(line)
    if (given := config.source.given) not in kinds and findings.get(str(given), {}).get("status", "used") != "used":
        say(f"  {given} will not be recommended ({findings[str(given)]['status']}). {findings[str(given)]['reason']}")
    reading = {"findings": findings, "codes": typed.profile.codes}
    run.log.rows["validate"] |= {"feature_kinds": kinds, "reading": json.dumps(reading)}
    kept = run.apply(checks.only, kinds=used, candidates=made["candidates"], texts=made["texts"]) if left_out else made
    people = {
        "candidates": kept["candidates"],
        "texts": kept["texts"],
        "sensitive_attributes": made["sensitive_attributes"],
    }
    rare_groups = rare_names.distinct(made.table("rare_groups"))
    run.write(**{name: run.in_pools(rows) for name, rows in people.items()}, **accounts, rare_groups=rare_groups)
    run.forget(table, "quarantine")


def _say_unjudged(found: list[dict[str, Any]]) -> None:
    for state, words in (
        ("undecided", "undecided"),
        ("withdrawn", "withdrawn"),
        ("open", "in pools that are still open"),
    ):
        if count := sum(row["counts"] for row in found if row["values"] == state):
            say(f"  {count:,} applications are {words}, and teach nothing")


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
) -> tuple[Result, dict[str, Rows | pa.Table]]:
    """What `validate` made, and the tables that account for every row."""
    source, most = run.config.source, run.config.max_bad_share
    rows, profile, run.buckets = typed
    suite = expectations.suite(source, profile.kinds)
    if run.job == "audit":
        # An undated application still counts in an audit.
        suite = [replace(check, action="note") if check.kwargs.get("column") == "date" else check for check in suite]
    if run.job != "validate":
        # From one night to the next, the number of unknown group would show a newcomer's answer.
        suite = [check for check in suite if check.label not in source.sensitive]
    made = run.apply(validate, ["counts", "reasons", *collect], rows=rows, checks=suite)
    match = run.log.reading("ingest" if run.job == "validate" else run.job).get("match", {})
    results = [*attributes.findings(match, most), *expectations.results(made.records("counts"), suite, most)]
    shown = [row | {"failed_rows": None} if row["checked_rows"] < LEAST_PEOPLE else row for row in results]
    accounts: dict[str, Rows | pa.Table] = {"quarantine": made["quarantine"], "validation_results": records(shown)}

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
