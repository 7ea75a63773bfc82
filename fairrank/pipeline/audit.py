"""Impact ratios of a real outcome, step by step."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.types import unknown_name
from fairrank.columns import records, with_columns
from fairrank.config import Config, checked
from fairrank.config.sources import Source
from fairrank.engines import Rows, Tables
from fairrank.errors import InputError, UsageError
from fairrank.lake.store import Lake
from fairrank.pipeline import realised
from fairrank.pipeline.intake import parsed, read_source, screen
from fairrank.pipeline.run import Run, open_run
from fairrank.privacy import audits, rare_names
from fairrank.progress import say
from fairrank.sources.inputs import Inputs
from fairrank.sources.registry import reader_of
from fairrank.steps import impact
from fairrank.steps.audit import funnel, median, periods
from fairrank.steps.audit.periods import Period


@dataclass(frozen=True)
class Cut:
    """Whoever has an outcome `above` this counts as selected."""

    above: float
    median: float | None = None
    """Of a score."""
    spread: float = 0
    """From the lowest score to the highest."""

    @property
    def is_score(self) -> bool:
        return self.median is not None


def audit(
    lake: Lake,
    inputs: Inputs,
    config: Config,
    run_id: str,
    outcome: str,
    period: Period | None = None,
    scored: bool = False,
) -> None:
    source = _source(config.source, outcome)
    config, reader = config.model_copy(update={"source": source}), reader_of(source)
    if period not in (None, *get_args(Period)):
        raise UsageError(unknown_name("period", period, get_args(Period)))
    if period and not (source.date or scored):
        raise UsageError("A period needs source.date, the column with each application's date")
    nights = realised.scoring_runs(lake, source) if scored else []

    def job(run: Run) -> None:
        typed = parsed(run.engine, read_source(run, reader), source, {})
        made, accounts = screen(run, typed)
        valid, rare = made["valid"], typed.profile.rare
        cut = _cut(run, valid)
        facts, rare_groups = _facts(run, valid, cut, rare)
        tables, key = _ratios(
            run, valid, typed.buckets.narrow_count, cut, (period or "quarter") if source.date else None, rare
        )
        shown = audits.open_facts(facts, key, cut.spread)
        if shown and not cut.is_score:
            shown["above"] = cut.above
        if scored:
            measured, shown["scored"] = realised.measure(run, valid, nights, period or "quarter", facts["lowest"], rare)
            tables |= measured
        run.log.rows["audit"]["reading"] = json.dumps(run.log.reading("audit") | {"audit": shown})
        run.write(**tables, **accounts, exact_audit_facts=records([facts]), rare_groups=rare_groups)

    with open_run(Run, lake, run_id, config, inputs) as run:
        settings = config.model_dump(mode="json", include={"dataset", "source", "as_of", "max_bad_share"})
        settings |= {"period": period or "quarter", "scored": scored}
        found = reader.fingerprints(inputs)
        run.log.require_same("audit", settings, found)
        run.execute({"audit": job}, settings, found)


def _source(source: Source, outcome: str) -> Source:
    """With the outcome as its score, and nothing to learn from."""
    order = source.score_order if source.score in (outcome, None) else ()
    if len(order) == 1:
        raise UsageError("source.score_order needs at least two stages, the lowest first")
    changed: dict[str, Any] = {"score": outcome, "score_order": order, "status": source.status_column}
    changed |= {"features": (), "kinds": {}, "allow": (), "directions": {}, "given": None, "keep": ()}
    changed["missing"] = {name: values for name, values in source.missing.items() if name in (outcome, source.date)}
    return checked(type(source), source.model_dump() | changed, "--outcome")


def _cut(run: Run, valid: Rows) -> Cut:
    column, stages = str(run.config.source.score), run.config.source.score_order

    def sketch(rows: pa.Table) -> Tables:
        chosen = {"decided": funnel.counted(rows, is_score=False), "scored": funnel.counted(rows, is_score=True)}
        return {name: median.sketch(rows.filter(mask)) for name, mask in chosen.items() if mask.any()}

    def between(low: float, high: float, is_score: bool) -> pa.Table:
        def near(rows: pa.Table) -> Tables:
            return {"near": median.near(rows.filter(funnel.counted(rows, is_score)), low, high)}

        return run.apply(near, ["near"], rows=valid).table("near")

    sketched = run.apply(sketch, ["decided", "scored"], rows=valid)
    decided, scored = sketched.records("decided"), sketched.records("scored")
    if not decided and (stages or not median.is_score(scored, column)):
        raise InputError("No decided application has a readable outcome")
    if stages:
        middle = median.at_place(between(0, len(stages), is_score=False), (median.size(decided) + 1) // 2)
        # Where most reach the last stage, nobody is above the median.
        above = min(middle, len(stages) - 2)
        say(f"  In impact_ratios, selected means reaching {stages[int(above) + 1]}")
        return Cut(above)
    if decided and not median.is_score(decided, column):
        return Cut(0)
    near = between(*median.bracket(scored), is_score=True)
    above = median.lower_median(near, scored, column)
    say(f"  {column} is not 0 or 1, so selected means above the median of all who have a score")
    spread = max(piece["highest"] for piece in scored) - min(piece["marks"][0] for piece in scored)
    return Cut(above, (above + median.at_place(near, median.size(scored) // 2 + 1)) / 2, spread)


def _facts(run: Run, valid: Rows, cut: Cut, rare: Mapping[str, Sequence[str]]) -> tuple[dict[str, Any], pa.Table]:
    """The row of `exact_audit_facts`, with the first and last date and the lowest outcome; and `rare_groups`."""

    def describe(rows: pa.Table) -> Tables:
        state = pc.if_else(funnel.counted(rows, cut.is_score), "decided", rows["unjudged"])
        counts = {entry["values"]: entry["counts"] for entry in pc.value_counts(state).to_pylist()}
        ends = pc.min_max(rows["date"]).as_py() | {"lowest": pc.min(rows["score"]).as_py()}
        return {"facts": records([ends | counts]), "rare_groups": rare_names.holders(rows, rare)}

    made = run.apply(describe, ["facts", "rare_groups"], rows=valid)
    pieces = made.records("facts")
    facts: dict[str, Any] = {state: sum(piece.get(state) or 0 for piece in pieces) for state in audits.STATES}
    days = [piece[end] for piece in pieces for end in ("min", "max") if piece[end] is not None]
    facts["dates"] = [str(date(1970, 1, 1) + timedelta(np.floor(end(days)))) for end in (min, max)] if days else None
    facts["lowest"] = min(piece["lowest"] for piece in pieces if piece["lowest"] is not None)
    return facts | {"median": cut.median}, rare_names.distinct(made.table("rare_groups"))


def _ratios(
    run: Run, valid: Rows, buckets: int, cut: Cut, period: Period | None, rare: Mapping[str, Sequence[str]]
) -> tuple[dict[str, pa.Table], int]:
    """`impact_ratios` and `funnel`, open and exact, and a key for more noise. Without stages, a funnel has one step."""
    source = run.config.source
    stages = source.funnel_stages

    def in_pools(rows: pa.Table) -> Tables:
        people, selected = Applications(rows, source, {}), funnel.passed_cut(rows, cut.above, cut.is_score)
        passed = funnel.passed_stages(rows, len(stages)) if source.score_order else selected
        outcomes = periods.outcomes(people, np.hstack([passed, selected]), period, buckets)
        return {"sums": funnel.within_pools(people, passed), "outcomes": outcomes}

    def by_person(rows: pa.Table) -> Tables:
        return {"counts": periods.count(rows, source.attributes), "scopes": audits.scopes(rows, source.sensitive)}

    made = run.apply(in_pools, ["sums"], rows=valid)
    counted = run.apply(by_person, ["counts", "scopes"], rows=made["outcomes"])
    counts, scopes = counted.table("counts"), counted.table("scopes")
    of_steps = pc.field("subject") < len(stages)
    steps = funnel.funnel(periods.ratios(counts.filter(of_steps)), made.table("sums"), stages)
    whole = with_columns(counts.filter(~of_steps & pc.field("period").is_null()).drop_columns("period"), subject=0)
    ratios = impact.impact_ratios(whole, [{"subject": source.score, "k": None}])
    shown = audits.open_tables(ratios, steps, scopes, source, cut.above, rare)
    return {"exact_impact_ratios": ratios, "exact_funnel": steps, **shown}, pc.sum(scopes["key"]).as_py()
