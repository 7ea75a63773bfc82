"""People apply more than once, and their applications fare alike. This says how much wider that makes an interval.

A `pull` is what one application adds to a method's difference from `original`. If a person's pulls were unrelated,
their squared sum would be, on average, the sum of their squares. The ratio of the two is the design effect.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairrank.arrays.types import Array
from fairrank.columns import as_matrix, combined, records, single
from fairrank.config import Config
from fairrank.metrics import utility
from fairrank.metrics.base import RankedPool

NDCG = "ndcg"
SHARE = "share"
FIGURES = (NDCG, SHARE)
"""What is pulled: NDCG, and the protected group's share of the top k."""
SQUARES = ("by_application", "by_person_and_occupation", "by_person")


class Subject(NamedTuple):
    """One figure of one method."""

    k: int
    method: str
    figure: str


class DesignEffect(NamedTuple):
    """By how much the variance of a figure grows."""

    of_an_occupation: float = 1.0
    overall: float = 1.0


DesignEffects = dict[Subject, DesignEffect]


def subjects(config: Config) -> list[Subject]:
    """What each place in a row's list of pulls stands for."""
    return [Subject(k, method.name, figure) for k in config.k for method in config.methods for figure in FIGURES]


def pulls(pool: RankedPool, k: int) -> Array:
    """People × methods × FIGURES, for one pool."""
    ndcg = np.zeros(pool.ranks.shape)
    share = np.zeros(pool.ranks.shape)
    if pool.original is not None:
        depth = pool.depth(k)
        attention = np.append(utility.discounts(depth), 0)[np.minimum(pool.order, depth + 1) - 1]
        change = attention - attention[pool.original]
        usual_relevance = np.abs(change) @ pool.relevance / np.maximum(np.abs(change).sum(axis=1), 1e-12)
        ndcg = np.nan_to_num(change * (pool.relevance - usual_relevance[:, None]) / utility.ideal(pool, depth))
        if pool.protected is not None:
            in_top = (pool.ranks <= k).astype(int)
            is_protected = pool.protected.codes == 1
            share = (in_top - in_top[pool.original]) * (is_protected - is_protected.mean())
    return np.stack([ndcg.T, share.T], axis=-1)


def squares(applications: pa.Table, config: Config) -> pa.Table:
    """For each subject, the SQUARES of the pulls. All applications of a person must be among these."""
    person = np.unique(applications["person"].to_numpy(), return_inverse=True)[1]
    occupation = single(applications["occupation"]).dictionary_encode().indices.to_numpy()
    units = dict(zip(SQUARES, (np.arange(len(person)), combined(person, occupation), person), strict=True))
    rows = []
    for subject, pull in zip(subjects(config), as_matrix(applications["pull"]).T, strict=True):
        sums = {name: (np.bincount(unit, pull) ** 2).sum() for name, unit in units.items()}
        rows.append(subject._asdict() | sums)
    return records(rows)


def design_effects(summed_squares: pa.Table) -> DesignEffects:
    """From the `squares` of all buckets. A subject that is absent has no effect."""
    effects = {}
    for row in summed_squares.to_pylist():
        ratios = np.array([row["by_person_and_occupation"], row["by_person"]]) / max(row["by_application"], 1e-12)
        # Chance alone can take a ratio under 1, and repeated applications never add certainty. The rounding is there
        # because the last bits of a sum depend on the buckets.
        effects[Subject(row["k"], row["method"], row["figure"])] = DesignEffect(*np.maximum(1, ratios).round(6))
    return effects


def largest_of_ndcg(effects: DesignEffects, k: int) -> float:
    """The largest overall effect on any method's NDCG."""
    of_ndcg = [effect.overall for subject, effect in effects.items() if subject.k == k and subject.figure == NDCG]
    return max(of_ndcg, default=1.0)
