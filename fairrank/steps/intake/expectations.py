"""Great Expectations (GX) decides which rows go to the quarantine, and whether the input is used at all."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from fairrank.columns import blanked, records
from fairrank.config.sources import Source
from fairrank.errors import ERASED, FairrankError
from fairrank.features import KINDS

COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}
"""By default a result holds the values that failed."""
ONE_AT_A_TIME = RLock()
"""A process has one context of Great Expectations."""
ROUNDING = 1e-9
"""So that exactly `max_bad_share` of the rows may be bad, however the product is rounded."""


@dataclass(frozen=True)
class Check:
    """One expectation on one column. schemas/expectations/applicants.yaml explains the fields."""

    type: str
    kwargs: dict[str, Any]
    action: str
    meaning: str
    label: str | None = None
    """The column under the name that the user knows."""

    @property
    def column(self) -> str | None:
        """The column of the parsed rows, or None for a check on the whole table."""
        return self.kwargs.get("column")


class Checked(NamedTuple):
    """What the checks found in one bucket."""

    reasons: pa.Array
    """For each row, why it goes to the quarantine, or null."""
    counts: pa.Table
    """For each check, by its number: its `success`, and its `checked_rows` and `failed_rows`."""


class Finding(NamedTuple):
    """What one check found in the whole input. It is a row of `validation_results`."""

    expectation: str
    column_name: str | None
    action: str
    meaning: str
    success: bool
    checked_rows: int
    failed_rows: int | None

    @classmethod
    def note(cls, name: str, column: str | None, meaning: str, checked: int, failed: int) -> "Finding":
        """A finding that is only counted."""
        return cls(name, column, "note", meaning, failed == 0, checked, failed)


def suite(source: Source, kinds: Mapping[str, str], job: str) -> list[Check]:
    """The checks that this job makes of this source's parsed rows."""
    repeated_for = _columns_to_repeat_for(source, kinds)
    checks = []
    for entry in yaml.safe_load((files("fairrank.schemas") / "expectations" / "applicants.yaml").read_bytes()):
        kwargs = entry.get("kwargs", {})
        check = Check(entry["type"], kwargs, entry["action"], entry["meaning"], label=kwargs.get("column"))
        if "each" not in entry:
            checks.append(check)
            continue
        for column, label in repeated_for[entry["each"]].items():
            checks.append(replace(check, kwargs=kwargs | {"column": column}, label=label))
    if job == "audit":
        # An undated application still counts in an audit.
        checks = [replace(check, action="note") if check.column == "date" else check for check in checks]
    if job != "validate":
        # From one night to the next, the number of unknown group would show a newcomer's answer.
        checks = [check for check in checks if check.label not in source.sensitive]
    return checks


