"""What a study's dossier shows: all that counsel needs on one method, from the lake alone."""

import json
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from fairrank.arrays.types import unknown_name
from fairrank.errors import UsageError
from fairrank.lake.runlog import STUDY
from fairrank.rankers.match import POINTS
from fairrank.report import decision, gaps, input_checks, knock_outs, scorecards, validity
from fairrank.report.run import Row, Run

MOST_OCCUPATIONS = 100
MOST_REQUIREMENTS = 40
"""Of one occupation."""
MOST_FILES = 30


def page_variables(run: Run, method: str | None, may_be_pinned: bool) -> dict[str, Any]:
    """Reads the variables of dossier.html.

    Without a `method`, it is about the recommended one, or with `may_be_pinned` about that of the last promotion.
    """
    if run.kind != "study":
        raise UsageError(f"A dossier is about a study, and {run.run_id} is none")
    if method is not None and method not in run.methods:
        raise UsageError(f"The run {run.run_id} has an {unknown_name('method', method, run.methods)}")
    advice = decision.of(run)
    promotions = _promotions(run)
    pinned = promotions[-1]["method"] if promotions and may_be_pinned else None
    method = method or pinned or advice.method
    jobs = {job["job"]: job for job in run.rows("FROM runs WHERE run_id = $1")}
    occupations = _occupations(run)
    shown = [row["occupation"] for row in occupations]
    points = _points(run, method, shown)
    return {
        "method": method,
        "decision": advice,
        "caveats": decision.caveats_on(run, method, advice.standings, advice.left_out),
        "source": run.config["source"],
        "jobs": [jobs[name] for name in STUDY],
        "reading": json.loads(jobs["ingest"]["reading"] or "{}") | json.loads(jobs["validate"]["reading"] or "{}"),
        "files": _files(jobs["ingest"]["inputs"] or {}),
        "checks": input_checks.of(run),
        "occupations": occupations,
        "features": run.rows("FROM feature_usage WHERE run_id = $1 ORDER BY status <> 'used', feature"),
        "cards": _by_occupation_and_feature(points),
        "places": scorecards.places_for(points),
        "fixed_points": POINTS if method in run.using("ranker", "match") else None,
        "requirements": _requirements(run, shown),
        "knock_outs": knock_outs.by_condition(run),
        "knock_out_warnings": list(knock_outs.warnings(run)),
        "accuracy": _accuracy(run, method, shown),
        "criteria": validity.of(run, method),
        "ratios": _ratios(run, method),
        "flags": _flags(run, method),
        "gaps": gaps.of(run, method, advice.standings),
        "choices": _choices(run, method, shown),
        "promotions": promotions,
        "uses": _uses(run),
    }


def _promotions(run: Run) -> list[Row]:
    """Each time that the study got an alias, and `until` when it kept it."""
    return run.rows(
        """FROM (SELECT *, lead(promoted_at) OVER (PARTITION BY alias ORDER BY promoted_at) AS until FROM promotions)
           WHERE run_id = $1 ORDER BY promoted_at"""
    )


def _uses(run: Run) -> list[Row]:
    """The scoring runs that the lake still records, summed for each method."""
    return run.rows(
        """SELECT config ->> 'method' AS method, count(*) AS runs, min(as_of) AS first_day, max(as_of) AS last_day
           FROM runs WHERE job = 'score' AND status = 'succeeded' AND (config ->> 'model_run_id') = $1
           GROUP BY ALL ORDER BY ALL"""
    )


def _files(fingerprints: dict[str, str]) -> list[Row]:
    """A dossier leaves the house, and a folder's name need not."""
    files = [{"name": PurePosixPath(path).name, "fingerprint": digest} for path, digest in fingerprints.items()]
    return [file | {"total": len(files)} for file in sorted(files, key=lambda file: file["name"])[:MOST_FILES]]


