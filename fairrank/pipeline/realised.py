"""`audit --scored`: what the stored ranks were worth, beside what their study promised."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from fairrank.arrays import states
from fairrank.columns import APPLICATION
from fairrank.config.names import fold, occupation_key
from fairrank.config.sources import Source
from fairrank.engines import Result, Rows
from fairrank.errors import InputError, UsageError
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.methods import ORIGINAL
from fairrank.pipeline import scoring_runs
from fairrank.pipeline.intake import Parsed
from fairrank.pipeline.run import Run
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.progress import say
from fairrank.steps.audit import median, realised, scoring_rates, selection, stored_ranks
from fairrank.steps.audit.periods import Period
from fairrank.steps.audit.stored_ranks import Night, Ranker
from fairrank.steps.buckets import bucket_count, by_pool_name


class Measured(NamedTuple):
    tables: dict[str, pa.Table]
    facts: dict[str, Any]
    """For the run log: how many applications were found among the ranks of how many runs."""


def runs_to_audit(lake: Lake, source: Source) -> list[ScoringRun]:
    """The finished scoring runs whose people are still stored, in the order of time."""
    if source.id is None:
        raise UsageError("Outcomes are joined to the stored ranks by id, so give source.id")
    runs = [scoring for scoring in scoring_runs.finished(lake) if not scoring.is_pruned]
    if not runs:
        raise UsageError(f"{lake.location or 'A call without a lake'} holds no finished scoring run to audit")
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

    columns = ["run_id", *APPLICATION, "rank", "predicted_score"]
    scores = run.lake.read("scores", columns, run_id=tuple(night.run_id for night in nights))
    all_rows = sum(scoring.ranked for scoring in runs) + (valid.count or 0)
    to_pools = partial(by_pool_name, count=bucket_count(all_rows))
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
    tables |= _scoring_rates(run, typed, joined, rankers)
    return Measured(tables, {"matched": matched, "applications": valid.count, "runs": len(runs)})


def _scoring_rates(run: Run, typed: Parsed, joined: Result, rankers: Sequence[Ranker]) -> dict[str, pa.Table]:
    """Makes no tables if no score is stored, as under a re-ranker."""
    if not joined["scored"].count:
        return {}
    source = run.config.source
    middles = median.middles(run.engine.query(median.MIDDLE_SQL, joined["score_counts"], median.COUNTS))
    sent = run.apply(
        scoring_rates.outcomes,
        scored=joined["scored"],
        middles=middles,
        rankers=len(rankers),
        source=source,
        person_buckets=typed.buckets.narrow_count,
    )
    counted = run.apply(realised.count_people, merge=selection.PERSON_MERGES, outcomes=sent["outcomes"], source=source)
    names = [{"model_run_id": ranker.model_run_id, "method": ranker.method} for ranker in rankers]
    counts = counted.table("counts")
    return scoring_rates.tables(counts, counted.table("scopes"), names, middles, source, typed.profile.rare)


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
        scalers = {
            occupation_key(fit["occupation"]): states.load(fit["state"])["scaler"] for fit in fits if fit["state"]
        }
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
