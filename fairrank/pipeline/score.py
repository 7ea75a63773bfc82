"""Ranks new applicants with a finished study's models."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from typing import Any

from pydantic import Field

from fairrank.arrays.types import Settings, unknown_name
from fairrank.config import Config, checked
from fairrank.config.documents import PathPattern
from fairrank.config.sources import Source
from fairrank.engines import Engine, Result, Rows
from fairrank.errors import InputError, UsageError, without_values
from fairrank.lake import format_1
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables
from fairrank.matching.encoder import EncoderId, find_again
from fairrank.pipeline import callers_data, intake, late
from fairrank.pipeline.other_files import with_documents
from fairrank.pipeline.promote import resolved
from fairrank.pipeline.run import Run, open_run
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.progress import say, showing
from fairrank.sources.base import Reader
from fairrank.sources.documents import folder
from fairrank.sources.inputs import Inputs
from fairrank.steps.intake.job_features import Matcher
from fairrank.steps.score import drift, rank, stored_inputs
from fairrank.steps.score.reasons import with_words
from fairrank.steps.score.source import reader_for
from fairrank.trained import Description, TrainedMethod


class OtherEncoder(Settings):
    encoder: str | None = None
    """Another place that holds the model's encoder."""


class Changes(Settings):
    """What a scoring run may set differently from its model's study."""

    source: dict[str, Any]
    matching: OtherEncoder = OtherEncoder()
    as_of: date | None = None
    max_bad_share: float | None = Field(default=None, ge=0, le=1)

    def config_of(self, studied: Config, reader: Reader) -> Config:
        """The study's configuration with these changes. Its own date never carries over."""
        update = self.model_dump(exclude_none=True, exclude={"matching"})
        return studied.model_copy(update=update | {"source": reader.source, "as_of": self.as_of})


def load(lake: Lake, model_run: str, method: str | None) -> TrainedMethod:
    """Loads a method of the finished study whose id or alias is `model_run`.

    By default it is the method that is pinned under the alias, or else the recommended one.
    """
    promotion = resolved(lake, model_run)
    method = method or promotion.method
    study = RunLog(lake, promotion.run_id)
    study.require_finished_study()
    key: dict[str, Any] = {"run_id": study.run_id, "split": 0}
    model_states = (
        format_1.model_states(lake, **key) if format_1.is_format_1(lake) else lake.fetch("model_states", **key)
    )
    rows = model_states.to_pylist()
    descriptions = {row["method"]: row["state"] for row in rows if row["part"] == "model"}
    if method is None:
        method = _recommended_method(lake, study.run_id, descriptions)
    if method not in descriptions:
        raise UsageError(f"The run {study.run_id} has an {unknown_name('method', method, descriptions)}")
    return TrainedMethod(Description.load(descriptions[method]), rows, run_id=study.run_id)


def _recommended_method(lake: Lake, study: str, methods: Iterable[str]) -> str:
    recommendations = lake.records("recommendations", run_id=study)
    advice = recommendations[0] if recommendations else {"method": None, "reason": "An earlier release made it."}
    if advice["method"] is None:
        raise UsageError(
            f"The run {study} recommends no method. {advice['reason']} To go on, name one of {', '.join(methods)}."
        )
    return advice["method"]


def score(
    lake: Lake,
    inputs: Inputs,
    model: TrainedMethod,
    changes: dict[str, Any],
    run_id: str,
    allow_sensitive: bool,
    explain: rank.Explain = "exact",
    add_to: Sequence[ScoringRun] = (),
    into: Lake | None = None,
) -> None:
    """Ranks a new input, and writes what it read, its `scores`, their reasons and its drift.

    `changes` to the study's configuration say where the input is, and how it is written. With `add_to`, those whom
    these runs ranked in the same pools are ranked too. `into` is another lake for the run than the model's.
    """
    if add_to:
        changes = changes | {"source": late.source_keys(add_to[0], changes["source"])}
    checked_changes = checked(Changes, changes, "--set")
    reader = reader_for(model, checked_changes.source, allow_sensitive)
    config = checked_changes.config_of(RunLog(lake, str(model.run_id)).config(), reader)

    with open_run(Run, into or lake, run_id, config, inputs) as run:
        run.home = lake
        settings = config.model_dump(mode="json", include={"source", "as_of"})
        settings |= {"model_run_id": model.run_id, "method": model.method.name, "k": model.description.k}
        # With all of them on record, a retry is refused once one has been pruned.
        settings["added_to"] = [earlier.run_id for earlier in add_to]
        fingerprints = reader.fingerprints(inputs)
        run.log.require_same("score", settings, fingerprints)
        encoder = _encoder_for(model, reader, checked_changes.matching.encoder)
        job = partial(_score, reader=reader, model=model, encoder=encoder, explain=explain, add_to=add_to)
        run.execute({"score": job}, settings, fingerprints)


