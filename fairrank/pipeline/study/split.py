"""Holds rows out for testing, draws the samples, and names the protected groups."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import conformed, sum_of
from fairrank.engines import Result
from fairrank.errors import InputError
from fairrank.pipeline.study.state import StudyRun
from fairrank.privacy import studies
from fairrank.privacy.rule import few
from fairrank.steps.learn import groups, sampling
from fairrank.steps.learn import split as steps


def split(run: StudyRun) -> None:
    """Counts the pools, plans each occupation's splits, and then puts every application on its side."""
    config = run.config
    if not run.log.rows["validate"]["row_counts"]["sensitive_attributes"]:
        raise InputError("No application has a judgement to learn from: all are undecided, withdrawn or in open pools")
    counted = run.apply(
        steps.count_pools, merge={"days": sum_of("rows")}, people=run.people, config=config, buckets=run.buckets
    )
    cutoffs = steps.cutoff_days(counted.table("days"), config)
    planned = run.apply(
        steps.plan_splits,
        collect=["occupations", "plans"],
        pools=counted["pools"],
        groups=counted["groups"],
        cutoffs=cutoffs,
        config=config,
    )
    occupations = planned.table("occupations")
    groups.check_studied(occupations)

    settled = _settled_sides(run, planned.table("plans"), cutoffs, len(occupations))
    run.people = settled["people"]
    sizes = groups.group_sizes(settled.table("cells"), occupations, config)
    with_tiny_pools = occupations.filter(pc.field("tiny_pools"))["occupation"].to_pylist()
    with_few_unseen = [row["occupation"] for row in settled.records("unseen") if few(row["rows"])]
    run.write(exact_group_sizes=sizes, group_sizes=studies.group_sizes(sizes, with_tiny_pools, with_few_unseen))


def _settled_sides(run: StudyRun, plans: pa.Table, cutoffs: Sequence[float], occupations: int) -> Result:
    """Assigns the sides pool by pool, checks them across pools, and writes them with the samples."""
    config = run.config
    assigned = run.apply(
        steps.assign_sides,
        heavy=True,
        people=run.people,
        plans=plans,
        cutoffs=cutoffs,
        config=config,
        buckets=run.buckets,
    )
    checked = run.apply(
        steps.cross_check,
        collect=["sample_plans"],
        appearances=assigned["appearances"],
        training_pools=assigned["training_pools"],
        config=config,
        occupations=occupations,
    )
    return run.apply(
        steps.settle_sides,
        heavy=True,
        write=["splits"],
        merge={"cells": sum_of(*groups.SIDES), "unseen": sum_of("rows")},
        people=assigned["people"],
        barred=checked["barred"],
        sample_plans=conformed(checked.table("sample_plans"), sampling.PLANS),
        config=config,
    )
