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
    """Rewrites the tables that changed shape, and then each run's rows. What is already done is left as it is."""
    erasures.key_old_digests(lake)
    if not lake.exists("averages"):
        # In format 1 this is a view, which `Queries` works out.
        lake.replace("averages", Queries(lake).stream("FROM averages").read_all())
    if lake.format("models") == 1:
        lake.replace("model_states", format_1.model_states(lake))
        # Writing the table whole gives it the current format.
        lake.replace("models", lake.fetch("models"))
    for log in logs:
        if "ingest" in log.rows:
            config = format_1.config(log)
            _migrate_study(StudyRun(lake, log, config, inputs))
            log.rows["ingest"]["config"] = config.model_dump_json()
        elif "audit" in log.rows:
            source = json.loads(log.rows["audit"]["config"])["source"]
            _migrate_impact_ratios(lake, log.run_id, SOURCES[source["kind"]].from_stored(source).attributes)
        elif "score" in log.rows:
            _migrate_scores(lake, log)
    # The replaced files hold the blind scores.
    lake.vacuum("scores")


def _migrate_study(run: StudyRun) -> None:
    """Withholds in a study's open tables what rests on a few people."""
    run.job = "evaluate"  # Its tables of people are all that the migration reads.
    _migrate_group_sizes(run)
    _migrate_impact_ratios(run.lake, run.log.run_id, run.config.source.attributes)
    if run.log.succeeded("preprocess") and not run.log.succeeded("train"):
        run.log.rows["preprocess"]["status"] = "stale"  # Its examples lack what `train` reads.
    _migrate_metrics(run)
    run.lake.release(())


def _migrate_group_sizes(run: StudyRun) -> None:
    sizes = _copy_to_exact(run.lake, "group_sizes", run.log.run_id)
    if not len(sizes):
        return
    if "prune" not in run.log.rows:
        occupations = _occupations_with_tiny_pools(run)
    elif run.config.source.pool:
        occupations = sizes["occupation"].to_pylist()  # The people are gone, so any pool may have been tiny.
    else:
        occupations = []
    # A tiny pool is in no measured top k, so its people are unseen.
    open_sizes = studies.group_sizes(sizes, tiny_pools=[], few_unseen=occupations)
    run.lake.replace("group_sizes", open_sizes, run_id=run.log.run_id)


def _occupations_with_tiny_pools(run: StudyRun) -> list[str]:
    counted = run.apply(split.count_pools, ["pools"], people=run.people, config=run.config, buckets=run.buckets)
    return [pool["occupation"] for pool in counted.records("pools") if few(pool["size"])]


def _migrate_metrics(run: StudyRun) -> None:
    run_id = run.log.run_id
    if not run.lake.fetch("metrics", ["withheld"], run_id=run_id)["withheld"].null_count:
        return
    people_remain = run.log.succeeded("rank") and "prune" not in run.log.rows
    readings = measure_stored_rankings(run)["readings"] if people_remain else None
    stored = run.lake.read("metrics", run_id=run_id).by(run.buckets.by_occupation)
    divided = run.apply(_divide_metrics, stored=stored, readings=readings)
    for table in ("exact_metrics", "metrics"):
        run.lake.replace(table, divided[table], run_id=run_id)


def _divide_metrics(stored: pa.Table | None, readings: pa.Table | None) -> Tables:
    """Divides the `stored` rows between `metrics` and `exact_metrics`.

    A figure stays open if it would be in a new run, which the fresh `readings` show. Without them, none stays open.
    """
    if stored is None:
        return {}
    is_withheld = np.ones(len(stored), bool)
    if readings is not None:
        open_readings = studies.with_complements(readings).filter(~pc.field("withheld"))
        is_withheld = ~pc.is_in(_figure_key(stored), _figure_key(open_readings)).to_numpy(zero_copy_only=False)
    return studies.metrics(with_columns(stored, withheld=is_withheld))


def _figure_key(rows: pa.Table) -> pa.Array:
    """A text that is the same for the rows of one figure of one held-out pool."""
    filled = with_columns(rows, k=rows["k"].fill_null(0), attribute=rows["attribute"].fill_null(""))
    return joined(filled, ["split", "occupation", "pool", "metric", "k", "attribute"])


def _migrate_impact_ratios(lake: Lake, run_id: str, attributes: studies.Attributes) -> None:
    ratios = _copy_to_exact(lake, "impact_ratios", run_id)
    if len(ratios):
        lake.replace("impact_ratios", studies.impact_ratios(ratios, attributes), run_id=run_id)


def _copy_to_exact(lake: Lake, table: str, run_id: str) -> pa.Table:
    """Copies a run's rows of format 1 to the table's restricted twin, and returns them. Their `withheld` is null."""
    old_rows = lake.fetch(table, run_id=run_id).filter(pc.field("withheld").is_null())
    exact = with_columns(old_rows, withheld=False)
    if len(exact):
        lake.replace(f"exact_{table}", exact, run_id=run_id)
    return exact


def _migrate_scores(lake: Lake, log: RunLog) -> None:
    """Takes the blind scores out of a re-ranked run: beside the ranks, they show who was moved for their group."""
    # Only a method with a re-ranker reads attributes, and its study may have been pruned since.
    if json.loads(log.rows["score"]["config"])["source"]["sensitive"] and lake.exists("scores"):
        removal.rewrite(lake, "scores", log.run_id, _without_blind_scores)


def _without_blind_scores(rows: pa.Table) -> pa.Table:
    return with_columns(rows, predicted_score=blanked(rows["predicted_score"], True))