def _score(
    run: Run,
    reader: Reader,
    model: TrainedMethod,
    encoder: EncoderId | None,
    explain: rank.Explain,
    add_to: Sequence[ScoringRun],
) -> None:
    raw = reader.derive(run.engine, intake.read_source(run, reader))
    if add_to:
        raw = late.with_earlier(run, raw, add_to)
    run.apply(stored_inputs.to_store, write=["raw_scored"], rows=raw, source=reader.source)
    validated = intake.validated(run, parsed_for(model, run.engine, raw, reader.source))
    matcher = _matcher_for(model, reader, encoder, run.log.rows["score"]["as_of"])
    scored = run.apply(
        rank.score,
        heavy=matcher is not None,
        merge=rank.MERGES,
        write=["scores", rank.reasons_table(model), *(["evidence"] if matcher else [])],
        matcher=matcher,
        rows=validated.tables["valid"],
        model=model,
        explain=explain,
        watch=run.home is run.lake,  # A run that is thrown away needs no drift.
    )
    _check_usage(scored, model, reader)
    run.write(**drift.tables(scored.table("drift"), model), validation_results=validated.validation_results)


@showing("rank")
def without_lake(model: TrainedMethod, data: Any, table: str, allow_sensitive: bool, origin: dict[str, Any]) -> Any:
    """Returns the `table` called `scores`, `reasons` or `evidence` as a DataFrame, for the methods of `Model`.

    It writes nothing. `origin` holds the keys of the source that say how `data` is written, and perhaps `encoder`.
    """
    source_keys = {key: value for key, value in origin.items() if key != "encoder"}
    callers = callers_data.origin(data, source_keys)
    reader = reader_for(model, callers.source, allow_sensitive)
    matcher = _matcher_for(model, reader, _encoder_for(model, reader, origin.get("encoder")), date.today())
    declared = tables()[table]
    schema = declared.schema_of([name for name in declared.columns if name != "run_id"])
    wants_reasons = table == "reasons"
    with without_values(), callers_data.inputs(callers.tables, reader.source) as inputs:
        engine = inputs.engine
        for pattern in reader.source.documents.values():
            folder.fingerprint(PathPattern(pattern))  # Refuses a path that no file has.
        raw, _ = with_documents(engine, intake.identified(reader, inputs, {}).rows, reader.source)
        if reader.source.path and not (raw.count or reader.filtered):
            raise InputError(f"{reader.source.path}: the input has no rows")  # An export that failed leaves this.
        typed = parsed_for(model, engine, reader.derive(engine, raw), reader.source)
        explain: rank.Explain = "estimate" if wants_reasons else "none"
        step = partial(
            rank.score_all_or_none, model=model, matcher=matcher, explain=explain, repeats=typed.profile.repeats
        )
        scored = engine.apply(step, heavy=matcher is not None, merge=rank.MERGES, rows=typed.rows)
        _check_usage(scored, model, reader)
        rows = scored[rank.reasons_table(model) if wants_reasons else table]
        engine.release([rows])
        if callers_data.is_spark(data):
            return engine.frame(rows, schema)  # type: ignore[attr-defined]
        ordered = callers_data.in_input_order(engine.collect(rows), schema)
    if wants_reasons:
        return callers_data.as_pandas(with_words(ordered))
    return callers_data.as_pandas(ordered, like=data if table == "scores" else None)


def _encoder_for(model: TrainedMethod, reader: Reader, other_place: Any) -> EncoderId | None:
    stored = model.description.conventions.encoder
    if stored is None or reader.source.job is None:
        return None
    return find_again(EncoderId(**stored), str(other_place) if other_place else None)


def _matcher_for(model: TrainedMethod, reader: Reader, encoder: EncoderId | None, today: date) -> Matcher | None:
    """Matches new applications as the model's study matched its own, if it had a job."""
    source = reader.source
    if source.job is None:
        return None
    kinds = {name: model.description.kinds[name] for name in source.features}
    return Matcher(source.job, kinds, model.description.conventions.synonyms, encoder, today.year)


def parsed_for(model: TrainedMethod, engine: Engine, raw: Rows, source: Source) -> intake.Parsed:
    """Parses new rows as the model's study parsed its own."""
    return intake.parsed(engine, raw, source, model.description.kinds, model.description.conventions)


def _check_usage(scored: Result, model: TrainedMethod, reader: Reader) -> None:
    for remark in rank.remarks(scored.records("usage"), model, origin=reader.source.path or reader.source.table):
        say(remark)
