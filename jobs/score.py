"""Ranks a new file with a finished study's models."""

from datetime import date
from typing import Any

from pydantic import Field
from pyspark.sql import functions as F

from fairrank.arrays.types import Settings, unknown_name
from fairrank.config import Config, checked
from fairrank.config.options import FileOptions
from fairrank.config.sources import SOURCES, DemoSource
from fairrank.errors import UsageError
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.sources.registry import READERS
from fairrank.stages import score as stage
from fairrank.stages.units import Plan

from .context import Run, open_run
from .ingest import read_source
from .promote import resolve
from .validate import screen

ORIGIN = ("path", "table", "where", "sensitive_path", "sensitive_id", *FileOptions.model_fields)


class Changes(Settings):
    source: dict[str, Any]
    as_of: date | None = None
    max_bad_share: float | None = Field(default=None, ge=0, le=1)


def score(
    lake: Lake, model_run: str, method_name: str, changes: dict[str, Any], run_id: str, allow_sensitive: bool = False
) -> None:
    """`changes` to the study's configuration say where the new input is, and how it is written."""
    study = RunLog(lake, resolve(lake, model_run))
    study.require_finished_study()
    trained, kinds = study.config(), study.feature_kinds
    if method_name not in (names := [method.name for method in trained.methods]):
        raise UsageError(f"The run {study.run_id} has an {unknown_name('method', method_name, names)}")
    method = trained.method(method_name)
    if method.reranker and not allow_sensitive:
        raise UsageError(
            f"{method.name} re-ranks by {', '.join(trained.source.sensitive)} at decision time, which some laws "
            "forbid. Choose a blind method, or pass --allow-sensitive if you may."
        )
    given = checked(Changes, changes, "--set")
    source = _unlabelled(trained, given.source, blind=method.reranker is None)
    config = trained.model_copy(update=given.model_dump(exclude_none=True) | {"source": source, "as_of": given.as_of})

    def job(run: Run) -> None:
        good, _, records = screen(run, read_source(run), kinds)
        plan = Plan.of(lake.read("group_sizes", study.run_id), trained) if method.reranker else None
        scores = stage.score(good, lake.read("models", study.run_id), plan, method, kinds, trained)
        run.write(
            scores=scores.withColumns({"model_run_id": F.lit(study.run_id), "method": F.lit(method.name)}), **records
        )

    with open_run(lake, run_id, config) as run:
        settings = {"model_run_id": study.run_id, "method": method.name} | config.model_dump(
            mode="json", include={"source", "as_of"}
        )
        inputs = READERS[config.source.kind].inputs(lake.spark, config.source)
        run.log.require_same("score", settings, inputs)
        run.execute([("score", job)], settings, inputs)


def _unlabelled(config: Config, origin: dict[str, Any], blind: bool) -> Any:
    for key in set(origin) - set(ORIGIN):
        raise UsageError(f"--set: source: {unknown_name('key', key, ORIGIN)}")
    if not {"path", "table"} & set(origin):
        raise UsageError("Give --input PATH, or --set source.table=NAME")
    source = config.source.model_dump()
    if isinstance(config.source, DemoSource):
        source = {key: value for key, value in source.items() if key in SOURCES["table"].model_fields} | {
            "kind": "table"
        }
    source |= {key: None for key in ("path", "table", "where", "sensitive_path") if key in source}
    source |= origin | {"score": None, "score_order": ()}
    if blind:
        source |= {"sensitive": (), "values": {}} | ({"sensitive_path": None} if "sensitive_path" in source else {})
    return checked(SOURCES[source["kind"]], source, "score")
