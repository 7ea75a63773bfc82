"""Ranks new applicants with a finished study's models."""

from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa
from pydantic import Field

from fairrank.arrays.types import Settings, unknown_name
from fairrank.columns import conformed
from fairrank.config import checked
from fairrank.config.options import FileOptions
from fairrank.config.sources import SOURCES, Source
from fairrank.engines import Engine, Result, Rows, Tables
from fairrank.errors import UsageError, without_values
from fairrank.lake import format_1
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import check_name, tables
from fairrank.pipeline import given
from fairrank.pipeline.drift import compared
from fairrank.pipeline.intake import Parsed, identified, parsed, read_source, screen
from fairrank.pipeline.promote import aliases
from fairrank.pipeline.run import Run, open_run
from fairrank.progress import say
from fairrank.sources.base import Reader
from fairrank.sources.inputs import Inputs
from fairrank.sources.registry import reader_of
from fairrank.steps.intake.validate import require_sound
from fairrank.steps.learn import usage
from fairrank.steps.score import rank as step
from fairrank.steps.score.reasons import with_words
from fairrank.trained import Description, TrainedMethod

ORIGIN = ("path", "table", "where", "sensitive_path", "sensitive_id", "keep", *FileOptions.model_fields)


class Changes(Settings):
    source: dict[str, Any]
    as_of: date | None = None
    max_bad_share: float | None = Field(default=None, ge=0, le=1)


def load(lake: Lake, model_run: str, method: str | None) -> TrainedMethod:
    """`model_run` is a finished study's id or alias. The method is by default the one that it recommends."""
    study = RunLog(lake, aliases(lake).get(model_run) or check_name("run id", model_run))
    study.require_finished_study()
    key: dict[str, Any] = {"run_id": study.run_id, "split": 0}
    rows = (
        format_1.model_states(lake, **key) if format_1.holds(lake) else lake.fetch("model_states", **key)
    ).to_pylist()
    described = {row["method"]: row["state"] for row in rows if row["part"] == "model"}
    if method is None:
        [advice] = lake.records("recommendations", run_id=study.run_id) or [
            {"method": None, "reason": "An earlier release made it."}
        ]
        if (method := advice["method"]) is None:
            raise UsageError(
                f"The run {study.run_id} recommends no method. {advice['reason']} "
                f"To go on, name one of {', '.join(described)}."
            )
    if method not in described:
        raise UsageError(f"The run {study.run_id} has an {unknown_name('method', method, described)}")
    return TrainedMethod(Description.load(described[method]), rows, run_id=study.run_id)


def score(
    lake: Lake,
    inputs: Inputs,
    model: TrainedMethod,
    changes: dict[str, Any],
    run_id: str,
    allow_sensitive: bool,
    estimate: bool = False,
) -> None:
    """`changes` to the study's configuration say where the new input is, and how it is written."""
    asked = checked(Changes, changes, "--set")
    reader = _reader(model, asked.source, allow_sensitive)
    update = asked.model_dump(exclude_none=True) | {"source": reader.source, "as_of": asked.as_of}
    config = RunLog(lake, str(model.run_id)).config().model_copy(update=update)

    def job(run: Run) -> None:
        screened, accounts = screen(run, _parsed(run.engine, read_source(run, reader), reader, model))
        work = partial(step.score, model=model, explain="estimate" if estimate else "exact", watch=True)
        made = run.apply(work, ["usage", "drift"], write=["scores", step.reasons_table(model)], rows=screened["valid"])
        _check(made, reader)
        run.write(**compared(made, model), **accounts)

    with open_run(Run, lake, run_id, config, inputs) as run:
        settings = config.model_dump(mode="json", include={"source", "as_of"})
        settings |= {"model_run_id": model.run_id, "method": model.method.name, "k": model.description.k}
        found = reader.fingerprints(inputs)
        run.log.require_same("score", settings, found)
        run.execute({"score": job}, settings, found)


