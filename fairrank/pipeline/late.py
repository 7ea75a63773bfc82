"""`score --add-to`: ranks late applications together with those that an earlier run stored."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from fairrank.columns import sum_of
from fairrank.config.files import merged
from fairrank.engines import Rows
from fairrank.errors import UsageError
from fairrank.lake.store import Lake
from fairrank.pipeline import scoring_runs
from fairrank.pipeline.promote import resolved
from fairrank.pipeline.run import Run
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.progress import say
from fairrank.steps.buckets import TEXT_WEIGHT, bucket_count, by_pool_name
from fairrank.steps.score import stored_inputs

INHERITED_KEYS = ("keep", "where", "documents", "sensitive_path", "sensitive_id")
"""The late input is read with the earlier run's, unless the call sets them. How a file is written is its own."""


def earlier_runs(lake: Lake, run_id: str, model_run: str | None, method: str | None) -> list[ScoringRun]:
    """The scoring run to add to, the one that it added to, and so on. Each holds only the pools of its own input.

    Refuses a run that cannot be added to, or a call that names another model than its.
    """
    earlier = scoring_runs.named(lake, run_id)
    earlier.require_inputs()
    if earlier.is_pruned:
        raise UsageError(f"The people of the run {run_id} were pruned, so nothing can be added to it")
    if earlier.source.id is None:
        raise UsageError("--add-to tells applications apart by source.id, and this model's study had none")
    named = resolved(lake, model_run or earlier.model_run_id)
    if (named.run_id, method or named.method or earlier.method) != (earlier.model_run_id, earlier.method):
        raise UsageError(
            f"The run {run_id} was ranked by {earlier.method} of {earlier.model_run_id}, and this call names another "
            "model. Leave --model-run and --method out, or score the whole pools again."
        )
    return list(_chain(earlier, {scoring.run_id: scoring for scoring in scoring_runs.finished(lake)}))


def source_keys(earlier: ScoringRun, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of `source` for the late input: those that the call has `given`, over the earlier run's."""
    stored = earlier.settings["source"]
    inherited = {key: stored[key] for key in INHERITED_KEYS if stored.get(key)}
    # A call numbers the study's joins, of which the earlier run kept only some.
    if stored.get("join") and "join" not in given:
        inherited["join"] = stored["join"]
    return merged(inherited, dict(given))


def with_earlier(run: Run, raw: Rows, chain: Sequence[ScoringRun]) -> Rows:
    """The late input's raw rows, and the stored ones of the same pools."""
    earlier = chain[0]
    newest_first = tuple(scoring.run_id for scoring in chain)
    row_count = (raw.count or 0) + sum(scoring.row_counts["raw_scored"] for scoring in chain)
    to_pools = partial(by_pool_name, count=bucket_count(TEXT_WEIGHT * row_count))
    source = run.config.source

    def late_to_pools(rows: pa.Table) -> pa.Table:
        return to_pools(stored_inputs.as_text(stored_inputs.stored_form(rows, source)))

    together = run.apply(
        stored_inputs.add_earlier,
        merge={"counts": sum_of(*stored_inputs.COUNTS)},
        late=raw.by(late_to_pools),
        earlier=run.lake.read("raw_scored", run_id=newest_first).by(to_pools),
        newest_first=newest_first,
        source=source,
    )
    for counts in together.records("counts"):
        _say_counts(counts, chain)
    others = [scoring.run_id for scoring in scoring_runs.finished(run.lake) if scoring.added_to == earlier.run_id]
    if others := [run_id for run_id in others if run_id != run.log.run_id]:
        say(f"  {others[-1]} also added to {earlier.run_id}. To rank its applications too, add to it instead")
    return together["rows"]


def _chain(earlier: ScoringRun, all_runs: Mapping[str, ScoringRun]) -> Iterator[ScoringRun]:
    remaining = dict(all_runs)
    run_id: str | None = earlier.run_id
    while run_id in remaining and not remaining[run_id].is_pruned:
        scoring = remaining.pop(run_id)
        # An id can be used again once its run is pruned.
        if (scoring.model_run_id, scoring.method) != (earlier.model_run_id, earlier.method):
            return
        yield scoring
        run_id = scoring.added_to


def _say_counts(counts: Mapping[str, int], chain: Sequence[ScoringRun]) -> None:
    say(f"  earlier applications that are ranked with these: {counts['earlier']:,}")
    if counts["replaced"]:
        say(f"  earlier applications that give way to one in this input: {counts['replaced']:,}")
    if new_pools := counts["pools"] - counts["known_pools"]:
        say(f"  pools that hold only this input's applications: {new_pools:,}")
        if chain[-1].added_to:
            say(f"  the run {chain[-1].added_to} may have had more of them, and was pruned")
