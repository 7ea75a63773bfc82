"""Sorts the raw rows into candidates and quarantine."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from fairrank.columns import distinct
from fairrank.errors import InputError
from fairrank.pipeline import intake
from fairrank.pipeline.study.state import StudyRun
from fairrank.progress import say
from fairrank.sources.registry import reader_of
from fairrank.steps.intake import screen as checks
from fairrank.steps.intake import validate as step


def validate(run: StudyRun) -> None:
    config = run.config
    raw = run.take(reader_of(config.source).raw_table)
    typed = intake.parsed(run.engine, raw, config.source, config.source.kinds)
    run.buckets = typed.buckets
    for_study = partial(step.for_study, config=config, total=raw.count, rare=step.to_pool(typed.profile, config))
    checked, accounts = intake.screen(run, typed, for_study, ("unjudged", "rare_groups"))
    _say_unjudged(checked.records("unjudged"))

    kinds = {name: typed.profile.kinds[name] for name in config.source.features}
    screened = run.apply(checks.screen, ["findings"], heavy=True, sample=checked["sample"], kinds=kinds, config=config)
    findings = checks.verdicts(screened.records("findings"), config)
    used_kinds = _used_features(kinds, findings, config.source.given)
    reading = {"findings": findings, "codes": typed.profile.codes}
    run.log.rows["validate"] |= {"feature_kinds": kinds, "reading": json.dumps(reading)}

    stored = run.apply(
        step.study_tables,
        write=["candidates", "texts", "sensitive_attributes"],
        valid=checked["valid"],
        kinds=used_kinds,
        source=config.source,
    )
    run.write(**accounts, rare_groups=distinct(checked.table("rare_groups")))
    run.people = stored["people"]


def _used_features(
    kinds: Mapping[str, str], findings: Mapping[str, Mapping[str, str]], given: str | None
) -> dict[str, str]:
    """The kinds of the features that no finding rules out. It says which those are, and why the others are not."""
    faults = {
        name: f"({finding['status']}). {finding['reason']}"
        for name, finding in findings.items()
        if finding["status"] != "used"
    }
    used_kinds = {name: kind for name, kind in kinds.items() if name not in faults}
    left_out = [f"  {name} is left out {faults[name]}" for name in kinds if name in faults]
    if not used_kinds:
        advice = "No feature is left to learn from. source.allow overrules a check by name."
        raise InputError("\n".join([advice, *left_out]))
    for line in left_out:
        say(line)
    say("  features: " + ", ".join(f"{name} ({kind})" for name, kind in used_kinds.items()))
    if given and given not in kinds and given in faults:
        say(f"  {given} will not be recommended {faults[given]}")
    return used_kinds


def _say_unjudged(found: list[dict[str, Any]]) -> None:
    for state, words in (
        ("undecided", "undecided"),
        ("withdrawn", "withdrawn"),
        ("open", "in pools that are still open"),
    ):
        if count := sum(row["counts"] for row in found if row["values"] == state):
            say(f"  {count:,} applications are {words}, and teach nothing")
