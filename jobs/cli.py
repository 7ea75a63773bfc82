"""The command line. Commands import what they need themselves, so that `sql` starts fast."""

import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Literal

import typer
from fairrank.jobs import outcome as json_outcome
from fairrank.jobs.output import Format
from fairrank.jobs.startup import Startup
from fairrank.jobs.streams import OutputClosed, named_streams
from typer import Argument, Option

from fairrank import stopping
from fairrank.errors import FairrankError, UsageError
from fairrank.locations import needs_hadoop
from fairrank.progress import say

app = typer.Typer(
    help="Make the ranking of job applicants fairer, and see whether it worked.\n\n"
    "Every command takes --engine embedded|spark. The default is embedded, unless the call needs Spark or has one of "
    "spark-submit's options, such as --master, --remote and --conf. --json prints the result as one JSON object. "
    "--verbose shows Spark's log and tracebacks, which may quote applicants' values.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
startup = Startup()

ConfigFile = Annotated[str, Option("--config", metavar="FILE", help="A YAML file, or the name demo, xing or bios.")]
LakeDir = Annotated[str, Option("--lake", metavar="DIR", help="The folder or URI that holds the tables.")]
RunId = Annotated[str, Option(metavar="ID")]
OptionalRunId = Annotated[str | None, Option(metavar="ID")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Overrides one setting.")]

STUDY_HELP = {
    "run": "The whole study. With the id of an unfinished run, resumes it.",
    "ingest": "Read the source into its raw table.",
    "validate": "Sort the raw rows into candidates and quarantine.",
    "split": "Hold out test rows.",
    "preprocess": "Fit the scalers and pre-processors.",
    "train": "Train the rankers.",
    "rank": "Rank the test rows by every method.",
    "evaluate": "Measure the rankings and compare the methods.",
}


def _study_command(job: str) -> Callable[..., None]:
    def command(
        config: ConfigFile, lake: LakeDir = "lake", run_id: OptionalRunId = None, overrides: Overrides = None
    ) -> None:
        from fairrank.config import load_config

        settings = load_config(config, overrides or ())
        if run_id is None and job != "run":
            raise UsageError(f"`{job}` needs --run-id, which ties it to the other jobs of its run")
        with startup.lake(lake, settings.source, bool(settings.catalog)) as (opened, inputs):
            from fairrank.jobs.results import print_decision
            from fairrank.jobs.study import new_run_id, study

            study(opened, inputs, settings, name := new_run_id() if run_id is None else run_id, job)
            if job in ("run", "evaluate"):
                print_decision(opened, name)

    return command


for _job, _help in STUDY_HELP.items():
    app.command(_job, help=_help)(_study_command(_job))


@app.command()
def score(
    model_run: Annotated[str, Option(metavar="ID|ALIAS", help="The finished study whose models to use.")],
    run_id: RunId,
    method: Annotated[str | None, Option(metavar="NAME", help="By default, the one that the study recommends.")] = None,
    path: Annotated[
        str | None, Option("--input", metavar="PATH", help="A file, folder or glob of whole pools.")
    ] = None,
    lake: LakeDir = "lake",
    allow_sensitive: Annotated[
        bool, Option("--allow-sensitive", help="Allow a method that re-ranks by the group, or estimates it.")
    ] = False,
    shapley: Annotated[bool, Option("--shapley", help="For a network, also store estimated reasons. Slow.")] = False,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="as_of, max_bad_share, or a key of source such as source.table."),
    ] = None,
) -> None:
    """Rank new applicants with a study's models."""
    from fairrank.config.files import overridden
    from fairrank.config.sources import TableSource

    changes = overridden({"source": {"path": path} if path else {}}, overrides or ())
    origin = TableSource.model_construct(**changes["source"])
    with startup.lake(lake, origin, _uses_catalog(lake, model_run)) as (opened, inputs):
        from fairrank.jobs.results import SCORING, print_result
        from fairrank.jobs.score import load, score

        score(opened, inputs, load(opened, model_run, method), changes, run_id, allow_sensitive, shapley)
        print_result(opened, run_id, SCORING)


@app.command()
def explain(
    run_id: Annotated[str, Option(metavar="SCORING_RUN")],
    person: Annotated[str, Option("--id", metavar="PERSON")],
    pool: Annotated[str | None, Option(metavar="POOL", help="By default, every pool that they are in.")] = None,
    lake: LakeDir = "lake",
) -> None:
    """Say what counted for and against one scored applicant."""
    from fairrank.jobs.explain import of_run

    from fairrank.lake.sql import Queries

    print(of_run(Queries(lake), run_id, person, pool))


@app.command()
def audit(
    config: ConfigFile,
    run_id: RunId,
    outcome: Annotated[str, Option(metavar="COLUMN", help="Stages, 0/1 or yes/no, or a score.")],
    lake: LakeDir = "lake",
    period: Annotated[
        Literal["month", "quarter"] | None, Option(help="Of the trend. With source.date, quarter by default.")
    ] = None,
    scored: Annotated[bool, Option("--scored", help="Also measure the ranks that score stored.")] = False,
    overrides: Overrides = None,
) -> None:
    """Impact ratios of a real outcome, and the steps at which a group loses people."""
    from fairrank.config import load_config

    settings = load_config(config, overrides or ())
    with startup.lake(lake, settings.source, bool(settings.catalog)) as (opened, inputs):
        from fairrank.jobs.audit import audit
        from fairrank.jobs.results import AUDIT, print_result

        audit(opened, inputs, settings, run_id, outcome, period, scored)
        print_result(opened, run_id, AUDIT)


