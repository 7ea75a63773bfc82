"""The Python API."""

import os
from collections.abc import Callable, Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from fairrank import progress
from fairrank.arrays.types import unknown_name
from fairrank.config import Config
from fairrank.config.files import config_of
from fairrank.config.sources import SOURCES
from fairrank.errors import UsageError, without_values
from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables, views
from fairrank.model import Model
from fairrank.pipeline import audit as audit_job
from fairrank.pipeline import given, score
from fairrank.pipeline.startup import open_lake
from fairrank.pipeline.study import order as study_job
from fairrank.report import brief, decision, write_report
from fairrank.report.run import find_run
from fairrank.sources.inputs import Inputs

Location = str | os.PathLike[str]
Engine = Literal["embedded", "spark"]


class Tables(Mapping[str, pd.DataFrame]):
    """One run's rows of every table and view, each read when it is asked for."""

    def __init__(self, lake: Lake, run_id: str) -> None:
        self._lake, self._run_id = lake, run_id

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in list(self):
            raise KeyError(unknown_name("table", name, self))
        order = ", ".join(f"{key} NULLS FIRST" for key in tables()[name].keys) if name in tables() else "ALL"
        query = f"FROM {name} WHERE run_id = $1 ORDER BY {order}"
        return given.as_pandas(Queries(self._lake).stream(query, [self._run_id]).read_all())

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

    _query = brief.AUDIT

    def __init__(self, lake: Lake, run_id: str) -> None:
        self._lake, self.run_id, self.tables = lake, run_id, Tables(lake, run_id)

    def report(self, path: Location, exact: bool = False) -> Path:
        """Writes the findings as one .html file, or an audit's as an .xlsx file, and returns its path.

        With `exact`, the figures come from the restricted tables: they carry no noise, and none is withheld.
        """
        return write_report(self._lake, self.run_id, Path(path), exact)

    def _brief(self) -> pd.DataFrame:
        return given.as_pandas(Queries(self._lake).stream(self._query, [self.run_id]).read_all())

    def _heading(self) -> list[str]:
        return [f"Run {self.run_id}", 'These counts carry noise; tables["exact_impact_ratios"] has the exact ones.']

    def __repr__(self) -> str:
        return "\n".join([*self._heading(), self._brief().round(3).fillna("").to_string(index=False)])

    def _repr_html_(self) -> str:
        return f"<p>{'<br>'.join(map(escape, self._heading()))}</p>" + self._brief().round(3).fillna("").to_html(
            index=False, border=0
        )


class Study(Results):
    """A finished study: its figures, and a model for each method."""

    _query = brief.SUMMARY

    @property
    def summary(self) -> pd.DataFrame:
        """The view `summary`: each method's means on held-out people."""
        return self.tables["summary"]

    def model(self, method: str | None = None) -> Model:
        """The model of one of the study's methods, trained on all its rows. By default, the recommended one."""
        return Model(score.load(self._lake, self.run_id, method))

    def _heading(self) -> list[str]:
        found = decision.of(find_run(Queries(self._lake), self.run_id))
        return [f"Run {self.run_id}", *filter(None, [found.headline, found.reason, found.effect]), *found.caveats]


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
    return Study(*_run(study_job.study, data, lake, run_id, engine, quiet, keys))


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

    # The outcome is read from the data, so it has to be among the columns that are named.
    keys |= {"score": keys.get("score", outcome), "kinds": {}, "allow": (), "directions": {}, "given": None}
    keys["features"] = [outcome] * (keys["score"] != outcome)
    return Results(*_run(job, data, lake, run_id, engine, quiet, keys))


def load_model(lake: Location, run: str, method: str | None = None) -> Model:
    """A model from a lake, which is only read.

    Args:
        lake: The lake's folder.
        run: A finished study's id, or an alias such as `production`.
        method: One of that study's methods. By default, the one that it recommends.
    """
    opened = Lake(os.fspath(lake))
    opened.require_runs()
    return Model(score.load(opened, run, method))


def _run(
    job: Callable[[Lake, Inputs, Config, str], None],
    data: Any,
    lake: Location | None,
    run_id: str | None,
    engine: Engine | None,
    quiet: bool,
    keys: dict[str, Any],
) -> tuple[Lake, str]:
    of_source = {key for kind in SOURCES.values() for key in kind.model_fields} - set(Config.model_fields)
    for key in set(keys) - of_source - set(Config.model_fields):
        raise UsageError(unknown_name("keyword", key, sorted({*of_source, *Config.model_fields})))
    source = {"kind": "table", **keys.get("source", {})} | {
        key: value for key, value in keys.items() if key in of_source
    }
    rest = {key: value for key, value in keys.items() if key not in of_source}
    config = config_of({"dataset": "data", **rest, "source": given.origin(data, source)}, "fairrank")
    location, run_id, spoke = (
        None if lake is None else os.fspath(lake),
        run_id or study_job.new_run_id(),
        progress.quiet.set(quiet),
    )
    try:
        with (
            without_values(),
            given.inputs(data, config.source, engine, location or "", catalog=bool(config.catalog)) as inputs,
        ):
            job(opened := open_lake(location, inputs), inputs, config, run_id)
    finally:
        progress.quiet.reset(spoke)
    return opened, run_id
