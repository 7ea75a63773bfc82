"""Sorts the raw rows into candidates and quarantine, and decides which features the study uses."""

import json
from functools import partial
from typing import Any

from fairrank.config import Config
from fairrank.engines import Rows
from fairrank.matching import encoder as encoders
from fairrank.pipeline import intake, knock_outs
from fairrank.pipeline.study.state import StudyRun
from fairrank.progress import say
from fairrank.sources.registry import reader_of
from fairrank.steps.intake import candidates, screen
from fairrank.steps.intake.job_features import Matcher
from fairrank.steps.intake.profile import Profile


def find_encoder(config: Config) -> encoders.EncoderId | None:
    """The encoder that the study matches with, if any. It is downloaded unless this machine has it."""
    return encoders.find(config.matching.encoder) if config.source.job and config.matching.encoder else None


def validate(run: StudyRun) -> None:
    """Writes the tables of the valid applications, and those that account for the other rows."""
    config = run.config
    source = config.source
    encoder = find_encoder(config)
    reader = reader_of(source)
    raw = run.handed_on.pop(reader.raw_table, None) or run.read(reader.raw_table)
    typed = intake.parsed(run.engine, reader.derive(run.engine, raw), source, source.kinds)
    run.buckets = typed.buckets
    rare = candidates.names_to_merge(typed.profile, config)
    step = partial(candidates.validate_for_study, config=config, total_rows=raw.count, rare=rare)
    checked, validation_results, has_stage_rows = intake.validated(run, typed, step, candidates.MERGES)
    for line in candidates.remarks_on_unjudged(checked.records("unjudged")):
        say(line)
    used_kinds, verdicts = _screen_features(run, checked["sample"], typed.profile)

    matcher = None
    if source.job:
        matcher = Matcher(
            source.job, used_kinds, config.matching.synonyms, encoder, run.log.rows["validate"]["as_of"].year
        )
        matcher.check()
    job_kinds = dict.fromkeys(source.all_features[len(source.features) :], "number")
    stored = run.apply(
        candidates.study_tables,
        heavy=matcher is not None,
        write=["candidates", "texts", "sensitive_attributes", *(["evidence", "requirements"] if matcher else [])],
        valid=checked["valid"],
        kinds=used_kinds | job_kinds,
        source=source,
        matcher=matcher,
    )
    pass_rates = knock_outs.pass_rates(run, checked["valid"], rare={}, person_buckets=typed.buckets.narrow_count)
    run.write(validation_results=validation_results, rare_groups=checked.table("rare_groups"), **pass_rates)
    run.people = stored["people"]

    # The later jobs, and the models, go by these.
    reading: dict[str, Any] = {"findings": verdicts, "codes": typed.profile.codes, "has_stage_rows": has_stage_rows}
    reading["encoder"] = encoder._asdict() if encoder else None
    reading["months"] = [row["month"] for row in checked.records("months")]
    kinds = {name: typed.profile.kinds[name] for name in source.features} | job_kinds
    run.log.rows["validate"] |= {"feature_kinds": kinds, "reading": json.dumps(reading)}


def _screen_features(run: StudyRun, sample: Rows, profile: Profile) -> tuple[dict[str, str], screen.Verdicts]:
    """Returns the kinds of the features that pass the screen, and its verdicts."""
    source = run.config.source
    kinds = {name: profile.kinds[name] for name in source.features}
    screened = run.apply(screen.screen, collect=["findings"], heavy=True, sample=sample, kinds=kinds, config=run.config)
    verdicts = screen.verdicts(screened.records("findings"), source)
    selection = screen.select(kinds, verdicts, source.given)
    for line in selection.remarks:
        say(line)
    return selection.kinds, verdicts
