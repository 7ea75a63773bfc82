"""Ranks the held-out rows, and finds which features carry the gaps between the groups' scores."""

from functools import partial

import pyarrow as pa

from fairrank.engines import Tables
from fairrank.engines.pieces import Step
from fairrank.pipeline.study.evaluate import MEASURING_MERGES, measuring_step
from fairrank.pipeline.study.state import StudyRun
from fairrank.steps.evaluate import gap_sources
from fairrank.steps.evaluate.rank import rank_held_out
from fairrank.trained import Description


def rank(run: StudyRun) -> None:
    """Ranks the people where they lie, and writes `rankings` from the same tasks."""
    descriptions = Description.of(run.config, run.log.feature_kinds, {})
    step: Step = partial(rank_held_out, descriptions=descriptions, config=run.config)
    # The rankings are by far the largest table. Measuring them in the task that makes them spares keeping them.
    also_measure = "evaluate" in run.later_jobs
    if also_measure:
        step = partial(_rank_and_measure, step, measuring_step(run))
    ranked = run.apply(
        step,
        heavy=True,
        write=["rankings"],
        merge={**MEASURING_MERGES, **gap_sources.MERGES},
        people=run.people,
        states=run.tested_states(),
    )
    run.write(**gap_sources.tables(ranked.table("point_sums"), ranked.table("scored_people"), run.config.source))
    run.handed_on.clear()
    run.measured = ranked if also_measure else None


def _rank_and_measure(rank: Step, measure: Step, people: pa.Table | None, states: pa.Table | None) -> Tables:
    ranked = rank(people=people, states=states)
    return {**ranked, **measure(rankings=ranked.get("rankings"), people=people, states=states)}