def _columns_to_repeat_for(source: Source, kinds: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """For each value of `each` in the suite's file: the columns of the parsed rows, with the user's names for them."""
    return {
        "pool": {"pool": source.pool} if source.pool else {},
        "score": {"score": source.score} if source.score else {},
        "date": {"date": source.date} if source.date and source.score else {},
        "given": {"given": source.given} if source.given else {},
        "unreadable_feature": {f"unreadable.{name}": name for name in source.features if KINDS[kinds[name]].numeric},
        "attribute": {f"attributes.{name}": name for name in source.sensitive},
    }


def validate(rows: pa.Table, checks: Sequence[Check]) -> Checked:
    """Makes the checks on one bucket's rows."""
    checked_columns = {check.column for check in checks}
    flat = rows.flatten()
    flat = flat.select([name for name in flat.column_names if name in checked_columns])
    frame = flat.to_pandas(types_mapper=_text_as_arrow)
    with ONE_AT_A_TIME:
        whole_frame = _batch_definition()
        from great_expectations import ExpectationSuite

        reasons = _reasons(whole_frame.get_batch({"dataframe": frame}), checks, len(rows))
        # A row that could not be read fails everything, and its own words say more.
        reasons = blanked(pc.coalesce(rows["problem"], reasons), reasons.is_null())
        # Erasure is no fault of the input.
        frame["bad"] = np.where(pc.not_equal(reasons, ERASED).fill_null(False), 1.0, np.nan)
        expectations = [_expectation(check, meta={"check": number}) for number, check in enumerate(checks)]
        outcome = whole_frame.get_batch({"dataframe": frame}).validate(
            ExpectationSuite("applicants", expectations=expectations), result_format=COUNTS_ONLY
        )
    results = {result.expectation_config.meta["check"]: result for result in outcome.results}
    counts = [{"check": number} | _counts(check, results[number]) for number, check in enumerate(checks)]
    return Checked(reasons, records(counts))


def findings(counts: Sequence[Mapping[str, Any]], checks: Sequence[Check], max_bad_share: float) -> list[Finding]:
    """What each check found in all buckets, from their `Checked.counts`. An input without rows has no buckets."""
    all_findings = []
    for number, check in enumerate(checks):
        parts = [row for row in counts if row["check"] == number]
        checked = sum(part["checked_rows"] for part in parts)
        failed = sum(part["failed_rows"] for part in parts)
        if check.column is None:
            success = bool(parts) and all(part["success"] for part in parts)
        elif check.action == "stop":
            success = failed <= max_bad_share * checked + ROUNDING
        else:
            success = failed == 0
        failed_rows = failed if check.label else None
        all_findings.append(
            Finding(check.type, check.label, check.action, check.meaning, success, checked, failed_rows)
        )
    return all_findings


@cache
def _batch_definition() -> Any:
    """Sets GX up to check whole DataFrames. Its import takes seconds, so only the jobs that validate make it."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)  # Its errors can quote a cell.
    # It imports Spark Connect, which takes a main program with no file for a doctest, and exits with status 0.
    vars(sys.modules["__main__"]).setdefault("__file__", "<string>")
    import great_expectations as gx
    from great_expectations.execution_engine import pandas_execution_engine

    pandas_execution_engine.HASH_THRESHOLD = 0  # It would fingerprint each batch, which takes longer than the checks.
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    rows = context.data_sources.add_pandas("input").add_dataframe_asset("rows")
    return rows.add_batch_definition_whole_dataframe("all")


def _expectation(check: Check, **more: Any) -> Any:
    from great_expectations.expectations.registry import get_expectation_impl

    return get_expectation_impl(check.type)(**check.kwargs, **more)


def _text_as_arrow(kind: pa.DataType) -> Any:
    import pandas as pd

    return pd.StringDtype("pyarrow") if pa.types.is_string(kind) else None


def _reasons(batch: Any, checks: Sequence[Check], row_count: int) -> pa.Array:
    """For each row, the meanings of the quarantine's checks that it fails, or null."""
    row_checks = [check for check in checks if check.action == "quarantine"]
    # Each check is a bit, so that the words are joined once for each combination that occurs.
    failed_bits = np.zeros(row_count, int)
    for bit, failing_rows in enumerate(_failing_rows(batch, row_checks)):
        failed_bits[failing_rows] |= 1 << bit
    combinations, combination_of_row = np.unique(failed_bits, return_inverse=True)
    texts = []
    for bits in combinations:
        meanings = [check.meaning for bit, check in enumerate(row_checks) if bits >> bit & 1]
        texts.append("; ".join(meanings) or None)
    return pa.array(texts, pa.string()).take(combination_of_row)


def _failing_rows(batch: Any, checks: Sequence[Check]) -> list[Any]:
    """The numbers of the rows that fail each check.

    They come from the very conditions that GX counts by, so that no second implementation judges them.
    """
    from great_expectations.validator.metric_configuration import MetricConfiguration
    from great_expectations.validator.metrics_calculator import MetricsCalculator

    engine = batch.data.execution_engine
    engine.load_batch_data(batch.id, batch.data)
    conditions = []
    for expectation in map(_expectation, checks):
        dependencies = expectation.get_validation_dependencies(execution_engine=engine)
        count = dependencies.get_metric_configuration(f"{expectation.map_metric}.unexpected_count")
        name = f"{expectation.map_metric}.condition"
        conditions.append(MetricConfiguration(name, count.metric_domain_kwargs, count.metric_value_kwargs))
    resolved, _ = MetricsCalculator(engine, show_progress_bars=False).compute_metrics(conditions)
    failing = []
    for check, condition in zip(checks, conditions, strict=True):
        if condition.id not in resolved:
            raise _broken(check)
        is_unexpected = resolved[condition.id][0]
        failing.append(is_unexpected.index[is_unexpected.to_numpy(bool)])
    return failing


def _counts(check: Check, result: Any) -> dict[str, Any]:
    # GX reports its own errors as failed expectations, with the details either here or one level down.
    details = result.exception_info or {}
    if any(entry.get("raised_exception") for entry in (details, *details.values()) if hasattr(entry, "get")):
        raise _broken(check)
    return {
        "success": bool(result.success),
        "checked_rows": result.result.get("element_count", result.result.get("observed_value")) or 0,
        "failed_rows": result.result.get("unexpected_count") or 0,
    }


def _broken(check: Check) -> FairrankError:
    return FairrankError(f"The expectation {check.type} on {check.label or 'the input'} could not be evaluated")
