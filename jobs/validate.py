"""Sorts the raw rows into candidates and quarantine."""

from collections.abc import Mapping

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank.errors import InputError, place
from fairrank.progress import say
from fairrank.sources.registry import READERS
from fairrank.stages import expectations, parse

from .context import Run


def validate(run: Run) -> None:
    source = run.config.source
    good, kinds, records = screen(run, run.read(READERS[source.kind].raw_table)[0])
    run.log.rows["validate"]["feature_kinds"] = kinds
    say("  features: " + ", ".join(f"{name} ({kind})" for name, kind in kinds.items()))
    run.write(
        candidates=parse.candidates(good, source, kinds),
        sensitive_attributes=parse.sensitive_attributes(good, source),
        **records,
    )


def screen(
    run: Run, raw: DataFrame, kinds: Mapping[str, str] | None = None
) -> tuple[DataFrame, dict[str, str], dict[str, DataFrame]]:
    """The valid rows, each feature's kind, and the tables that account for the rest. Refuses input that is too bad."""
    source = run.config.source
    derived = READERS[source.kind].derive(raw, source)
    raw = derived if derived is raw else run.cached(derived)
    profile = parse.profile(raw, source, kinds)
    rows = run.cached(parse.parse(raw, source, profile), now=False)
    if parse.has_duplicates(rows):
        rows = run.cached(rows.withColumn("copy", parse.copy_number(rows)), now=False)
    else:
        rows = rows.withColumn("copy", F.lit(1))
    result = expectations.validate(rows, expectations.suite(source, profile.kinds), run.config.max_bad_share)
    records = {
        "quarantine": result.quarantine,
        "validation_results": run.lake.frame("validation_results", result.results).coalesce(1),
    }

    reasons = []
    if any(failure["action"] == "quarantine" for failure in result.failed):
        first = F.min(F.struct("source_file", "row_number")).alias("first")
        for row in (
            result.quarantine.groupBy("reason")
            .agg(F.count("*").alias("rows"), first)
            .orderBy(F.desc("rows"), "reason")
            .take(30)
        ):
            reasons.append(f"  {row.rows:,} in quarantine: {row.reason} (first: {place(*row.first)})")
    for stop in (failure for failure in result.failed if failure["action"] == "stop"):
        run.write(**records)
        origin = source.path or getattr(source, "table", None) or source.kind
        share = (
            f" ({stop['failed_rows']:,} of {stop['checked_rows']:,}; max_bad_share is {run.config.max_bad_share:g})"
            if stop["failed_rows"]
            else ""
        )
        raise InputError("\n".join([f"{origin}: {stop['meaning']}{share}", *reasons]))
    notes = [
        f"  {note['failed_rows']:,} in {note['column_name']}: {note['meaning']}"
        for note in result.failed
        if note["action"] == "note"
    ]
    groups = [f"  {name}: {len(set(found.values()) - {None})} known groups" for name, found in profile.groups.items()]
    for line in (*reasons, *notes, *groups):
        say(line)
    return result.good, {name: profile.kinds[name] for name in source.features}, records
