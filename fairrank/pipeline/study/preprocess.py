"""Fits the encoder, the scalers and the pre-processors."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from fairrank.arrays.types import Fit
from fairrank.columns import records
from fairrank.config.names import RARE
from fairrank.engines import Result, Tables
from fairrank.engines.base import Route
from fairrank.pipeline.study.state import StudyRun
from fairrank.privacy import rare_names
from fairrank.progress import say
from fairrank.steps.learn import fits, sample, usage
from fairrank.steps.learn import preprocess as steps
from fairrank.trained import Conventions, Description

BUCKET_ROWS = 100_000
"""Pre-processors are fitted to all occupations of a bucket at once, which is quicker the more there are."""


def preprocess(run: StudyRun) -> None:
    """Gathers each occupation's sample, finds the levels that all share, and turns the sample into examples."""
    config = run.config
    kinds = run.log.feature_kinds
    fit_buckets = run.fit_buckets(run.plan.sizes, BUCKET_ROWS)
    gathered = run.apply(sample.gather_sample, people=run.people, kinds=kinds, config=config, fits=fit_buckets)
    counted = run.apply(
        sample.count_levels,
        merge={"levels": partial(sample.commonest_levels, kinds=kinds)},
        uses=gathered["uses"],
        kinds=kinds,
        splits=config.splits.count,
    )
    run.encoders = sample.encoders(counted.records("levels"), kinds, config.splits.count)
    # Routing the examples in the task that makes them spares two passes over the largest table so far.
    routes = run.example_routes if "train" in run.later_jobs else {}
    fitted = run.apply(
        partial(_preprocess_and_route, routes),
        collect=["usage"],
        heavy=True,
        write=["training_examples"],
        sample=gathered["sample"],
        kinds=kinds,
        encoders=run.encoders,
        plan=run.plan,
        config=config,
    )

    model_states = run.engine.union(fitted["model_states"], fits.shared_rows(run.encoders, _descriptions(run)))
    run.write(
        models=run.engine.union(fitted["models"], _without_training_rows(run)),
        model_states=model_states,
        feature_usage=_feature_usage(run, fitted),
        causal_effects=fitted["causal_effects"],
    )
    run.keep_states(model_states)
    run.handed_on |= {name: fitted[name] for name in routes}


def _preprocess_and_route(routes: Mapping[str, Route], **arguments: Any) -> Tables:
    tables = dict(steps.preprocess(**arguments))
    if examples := tables["training_examples"]:
        tables |= {name: route(examples) for name, route in routes.items()}
    return tables


def _feature_usage(run: StudyRun, fitted: Result) -> pa.Table:
    """Builds the table, and says what each category, list and text became."""
    all_kinds = run.log.rows["validate"]["feature_kinds"]
    configured_kinds = {name: all_kinds[name] for name in run.config.source.all_features}
    rows = usage.table(fitted.records("usage"), configured_kinds, run.log.reading("validate").get("findings", {}))
    used_kinds = run.log.feature_kinds
    for row in rows:
        if row["feature"] in used_kinds and row["kind"] in usage.UNITS:
            say(f"  {row['feature']}: {row['reason']}")
    return records(rows)


def _without_training_rows(run: StudyRun) -> pa.Table:
    """The rows of `models` for the occupations that a split tests and does not train on."""
    skipped = fits.fit_row("preprocessor", Fit.skipped("the split leaves it no training rows"), 0)
    rows = [
        {"method": method.name, "split": split, "occupation": occupation} | skipped
        for split, occupation in run.plan.untrained
        for method in run.config.learners
    ]
    return fits.fit_tables(rows, run.config)["models"]


def _descriptions(run: StudyRun) -> list[Description]:
    """Each method's description, with all that scoring must know of how this study read its input."""
    sizes = run.fetch("exact_group_sizes", ["attribute", "group_name"], split=0).drop_null().to_pylist()
    groups = {
        column: sorted({row["group_name"] for row in sizes if row["attribute"] == column})
        for column in run.config.source.sensitive
    }
    rare = rare_names.by_column(run.fetch("rare_groups").to_pylist())
    renamed = {column: dict.fromkeys(map(rare_names.digest, names), RARE) for column, names in rare.items()}
    validated = run.log.reading("validate")
    conventions = Conventions(
        codes=validated.get("codes", {}),
        groups=groups,
        renamed=renamed,
        joined={account["path"]: account["supplied"] for account in run.log.reading("ingest").get("joins", ())},
        has_stage_rows=validated.get("has_stage_rows", False),
        synonyms={name: list(others) for name, others in run.config.matching.synonyms.items()},
        encoder=validated.get("encoder"),
    )
    descriptions = Description.of(run.config, run.log.feature_kinds, run.log.reading("ingest").get("columns", {}))
    return [replace(description, conventions=conventions) for description in descriptions]
