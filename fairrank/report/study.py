"""What the page of a study shows.

Whatever grows with the data is summed or cut short in SQL. Each row of a list that was cut has the list's `total`.
"""

from typing import Any, NamedTuple

from fairrank.report import decision, examples, gaps, impact, input_checks, knock_outs, results, scorecards, validity
from fairrank.report.run import ORIGINAL, Row, Run

MOST_OCCUPATIONS = 30
MOST_SAMPLES = 2
MOST_ROWS = 15


class AutoChoices(NamedTuple):
    """What a method with the ranker `auto` chose."""

    method: str
    frontier: list[Row]
    """For each budget: the cost and the gain that the validation rows led it to expect."""
    reasons: list[Row]
    """In how many occupations it made each choice, and why."""
    choices: list[Row]
    """The choice in each of the largest occupations."""
    test: Row | None
    """Its row of `gap_closure`, which is about held-out people."""
    control: Row | None
    """The same for the control."""


class Unfitted(NamedTuple):
    occupations: int
    left_out: int
    """How many of the occupations the study could not use at all."""
    reasons: list[Row]
    """Why fits were skipped or collapsed."""


class Reranks(NamedTuple):
    withheld: str | None
    """Why the outcomes cannot be shown, if they cannot."""
    outcomes: list[Row]


def page_variables(run: Run) -> dict[str, Any]:
    """Reads the variables of study.html."""
    largest = _largest_occupations(run)
    occupations = [row["occupation"] for row in largest]
    study_decision = decision.of(run)
    estimating = run.rows("SELECT DISTINCT method FROM models WHERE run_id = $1 AND estimates_group")
    return {
        "decision": study_decision,
        "scorecards": scorecards.of(run, study_decision.method, occupations),
        "gaps": gaps.of(run, study_decision.method, study_decision.standings),
        "criteria": validity.of(run, study_decision.method),
        "results": results.of(run),
        "largest": largest,
        "estimating_group": [row["method"] for row in estimating],
        "shares": _shares(run, occupations),
        "autos": [_auto(run, method, occupations) for method in run.using("ranker", "auto")],
        "examples": examples.of(run, occupations[:MOST_SAMPLES]),
        "effects": {method: _effects(run, method) for method in run.using("preprocessor", "cif_rank")},
        "impact": impact.by_subject(run),
        "knock_outs": knock_outs.by_condition(run),
        "knock_out_warnings": list(knock_outs.warnings(run)),
        "signal": _signal(run),
        "checks": input_checks.of(run),
        "unfitted": _unfitted(run),
        "reranks": _reranks(run),
    }


def _largest_occupations(run: Run) -> list[Row]:
    """The largest occupations, each with the names of its protected groups."""
    return run.rows(
        """SELECT occupation, count(*) OVER () AS total,
             string_agg(DISTINCT group_name, ', ' ORDER BY group_name) FILTER (protected AND split > 0) AS protected
           FROM group_sizes WHERE run_id = $1 AND attribute = $2 AND skipped IS NULL GROUP BY occupation
           ORDER BY sum(train_rows + test_rows) FILTER (split = 0) DESC, occupation LIMIT $3""",
        run.attribute,
        MOST_OCCUPATIONS,
    )


def _shares(run: Run, largest: list[str]) -> dict[str, Row]:
    """For each method: the protected share in the largest occupations, and its distance from the pool's over all."""
    rows = run.rows(
        """SELECT method, count(*) AS total,
             quantile_cont(round(protected_share - protected_pool_share, 9), [0, 0.25, 0.5, 0.75, 1]) AS spread,
             list({occupation: occupation, top: round(protected_share, 9), pool: round(protected_pool_share, 9),
               collapsed: collapsed} ORDER BY list_position($3, occupation))
               FILTER (list_contains($3, occupation)) AS shown
           FROM occupation_summary WHERE run_id = $1 AND k = $2 AND protected_share IS NOT NULL GROUP BY method""",
        run.k,
        largest,
    )
    by_method = {row["method"]: row for row in rows}
    return {method: by_method[method] for method in run.methods if method in by_method}


