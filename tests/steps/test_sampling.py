"""The two samples of an occupation's training rows, and the order in which rows teach."""

import numpy as np
import pyarrow as pa
import pytest

from fairrank.applications import Applications
from fairrank.columns import with_columns
from fairrank.config.files import config_of
from fairrank.steps.learn import sampling
from fairrank.steps.learn.learning_order import affordable_rows, learning_order
from fairrank.steps.people import in_split

SIZE = 20_000
CONFIG = config_of(
    {
        "dataset": "test",
        "source": {"kind": "demo"},
        "splits": {"count": 1},
        "sampling": {"occupation_rows": 500, "learning_rows": 2000},
    },
    "test",
)


def applicants(hired_share, pool_size=100):
    """Split 1 tests every third row."""
    row = np.arange(SIZE)
    return pa.table(
        {
            "occupation": ["nurse"] * SIZE,
            "pool": (row // pool_size).astype(str),
            "candidate_id": row.astype(str),
            "score": (np.random.default_rng(0).random(SIZE) < hired_share).astype(float),
            "trained": np.where(row % 3 == 0, 0b01, 0b11),
        }
    )


def sampled(*buckets):
    buckets = [Applications(bucket, CONFIG.source, {}) for bucket in buckets]
    pools = pa.concat_tables(sampling.training_pools(bucket, CONFIG) for bucket in buckets)
    plans = sampling.plan_samples(pools, CONFIG, occupations=1)
    return pa.concat_tables(sampling.with_samples(bucket, plans, CONFIG) for bucket in buckets).sort_by("candidate_id")


@pytest.mark.parametrize("pool_size", [5, 100, SIZE])
def test_every_rare_hire_is_taken(pool_size):
    people = sampled(applicants(0.015, pool_size))
    assert in_split(people, "sampled", 0)[people["score"].to_numpy() == 1].all()


@pytest.mark.parametrize("pool_size", [5, 100, SIZE])
@pytest.mark.parametrize("hired_share", [0, 0.015, 0.4])
def test_the_samples_are_bounded_and_hold_training_rows_only(hired_share, pool_size):
    people = sampled(applicants(hired_share, pool_size))
    for split in (0, 1):
        is_sampled = in_split(people, "sampled", split)
        is_representative = in_split(people, "representative", split)
        assert 400 < is_representative.sum() < 650 and is_sampled.sum() < 2750
        assert is_sampled[is_representative].all() and in_split(people, "trained", split)[is_sampled].all()


def test_no_judgement_changes_the_representative_sample():
    assert sampled(applicants(0.015))["representative"] == sampled(applicants(0.4))["representative"]


def test_the_judgements_of_test_rows_change_no_sample():
    people = applicants(0.015)
    changed = with_columns(people, score=np.where(in_split(people, "trained", 1), people["score"], 1.0))
    assert np.array_equal(in_split(sampled(people), "sampled", 1), in_split(sampled(changed), "sampled", 1))


def test_the_samples_depend_on_neither_buckets_nor_the_order_of_rows():
    people = applicants(0.015)
    shuffled = people.take(np.random.default_rng(1).permutation(SIZE))
    bucket = shuffled["pool"].cast(pa.int64()).to_numpy() % 3
    assert sampled(people) == sampled(*(shuffled.filter(bucket == number) for number in range(3)))


def test_each_hire_comes_first_with_one_rival_and_a_pool_without_hires_comes_last():
    pool = np.repeat([0, 1, 2], 50)
    score = np.isin(np.arange(150), [99, 140, 149]).astype(float)
    by_order = np.argsort(learning_order(pool, score, np.ones(150, bool)))
    assert by_order[:6].tolist() == [50, 99, 100, 101, 140, 149]
    assert (pool[by_order[100:]] == 0).all()


def test_a_budget_keeps_the_representative_rows_and_then_the_first_in_order():
    representative = np.array([True, False, False, False, True])
    kept = affordable_rows(np.array([4, 3, 2, 1, 0]), representative, np.full(5, 10), budget=20)
    assert kept.tolist() == [True, False, True, True, True]
