"""Fits the pre-processors to each occupation's training sample, and makes the rankers' examples.

A pre-processor describes the applicants, so it is fitted to the representative rows. It is then applied to all rows.
"""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from fairrank.applications import Applications
from fairrank.arrays.group_model import group_auc
from fairrank.arrays.types import Fit, TrainingSet
from fairrank.columns import APPLICATION, encode, records, stacked, with_columns
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.engines import Tables
from fairrank.methods import ORIGINAL
from fairrank.preprocessors import Preprocessor
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.learn import usage
from fairrank.steps.learn.examples import Quota, example_table, fallback_examples, ranker_examples
from fairrank.steps.learn.fits import Row, fit_row, fit_tables, for_every_method
from fairrank.steps.learn.groups import Plan
from fairrank.steps.learn.occupations import Occupation, Sample, prepare_occupation, score_range
from fairrank.steps.learn.sample import in_training_order
from fairrank.trained import Parts

EFFECTS = ("direct_effect", "indirect_effect", "total_effect")


def preprocess(
    sample: pa.Table, kinds: Mapping[str, str], encoders: Sequence[Parts], plan: Plan, config: Config
) -> Tables:
    """Fits every pre-processor to the occupations of one bucket, whose rows are all of one split."""
    split = sample["split"][0].as_py()
    sample, pool = in_training_order(sample, config.seed)
    people = Applications(sample, config.source, kinds)
    person = encode(sample["candidate_id"])[0]
    ordered = Sample(people, pool, person, split, encoders[split])
    occupations = [
        prepare_occupation(ordered, name, rows, plan, config) for name, rows in people.by_occupation().items()
    ]
    occupations.sort(key=lambda occupation: fold(occupation.name))
    keys = sample.select([*APPLICATION, "split", "attributes"])
    keys = with_columns(keys, group_name=people.groups[people.finest.attribute])

    fit_rows: list[Row] = []
    effect_rows: list[Row] = []
    example_tables = []
    for first_method, methods in config.by_examples.items():
        preprocessor = config.method(first_method).preprocessor
        needs_all_rows = any(method.ranker.per_occupation for method in methods)
        examples = []
        for occupation, fit in zip(occupations, _fit_all(preprocessor, occupations), strict=True):
            row = fit_row("preprocessor", fit, int(occupation.representative.sum()), **occupation.learnt)
            effects = list(_effects(preprocessor, occupation, fit))
            for method in methods:
                key = {"method": method.name, "split": split, "occupation": occupation.name}
                fit_rows.append(key | row)
                effect_rows += [key | effect for effect in effects]
                if split == 0 and method.name == ORIGINAL and fit.status != "skipped":
                    fit_rows[-1] |= _group_signal(occupation.rows.applicants())
            if fit.status != "skipped":
                quota = Quota.of(config, len(plan.studied))
                examples.append(ranker_examples(occupation, preprocessor, fit.state, quota, needs_all_rows))
        if examples:
            example_tables.append(example_table(keys, examples, "ranker", first_method))

    usage_rows: list[Row] = []
    if split == 0:
        examples = [fallback_examples(occupation, Quota.of(config, len(plan.sizes))) for occupation in occupations]
        example_tables.append(example_table(keys, examples, "fallback", ORIGINAL))
        for occupation in occupations:
            usage_rows += _usage(ordered, occupation)
    return fit_tables(fit_rows, config) | {
        "causal_effects": for_every_method(effect_rows, config),
        "training_examples": stacked(example_tables),
        "usage": records(usage_rows),
    }


def _fit_all(preprocessor: Preprocessor | None, occupations: Sequence[Occupation]) -> list[Fit]:
    """Returns a fit for each occupation. They are made at once, which is quicker."""
    if preprocessor is None:
        return [Fit.skipped(occupation.obstacle) if occupation.obstacle else Fit() for occupation in occupations]
    obstacles = [_obstacle_to_preprocessing(occupation) for occupation in occupations]
    training_sets = [
        occupation.rows.applicants()
        for occupation, obstacle in zip(occupations, obstacles, strict=True)
        if not obstacle
    ]
    fits = iter(preprocessor.fit(training_sets))
    return [Fit.skipped(obstacle) if obstacle else next(fits) for obstacle in obstacles]


def _obstacle_to_preprocessing(occupation: Occupation) -> str | None:
    if occupation.obstacle:
        return occupation.obstacle
    if not occupation.learnt["scaler"]["span"].any():
        return "only lists and text vary, and a pre-processor leaves those alone"
    scores = occupation.unscaled_score[occupation.representative]
    if scores.min() == scores.max():
        return "all scores in its representative sample are equal; raise sampling.occupation_rows"
    return None


def _effects(preprocessor: Preprocessor | None, occupation: Occupation, fit: Fit) -> Iterator[Row]:
    """Yields the rows of `causal_effects`. The figures of a group of very few people are withheld."""
    if preprocessor is None or fit.status == "skipped":
        return
    rows = occupation.rows.applicants()
    for effect in preprocessor.effects(fit.state, rows, score_range(occupation.learnt["scaler"])):
        compared_groups = [rows.group_names.index(effect[side]) for side in ("group_name", "reference_group")]
        if min((rows.group == group).sum() for group in compared_groups) < LEAST_PEOPLE:
            yield effect | dict.fromkeys(EFFECTS) | {"withheld": True}
        else:
            yield effect | {"withheld": False}


def _group_signal(rows: TrainingSet) -> dict[str, float]:
    """Returns the columns of `models` that say how well the features tell who is protected."""
    smaller_side = min((rows.protected == 1).sum(), (rows.protected == 0).sum())
    if smaller_side < LEAST_PEOPLE or not rows.features.size:
        return {}
    estimate = group_auc(rows.features, rows.protected, rows.seed)
    if estimate is None:
        return {}
    return {"group_auc": estimate.auc, "group_auc_margin": estimate.margin}


def _usage(sample: Sample, occupation: Occupation) -> Iterator[Row]:
    applicants = occupation.representative
    parts = sample.encoder | occupation.learnt
    return usage.count(sample.people, occupation.sample_rows[applicants], parts, occupation.flags[applicants])
