"""Sums up what `measure` found, by occupation and by person."""

from collections.abc import Collection

import pyarrow as pa

from fairrank.config import Config
from fairrank.engines import Tables
from fairrank.steps import impact
from fairrank.steps.evaluate import repeats, standings, summarise
from fairrank.steps.learn.groups import Plan


def sum_up(
    readings: pa.Table | None,
    outcomes: pa.Table | None,
    pulls: pa.Table | None,
    ranking_methods: Collection[str],
    plan: Plan,
    config: Config,
) -> Tables:
    """A bucket holds all `readings` of some occupations, and all `outcomes` and `pulls` of some people.

    The two have nothing to do with each other. They share a step so that they share a shuffle.
    """
    tables: dict[str, pa.Table | None] = {}
    if readings is not None:
        tables |= summarise.summarise(readings, ranking_methods, plan, config)
    if outcomes is not None:
        tables["counts"] = impact.count(outcomes, config.source.attributes)
        tables["overlaps"] = standings.overlaps(outcomes, plan, config)
    if pulls is not None:
        tables["squares"] = repeats.squares(pulls, config)
    return tables
