"""A letter that tells an applicant how a tool ranked them. It names nobody else, and draws no legal conclusion."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill

from fairrank.config import Config
from fairrank.config.sources import Source, condition_cell
from fairrank.lake.runlog import RunLog
from fairrank.lake.sql import Queries
from fairrank.pipeline import scoring_runs
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.report import reasons, stored_application
from fairrank.report.formats import counted, listed, readable, short
from fairrank.report.reasons import Reason
from fairrank.report.stored_application import Application
from fairrank.sources import where

WIDTH = 80
MAIN_REASONS = 3
"""On each side."""
LONGEST_VALUE = 200
"""A longer one is a text of their own, which the letter does not repeat."""
MIDNIGHT = "T00:00:00"
"""A stored date ends so."""
Cells = Mapping[str, str | None]


def of_run(queries: Queries, run_id: str, person: str, pool: str | None, contact: str | None) -> str:
    """A letter for the person's application to `pool`, or else one for each of their applications."""
    scoring = scoring_runs.named(queries.lake, run_id)
    study = RunLog(queries.lake, scoring.model_run_id)
    studied = study.config() if "ingest" in study.rows else None
    letters = []
    for application in stored_application.of_run(queries, scoring, person, pool):
        cells = _cells(queries, scoring, application)
        sections = [
            _opening(application, scoring.source, cells or {}),
            _what_it_did(application, scoring, studied),
            _data_read(application, scoring, studied, cells),
            _main_reasons(application, scoring.source),
            _not_found(application),
            _what_to_do(application, contact),
        ]
        paragraphs = ["\n".join(map(_wrapped, lines)) for lines in map(list, sections) if lines]
        letters.append("\n\n".join(paragraphs))
    return f"\n\n{'-' * WIDTH}\n\n".join(letters)


def _wrapped(line: str) -> str:
    return fill(readable(line), WIDTH, subsequent_indent="  " if line.startswith("- ") else "", break_long_words=False)


def _cells(queries: Queries, scoring: ScoringRun, application: Application) -> Cells | None:
    """What the run read of the application, unless an earlier release made it. Of several rows, the ranked one wins."""
    score = application.score
    rows = queries.rows(
        """SELECT cells FROM raw_scored WHERE run_id = $1 AND candidate_id = $2
             AND (pool = $3 OR pool = occupation AND $3 = $4)
           ORDER BY (source_file, row_number) IS NOT DISTINCT FROM ($5, $6) DESC LIMIT 1""",
        [
            scoring.run_id,
            *(score[name] for name in ("candidate_id", "pool", "occupation", "source_file", "row_number")),
        ],
    )
    return rows[0]["cells"] if rows else None


def _opening(application: Application, source: Source, cells: Cells) -> Iterator[str]:
    score = application.score
    title = cells.get(source.job.title) if source.job and source.job.title else None
    job = short(title or score["occupation"])
    if score["pool"] != score["occupation"]:
        job += f" ({score['pool']})"
    yield f"About your application for {job}, reference {score['candidate_id']}"
    yield ""
    yield "Dear applicant,"


def _what_it_did(application: Application, scoring: ScoringRun, studied: Config | None) -> Iterator[str]:
    score = application.score
    sentences = [f"On {scoring.as_of} we used an automated tool to put the applications for this job in order."]
    if studied:
        sentences.append(_how_it_scores(studied, scoring.method))
    if scoring.is_reranked:
        attributes = listed(scoring.source.sensitive)
        sentences.append(f"The order was then adjusted by applicants' answers on {attributes}, yours included.")
    sentences.append(f"In the end, yours was number {score['rank']:,} of {application.pool_size:,}.")
    if score["tied"]:
        sentences.append(f"It had the same score as {counted(score['tied'], 'other')}, and chance set that order.")
    if score["estimates_group"]:
        sentences.append("The score includes a guess, made from your data, of which demographic group you are in.")
    yield " ".join(sentences)


def _how_it_scores(studied: Config, method: str) -> str:
    ranker = studied.method(method).ranker
    if ranker.reads_given:
        return f"It went by an existing score, {studied.source.given}."
    if ranker.reads_job:
        return "It gave points for each of the job's requirements that it found."
    if ranker.learns:
        return "It gave each one a score, which it had learnt from how earlier applications were judged."
    return "It drew lots, so nothing that it read but the job's conditions counted."


