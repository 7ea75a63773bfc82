"""Great Expectations decides which rows go to quarantine, and whether the input is used at all."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from threading import RLock
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from fairrank.columns import blanked
from fairrank.config.sources import Source
from fairrank.errors import ERASED, FairrankError
from fairrank.features import KINDS

# Counts only: by default a result holds the values that failed.
COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}
ONE_AT_A_TIME = RLock()
"""A process has one context of Great Expectations."""


@dataclass(frozen=True)
class Check:
    type: str
    kwargs: dict[str, Any]
    action: str
    meaning: str
    label: str | None = None
    """The column under the name that the user knows."""


def suite(source: Source, kinds: Mapping[str, str]) -> list[Check]:
    each = {
        "pool": {"pool": source.pool} if source.pool else {},
        "score": {"score": source.score} if source.score else {},
        "date": {"date": source.date} if source.date and source.score else {},
        "given": {"given": source.given} if source.given else {},
        "unreadable_feature": {f"unreadable.{name}": name for name in source.features if KINDS[kinds[name]].numeric},
        "attribute": {f"attributes.{name}": name for name in source.sensitive},
    }
    checks = []
    for entry in yaml.safe_load((files("fairrank.schemas") / "expectations" / "applicants.yaml").read_bytes()):
        kwargs, column = entry.get("kwargs", {}), entry.get("kwargs", {}).get("column")
        for name, label in (each[entry["each"]] if "each" in entry else {column: column}).items():
            own = kwargs | ({"column": name} if name else {})
            checks.append(Check(entry["type"], own, entry["action"], entry["meaning"], label))
    return checks


def validate(rows: pa.Table, checks: Sequence[Check]) -> tuple[pa.Array, list[dict[str, Any]]]:
    """Each row's reason for quarantine or null, and for each check what it counted in these rows."""
    named, flat = {check.kwargs.get("column") for check in checks}, rows.flatten()
    frame = flat.select([name for name in flat.column_names if name in named]).to_pandas(types_mapper=_text_as_arrow)
    with ONE_AT_A_TIME:
        gx, whole = library()
        from great_expectations.expectations.registry import get_expectation_impl

        expectations = [get_expectation_impl(c.type)(**c.kwargs, meta={"check": i}) for i, c in enumerate(checks)]
        row_checks = [pair for pair in zip(checks, expectations, strict=True) if pair[0].action == "quarantine"]
        reason = _reasons(whole.get_batch({"dataframe": frame}), row_checks, len(rows))
        # A row that could not be read fails everything, and its own words say more.
        reason = blanked(pc.coalesce(rows["problem"], reason), reason.is_null())
        # Erasure is no fault of the input.
        frame["bad"] = np.where(pc.not_equal(reason, ERASED).fill_null(False), 1.0, np.nan)
        outcome = whole.get_batch({"dataframe": frame}).validate(
            gx.ExpectationSuite("applicants", expectations=expectations), result_format=COUNTS_ONLY
        )
    found = {result.expectation_config.meta["check"]: result for result in outcome.results}
    return reason, [{"check": i} | _counts(check, found[i]) for i, check in enumerate(checks)]


def results(counts: Sequence[Mapping[str, Any]], checks: Sequence[Check], max_bad_share: float) -> list[dict[str, Any]]:
    """The rows of `validation_results`, from the counts of all buckets. An input without rows has no buckets."""
    found = []
    for i, check in enumerate(checks):
        own = [row for row in counts if row["check"] == i]
        checked, failed = (sum(row[name] or 0 for row in own) for name in ("checked_rows", "failed_rows"))
        if "column" not in check.kwargs:
            success = bool(own) and all(row["success"] for row in own)
        else:
            success = failed <= (max_bad_share * checked + 1e-9 if check.action == "stop" else 0)
        about = {
            "expectation": check.type,
            "column_name": check.label,
            "action": check.action,
            "meaning": check.meaning,
        }
        found.append(
            about | {"success": success, "checked_rows": checked, "failed_rows": failed if check.label else None}
        )
    return found


@cache
def _library() -> tuple[Any, Any]:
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
    return gx, rows.add_batch_definition_whole_dataframe("all")


def library() -> tuple[Any, Any]:
    """The module and a batch definition. The import takes seconds, so only the jobs that validate make it."""
    with ONE_AT_A_TIME:
        return _library()


def _text_as_arrow(kind: pa.DataType) -> Any:
    import pandas as pd

    return pd.StringDtype("pyarrow") if pa.types.is_string(kind) else None


def _reasons(batch: Any, checks: Sequence[tuple[Check, Any]], rows: int) -> pa.Array:
    """Marks rows by the very conditions that GX counts by, so that no second implementation judges them."""
    from great_expectations.validator.metric_configuration import MetricConfiguration
    from great_expectations.validator.metrics_calculator import MetricsCalculator

    engine, conditions = batch.data.execution_engine, []
    engine.load_batch_data(batch.id, batch.data)
    for _, expectation in checks:
        needs = expectation.get_validation_dependencies(execution_engine=engine)
        count = needs.get_metric_configuration(f"{expectation.map_metric}.unexpected_count")
        name = f"{expectation.map_metric}.condition"
        conditions.append(MetricConfiguration(name, count.metric_domain_kwargs, count.metric_value_kwargs))
    resolved, _ = MetricsCalculator(engine, show_progress_bars=False).compute_metrics(conditions)
    failed = np.zeros(rows, int)
    for bit, ((check, _), condition) in enumerate(zip(checks, conditions, strict=True)):
        if condition.id not in resolved:
            raise _broken(check)
        unexpected = resolved[condition.id][0]
        failed[unexpected.index[unexpected.to_numpy(bool)]] |= 1 << bit
    sets, which = np.unique(failed, return_inverse=True)
    texts = ["; ".join(c.meaning for bit, (c, _) in enumerate(checks) if own >> bit & 1) or None for own in sets]
    return pa.array(texts, pa.string()).take(which)


def _counts(check: Check, result: Any) -> dict[str, Any]:
    # GX reports its own errors as failed expectations, with the details either here or one level down.
    details = result.exception_info or {}
    if any(entry.get("raised_exception") for entry in (details, *details.values()) if hasattr(entry, "get")):
        raise _broken(check)
    return {
        "success": bool(result.success),
        "checked_rows": result.result.get("element_count", result.result.get("observed_value")),
        "failed_rows": result.result.get("unexpected_count"),
    }


def _broken(check: Check) -> FairrankError:
    return FairrankError(f"The expectation {check.type} on {check.label or 'the input'} could not be evaluated")
