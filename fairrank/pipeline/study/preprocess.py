"""Fits the encoder, the scalers and the pre-processors."""

from dataclasses import replace
from typing import Any

from fairrank.arrays.types import Fit
from fairrank.columns import records
from fairrank.config.names import RARE
from fairrank.pipeline.run import Run
from fairrank.privacy import rare_names
from fairrank.progress import say
from fairrank.steps.learn import fits, sample, usage
from fairrank.steps.learn import preprocess as step
from fairrank.trained import Conventions, Description


def preprocess(run: Run) -> None:
    config, kinds, splits = run.config, run.log.feature_kinds, run.config.splits.count
    people: dict[str, Any] = {name: run.by_pool(name) for name in ("candidates", "splits", "texts")}
    people["attributes"] = run.by_pool("sensitive_attributes")
    drawn = run.apply(sample.sample, **people, kinds=kinds, config=config, fits=run.fits(run.plan.sizes, 100_000))
    levels = run.apply(sample.count_levels, ["levels"], uses=drawn["uses"], kinds=kinds, splits=splits)
    encoders = sample.encoders(levels.records("levels"), kinds, splits)
    made = run.apply(
        step.preprocess,
        ["usage"],
        True,
        sample=drawn["sample"],
        kinds=kinds,
        encoders=encoders,
        plan=run.plan,
        config=config,
    )

    listed = {name: run.log.rows["validate"]["feature_kinds"][name] for name in config.source.features}
    used = usage.table(made.records("usage"), listed, run.log.reading("validate").get("findings", {}))
    for row in (row for row in used if row["feature"] in kinds and row["kind"] in usage.UNITS):
        say(f"  {row['feature']}: {row['reason']}")
    nothing = fits.fit_row("preprocessor", Fit.skipped("the split leaves it no training rows"), 0)
    untrained = [
        {"method": m.name, "split": split, "occupation": name} | nothing
        for split, name in run.plan.untrained
        for m in config.learners
    ]
    described = Description.of(config, kinds, run.log.reading("ingest").get("columns", {}))
    conventions = _conventions(run)
    descriptions = [replace(description, conventions=conventions) for description in described]
    run.write(
        models=run.engine.union(made["models"], fits.fit_tables(untrained, config)["models"]),
        model_states=run.engine.union(made["model_states"], fits.shared_rows(encoders, descriptions)),
        feature_usage=records(used),
        **{name: made[name] for name in ("causal_effects", "training_examples")},
    )
    run.encoders = encoders


def _conventions(run: Run) -> Conventions:
    sizes = run.table("exact_group_sizes", "split", ["attribute", "group_name"], split=0).drop_null().to_pylist()
    groups = {
        column: sorted({row["group_name"] for row in sizes if row["attribute"] == column})
        for column in run.config.source.sensitive
    }
    rare = rare_names.by_column(run.table("rare_groups", "validate").to_pylist())
    renamed = {column: dict.fromkeys(map(rare_names.digest, names), RARE) for column, names in rare.items()}
    return Conventions(run.log.reading("validate").get("codes", {}), groups, renamed)
