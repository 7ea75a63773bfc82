"""Generated and real occupations as arrays, split into training and held-out rows, for benchmarks/scorecard.py."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairrank.arrays import scaling
from fairrank.arrays.types import Array, Column, TrainingSet, Units
from fairrank.config.sources import DemoSource
from fairrank.sources import demo

DATA = Path(os.environ.get("FAIRRANK_DATA", "data"))
TEST_SHARE = 0.3
POOL_SIZE = 50


@dataclass(frozen=True)
class Occupation:
    """The scaled rows of one occupation, ready for a ranker."""

    train: TrainingSet
    test: TrainingSet
    merit: Array
    """Of the held-out rows: the judgement without noise or direct bias where that is known, and else the judgement."""


def split(
    features: Array,
    score: Array,
    pool: Array,
    attributes: list[Array],
    held_out: Array,
    seed: int,
    merit: Array | None = None,
    columns: tuple[Column, ...] = (),
) -> Occupation:
    """Scales the rows as a study does, and splits them.

    `attributes` holds the group codes of each sensitive attribute. The protected have code 1 or more in the first.
    """
    scaler = scaling.fit_scaler(features[~held_out], score[~held_out], clip=True, threshold=None)
    _, intersection = np.unique(np.column_stack(attributes), axis=0, return_inverse=True)
    rows = TrainingSet(
        features=scaling.scale_features(scaler, features),
        score=scaling.scale_score(scaler, score),
        pool=pool,
        group=intersection,
        protected=np.minimum(attributes[0], 1),
        seed=seed,
        group_names=tuple(map(str, range(intersection.max() + 1))),
        feature_names=tuple(map(str, range(features.shape[1]))),
        columns=columns,
        groupings=(*attributes, intersection) if len(attributes) > 1 else tuple(attributes),
        units=Units(scaler["low"], scaler["span"]),
    )
    merit = rows.score if merit is None else scaling.scale_score(scaler, merit)
    return Occupation(train=rows.take(~held_out), test=rows.take(held_out), merit=merit[held_out])


def together(occupations: list[Occupation], most: int = 2000) -> TrainingSet:
    """Stacks the first training rows of every occupation, `most` of each at most, for a pooled fit."""
    parts = [occupation.train.take(np.arange(min(most, len(occupation.train)))) for occupation in occupations]
    distinct_pools = np.concatenate([part.pool * len(parts) + number for number, part in enumerate(parts)])
    _, pool = np.unique(distinct_pools, return_inverse=True)
    protected = np.concatenate([part.protected for part in parts])
    return replace(
        parts[0],
        features=np.concatenate([part.features for part in parts]),
        score=np.concatenate([part.score for part in parts]),
        pool=pool,
        group=protected,
        protected=protected,
        groupings=(),
        units=None,
    )


def planted(seed: int, bias: float = 1, occupations: int = 12, train: int = 3500, test: int = 5000) -> list[Occupation]:
    """Generates the demo's occupations. The last feature, writing_style, is a pure proxy.

    By default each has as many training rows as a split has, and as many held-out rows as all splits reach.
    """
    size = train + test
    source = DemoSource(
        applicants=occupations * size, occupations=occupations, pool_size=min(250, train), bias=bias, seed=seed
    )
    held_out = np.arange(size) >= train
    study = []
    for _, rows in _demo_rows(source).groupby("occupation"):
        female = (rows.gender == "female").to_numpy()
        women_are_fewer = female.mean() < 0.5
        minority = (female == women_are_fewer).astype(int)
        pool, _ = pd.factorize(rows.pool)
        merit = np.sum([weight * rows[name].to_numpy() for name, weight in demo.WEIGHTS.items()], axis=0)
        features = rows[list(source.features)].to_numpy()
        study.append(split(features, rows.score.to_numpy(), pool, [minority], held_out, seed, merit))
    return study


def _demo_rows(source: DemoSource) -> pd.DataFrame:
    frames = []
    for number in range(math.ceil(source.applicants / demo.BLOCK)):
        columns = demo.block(source, number)
        frames.append(pd.DataFrame({name: np.asarray(values) for name, values in columns.items()}))
    return pd.concat(frames)


def additive(features: Array, weights: Array) -> Array:
    """Returns a merit that is a sum of five differently shaped curves. The sixth feature is noise."""
    line = features[:, 0]
    ceiling = np.minimum(features[:, 1], 0.5)
    step = np.tanh(2 * features[:, 2])
    hump = -0.4 * features[:, 3] ** 2
    bend = np.log1p(np.exp(features[:, 4]))  # Flat at first, and then a line.
    return np.column_stack([line, ceiling, step, hump, bend]) @ weights


def interacting(features: Array, weights: Array) -> Array:
    """Returns the additive merit plus two interactions, which no sum of curves can express."""
    product = 0.7 * features[:, 0] * features[:, 1]
    switched_on = 0.7 * (features[:, 2] > 0) * features[:, 4]
    return additive(features, weights) + product + switched_on


OUTCOMES: dict[str, Callable[[Array], Array]] = {
    "rating": lambda score: score,
    "stages": lambda score: np.digitize(score, np.quantile(score, [0.6, 0.85, 0.95])).astype(float),
    "hired": lambda score: (score > np.quantile(score, 0.88)).astype(float),
}
"""Ways in which an export may record a judgement."""


def shaped(
    seed: int, size: int, truth: Callable = additive, outcome: str = "rating", count: int = 4
) -> list[Occupation]:
    """Generates `count` unbiased occupations, each with its own weights, `size` training rows and 3,000 held-out rows.

    `truth` gives the merit from the features and the weights.
    """
    rng = np.random.default_rng([seed, size])
    row = np.arange(size + 3000)
    held_out = row >= size
    pool = np.where(held_out, size + (row - size) // POOL_SIZE, row // POOL_SIZE)
    study = []
    for _ in range(count):
        features = rng.normal(size=(len(row), 6))
        merit = truth(features, rng.uniform(0.2, 1.2, 5))
        score = OUTCOMES[outcome](merit + 0.7 * rng.normal(size=len(row)))
        group = rng.integers(2, size=len(row))
        study.append(split(features, score, pool, [group], held_out, seed))
    return study


def twice_biased(seed: int, count: int = 4) -> list[Occupation]:
    """Generates occupations in which one gender and two races are held back, directly and through a feature each."""
    rng = np.random.default_rng(seed)
    row = np.arange(20_000)
    study = []
    for _ in range(count):
        gender = (rng.random(len(row)) < 0.4).astype(int)
        race = rng.choice(3, len(row), p=[0.6, 0.25, 0.15])
        features = rng.normal(size=(len(row), 5))
        features[:, 1] -= 0.7 * gender
        features[:, 2] -= np.array([0, 0.8, 0.4])[race]
        features[:, 4] += 1.5 * gender  # A pure proxy.
        merit = features[:, :4] @ [1, 0.8, 0.7, 0.5]
        score = merit - 0.3 * gender - 0.3 * (race > 0) + 0.5 * rng.normal(size=len(row))
        study.append(split(features, score, row // 100, [gender, race], row >= 5000, seed))
    return study


def skills(seed: int, size: int, useful: float, outcome: str = "rating", width: int = 600) -> Occupation:
    """Generates an occupation of `size` training rows, whose one feature is a list of `width` mostly rare skills.

    The share `useful` of them bear on merit, half of those for the worse. A tenth are twice as common in one group.
    """
    rng = np.random.default_rng([seed, size])
    row = np.arange(size + 2000)
    group = (rng.random(len(row)) < 0.4).astype(int)
    popularity = 0.4 / np.arange(1, width + 1) ** 0.55
    goes_with_group = rng.random(width) < 0.1
    chance = popularity * (1 + np.outer(group, goes_with_group))
    has_skill = (rng.random(chance.shape) < chance).astype(float)
    weights = rng.normal(size=width) * (rng.random(width) < useful)
    merit = has_skill @ weights
    merit = (merit - merit.mean()) / merit.std()
    score = OUTCOMES[outcome](merit - 0.3 * group + 0.6 * rng.normal(size=len(row)))
    columns = tuple(Column("skills", "list", level=str(number), direction="any") for number in range(width))
    return split(has_skill, score, row // POOL_SIZE, [group], row >= size, seed, merit, columns)


LISTINGS: dict[str, Callable[[Array], Array]] = {
    "any number": lambda draws: draws < 0.15,
    "some items rare": lambda draws: draws < np.resize([0.3, 0.08, 0.15, 0.05, 0.1, 0.03, 0.2], draws.shape[1]),
    "seven each": lambda draws: draws.argsort(axis=1) < 7,
}
"""From uniform draws, rows × items, to who lists what."""


def listed(seed: int, size: int, weights: Array, outcome: str = "rating", listing: str = "any number") -> Occupation:
    """Generates an occupation with a list whose items have these weights, and then one number.

    It has `size` training rows. The noise in the judgement has a standard deviation of one.
    """
    rng = np.random.default_rng([seed, size])
    row = np.arange(size + 1000)
    lists_item = LISTINGS[listing](rng.random((len(row), len(weights))))
    features = np.column_stack([lists_item, rng.normal(size=len(row))])
    merit = features @ np.append(weights, 0.5)
    score = OUTCOMES[outcome](merit + rng.normal(size=len(row)))
    group = rng.integers(2, size=len(row))
    item_columns = [Column("skills", "list", level=str(number)) for number in range(len(weights))]
    columns = (*item_columns, Column("test", "number"))
    return split(features, score, row // POOL_SIZE, [group], row >= size, seed, merit, columns)


def law_school(seed: int, pool_size: int | None = None) -> list[Occupation]:
    """Reads each region of 1,000 law students or more as an occupation. The protected are those who are not white."""
    students = pd.read_csv(DATA / "pools/law_data.csv")
    return [
        _dealt(region[["LSAT", "UGPA"]], region.ZFYA, region.race != "White", seed, pool_size)
        for _, region in students.groupby("region_first")
        if len(region) >= 1000
    ]


def compas(seed: int, pool_size: int | None = None) -> list[Occupation]:
    """Reads CIF-Rank's COMPAS input as one occupation with one feature. The protected are Black."""
    people = pd.read_csv(DATA / "pools/COMPAS.csv")
    return [_dealt(people[["X"]], people.Y, people.R == "Black", seed, pool_size)]


def _dealt(
    features: pd.DataFrame, score: pd.Series, protected: pd.Series, seed: int, pool_size: int | None
) -> Occupation:
    """Deals real people at random into pools that are held out whole. Without `pool_size`, splits them as one pool."""
    order = np.random.default_rng(seed).permutation(len(features))
    row = np.arange(len(features))
    if pool_size:
        pool = row // pool_size
        held_out = pool < round(TEST_SHARE * pool.max())
    else:
        pool = np.zeros_like(row)
        held_out = row < TEST_SHARE * len(row)
    group = protected.to_numpy(dtype=int)[order]
    return split(features.to_numpy()[order], score.to_numpy()[order], pool, [group], held_out, seed)
