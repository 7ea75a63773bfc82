"""Encodes and scales each occupation's training sample, and fits the pre-processors to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.group_model import group_auc
from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import UNKNOWN, Array, Fit, TrainingSet
from fairrank.columns import APPLICATION, encode, records, stacked, with_columns
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.engines import Tables
from fairrank.features import KINDS
from fairrank.features.encoder import layout, without
from fairrank.features.relevance import job_related
from fairrank.methods import ORIGINAL, Method
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.learn import usage
from fairrank.steps.learn.fits import fit_row, fit_tables, for_every_method
from fairrank.steps.learn.groups import Plan
from fairrank.steps.learn.sample import first_of_each_pool, in_training_order
from fairrank.trained import Parts

LEAST_EXAMPLES = 10
EFFECTS = ("direct_effect", "indirect_effect", "total_effect")


@dataclass(frozen=True)
class _Occupation:
    name: str
    at: Array
    """Its rows in the sample."""
    unscaled: Array
    flags: csr_array
    learnt: Parts
    rows: TrainingSet
    """Without the flags, which no pre-processor sees."""
    obstacle: str | None


def preprocess(
    sample: pa.Table, kinds: Mapping[str, str], encoders: Sequence[Parts], plan: Plan, config: Config
) -> Tables:
    """For one split. Each kind of pre-processor is fitted to all the occupations at once."""
    split, (sample, pool) = sample["split"][0].as_py(), in_training_order(sample, config.seed)
    people = Applications(sample, config.source, kinds)
    occupations = sorted(
        _occupations(people, pool, split, kinds, encoders[split], plan, config), key=lambda o: fold(o.name)
    )
    keys = with_columns(
        sample.select([*APPLICATION, "split", "attributes"]), group_name=people.groups[people.finest.attribute]
    )
    fits, effects, examples = [], [], []
    for name, methods in config.by_examples.items():
        method, own = config.method(name), []
        whole = any(other.ranker.per_occupation for other in methods)
        for occupation, fit in zip(occupations, _fits(method, occupations), strict=True):
            key = {"split": split, "occupation": occupation.name}
            row = key | fit_row("preprocessor", fit, len(occupation.rows), **occupation.learnt)
            fits += [row | {"method": other.name} for other in methods]
            if fit.status == "skipped":
                continue
            effects += [
                key | effect | {"method": other.name}
                for effect in _effects(method, occupation, fit)
                for other in methods
            ]
            if split == 0 and name == ORIGINAL:
                fits[-len(methods)] |= _signal(occupation.rows)
            own.append(_examples(method, occupation, fit, _quota(config, len(plan.studied)), whole))
        examples += [_example_table(keys, own, "ranker", name)] if own else []
    if split == 0:
        own = [_fallback_examples(o, sample["score"].to_numpy(), _quota(config, len(plan.sizes))) for o in occupations]
        examples.append(_example_table(keys, own, "fallback", ORIGINAL))
    counted = (usage.count(people, o.at, encoders[0] | o.learnt, o.flags) for o in occupations if split == 0)
    return fit_tables(fits, config) | {
        "causal_effects": for_every_method(effects, config),
        "training_examples": stacked(examples),
        "usage": records([row for rows in counted for row in rows]),
    }


def _occupations(
    people: Applications, pool: Array, split: int, kinds: Mapping[str, str], shared: Parts, plan: Plan, config: Config
) -> Iterator[_Occupation]:
    scores, person, columns = (
        people.table["score"].to_numpy(),
        encode(people.table["candidate_id"])[0],
        layout(kinds, shared),
    )
    for name, at in people.by_occupation().items():
        unscaled = people.features.matrix(at, shared["encoder"])
        names = tuple(c.feature if c.level is None else f"{c.feature}={c.level}" for c in columns[: unscaled.shape[1]])
        scaler = scaling.fit_scaler(unscaled, scores[at], config.clip, config.threshold) | {"columns": np.array(names)}
        rows = TrainingSet(
            features=scaling.scale_features(scaler, unscaled),
            score=scaling.scale_score(scaler, scores[at]),
            pool=np.unique(pool[at], return_inverse=True)[1],
            group=people.finest.codes[at],
            protected=people.protected(at, config.protected_attribute, plan.protected[name]),
            seed=derive_seed(config.seed, split, fold(name)),
            group_names=people.finest.names,
            feature_names=names,
            threshold=scaling.scaled_threshold(scaler),
            reference=config.reference_group and fold(config.reference_group),
            blanks=np.isnan(unscaled),
        )
        evidence = (
            rows.score,
            rows.pool,
            [people.groupings[attribute].codes[at] for attribute in config.source.sensitive],
        )
        terms = {
            f: KINDS[kind].own_flags(people.features.values[f].take(at), person[at], *evidence)
            for f, kind in kinds.items()
        }
        learnt = {"scaler": scaler, "protected": {"groups": np.array(plan.protected[name])}}
        learnt["terms"] = {feature: np.array(own) for feature, own in terms.items() if own}
        flags, flagged = people.features.flags(at, shared | learnt), columns[len(names) :]
        if items := [i for i, column in enumerate(flagged) if column.kind == "list"]:
            related = job_related(flags[:, items], [str(flagged[i].level) for i in items], *evidence)
            learnt["muted"] = {"flags": np.array(items)[~related]}
            flags = without(flags, learnt["muted"]["flags"])
        obstacle = plan.skipped.get(name)
        if obstacle is None and scaler["score"][1] == 0:
            obstacle = "all its training scores are equal"
        if obstacle is None and not scaler["span"].any() and not (flags.sum(axis=0) % len(at)).any():
            obstacle = "no feature varies in its training rows"
        yield _Occupation(name, at, unscaled, flags, learnt, rows, obstacle)


def _fits(method: Method, occupations: Sequence[_Occupation]) -> list[Fit]:
    def obstacle(occupation: _Occupation) -> str | None:
        idle = method.preprocessor and not occupation.learnt["scaler"]["span"].any()
        return occupation.obstacle or (
            "only lists and text vary, and a pre-processor leaves those alone" if idle else None
        )

    able = [occupation.rows for occupation in occupations if obstacle(occupation) is None]
    fitted = iter(method.preprocessor.fit(able) if method.preprocessor else [Fit()] * len(able))
    return [Fit.skipped(why) if (why := obstacle(occupation)) else next(fitted) for occupation in occupations]


def _effects(method: Method, occupation: _Occupation, fit: Fit) -> Iterator[dict[str, Any]]:
    rows, score_range = occupation.rows, occupation.learnt["scaler"]["score"][1]
    for effect in method.preprocessor.effects(fit.state, rows, score_range) if method.preprocessor else ():
        sizes = [
            (rows.group == rows.group_names.index(effect[side])).sum() for side in ("group_name", "reference_group")
        ]
        withheld = bool(min(sizes) < LEAST_PEOPLE)
        yield effect | dict.fromkeys(EFFECTS if withheld else ()) | {"withheld": withheld}


def _signal(rows: TrainingSet) -> dict[str, float]:
    if min((rows.protected == 1).sum(), (rows.protected == 0).sum()) < LEAST_PEOPLE or not rows.features.size:
        return {}
    found = group_auc(rows.features, rows.protected, rows.seed) or ()
    return dict(zip(("group_auc", "group_auc_margin"), found, strict=False))


def _quota(config: Config, occupations: int) -> int:
    """An occupation's equal part of a pooled ranker's sample."""
    return max(LEAST_EXAMPLES, config.sampling.ranker_rows // occupations)


@dataclass(frozen=True)
class _Examples:
    at: Array
    pooled: Array
    before: TrainingSet
    after: TrainingSet
    flags: csr_array


def _examples(method: Method, occupation: _Occupation, fit: Fit, quota: int, whole: bool) -> _Examples:
    pooled = first_of_each_pool(occupation.rows.pool, quota)
    chosen = np.arange(len(occupation.rows)) if whole else pooled
    before = occupation.rows.take(chosen)
    after = method.preprocessor.prepare(fit.state, before) if method.preprocessor else before
    return _Examples(occupation.at[chosen], np.isin(chosen, pooled), before, after, occupation.flags[chosen])


def _fallback_examples(occupation: _Occupation, scores: Array, quota: int) -> _Examples:
    chosen = first_of_each_pool(occupation.rows.pool, quota)
    rows = replace(occupation.rows, features=occupation.unscaled, score=scores[occupation.at], threshold=-np.inf).take(
        chosen
    )
    return _Examples(occupation.at[chosen], np.ones(len(chosen), bool), rows, rows, occupation.flags[chosen])


def _example_table(keys: pa.Table, pieces: list[_Examples], part: str, method: str) -> pa.Table:
    def joined(read: Any) -> Array:
        return np.concatenate([read(piece) for piece in pieces])

    def lists(widths: Array, values: Array) -> pa.Array:
        return pa.ListArray.from_arrays(np.append(0, np.cumsum(widths)).astype(np.int32), values)

    protected, threshold = (
        joined(lambda p: p.before.protected),
        joined(lambda p: np.full(len(p.at), p.before.threshold)),
    )
    widths = np.full(len(protected), pieces[0].before.features.shape[1])
    blanks = joined(lambda p: p.before.blanks)
    return with_columns(
        keys.take(joined(lambda p: p.at)),
        part=part,
        method=method,
        pooled=joined(lambda p: p.pooled),
        protected=pa.array(protected == 1, mask=protected == UNKNOWN),
        features_before=lists(widths, joined(lambda p: p.before.features.ravel())),
        features_after=lists(widths, joined(lambda p: p.after.features.ravel())),
        flags=lists(joined(lambda p: np.diff(p.flags.indptr)), joined(lambda p: p.flags.indices.astype(np.int32))),
        blanks=lists(blanks.sum(axis=1), np.nonzero(blanks)[1].astype(np.int32)),
        score_before=joined(lambda p: p.before.score),
        score_after=joined(lambda p: p.after.score),
        threshold=pa.array(threshold, mask=np.isinf(threshold)),
    )
