"""The shortlist of a stored scoring run."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from fairrank.errors import UsageError
from fairrank.features.column_names import tells_a_trait
from fairrank.lake.sql import Queries
from fairrank.lake.store import UnreadableTable
from fairrank.pipeline import scoring_runs
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.progress import showing
from fairrank.report import reasons
from fairrank.report.formats import counted, listed, short
from fairrank.report.neutral import mostly_tell_a_group, neutral, neutral_cell
from fairrank.report.run import Row
from fairrank.report.shortlist.content import Entry, Person, Pool, Shortlist
from fairrank.steps.score.reasons import BASELINE, WHOLE

MAIN_REASONS = 4
OF_THE_POOLS = "WHERE run_id = $1 AND pool = coalesce($2, pool)"
Application = tuple[str, str, str]


@showing("shortlist")
def shortlist_of(queries: Queries, run_id: str, pool: str | None, most_people: int) -> Shortlist:
    """The run's pools, or those of this name. It reads no attribute, and nothing from which one would follow."""
    scoring = scoring_runs.named(queries.lake, run_id)
    parameters = [run_id, pool]
    [size] = queries.rows(f"SELECT count(*) AS people FROM scores {OF_THE_POOLS}", parameters)
    _check_size(size["people"], most_people, scoring, pool)
    scores = queries.rows(f"FROM scores {OF_THE_POOLS} ORDER BY occupation, pool, rank", parameters)

    source = scoring.source
    traits = [name for name in source.keep if tells_a_trait(name) or mostly_tell_a_group(_cells(scores, name))]
    kept = [name for name in source.keep if name not in traits]
    notes = _notes(scoring, traits)
    try:
        evidence = _evidence(queries, parameters) if source.job else {}
    except UnreadableTable:
        evidence = {}
        notes.append("The requirements are left out, because the restricted table evidence could not be read.")
    # A re-ranker's reasons are in another table: beside its ranks they would show who was moved.
    main_reasons = _main_reasons(queries, parameters)
    if not (main_reasons or scoring.is_reranked):
        notes.append("This ranker has no points by feature, so there are no reasons.")

    def person(row: Row) -> Person:
        return Person(
            candidate_id=row["candidate_id"],
            rank=row["rank"],
            score=row["predicted_score"],
            tied=row["tied"],
            check=row["check"],
            evidence=evidence.get(_application(row), ()),
            knock_out=_knock_out(row) if source.requires else None,
            kept={name: neutral_cell(row["kept"].get(name)) for name in kept},
            reasons=main_reasons.get(_application(row), ()),
        )

    pools = []
    for (occupation, name), grouped in groupby(scores, lambda row: (row["occupation"], row["pool"])):
        rows = list(grouped)
        pools.append(Pool(list(map(person, rows)), name, occupation, _notes_on_pool(rows)))
    lead = (
        f"Ranked {counted(len(scores), 'application')} in {counted(len(pools), 'pool')} on {scoring.as_of}, "
        f"by {scoring.method} of {scoring.model_run_id}."
    )
    return Shortlist(run_id, pools, lead, notes, top=scoring.k, kept=kept)


def _cells(scores: Sequence[Row], kept_column: str) -> list[str]:
    return [cell for row in scores if (cell := row["kept"].get(kept_column))]


def _check_size(people: int, most_people: int, scoring: ScoringRun, pool: str | None) -> None:
    if people > most_people:
        raise UsageError(
            f"That is {people:,} applications, and this kind of shortlist holds {most_people:,}. "
            "Name one --pool, write a .csv file, or use `fairrank sql`."
        )
    if not people and scoring.is_pruned:
        raise UsageError(f"The people of the run {scoring.run_id} were pruned")
    if not people:
        raise UsageError(f"The run {scoring.run_id} holds nobody" + (f" of a pool named {pool!r}" if pool else ""))


def _notes(scoring: ScoringRun, traits: Sequence[str]) -> list[str]:
    notes = []
    if scoring.is_reranked:
        notes.append(
            "A re-ranker set this order by group. Scores and reasons would show who was moved, and are left out."
        )
    if traits:
        notes.append(f"The kept columns that tell a protected trait are left out: {listed(list(map(short, traits)))}.")
    return notes


def _notes_on_pool(scores: Sequence[Row]) -> list[str]:
    first = scores[0]
    notes = []
    if first["fallback"]:
        notes.append(f"This occupation has no model of its own ({first['fallback']}), so one that serves all was used.")
    if first["estimates_group"]:
        notes.append("The score holds a bonus for looking like the protected group.")
    if removed := (first["pool_size"] or scores[-1]["rank"]) - len(scores):
        notes.append(f"The ranks have gaps, since {removed:,} of this pool's people were erased or pruned.")
    return notes


def _knock_out(score: Row) -> str | None:
    if score["failed"]:
        return f"fails: {score['failed']}"
    return None if score["eligible"] else "not confirmed"


def _application(row: Row) -> Application:
    return row["occupation"], row["pool"], row["candidate_id"]


def _evidence(queries: Queries, parameters: Sequence[str | None]) -> dict[Application, list[Entry]]:
    entries = defaultdict(list)
    query = f"""SELECT occupation, pool, candidate_id, requirement, required, met, credit, quote
        FROM evidence {OF_THE_POOLS} ORDER BY required DESC, feature, lower(requirement), requirement"""
    for batch in queries.stream(query, parameters):
        for occupation, pool, person, asked, required, met, credit, quote in zip(
            *batch.to_pydict().values(), strict=True
        ):
            entries[occupation, pool, person].append(Entry(asked, required, met, credit, neutral(quote, asked)))
    return entries


def _main_reasons(queries: Queries, parameters: Sequence[str | None]) -> dict[Application, list[reasons.Reason]]:
    rows = queries.rows(
        f"""FROM reasons {OF_THE_POOLS} AND feature NOT IN ($3, $4)
            QUALIFY row_number() OVER (
              PARTITION BY occupation, pool, candidate_id ORDER BY abs(versus_pool) DESC, feature) <= $5
            ORDER BY occupation, pool, candidate_id""",
        [*parameters, BASELINE, WHOLE, MAIN_REASONS],
    )
    by_application = {}
    for application, its_rows in groupby(rows, _application):
        counting = [reason for reason in reasons.weightiest_first(list(its_rows)) if reason.counts]
        by_application[application] = [reason.plainly_named().in_neutral_words() for reason in counting]
    return by_application
