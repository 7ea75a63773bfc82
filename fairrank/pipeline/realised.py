"""`audit --scored`: what the stored ranks were worth, beside what their study promised."""

import json
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from fairrank.arrays import states
from fairrank.columns import APPLICATION
from fairrank.config.names import fold
from fairrank.config.sources import Source
from fairrank.engines import Rows
from fairrank.errors import InputError, UsageError
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.methods import ORIGINAL
from fairrank.pipeline.intake import Parsed
from fairrank.pipeline.run import Run
from fairrank.progress import say
from fairrank.steps.audit import realised, selection, stored_ranks
from fairrank.steps.audit.periods import Period
from fairrank.steps.audit.stored_ranks import Night, Ranker
from fairrank.steps.buckets import bucket_count


class ScoringRun(NamedTuple):
    run_id: str
    model_run_id: str
    method: str
    as_of: date
    rows: int
    """How many applications it ranked."""


class Measured(NamedTuple):
    tables: dict[str, pa.Table]
    facts: dict[str, Any]
    """For the run log: how many applications were found among the ranks of how many runs."""


def scoring_runs(lake: Lake, source: Source) -> list[ScoringRun]:
    """The finished scoring runs whose people are still stored, in the order of time."""
    if source.id is None:
        raise UsageError("Outcomes are joined to the stored ranks by id, so give source.id")
    pruned = {row["run_id"] for row in lake.records("runs", ["run_id"], job="prune")}
    rows = [row for row in lake.records("runs", job="score", status="succeeded") if row["run_id"] not in pruned]
    if not rows:
        raise UsageError(f"{lake.location or 'A call without a lake'} holds no finished scoring run to audit")
    runs = []
    for row in sorted(rows, key=lambda row: (row["as_of"], row["finished_at"])):
        settings = json.loads(row["config"])
        ranked = row["row_counts"]["scores"]
        runs.append(ScoringRun(row["run_id"], settings["model_run_id"], settings["method"], row["as_of"], ranked))
    return runs


def measure(
    run: Run, typed: Parsed, valid: Rows, runs: Sequence[ScoringRun], period: Period, lowest: float
) -> Measured:
    """Measures the ranks of these scoring `runs` by the audit's `valid` rows, whose lowest outcome is `lowest`."""
    source = run.config.source
    ranker_names = sorted({(scoring.model_run_id, scoring.method) for scoring in runs})
    rankers = [_ranker(run, study, method) for study, method in ranker_names]
    nights = []
    for scoring in runs:
        ranker = ranker_names.index((scoring.model_run_id, scoring.method))
        nights.append(Night(scoring.run_id, ranker, day=(scoring.as_of - date(1970, 1, 1)).days))

    scores = run.lake.read("scores", ["run_id", *APPLICATION, "rank"], run_id=tuple(night.run_id for night in nights))
    all_rows = sum(scoring.rows for scoring in runs) + (valid.count or 0)
    to_pools = partial(stored_ranks.to_pools, count=bucket_count(all_rows))
    joined = run.apply(
        stored_ranks.join,
        merge=stored_ranks.MERGES,
        rows=valid.by(to_pools),
        scores=scores.by(to_pools),
        nights=nights,
        rankers=rankers,
        source=source,
        period=period,
        lowest=lowest,
        person_buckets=typed.buckets.narrow_count,
    )
    matched = sum(row["applications"] for row in joined.records("matched"))
    if not matched:
        raise InputError(
            "No application of this input was ranked by a finished scoring run. "
            "source.id, source.occupation and source.pool must name what score read."
        )
    say(f"  {matched:,} of {valid.count:,} applications have a stored rank")

    counted = run.apply(
        realised.count_people, merge=selection.PERSON_MERGES, outcomes=joined["outcomes"], source=source
    )
    averages = [_promised_averages(run.lake, ranker) for ranker in rankers]
    ratios = [_promised_ratios(run.lake, ranker) for ranker in rankers]
    tables = realised.quality_tables(joined.table("quality"), rankers, averages)
    tables |= realised.impact_tables(
        counted.table("counts"), counted.table("scopes"), rankers, ratios, source, typed.profile.rare
    )
    return Measured(tables, {"matched": matched, "applications": valid.count, "runs": len(runs)})


def _ranker(run: Run, study: str, method: str) -> Ranker:
    """Looks a ranker up in its study. One that has been pruned promises nothing, and takes the audit's own k."""
    log = RunLog(run.lake, study)
    if "ingest" not in log.rows:
        return Ranker(study, method, run.config.k[0], scalers={})
    config = log.config()
    scalers = {}
    if _have_same_outcome(config.source, run.config.source):
        key: dict[str, Any] = {"run_id": study, "part": "preprocessor", "method": ORIGINAL, "split": 0}
        fits = run.lake.records("model_states", ["occupation", "state"], **key)
        scalers = {fold(fit["occupation"]): states.load(fit["state"])["scaler"] for fit in fits if fit["state"]}
    return Ranker(study, method, config.k[0], scalers)


def _have_same_outcome(studied: Source, audited: Source) -> bool:
    return fold(str(studied.score)) == fold(str(audited.score)) and studied.score_order == audited.score_order


def _promised_averages(lake: Lake, ranker: Ranker) -> list[dict[str, Any]]:
    """The ranker's NDCG in its study, unless that was of another outcome."""
    if not ranker.scalers:
        return []
    return lake.records(
        "averages", ["occupation", "ndcg"], run_id=ranker.model_run_id, method=ranker.method, k=ranker.k
    )


def _promised_ratios(lake: Lake, ranker: Ranker) -> list[dict[str, Any]]:
    return lake.records("impact_ratios", run_id=ranker.model_run_id, subject=ranker.method, k=ranker.k)
