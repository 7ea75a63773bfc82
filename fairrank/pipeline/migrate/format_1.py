"""Gives a lake of format 1 the tables of format 2."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, joined, with_columns
from fairrank.config.sources import SOURCES
from fairrank.engines import Tables
from fairrank.lake import erasures, format_1, removal
from fairrank.lake.runlog import RunLog
from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.pipeline.study.evaluate import measure_stored_rankings
from fairrank.pipeline.study.state import StudyRun
from fairrank.privacy import studies
from fairrank.privacy.rule import few
from fairrank.sources.inputs import Inputs
from fairrank.steps.learn import split


def from_format_1(lake: Lake, logs: Sequence[RunLog], inputs: Inputs) -> None:
    erasures.key_old_digests(lake)
    if not lake.exists("averages"):
        lake.replace("averages", Queries(lake).stream("FROM averages").read_all())
    if lake.format("models") == 1:
        lake.replace("model_states", format_1.model_states(lake))
        lake.replace("models", lake.fetch("models"))
    for log in logs:
        if "ingest" in log.rows:
            _study(StudyRun(lake, log, format_1.config(log), inputs))
            log.rows["ingest"]["config"] = format_1.config(log).model_dump_json()
        elif "audit" in log.rows:
            source = json.loads(log.rows["audit"]["config"])["source"]
            _impact(lake, log.run_id, SOURCES[source["kind"]].from_stored(source).attributes)
        elif "score" in log.rows:
            _scores(lake, log)
    # The replaced files hold the blind scores.
    lake.vacuum("scores")


def _study(run: StudyRun) -> None:
    lake, run_id, config = run.lake, run.log.run_id, run.config
    run.job = "evaluate"  # Its tables of people are all that the migration reads.
    if len(sizes := _unmarked(lake, "group_sizes", run_id)):
        tiny = (
            _with_tiny_pools(run)
            if "prune" not in run.log.rows
            else sizes["occupation"].to_pylist() * bool(config.source.pool)
        )
        lake.replace("group_sizes", studies.group_sizes(sizes, [], tiny), run_id=run_id)
    _impact(lake, run_id, config.source.attributes)
    if run.log.succeeded("preprocess") and not run.log.succeeded("train"):
        run.log.rows["preprocess"]["status"] = "stale"  # Its examples lack what `train` now reads.
    if lake.fetch("metrics", ["withheld"], run_id=run_id)["withheld"].null_count:
        people_remain = run.log.succeeded("rank") and "prune" not in run.log.rows
        readings = measure_stored_rankings(run)["readings"] if people_remain else None
        made = run.apply(
            _metrics, stored=lake.read("metrics", run_id=run_id).by(run.buckets.by_occupation), readings=readings
        )
        for table in ("exact_metrics", "metrics"):
            lake.replace(table, made[table], run_id=run_id)
    lake.release(())


def _with_tiny_pools(run: StudyRun) -> list[str]:
    counted = run.apply(split.count_pools, ["pools"], people=run.people, config=run.config, buckets=run.buckets)
    return [pool["occupation"] for pool in counted.records("pools") if few(pool["size"])]


def _metrics(stored: pa.Table | None, readings: pa.Table | None) -> Tables:
    """A figure stays open if it would be in a new run. Without the run's people, that cannot be shown for any."""
    if stored is None:
        return {}
    hidden = np.ones(len(stored), bool)
    if readings is not None:
        shown = studies.with_complements(readings).filter(~pc.field("withheld"))
        hidden = ~pc.is_in(_key(stored), _key(shown)).to_numpy(zero_copy_only=False)
    return studies.metrics(with_columns(stored, withheld=hidden))


def _key(rows: pa.Table) -> pa.Array:
    filled = with_columns(rows, k=rows["k"].fill_null(0), attribute=rows["attribute"].fill_null(""))
    return joined(filled, ["split", "occupation", "pool", "metric", "k", "attribute"])


def _impact(lake: Lake, run_id: str, attributes: studies.Attributes) -> None:
    if len(ratios := _unmarked(lake, "impact_ratios", run_id)):
        lake.replace("impact_ratios", studies.impact_ratios(ratios, attributes), run_id=run_id)


def _unmarked(lake: Lake, table: str, run_id: str) -> pa.Table:
    """The run's rows if they are still as format 1 wrote them. They are copied to the restricted table first."""
    rows = lake.fetch(table, run_id=run_id)
    if len(rows := with_columns(rows.filter(pc.field("withheld").is_null()), withheld=False)):
        lake.replace(f"exact_{table}", rows, run_id=run_id)
    return rows


def _scores(lake: Lake, log: RunLog) -> None:
    # Only a method with a re-ranker reads attributes, and its study may have been pruned since.
    if json.loads(log.rows["score"]["config"])["source"]["sensitive"] and lake.exists("scores"):
        removal.rewrite(lake, "scores", log.run_id, _without_blind_scores)


def _without_blind_scores(rows: pa.Table) -> pa.Table:
    return with_columns(rows, predicted_score=blanked(rows["predicted_score"], True))
