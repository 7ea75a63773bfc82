"""Impact ratios of a real outcome, step by step."""

import json
from collections.abc import Sequence
from functools import partial
from typing import get_args

from fairrank.arrays.types import unknown_name
from fairrank.columns import records
from fairrank.config import Config
from fairrank.engines import Rows
from fairrank.errors import UsageError
from fairrank.lake.store import Lake
from fairrank.pipeline import intake, knock_outs, realised
from fairrank.pipeline.run import Run, open_run
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.progress import say
from fairrank.sources.base import Reader
from fairrank.sources.inputs import Inputs
from fairrank.sources.registry import reader_of
from fairrank.steps.audit import median, selection
from fairrank.steps.audit import outcome as outcomes
from fairrank.steps.audit.periods import Period

DEFAULT_PERIOD: Period = "quarter"


def audit(
    lake: Lake,
    inputs: Inputs,
    config: Config,
    run_id: str,
    outcome: str,
    period: Period | None = None,
    scored: bool = False,
) -> None:
    """Audits the column `outcome` of the source. With `scored`, it also measures the lake's stored ranks by it."""
    source = outcomes.source_with_outcome(config.source, outcome)
    is_the_judgement = config.source.score in (outcome, None)
    config = config.model_copy(update={"source": source})
    reader = reader_of(source)
    if period not in (None, *get_args(Period)):
        raise UsageError(unknown_name("period", period, get_args(Period)))
    if period and not (source.date or scored):
        raise UsageError("A period needs source.date, the column with each application's date")
    period = period or DEFAULT_PERIOD
    scoring_runs = realised.runs_to_audit(lake, source) if scored else []

    with open_run(Run, lake, run_id, config, inputs) as run:
        settings = config.model_dump(mode="json", include={"dataset", "source", "as_of", "max_bad_share"})
        settings |= {"period": period, "scored": scored}
        fingerprints = reader.fingerprints(inputs)
        run.log.require_same("audit", settings, fingerprints)
        job = partial(
            _audit, reader=reader, period=period, scoring_runs=scoring_runs, is_the_judgement=is_the_judgement
        )
        run.execute({"audit": job}, settings, fingerprints)


def _audit(
    run: Run, reader: Reader, period: Period, scoring_runs: Sequence[ScoringRun], is_the_judgement: bool
) -> None:
    source = run.config.source
    raw = reader.derive(run.engine, intake.read_source(run, reader))
    typed = intake.parsed(run.engine, raw, source, known_kinds={})
    validated = intake.validated(run, typed)
    valid = validated.tables["valid"]
    # An unread application keeps the stages that it passed, and an outcome in another column, such as a tool's score.
    if source.unread and is_the_judgement and not source.score_order:
        valid = run.apply(outcomes.without_unread_scores, rows=valid)["rows"]
    rare = typed.profile.rare

    surveyed = run.apply(outcomes.survey, merge=outcomes.MERGES, rows=valid, source=source, rare=rare)
    survey = outcomes.Survey(surveyed.records("states"), surveyed.records("not_binary"), source)
    cut = _cut(run, survey, surveyed["outcomes"])
    judged = run.apply(
        selection.judge_pools,
        merge=selection.POOL_MERGES,
        rows=valid,
        source=source,
        cut=cut,
        period=period if source.date else None,
        person_buckets=typed.buckets.narrow_count,
    )
    counted = run.apply(
        selection.count_people, merge=selection.PERSON_MERGES, outcomes=judged["outcomes"], source=source
    )
    scopes = counted.table("scopes")
    tables = selection.tables(counted.table("counts"), scopes, judged.table("test_sums"), source, cut, rare)

    tables |= knock_outs.pass_rates(run, valid, rare, typed.buckets.narrow_count)
    facts = survey.facts(cut)
    open_facts = outcomes.open_facts(facts, cut, selection.noise_key(scopes))
    if scoring_runs:
        measured = realised.measure(run, typed, valid, scoring_runs, period, survey.lowest)
        tables |= measured.tables
        open_facts["scored"] = measured.facts
    run.log.rows["audit"]["reading"] = json.dumps(run.log.reading("audit") | {"audit": open_facts})
    run.write(
        **tables,
        validation_results=validated.validation_results,
        exact_audit_facts=records([facts]),
        rare_groups=surveyed.table("rare_groups"),
    )


def _cut(run: Run, survey: outcomes.Survey, outcome_counts: Rows) -> outcomes.Cut:
    """Finds the outcome above which someone counts as selected."""
    if survey.is_yes_or_no():
        return outcomes.Cut(above=0)
    middles = median.middles(run.engine.query(median.MIDDLE_SQL, outcome_counts, median.COUNTS))
    cut = survey.cut_at(middles[median.ONLY_SAMPLE])
    say(cut.remark)
    return cut
