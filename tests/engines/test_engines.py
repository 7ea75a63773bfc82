"""Both engines run steps alike, and Spark moves rows only when they have to meet others."""

import uuid

import numpy as np
import pyarrow as pa
import pytest

from fairrank.columns import sum_of, with_columns
from fairrank.engines import base
from fairrank.pipeline.startup import Startup

NUMBERS = pa.table({"number": np.arange(1000), "digit": np.arange(1000) % 10})


@pytest.fixture
def running(engine):
    with Startup(engine).inputs(False) as inputs:
        yield inputs.engine
        inputs.engine.release()


def by_digit(running):
    """Tables of even and odd tens, with a bucket for each last digit."""

    def halves(rows):
        is_even = rows["number"].to_numpy() // 10 % 2 == 0
        return {"even": rows.filter(is_even), "odd": rows.filter(~is_even)}

    return running.apply(halves, rows=running.hold(NUMBERS).by(lambda rows: with_columns(rows, bucket=rows["digit"])))


def describe(even, odd):
    digits = {*even["digit"].to_pylist(), *odd["digit"].to_pylist()}
    return {"buckets": pa.table({"digits": [len(digits)], "even": [len(even)], "odd": [len(odd)]})}


def shuffles(running, work):
    """How many of the Spark stages that `work` runs write to a shuffle."""
    context = running.spark.sparkContext
    group = uuid.uuid4().hex
    context.setJobGroup(group, "")
    work()
    context._jsc.sc().listenerBus().waitUntilEmpty()
    context.setLocalProperty("spark.jobGroup.id", None)
    tracker = context.statusTracker()
    jobs = [tracker.getJobInfo(job) for job in tracker.getJobIdsForGroup(group)]
    stages_that_ran = [stage for job in jobs for stage in job.stageIds if tracker.getStageInfo(stage).numCompletedTasks]
    return len(stages_that_ran) - len(jobs)


def test_tables_that_one_step_left_in_place_meet_again_in_the_next(running):
    tables = by_digit(running)
    described = running.apply(describe, ["buckets"], even=tables["even"], odd=tables["odd"])
    assert described.records("buckets") == [{"digits": 1, "even": 50, "odd": 50}] * 10


def test_tables_of_different_steps_meet_too(running):
    described = running.apply(describe, ["buckets"], even=by_digit(running)["even"], odd=by_digit(running)["odd"])
    assert described.records("buckets") == [{"digits": 1, "even": 50, "odd": 50}] * 10


@pytest.mark.parametrize("engine", ["spark"], indirect=True)
def test_spark_shuffles_only_the_rows_that_are_not_in_place(running):
    first = by_digit(running)
    second = by_digit(running)
    assert shuffles(running, lambda: running.apply(describe, even=first["even"], odd=first["odd"])) == 0
    assert shuffles(running, lambda: running.apply(describe, even=first["even"], odd=second["odd"])) == 1


def test_the_driver_gets_one_merged_table_for_all_buckets(running):
    def sums(rows):
        return {"sums": pa.table({"is_small": rows["number"].to_numpy() < 100, "total": rows["number"]})}

    merged = running.apply(sums, merge={"sums": sum_of("total"), "absent": sum_of()}, rows=by_digit(running)["odd"])
    odd_tens = [number for number in range(1000) if number // 10 % 2]
    small_total = sum(number for number in odd_tens if number < 100)
    totals = {row["is_small"]: row["total"] for row in merged.records("sums")}
    assert totals == {True: small_total, False: sum(odd_tens) - small_total}
    assert len(merged.table("sums")) == 2 and merged.records("absent") == []


def test_a_merger_never_holds_all_parts(monkeypatch):
    monkeypatch.setattr(base, "PIECE_ROWS", 2000)
    sizes = []

    def merge(table):
        sizes.append(len(table))
        return sum_of("number")(table)

    merger = base.Merger(merge)
    for _ in range(50):
        merger.add(NUMBERS)
    assert sum(merger.merged()["number"].to_pylist()) == 50 * sum(range(1000))
    assert max(sizes) <= 3010
