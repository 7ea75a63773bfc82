"""The Python API."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from fairrank import progress
from fairrank.arrays.types import unknown_name
from fairrank.config import Config, checked
from fairrank.config.files import config_of
from fairrank.config.job import DEFAULT_ENCODER, Matching
from fairrank.config.sources import SOURCES
from fairrank.errors import UsageError, without_values
from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables, views
from fairrank.model import Model
from fairrank.pipeline import audit as audit_job
from fairrank.pipeline import callers_data, score
from fairrank.pipeline import match as match_job
from fairrank.pipeline.startup import open_lake
from fairrank.pipeline.study import order as study_job
from fairrank.report import brief, decision, write_report
from fairrank.report.run import find_run
from fairrank.report.shortlist import files, of_match
from fairrank.sources.inputs import Inputs

Location = str | os.PathLike[str]
Engine = Literal["embedded", "spark"]


class Tables(Mapping[str, pd.DataFrame]):
    """One run's rows of every table and view, each read when it is asked for."""

    def __init__(self, lake: Lake, run_id: str) -> None:
        self._lake = lake
        self._run_id = run_id

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in list(self):
            raise KeyError(unknown_name("table", name, self))
        # A view has no keys, so it is sorted by all of its columns.
        order = ", ".join(f"{key} NULLS FIRST" for key in tables()[name].keys) if name in tables() else "ALL"
        return _query_run(self._lake, self._run_id, f"FROM {name} WHERE run_id = $1 ORDER BY {order}")

    def __iter__(self) -> Iterator[str]:
        return iter([*tables(), *views()])

    def __len__(self) -> int:
        return len(tables()) + len(views())

    def __repr__(self) -> str:
        return f"<Tables: {', '.join(self)}>"


class Results:
    """A finished audit or study.

    Attributes:
        run_id: Its name in the lake.
        tables: Any table or view, as a DataFrame: `results.tables["impact_ratios"]`.
    """

    _brief_query = brief.AUDIT

    def __init__(self, lake: Lake, run_id: str) -> None:
        self._lake = lake
        self.run_id = run_id
        self.tables = Tables(lake, run_id)

    def report(self, path: Location, exact: bool = False) -> Path:
        """Writes the findings as one .html file, or an audit's as an .xlsx file, and returns its path.

        With `exact`, the figures come from the restricted tables: they carry no noise, and none is withheld.
        """
        return write_report(self._lake, self.run_id, Path(path), exact)

    def _brief(self) -> pd.DataFrame:
        """Returns the few rows that sum the run up, rounded for display."""
        return _query_run(self._lake, self.run_id, self._brief_query).round(3).fillna("")

    def _heading(self) -> list[str]:
        return [f"Run {self.run_id}", 'These counts carry noise; tables["exact_impact_ratios"] has the exact ones.']

    def __repr__(self) -> str:
        return "\n".join([*self._heading(), self._brief().to_string(index=False)])

    def _repr_html_(self) -> str:
        heading = "<br>".join(map(escape, self._heading()))
        return f"<p>{heading}</p>" + self._brief().to_html(index=False, border=0)


class Study(Results):
    """A finished study: its figures, and a model for each method."""

    _brief_query = brief.SUMMARY

    @property
    def summary(self) -> pd.DataFrame:
        """The view `summary`: each method's means on held-out people."""
        return self.tables["summary"]

    def model(self, method: str | None = None) -> Model:
        """The model of one of the study's methods, trained on all its rows. By default, the recommended one."""
        return Model(score.load(self._lake, self.run_id, method))

    def _heading(self) -> list[str]:
        advice = decision.of(find_run(Queries(self._lake), self.run_id))
        sentences = [sentence for sentence in (advice.headline, advice.reason, advice.effect) if sentence]
        return [f"Run {self.run_id}", *sentences, *advice.caveats]


