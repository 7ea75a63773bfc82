"""Sorts the raw rows into candidates and quarantine, and decides which features the study uses."""

import json
from functools import partial

from fairrank.engines import Rows
from fairrank.pipeline import intake
from fairrank.pipeline.study.state import StudyRun
from fairrank.progress import say
from fairrank.sources.registry import reader_of
from fairrank.steps.intake import candidates, screen
from fairrank.steps.intake.profile import Profile


def validate(run: StudyRun) -> None:
    """Writes `candidates`, `texts` and `sensitive_attributes`, and the tables that account for the other rows."""
    config = run.config
    raw = run.take(reader_of(config.source).raw_table)
    typed = intake.parsed(run.engine, raw, config.source, config.source.kinds)
    run.buckets = typed.buckets
    rare = candidates.names_to_merge(typed.profile, config)
    step = partial(candidates.validate_for_study, config=config, total_rows=raw.count, rare=rare)
    checked, validation_results = intake.validated(run, typed, step, candidates.MERGES)
    for line in candidates.remarks_on_unjudged(checked.records("unjudged")):
        say(line)

    used_kinds = _screen_features(run, checked["sample"], typed.profile)
    stored = run.apply(
        candidates.study_tables,
        write=["candidates", "texts", "sensitive_attributes"],
        valid=checked["valid"],
        kinds=used_kinds,
        source=config.source,
    )
    run.write(validation_results=validation_results, rare_groups=checked.table("rare_groups"))
    run.people = stored["people"]


def _screen_features(run: StudyRun, sample: Rows, profile: Profile) -> dict[str, str]:
    """Returns the kinds of the features that pass the screen. The run log keeps the verdicts for later jobs."""
    source = run.config.source
    kinds = {name: profile.kinds[name] for name in source.features}
    screened = run.apply(screen.screen, collect=["findings"], heavy=True, sample=sample, kinds=kinds, config=run.config)
    verdicts = screen.verdicts(screened.records("findings"), source)
    selection = screen.select(kinds, verdicts, source.given)
    for line in selection.remarks:
        say(line)
    reading = {"findings": verdicts, "codes": profile.codes}
    run.log.rows["validate"] |= {"feature_kinds": kinds, "reading": json.dumps(reading)}
    return selection.kinds
