"""Training sets and pools for the tests that need no Spark."""

import json
from pathlib import Path

import numpy as np

from fairrank.arrays import scaling
from fairrank.arrays.types import TrainingSet
from fairrank.config.sources import DemoSource
from fairrank.metrics import METRICS
from fairrank.metrics.base import Grouping, RankedPool
from fairrank.sources import demo

REFERENCE = Path(__file__).parent / "reference"


def reference(name):
    return json.loads((REFERENCE / name).read_text())


def training_set(features, score, group, pool=None, names=("a", "b"), **more):
    group = np.asarray(group)
    return TrainingSet(
        features=np.asarray(features, dtype=float),
        score=np.asarray(score, dtype=float),
        pool=np.zeros(len(group), dtype=int) if pool is None else pool,
        group=group,
        protected=np.minimum(group, 1),
        seed=more.pop("seed", 0),
        group_names=names,
        **more,
    )


def planted(applicants=2000, scaled=True, **shape):
    """One demo occupation. The minority, which the bias holds back, is the group `b`."""
    source = DemoSource(applicants=applicants, occupations=1, **shape)
    rows = demo.block(source, 0)
    features = np.column_stack([rows[name] for name in source.features])
    score = rows["score"]
    if scaled:
        scaler = scaling.fit_scaler(features, score, clip=True, threshold=None)
        features = scaling.scale_features(scaler, features)
        score = scaling.scale_score(scaler, score)
    female = np.array(rows["gender"].to_pylist()) == "female"
    pool = np.unique(rows["pool"].to_pylist(), return_inverse=True)[1]
    minority = (female == (female.mean() < 0.5)).astype(int)
    return training_set(features, score, minority, pool, feature_names=source.features)


def pool_of(ranks, relevance=None, group=None, features=None, names=("a", "b"), **more):
    ranks = np.atleast_2d(ranks)
    size = ranks.shape[1]
    group = np.zeros(size, dtype=int) if group is None else np.array(group)
    return RankedPool(
        ranks=ranks,
        relevance=np.ones(size) if relevance is None else np.array(relevance, dtype=float),
        features=np.zeros((size, 1)) if features is None else features,
        groupings=(Grouping("g", group, names),),
        protected=Grouping("g", np.minimum(group, 1), names),
        original=0,
        **more,
    )


def value(metric, pool, method=0):
    [reading] = METRICS[metric](pool)
    return reading.values[method]
