"""`score --replay`: reproduces a scoring run's ranks from the lake alone. It writes nothing."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from fairrank.columns import APPLICATION, sum_of
from fairrank.errors import FairrankError, UsageError
from fairrank.lake.store import Lake
from fairrank.pipeline import score, scoring_runs
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.progress import showing
from fairrank.steps.buckets import TEXT_WEIGHT, bucket_count, by_pool_name
from fairrank.steps.intake.parse import parse
from fairrank.steps.score import replay as steps

FAULTS = {
    "other_rank": "with another rank now",
    "other_score": "with another score now",
    "without_input": "with no stored input",
}


@showing("replay")
def replay(lake: Lake, run_id: str) -> str:
    """Returns an account of the agreement, or fails with an account of the differences."""
    scoring = scoring_runs.named(lake, run_id)
    scoring.require_inputs()
    model = score.load(lake, scoring.model_run_id, scoring.method)
    source = scoring.source
    raw = lake.read("raw_scored", run_id=run_id)
    profile = score.parsed_for(model, lake.engine, raw, source).profile
    to_pools = partial(by_pool_name, count=bucket_count(TEXT_WEIGHT * scoring.ranked))

    def parse_to_pools(rows: pa.Table) -> pa.Table:
        return to_pools(parse(rows, source, profile))

    replayed = lake.engine.apply(
        partial(steps.replay, model=model, repeats=profile.repeats),
        merge={"counts": sum_of(*steps.COUNTS)},
        rows=raw.by(parse_to_pools),
        scores=lake.read("scores", [*APPLICATION, "rank", "pool_size", "predicted_score"], run_id=run_id).by(to_pools),
        evidence=lake.read("evidence", [*APPLICATION, "feature", "credit"], run_id=run_id).by(to_pools),
    )
    counts = replayed.records("counts")
    lake.release(())
    if not counts:
        raise UsageError(f"The people of the run {run_id} were pruned or erased, so there is no rank to replay")
    return _account(scoring, counts[0])


def _account(scoring: ScoringRun, counts: Mapping[str, int]) -> str:
    stored = counts["stored"]
    thinned = counts["in_thinned_pools"]
    subject = f"{scoring.run_id}, by {scoring.method} of {scoring.model_run_id}"
    if faults := [f"{words}: {counts[name]:,}" for name, words in FAULTS.items() if counts[name]]:
        raise FairrankError(f"The ranks do not agree in {subject}. Stored ranks: {stored:,}; {'; '.join(faults)}.")
    if not thinned:
        return f"The ranks agree: all {stored:,} stored ranks of {subject}, follow from the stored inputs."
    in_whole_pools = "The ranks agree in the pools that are whole" if thinned < stored else "No pool is whole"
    rest = "A re-ranker set their order" if scoring.is_reranked else "Their scores and their order agree"
    return (
        f"{in_whole_pools}. Of the stored ranks of {subject}, {thinned:,} of {stored:,} are in pools from which people "
        f"were removed. {rest}, but their places cannot be reproduced."
    )
