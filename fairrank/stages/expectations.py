"""Great Expectations decides which rows go to quarantine, and whether the input is used at all."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairrank.config.sources import Source
from fairrank.errors import ERASED, FairrankError

# Counts only: by default a result holds the values that failed.
COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}


@dataclass(frozen=True)
class Check:
    type: str
    kwargs: dict[str, Any]
    action: str
    meaning: str
    label: str | None = None
    """The column under the name that the user knows."""


@dataclass(frozen=True)
class Validation:
    good: DataFrame
    quarantine: DataFrame
    results: list[dict[str, Any]]

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [result for result in self.results if not result["success"]]


@cache
def library() -> Any:
    """The import takes seconds, so only the jobs that validate make it."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)  # Its errors can quote a cell.
    # It imports Spark Connect, which takes a main program with no file for a doctest, and exits with status 0.
    vars(sys.modules["__main__"]).setdefault("__file__", "<string>")
    import great_expectations

    return great_expectations


def suite(source: Source, kinds: Mapping[str, str]) -> list[Check]:
    each = {
        "pool": {"pool": source.pool} if source.pool else {},
        "score": {"score": source.score} if source.score else {},
        "unreadable_feature": {
            f"unreadable{i}": name for i, name in enumerate(source.features) if kinds[name] != "category"
        },
        "attribute": {f"g{i}": name for i, name in enumerate(source.sensitive)},
    }
    checks = []
    for entry in yaml.safe_load((files("fairrank.schemas") / "expectations" / "applicants.yaml").read_bytes()):
        kwargs, column = entry.get("kwargs", {}), entry.get("kwargs", {}).get("column")
        for name, label in (each[entry["each"]] if "each" in entry else {column: column}).items():
            checks.append(
                Check(
                    entry["type"], kwargs | ({"column": name} if name else {}), entry["action"], entry["meaning"], label
                )
            )
    return checks


def validate(rows: DataFrame, checks: Sequence[Check], max_bad_share: float) -> Validation:
    """`rows` are read several times, so they should be cached."""
    gx = library()
    from great_expectations.expectations.registry import get_expectation_impl

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    frames = context.data_sources.add_spark("input", persist=False).add_dataframe_asset("rows")
    whole = frames.add_batch_definition_whole_dataframe("all")
    expectations = [
        get_expectation_impl(check.type)(**check.kwargs, meta={"check": i}) for i, check in enumerate(checks)
    ]

    row_checks = [pair for pair in zip(checks, expectations, strict=True) if pair[0].action == "quarantine"]
    reasons = _reasons(whole.get_batch({"dataframe": rows}), row_checks)
    # A row that could not be read fails everything, and its own words say more.
    reason = F.nullif(F.concat_ws("; ", *reasons), F.lit(""))
    rows = rows.withColumn("reason", F.when(reason.isNotNull(), F.coalesce("problem", reason)))
    # Erasure is no fault of the input.
    rows = rows.withColumn("bad", F.when(F.col("reason") != ERASED, True))

    outcome = whole.get_batch({"dataframe": rows}).validate(
        gx.ExpectationSuite("applicants", expectations=expectations),
        result_format=COUNTS_ONLY,
        expectation_parameters={"least_good_share": max(0.0, 1 - max_bad_share - 1e-12)},
    )
    found = {result.expectation_config.meta["check"]: result for result in outcome.results}
    results = [_recorded(check, found[i]) for i, check in enumerate(checks)]
    if all(result["success"] for result in results if result["action"] == "quarantine"):
        return Validation(rows, rows.limit(0), results)
    return Validation(rows.where(F.col("reason").isNull()), rows.where(F.col("reason").isNotNull()), results)


def _reasons(batch: Any, checks: Sequence[tuple[Check, Any]]) -> list[Column]:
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
    reasons = []
    for (check, _), condition in zip(checks, conditions, strict=True):
        if condition.id not in resolved:
            raise _broken(check)
        reasons.append(F.when(resolved[condition.id][0], check.meaning))
    return reasons


def _recorded(check: Check, result: Any) -> dict[str, Any]:
    # GX reports its own errors as failed expectations, with the details either here or one level down.
    details = result.exception_info or {}
    if any(entry.get("raised_exception") for entry in (details, *details.values()) if hasattr(entry, "get")):
        raise _broken(check)
    return {
        "expectation": check.type,
        "column_name": check.label,
        "action": check.action,
        "meaning": check.meaning,
        "success": bool(result.success),
        "checked_rows": result.result.get("element_count", result.result.get("observed_value")),
        "failed_rows": result.result.get("unexpected_count"),
    }


def _broken(check: Check) -> FairrankError:
    return FairrankError(f"The expectation {check.type} on {check.label or 'the input'} could not be evaluated")