def _auto(run: Run, method: str, largest: list[str]) -> AutoChoices:
    # The table has a row for each candidate, and each of those repeats the choice.
    chosen = """(SELECT DISTINCT ON (occupation, budget) * FROM choices
        WHERE run_id = $1 AND method = $2 AND split = 0)"""
    frontier = run.rows(
        f"""SELECT budget, bool_or(applied) AS applied, avg(coalesce(expected_cost, 0)) AS cost, count(*) AS total,
              1 - sum(abs(gap_after)) / nullif(sum(abs(gap_before)), 0) AS closed,
              count(*) FILTER (chosen NOT IN ('original', 'scorecard')) AS corrected
            FROM {chosen} GROUP BY budget ORDER BY budget""",
        method,
    )
    reasons = run.rows(
        f"SELECT chosen, reason, count(*) AS occupations FROM {chosen} WHERE applied GROUP BY ALL ORDER BY ALL", method
    )
    choices = run.rows(
        f"FROM {chosen} WHERE applied AND list_contains($3, occupation) ORDER BY list_position($3, occupation)",
        method,
        largest,
    )
    closures = run.rows("SELECT * FROM gap_closure WHERE run_id = $1 AND k = $2 AND gap_closed IS NOT NULL", run.k)
    closure_of = {row["method"]: row for row in closures}
    return AutoChoices(method, frontier, reasons, choices, closure_of.get(method), closure_of.get(run.control))


def _effects(run: Run, method: str) -> list[Row]:
    """CIF-Rank's largest estimated effects, as shares of the range of scores, with the quartiles of all."""
    return run.rows(
        """WITH effects AS (
             SELECT occupation, group_name, reference_group, max(direct_effect / score_range) AS direct,
               sum(indirect_effect / score_range) AS indirect, max(total_effect / score_range) AS effect,
               string_agg(mediator, ', ' ORDER BY mediator) AS mediators
             FROM causal_effects WHERE run_id = $1 AND method = $2 AND split = 0 AND group_name <> reference_group
               AND score_range > 0 AND total_effect IS NOT NULL GROUP BY occupation, group_name, reference_group)
           SELECT *, count(*) OVER () AS total, quantile_cont(effect, [0.25, 0.5, 0.75]) OVER () AS spread
           FROM effects ORDER BY abs(effect) DESC, occupation, group_name LIMIT $3""",
        method,
        MOST_ROWS,
    )


def _signal(run: Run) -> list[Row]:
    """How well the features predict who is protected, in the occupations where that is clearest."""
    return run.rows(
        """SELECT occupation, group_auc, group_auc_margin, group_auc - group_auc_margin > 0.5 AS predicts,
             count(*) OVER () AS total, count(*) FILTER (group_auc - group_auc_margin > 0.5) OVER () AS predicted,
             quantile_cont(group_auc, [0.25, 0.5, 0.75]) OVER () AS spread,
             1.96 * (group_auc - 0.5) / group_auc_margin AS z
           FROM models WHERE run_id = $1 AND method = $2 AND split = 0 AND group_auc IS NOT NULL
           ORDER BY z DESC, occupation LIMIT $3""",
        ORIGINAL,
        MOST_ROWS,
    )


def _unfitted(run: Run) -> Unfitted:
    """Lists why fits failed. Methods that failed in the same occupations for the same reason share a row."""
    [counts] = run.rows(
        """SELECT count(DISTINCT occupation) AS occupations,
             count(DISTINCT occupation) FILTER (skipped IS NOT NULL) AS left_out FROM group_sizes WHERE run_id = $1"""
    )
    reasons = run.rows(
        """WITH by_method AS (
             SELECT status, reason, method, list(DISTINCT occupation ORDER BY occupation) AS names
             FROM unfitted WHERE run_id = $1 GROUP BY status, reason, method)
           SELECT status, reason, list(method ORDER BY method) AS methods, list_count(names) AS occupations,
             names[:3] AS examples, count(*) OVER () AS total
           FROM by_method GROUP BY status, reason, names
           ORDER BY occupations DESC, status, reason, methods LIMIT $2""",
        MOST_ROWS,
    )
    return Unfitted(counts["occupations"], counts["left_out"], reasons)


def _reranks(run: Run) -> Reranks:
    """Counts, for each re-ranker, the pools with each outcome."""
    methods = run.using("reranker")
    if not methods:
        return Reranks(None, [])
    if withheld := run.withheld("rankings"):
        return Reranks(withheld, [])
    outcomes = run.rows(
        """SELECT method, count(*) AS pools, count(*) FILTER (rerank = 'moved') AS moved,
             count(*) FILTER (rerank = 'idle') AS idle, count(*) FILTER (rerank = 'unmet') AS unmet,
             count(*) FILTER (rerank = 'missed') AS missed
           FROM (SELECT DISTINCT method, split, occupation, pool, rerank FROM rankings
                 WHERE run_id = $1 AND list_contains($2, method))
           GROUP BY method ORDER BY list_position($2, method)""",
        methods,
    )
    return Reranks(None, outcomes)