@app.command()
def sql(
    query: Annotated[str | None, Argument(help="In DuckDB's dialect. Without one, a prompt opens.")] = None,
    lake: LakeDir = "lake",
    form: Annotated[Format, Option("--format")] = Format.table,
) -> None:
    """Query the tables and views, without Spark."""
    from fairrank.jobs.prompt import prompt

    from fairrank.lake.sql import Queries

    if query is None:
        stopping.leave_to_prompt()
        prompt(Queries(lake), form)
    else:
        json_outcome.show_rows(Queries(lake).stream(query), form)


@app.command()
def report(
    out: Annotated[Path, Option(metavar="FILE.html", help="Or FILE.xlsx, for an audit's figures.")],
    lake: LakeDir = "lake",
    run_id: Annotated[str | None, Option(metavar="ID", help="By default, the study that finished last.")] = None,
    exact: Annotated[bool, Option("--exact", help="From the restricted tables: no noise, nothing withheld.")] = False,
) -> None:
    """Write a run's findings as one HTML file, without Spark."""
    from fairrank.jobs.results import write_report

    from fairrank.lake.store import Lake

    print(write_report(Lake(lake), run_id, out, exact))


@app.command()
def promote(run_id: RunId, alias: Annotated[str, Option("--as", metavar="ALIAS")], lake: LakeDir = "lake") -> None:
    """Give a finished study an alias that score accepts. Promoting an earlier one rolls back."""
    from fairrank.jobs.promote import promote

    with startup.lake(lake, catalog=_uses_catalog(lake, run_id)) as (opened, _):
        before = promote(opened, run_id, alias)
    print(f"{alias} now means {run_id}" + (f"; it meant {before}" if before else ""))


@app.command()
def erase(
    ids: Annotated[Path, Option(metavar="FILE", help="One candidate id a line.")],
    lake: LakeDir = "lake",
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be removed.")] = False,
    readmit: Annotated[bool, Option("--readmit", help="Instead, let erased ids into later jobs again.")] = False,
) -> None:
    """Remove people from every table and file, and keep them out of later jobs."""
    from fairrank.jobs import erase as job

    if dry_run and readmit:
        raise UsageError("--readmit has no dry run")
    people = job.read_ids(ids)
    with startup.lake(lake) as (opened, _):
        print(job.readmit(opened, people) if readmit else job.erase(opened, people, dry_run))


@app.command()
def prune(
    lake: LakeDir = "lake",
    run_id: OptionalRunId = None,
    older_than: Annotated[
        float | None, Option(metavar="DAYS", min=0, max=100_000, help="Since the run's start.")
    ] = None,
    people_only: Annotated[
        bool, Option("--people-only", help="Keep the models, metrics and other open tables.")
    ] = False,
) -> None:
    """Remove runs, or only the people in them."""
    from fairrank.jobs.prune import prune

    if (run_id is None) == (older_than is None):
        raise UsageError("Give either --run-id or --older-than")
    with startup.lake(lake) as (opened, _):
        print(prune(opened, run_id, older_than, people_only))


@app.command()
def migrate(lake: LakeDir = "lake") -> None:
    """Bring a lake of an earlier release up to date. Any command that writes does this first."""
    with startup.lake(lake) as (opened, _):
        opened.require_runs()
        print(f"{opened.location} has lake format {opened.format()}")


@app.command()
def jars(s3: Annotated[bool, Option("--s3", help="Also the connector for S3.")] = False) -> None:
    """Fetch Delta's jars if need be, and list them."""
    from fairrank.engines.spark.jars import delta_jars, s3_jars
    from fairrank.engines.spark.launch import callers_settings

    theirs = callers_settings(startup.spark_options)
    print(*dict.fromkeys([*delta_jars(theirs), *(s3_jars(theirs) if s3 else ())]), sep="\n")


@app.command()
def application() -> None:
    """Print the file to give to a plain spark-submit."""
    print(Path(__file__).with_name("submit.py"))


def _uses_catalog(lake: str, study: str) -> bool:
    """Hive support must be chosen before Spark starts, so the lake is asked without it."""
    from fairrank.jobs.promote import aliases

    from fairrank.lake.runlog import RunLog
    from fairrank.lake.store import Lake, UnreadableTable
    from fairrank.lake.tables import check_name

    if needs_hadoop(lake):
        return True
    try:
        log = RunLog(opened := Lake(lake), aliases(opened).get(study) or check_name("run id", study))
    except UnreadableTable:
        return False  # Spark may have the credentials. If not, the job says so.
    return "ingest" in log.rows and log.config().catalog is not None


def main() -> None:
    with stopping.on_signals(), named_streams(), json_outcome.as_json() if "--json" in sys.argv else nullcontext():
        _main()


def _main() -> None:
    try:
        command = startup.take_own(sys.argv[1:])
        json_outcome.note(command=next(iter(command), None))
        _invoke(command)
        sys.stdout.flush()
    except OutputClosed:
        pass  # Piped into `head`.
    except (Exception, KeyboardInterrupt) as error:
        failure = stopping.cause_of(error)
        if startup.verbose:
            with suppress(FairrankError):
                say(traceback.format_exc())
        json_outcome.report(failure)
        sys.exit(failure.exit_code)


def _invoke(command: list[str]) -> None:
    try:
        app(command, prog_name="fairrank")
    except SystemExit as stop:
        # Typer exits without a word on an interruption, and on any broken pipe or socket.
        if stopping.requested():
            raise KeyboardInterrupt from stop
        if isinstance(stop.__context__, BrokenPipeError):
            raise stop.__context__ from None
        if stop.code:  # Databricks counts even SystemExit(0) as a failure.
            raise