def without_lake(model: TrainedMethod, data: Any, table: str, allow_sensitive: bool, origin: dict[str, Any]) -> Any:
    """`scores` or `reasons`, for the methods of `Model`, which write nothing."""
    reader, declared = _reader(model, given.origin(data, origin), allow_sensitive), tables()[table]
    columns = list(declared.columns)[1:]
    with without_values(), given.inputs(data, reader.source) as inputs:
        rows = _parsed(inputs.engine, identified(reader, inputs, {})[0], reader, model).rows
        work = partial(_all_or_none, model=model, explain="estimate" if table == "reasons" else "none")
        _check(made := inputs.engine.apply(work, ["usage"], rows=rows), reader)
        table = step.reasons_table(model) if table == "reasons" else table
        inputs.engine.release([made[table]])
        if given.is_spark(data):
            return inputs.engine.frame(made[table], declared.schema_of(columns))  # type: ignore[attr-defined]
        found = given.in_input_order(conformed(inputs.engine.collect(made[table]), declared.schema_of(columns)))
    return given.as_pandas(found, data) if table == "scores" else given.as_pandas(with_words(found))


def _parsed(engine: Engine, raw: Rows, reader: Reader, model: TrainedMethod) -> Parsed:
    return parsed(engine, raw, reader.source, model.description.kinds, model.description.conventions)


def _all_or_none(rows: pa.Table, model: TrainedMethod, explain: step.Explain) -> Tables:
    require_sound(rows)
    return step.score(rows, model, explain)


def _check(made: Result, reader: Reader) -> None:
    for remark in usage.remarks(made.records("usage"), reader.source.path or reader.source.table):
        say(remark)


def _reader(model: TrainedMethod, origin: dict[str, Any], allow_sensitive: bool) -> Reader:
    """It reads no judgement, and no attribute unless the method needs it."""
    trained, blind = model.description.source, model.method.reranker is None
    if not allow_sensitive and (not blind or model.estimates_group):
        use = "scores by an estimate of" if blind else "re-ranks by"
        raise UsageError(
            f"{model.method.name} {use} {', '.join(trained.sensitive)} at decision time, which some laws "
            "forbid. Choose a blind method, or pass --allow-sensitive (in Python, allow_sensitive=True) if you may."
        )
    for key in set(origin) - set(ORIGIN):
        raise UsageError(f"source: {unknown_name('key', key, ORIGIN)}")
    if not {"path", "table"} & set(origin):
        raise UsageError("Give --input PATH, or --set source.table=NAME")
    # Generated applicants have no file, so new ones come as a table.
    kind: type[Source] = SOURCES["table" if trained.kind == "demo" or "table" in origin else trained.kind]
    changes = {
        "path": None,
        "table": None,
        "where": None,
        "sensitive_path": None,
        **origin,
        "score": None,
        "score_order": (),
    }
    kinds = {} if model.method.ranker.reads_given else model.description.kinds
    changes |= {"features": list(kinds), "kinds": {name: kind for name, kind in trained.kinds.items() if name in kinds}}
    changes |= {"undecided": (), "withdrawn": (), "status": None, "allow": (), "directions": {}}
    changes |= {"given": None if kinds else trained.given, "date": trained.date if "date" in kinds.values() else None}
    read = {*kinds, changes["given"], changes["date"]}
    changes["missing"] = {name: values for name, values in trained.missing.items() if name in read}
    for name in set(origin.get("keep") or ()) & set(trained.sensitive):
        raise UsageError(f"source.keep: {name} is sensitive, and the table scores is not")
    changes |= {"sensitive": (), "values": {}, "sensitive_path": None} if blind else {}
    source = {
        key: value
        for key, value in (trained.model_dump(exclude={"kind"}) | changes).items()
        if key in kind.model_fields
    }
    reader = reader_of(checked(kind, source, "score"))
    reader.readings = model.description.readings
    return reader