def _data_read(
    application: Application, scoring: ScoringRun, studied: Config | None, cells: Cells | None
) -> Iterator[str]:
    source = scoring.source
    yield "What the tool read"
    for column in dict.fromkeys(filter(None, (*source.features, source.given, source.date, *source.sensitive))):
        yield f"- {column}" if cells is None else f"- {column}: {_value(cells.get(column), column, source)}"
    for name, condition in source.requires.items():
        tested = listed(where.columns_in(condition))
        outcome = {"true": "met", "false": "not met", None: "not confirmed"}[(cells or {}).get(condition_cell(name))]
        yield f'- {tested}, for the condition "{name}"' + (f": {outcome}" if cells else "")
    if check := application.score["check"]:
        yield f"It marked your application for a person to read ({check})."
    if studied and not scoring.is_reranked:
        yield f"It was not given your answers on {listed(studied.source.sensitive)}."


def _value(cell: str | None, column: str, source: Source) -> str:
    if cell is None:
        return "nothing could be read" if column in source.documents else "not given"
    value = " ".join(cell.split()).removesuffix(MIDNIGHT)
    ignored = [f'"{barred}"' for barred in source.never.get(column, ()) if barred.lower() in value.lower()]
    if column in source.documents or len(cell) > LONGEST_VALUE:
        value = f"the text that you gave us ({counted(len(cell.split()), 'word')})"
    return f"{value}. The tool is set to ignore {listed(ignored)}" if ignored else value


def _main_reasons(application: Application, source: Source) -> Iterator[str]:
    score = application.score
    yield "The main reasons"
    if score["failed"]:
        yield (
            f"By our records you do not meet a condition of the job: {score['failed']}. "
            "That alone placed you below everyone who meets them all."
        )
    elif score["eligible"] is None and source.requires:
        yield "We could not confirm that you meet every condition of the job. That placed you below everyone who does."
    counting = [reason for reason in reasons.weightiest_first(application.reasons) if reason.counts]
    if not application.reasons:
        yield "This tool's score cannot be divided into reasons. A person can go through your application with you."
    elif application.reasons[0]["points"] is None:
        yield f"{application.reasons[0]['feature']} was not given, which placed you after everyone who has one."
    elif not counting:
        yield "Nothing in your score set you apart from the other applicants."
    elif application.reasons[0]["estimate"]:
        yield "The tool's score cannot be divided exactly, so these are an estimate."
    yield from _side("against", [reason for reason in counting if reason.versus_pool < 0])
    yield from _side("for", [reason for reason in counting if reason.versus_pool > 0])


def _side(side: str, its_reasons: Sequence[Reason]) -> Iterator[str]:
    if its_reasons:
        yield f"Beside the other applicants, this counted {side} you:"
    for reason in its_reasons[:MAIN_REASONS]:
        yield f"- {_in_words(reason)}"


def _in_words(reason: Reason) -> str:
    if not reason.items:
        return reason.plainly_named().subject
    earning = [item for item, points in reason.items if points > 0]
    costing = [item for item, points in reason.items if points < 0]
    clauses = [f"{listed(items)} {verb} points" for verb, items in (("earned", earning), ("cost", costing)) if items]
    others = ", but others earned more" if reason.versus_pool < 0 < reason.points else ""
    return f"{reason.feature}: {', and '.join(clauses)}{others}"


def _not_found(application: Application) -> Iterator[str]:
    missed = [row for row in application.evidence if not row["met"]]
    if not missed:
        return
    yield "What the tool did not find"
    yield "The job asks for the following. The tool can miss what you have, above all if you put it in other words."
    for row in sorted(missed, key=lambda row: (not row["required"], row["requirement"])):
        kind = "required" if row["required"] else "preferred"
        yield f"- {row['requirement']} ({kind}{', found in part' if row['credit'] else ''})"


def _what_to_do(application: Application, contact: str | None) -> Iterator[str]:
    how = f"contact {contact}" if contact else "reply to this letter"
    yield "What you can do"
    yield "- If anything above is wrong or missing, tell us, so that we can correct it and rank your application again."
    yield "- You can ask for a person to review your application."
    yield f"For either, {how}, and give the reference {application.score['candidate_id']}."