def study(
    data: Any = None,
    *,
    lake: Location | None = None,
    run_id: str | None = None,
    engine: Engine | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Study:
    """Trains each method on past applications, and measures it on people whom it has not seen.

    Args:
        data: A pandas, Arrow or Spark table, or a path.
        lake: Where to keep the tables. Without it, nothing is left on disk.
        run_id: The run's name. By default, the time.
        engine: By default `embedded`, unless the call needs Spark.
        quiet: Prints no progress.
        **keys: The configuration's keys, with those of `source` among them: `id`, `occupation`, `pool`, `score`,
            `features`, `sensitive`, `methods`, `k` and so on.

    Raises:
        UsageError: A key or its value is wrong.
        InputError: The data is refused.
    """
    run_id = run_id or study_job.new_run_id()
    finished_lake = _run(study_job.study, data, lake, run_id, engine, quiet, keys)
    return Study(finished_lake, run_id)


def audit(
    data: Any = None,
    *,
    outcome: str,
    period: Literal["month", "quarter"] | None = None,
    scored: bool = False,
    lake: Location | None = None,
    run_id: str | None = None,
    engine: Engine | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Results:
    """Gives the impact ratios of what really happened, in `tables["impact_ratios"]` and `tables["funnel"]`.

    Their counts carry noise. `tables["exact_impact_ratios"]` and `tables["exact_funnel"]` have the exact ones.

    Args:
        data: A pandas, Arrow or Spark table, or a path.
        outcome: A column of 0 and 1 or yes and no; or of numbers, which select above their median; or of the
            stages in `score_order`.
        period: Of the trend. With `date`, it is `quarter` by default.
        scored: Also measures the ranks that scoring runs stored in `lake`, in `tables["realised"]`.
        lake: As in `study`, like `run_id`, `engine` and `quiet`.
        **keys: At least `occupation` and `sensitive`.
    """

    def job(lake: Lake, inputs: Inputs, config: Config, run_id: str) -> None:
        audit_job.audit(lake, inputs, config, run_id, outcome, period, scored)

    # An audit learns nothing, so what the keys say about features is dropped.
    keys |= {"kinds": {}, "allow": (), "directions": {}, "given": None, "documents": {}, "job": None}
    keys |= {"never": {}, "criteria": ()}
    # The outcome is read from the data, so it has to be among the columns that are named.
    keys.setdefault("score", outcome)
    keys["features"] = [] if keys["score"] == outcome else [outcome]
    run_id = run_id or study_job.new_run_id()
    finished_lake = _run(job, data, lake, run_id, engine, quiet, keys)
    return Results(finished_lake, run_id)


def match(
    job: Location,
    resumes: Location,
    out: Location | None = None,
    *,
    encoder: Location | None = DEFAULT_ENCODER,
    synonyms: Mapping[str, Sequence[str]] | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Ranks a folder of résumés by one job's requirements. It needs no history, configuration or lake.

    Args:
        job: The job's description, in a text, PDF or DOCX file.
        resumes: A folder of such files. A file's name, without its suffix, is the applicant's id.
        out: Where to write the shortlist, as .html, .xlsx or .csv.
        encoder: For résumés in other languages: a name on the model hub, or a folder. None matches by words alone.
        synonyms: Other names for a skill, such as `{"Kubernetes": ["k8s"]}`.
        quiet: Prints no progress.

    Returns:
        A row for each applicant, best first, with the columns of the CSV file. `evidence` holds a dictionary for each
        requirement, with its quote.
    """
    matching = checked(Matching, {"encoder": encoder, "synonyms": synonyms or {}}, "fairrank")
    target = None if out is None else files.checked_target(Path(out))
    with progress.silenced(quiet), without_values():
        matched = match_job.match(os.fspath(job), os.fspath(resumes), matching, leaving_out=target)
    shortlist = of_match.shortlist_of(matched)
    if target:
        files.write(shortlist, target)
    evidence = [[entry._asdict() for entry in person.evidence] for _, person in shortlist.people]
    return pd.DataFrame(files.rows_of(shortlist)).assign(evidence=evidence)


def load_model(lake: Location, run: str, method: str | None = None) -> Model:
    """A model from a lake, which is only read.

    Args:
        lake: The lake's folder.
        run: A finished study's id, or an alias such as `production`.
        method: One of that study's methods. By default, the one that is pinned under the alias, or else the
            recommended one.
    """
    opened_lake = Lake(os.fspath(lake))
    opened_lake.require_runs()
    return Model(score.load(opened_lake, run, method))


def _run(
    job: Callable[[Lake, Inputs, Config, str], None],
    data: Any,
    lake: Location | None,
    run_id: str,
    engine: Engine | None,
    quiet: bool,
    keys: dict[str, Any],
) -> Lake:
    """Runs a study or an audit on the caller's data, and returns the lake that holds its tables."""
    config, callers_tables = _config_from_keywords(data, keys)
    location = None if lake is None else os.fspath(lake)
    with (
        progress.silenced(quiet),
        without_values(),
        callers_data.inputs(
            callers_tables, config.source, engine, location or "", catalog=bool(config.catalog)
        ) as inputs,
    ):
        opened_lake = open_lake(location, inputs)
        job(opened_lake, inputs, config, run_id)
    return opened_lake


def _config_from_keywords(data: Any, keys: dict[str, Any]) -> tuple[Config, dict[str, Any]]:
    """Builds the configuration from a call's keywords, among which those of `source` stand beside the others.

    The tables that the caller holds in memory come with it, by name.
    """
    source_keys = {key for kind in SOURCES.values() for key in kind.model_fields}
    source = {"kind": "table", **keys.get("source", {})}
    settings: dict[str, Any] = {"dataset": "data"}
    for key, value in keys.items():
        if key in Config.model_fields:
            settings[key] = value
        elif key in source_keys:
            source[key] = value
        else:
            raise UsageError(unknown_name("keyword", key, sorted({*source_keys, *Config.model_fields})))
    settings["source"], callers_tables = callers_data.origin(data, source)
    return config_of(settings, "fairrank"), callers_tables


def _query_run(lake: Lake, run_id: str, query: str) -> pd.DataFrame:
    """Returns the rows of a query in which `$1` is the run's id."""
    return callers_data.as_pandas(Queries(lake).stream(query, [run_id]).read_all())
