"""Holds out test rows, and names the protected groups."""

from typing import Any

import pyarrow.compute as pc

from fairrank.columns import APPLICATION, summed
from fairrank.errors import InputError
from fairrank.pipeline.run import Run
from fairrank.privacy import studies
from fairrank.privacy.rule import few
from fairrank.steps.learn import groups
from fairrank.steps.learn import split as step


def split(run: Run) -> None:
    config, buckets, people = run.config, run.buckets, run.by_pool("sensitive_attributes")
    if not run.log.rows["validate"]["row_counts"]["sensitive_attributes"]:
        raise InputError("No application has a judgement to learn from: all are undecided, withdrawn or in open pools")
    shared: dict[str, Any] = {"config": config, "buckets": buckets}
    dates = run.by_pool("candidates", [*APPLICATION, "date"]) if config.source.date else None
    counted = run.apply(step.count, ["days"], attributes=people, candidates=dates, **shared)
    shared["cuts"] = step.cutoffs(counted.table("days"), config)
    planned = run.apply(step.plan_pools, ["occupations"], pools=counted["pools"], groups=counted["groups"], **shared)
    groups.check_studied(occupations := planned.table("occupations"))
    assigned = run.apply(step.assign, heavy=True, attributes=people, candidates=dates, plans=planned["plans"], **shared)
    barred = run.apply(step.tested_elsewhere, people=assigned["people"])["barred"] if config.source.id else None
    made = run.apply(step.finish, ["cells", "unseen"], sides=assigned["sides"], barred=barred, config=config)

    sizes = groups.group_sizes(made.table("cells"), occupations, config)
    tiny = occupations.filter(pc.field("tiny_pools"))["occupation"].to_pylist()
    unseen = summed(made.table("unseen"), ["occupation"]).to_pylist()
    few_unseen = [row["occupation"] for row in unseen if any(few(row[str(k)]) for k in config.k)]
    shown = studies.group_sizes(sizes, tiny, few_unseen)
    run.write(splits=run.in_pools(made["splits"]), exact_group_sizes=sizes, group_sizes=shown)