def _occupations(run: Run) -> list[Row]:
    """The largest, each with the reason why it was not studied, if it was not."""
    return run.rows(
        """SELECT occupation, any_value(skipped) AS skipped, count(*) OVER () AS total
           FROM group_sizes WHERE run_id = $1 GROUP BY occupation
           ORDER BY sum(train_rows) FILTER (split = 0 AND attribute = $2) DESC, occupation LIMIT $3""",
        run.attribute,
        MOST_OCCUPATIONS,
    )


def _points(run: Run, method: str | None, occupations: list[str]) -> list[Row]:
    """The rows of `scorecards` for these occupations, and last for those that have none of their own."""
    return run.rows(
        """FROM scorecards WHERE run_id = $1 AND method = $2 AND (occupation IS NULL OR list_contains($3, occupation))
           ORDER BY occupation NULLS LAST, feature, knot, points DESC, level""",
        method,
        occupations,
    )


def _by_occupation_and_feature(rows: list[Row]) -> dict[str | None, dict[str, list[Row]]]:
    cards: dict[str | None, dict[str, list[Row]]] = {}
    for row in rows:
        cards.setdefault(row["occupation"], {}).setdefault(row["feature"], []).append(row)
    return cards


def _requirements(run: Run, occupations: list[str]) -> dict[str, list[Row]]:
    rows = run.rows(
        """SELECT occupation, requirement, required, count(DISTINCT pool) AS pools,
             count(*) OVER (PARTITION BY occupation) AS total
           FROM requirements WHERE run_id = $1 AND list_contains($2, occupation)
           GROUP BY occupation, requirement, required
           QUALIFY row_number() OVER (PARTITION BY occupation ORDER BY pools DESC, requirement, required) <= $3
           ORDER BY occupation, pools DESC, requirement""",
        occupations,
        MOST_REQUIREMENTS,
    )
    return {occupation: list(its_rows) for occupation, its_rows in groupby(rows, lambda row: row["occupation"])}


def _accuracy(run: Run, method: str | None, occupations: list[str]) -> list[Row]:
    """The method's NDCG overall and in each occupation, beside the control's."""
    return run.rows(
        """SELECT occupation, max(ndcg) FILTER (method = $2) AS ndcg, max(ndcg) FILTER (method = $3) AS control,
             bool_or(withheld) AS withheld
           FROM averages WHERE run_id = $1 AND k = $4 AND method IN ($2, $3)
             AND (occupation IS NULL OR list_contains($5, occupation))
           GROUP BY occupation ORDER BY occupation NULLS FIRST""",
        method,
        run.control,
        run.k,
        occupations,
    )


def _ratios(run: Run, method: str | None) -> list[Row]:
    return run.rows(
        """FROM impact_ratios WHERE run_id = $1 AND subject = $2 AND k = $3 AND occupation IS NULL
           ORDER BY len(attribute), attribute, group_name = 'unknown', group_name""",
        method,
        run.k,
    )


def _flags(run: Run, method: str | None) -> list[Row]:
    """The groups that are under four-fifths in an occupation by more than chance."""
    return run.rows(
        """SELECT *, count(*) OVER () AS total FROM impact_ratios
           WHERE run_id = $1 AND subject = $2 AND k = $3 AND occupation IS NOT NULL AND beyond_chance
           ORDER BY high, occupation, attribute, group_name LIMIT $4""",
        method,
        run.k,
        MOST_OCCUPATIONS,
    )


def _choices(run: Run, method: str | None, occupations: list[str]) -> list[Row]:
    """What the search for a fairer scorecard tried in each occupation, under this method or else under the first."""
    searching = run.using("ranker", "auto")
    if not searching:
        return []
    return run.rows(
        """SELECT method, occupation, any_value(chosen) AS chosen, any_value(reason) AS reason,
             sum(trials)::bigint AS trials, any_value(ratio_before) AS ratio_before,
             any_value(ratio_after) AS ratio_after
           FROM choices WHERE run_id = $1 AND method = $2 AND split = 0 AND applied AND list_contains($3, occupation)
           GROUP BY method, occupation ORDER BY occupation""",
        method if method in searching else searching[0],
        occupations,
    )
