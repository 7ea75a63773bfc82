"""`audit --scored`: what the stored ranks were worth, beside what their study promised."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays import states
from fairrank.columns import APPLICATION, as_matrix, records, stacked, with_columns
from fairrank.config.names import fold
from fairrank.config.sources import Source
from fairrank.engines import Rows, Tables
from fairrank.errors import InputError, UsageError
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.methods import ORIGINAL
from fairrank.pipeline.run import Run
from fairrank.privacy import audits, monitoring
from fairrank.progress import say
from fairrank.steps.audit import periods
from fairrank.steps.audit import realised as step
from fairrank.steps.buckets import bucket_count
from fairrank.steps.impact import NOT_COUNTED

Row = dict[str, Any]


def scoring_runs(lake: Lake, source: Source) -> list[Row]:
    """The finished ones whose people are still stored, in the order of time."""
    if source.id is None:
        raise UsageError("Outcomes are joined to the stored ranks by id, so give source.id")
    pruned = {row["run_id"] for row in lake.records("runs", ["run_id"], job="prune")}
    found = [row for row in lake.records("runs", job="score", status="succeeded") if row["run_id"] not in pruned]
    if not found:
        raise UsageError(f"{lake.location or 'A call without a lake'} holds no finished scoring run to audit")
    return sorted(found, key=lambda row: (row["as_of"], row["finished_at"]))


def measure(
    run: Run, valid: Rows, runs: list[Row], period: periods.Period, lowest: float, rare: Mapping[str, Sequence[str]]
) -> tuple[dict[str, pa.Table], Row]:
    """The tables, and how many applications were found among the ranks."""
    source, attributes = run.config.source, run.config.source.attributes
    used = [(own["model_run_id"], own["method"]) for own in (json.loads(row["config"]) for row in runs)]
    names = sorted(set(used))
    rankers = [_ranker(run, *name) for name in names]
    nights = [
        step.Night(row["run_id"], names.index(name), (row["as_of"] - date(1970, 1, 1)).days)
        for row, name in zip(runs, used, strict=True)
    ]
    count = bucket_count(sum(row["row_counts"]["scores"] for row in runs) + (valid.count or 0))
    scores = run.lake.read("scores", ["run_id", *APPLICATION, "rank"], run_id=tuple(own.run_id for own in nights))
    route = partial(step.to_pools, count=count)
    work = partial(
        step.join, nights=nights, rankers=rankers, source=source, period=period, lowest=lowest, buckets=count
    )
    made = run.apply(work, ["quality", "matched"], rows=valid.by(route), scores=scores.by(route))
    if not (matched := sum(row["matched"] for row in made.records("matched"))):
        raise InputError(
            "No application of this input was ranked by a finished scoring run. "
            "source.id, source.occupation and source.pool must name what score read."
        )
    say(f"  {matched:,} of {valid.count:,} applications have a stored rank")

    def by_person(rows: pa.Table) -> Tables:
        counted = as_matrix(rows["outcome"]).T != NOT_COUNTED
        scopes = (
            with_columns(audits.scopes(rows.filter(mask), source.sensitive), column=column)
            for column, mask in enumerate(counted)
            if mask.any()
        )
        return {"counts": periods.count(rows, attributes), "scopes": stacked(scopes)}

    def named(rows: pa.Table, column: str) -> pa.Table:
        labels = records([{"model_run_id": own.model_run_id, "method": own.method, "k": own.k} for own in rankers])
        return with_columns(rows, **{name: labels[name].take(rows[column]) for name in labels.column_names})

    found = dict.fromkeys(("realised", "exact_realised", "realised_impact", "exact_realised_impact"), pa.table({}))
    if len(sums := made.table("quality")):
        quality = named(step.quality(sums, [_promised_ndcg(run.lake, own) for own in rankers]), "ranker")
        found |= {"exact_realised": quality, "realised": monitoring.realised(quality)}
    counted = run.apply(by_person, ["counts", "scopes"], rows=made["outcomes"])
    if len(counts := counted.table("counts")):
        exact, shown = _with_promised_ratios(run.lake, named(periods.ratios(counts), "column"), rankers), []
        exact = with_columns(exact, below_promise=pc.less(exact["high"], exact["promised"]))
        for column in exact["column"].unique().to_pylist():
            rows, scopes = (table.filter(pc.field("column") == column) for table in (exact, counted.table("scopes")))
            shown.append(with_columns(audits.open_shortlists(rows, scopes, source, rare, len(rankers)), column=column))
        found["exact_realised_impact"] = exact
        found["realised_impact"] = _with_promised_ratios(run.lake, named(stacked(shown), "column"), rankers)
    return found, {"matched": matched, "applications": valid.count, "runs": len(runs)}


def _ranker(run: Run, study: str, method: str) -> step.Ranker:
    """A study that has been pruned promises nothing, and the audit's own k stands in for its."""
    if "ingest" not in (log := RunLog(run.lake, study)).rows:
        return step.Ranker(study, method, run.config.k[0], {})
    config, source = log.config(), run.config.source
    same = fold(str(config.source.score)) == fold(str(source.score)) and config.source.score_order == source.score_order
    key: dict[str, Any] = {"run_id": study, "part": "preprocessor", "method": ORIGINAL, "split": 0}
    fits = run.lake.records("model_states", ["occupation", "state"], **key) if same else []
    scalers = {fold(row["occupation"]): states.load(row["state"])["scaler"] for row in fits if row["state"]}
    return step.Ranker(study, method, config.k[0], scalers)


def _promised_ndcg(lake: Lake, ranker: step.Ranker) -> dict[str | None, float]:
    key: dict[str, Any] = {"run_id": ranker.model_run_id, "method": ranker.method, "k": ranker.k}
    rows = lake.records("averages", ["occupation", "ndcg"], **key) if ranker.scalers else []
    return {row["occupation"] and fold(row["occupation"]): row["ndcg"] for row in rows if row["ndcg"] is not None}


def _with_promised_ratios(lake: Lake, ratios: pa.Table, rankers: list[step.Ranker]) -> pa.Table:
    def cell(row: Row) -> tuple[str, ...]:
        return fold(row["occupation"] or ""), fold(row["attribute"]), row["group_name"]

    promised = [
        {cell(row): row for row in lake.records("impact_ratios", run_id=own.model_run_id, subject=own.method, k=own.k)}
        for own in rankers
    ]
    keys = ratios.select(["column", "occupation", "attribute", "group_name"]).to_pylist()
    rows = [promised[key["column"]].get(cell(key), {}) for key in keys]
    columns = {"promised": "ratio", "promised_low": "low", "promised_high": "high"}
    return with_columns(
        ratios, **{name: pa.array([row.get(own) for row in rows], pa.float64()) for name, own in columns.items()}
    )
