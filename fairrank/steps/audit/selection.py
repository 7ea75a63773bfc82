"""Who was selected, and who passed each step: an audit's tables `impact_ratios` and `funnel`.

The columns of outcomes are the steps of the funnel, and then being selected. Without stages, a funnel has one step.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.columns import sum_of, with_columns
from fairrank.config.sources import Source
from fairrank.engines import Merge, Tables
from fairrank.metrics import mantel_haenszel
from fairrank.privacy import audits
from fairrank.steps import impact
from fairrank.steps.audit import funnel, periods
from fairrank.steps.audit.outcome import Cut

POOL_MERGES: Mapping[str, Merge] = {"test_sums": sum_of(*mantel_haenszel.SUMS)}
PERSON_MERGES: Mapping[str, Merge] = {"counts": sum_of(*impact.SUMS), "scopes": sum_of("key", "applications", "people")}


def judge_pools(rows: pa.Table, source: Source, cut: Cut, period: periods.Period | None, person_buckets: int) -> Tables:
    """Makes the funnel's `test_sums` from whole pools, and sends each application's `outcomes` on by person."""
    people = Applications(rows, source, {})
    selected = funnel.passed_cut(rows, cut.above, cut.is_score)
    passed = funnel.passed_stages(rows, len(source.funnel_stages)) if source.score_order else selected
    return {
        "test_sums": funnel.within_pools(people, passed),
        "outcomes": periods.outcomes(people, np.hstack([passed, selected]), period, person_buckets),
    }


def count_people(outcomes: pa.Table, source: Source) -> Tables:
    """Makes the groups' `counts` and the noise's `scopes`, where each person's applications have met."""
    return {"counts": periods.count(outcomes, source.attributes), "scopes": audits.scopes(outcomes, source.sensitive)}


def tables(
    counts: pa.Table,
    scopes: pa.Table,
    test_sums: pa.Table,
    source: Source,
    cut: Cut,
    rare: Mapping[str, Sequence[str]],
) -> dict[str, pa.Table]:
    """Makes `impact_ratios` and `funnel`, both exact and open, from the merged tables of the two steps above."""
    stages = source.funnel_stages
    is_of_a_step = pc.field("subject") < len(stages)
    exact_funnel = funnel.funnel(periods.ratios(counts.filter(is_of_a_step)), test_sums, stages)
    selected = counts.filter(~is_of_a_step & pc.field("period").is_null()).drop_columns("period")
    exact_ratios = impact.impact_ratios(with_columns(selected, subject=0), [{"subject": source.score, "k": None}])
    shown = audits.open_tables(exact_ratios, exact_funnel, scopes, source, cut.above, rare)
    return {"exact_impact_ratios": exact_ratios, "exact_funnel": exact_funnel, **shown}


def noise_key(scopes: pa.Table) -> int:
    """A key for further noise, which changes with any application's person, groups or outcome."""
    return pc.sum(scopes["key"]).as_py()
