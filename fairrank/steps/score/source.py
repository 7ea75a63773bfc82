"""How a model reads new applicants: by its study's source, less everything that a ranking must not see."""

from collections.abc import Mapping
from typing import Any

from fairrank.arrays.types import unknown_name
from fairrank.config import checked
from fairrank.config.files import merged
from fairrank.config.names import fold
from fairrank.config.options import FileOptions
from fairrank.config.sources import SOURCES, Join, Source
from fairrank.errors import UsageError
from fairrank.sources.base import Reader
from fairrank.sources.registry import reader_of
from fairrank.sources.table import TableReader
from fairrank.sources.tabular import header_key
from fairrank.trained import TrainedMethod

PLACE_KEYS = ("path", "table", "join", "documents", "sensitive_path", "sensitive_id")
ORIGIN_KEYS = (*PLACE_KEYS, "where", "keep", *FileOptions.model_fields)
"""The keys of the source that a scoring run may set."""
NO_ORIGIN = {"path": None, "table": None, "where": None, "sensitive_path": None}
NO_JUDGEMENT: dict[str, Any] = {"score": None, "score_order": (), "status": None}
NO_JUDGEMENT |= dict.fromkeys(("undecided", "withdrawn", "unread"), ())
NO_LEARNING: dict[str, Any] = {"allow": (), "directions": {}, "criteria": ()}
NO_ATTRIBUTES: dict[str, Any] = {"sensitive": (), "values": {}, "sensitive_path": None}


def reader_for(model: TrainedMethod, origin: Mapping[str, Any], allow_sensitive: bool) -> Reader:
    """Returns a reader of the input that `origin` names. It reads no judgement, and attributes only for a re-ranker."""
    studied = model.description.source
    if not allow_sensitive:
        _require_blind(model)
    _check_origin(origin, studied)
    settings = studied.model_dump(exclude={"kind"}) | NO_ORIGIN | dict(origin) | NO_JUDGEMENT | NO_LEARNING
    settings |= _columns_to_read(model, origin.get("documents") or {})
    settings["join"] = merged(studied.model_dump()["join"], origin.get("join", {}))
    if model.method.reranker is None:
        settings |= NO_ATTRIBUTES
    # Generated applicants have no file, so new ones come as a table.
    kind: type[Source] = SOURCES["table" if studied.kind == "demo" or "table" in origin else studied.kind]
    source = checked(kind, {key: value for key, value in settings.items() if key in kind.model_fields}, "score")
    if source.join and not isinstance(origin.get("join"), list):
        source = source.model_copy(update={"join": _needed_joins(source, model)})
    reader = reader_of(source)
    reader.readings = model.description.readings
    return reader


def _require_blind(model: TrainedMethod) -> None:
    if model.method.reranker is not None:
        use = "re-ranks by"
    elif model.estimates_group:
        use = "scores by an estimate of"
    else:
        return
    raise UsageError(
        f"{model.method.name} {use} {', '.join(model.description.source.sensitive)} at decision time, which some laws "
        "forbid. Choose a blind method, or pass --allow-sensitive (in Python, allow_sensitive=True) if you may."
    )


def _check_origin(origin: Mapping[str, Any], studied: Source) -> None:
    for key in origin:
        if key not in ORIGIN_KEYS:
            raise UsageError(f"source: {unknown_name('key', key, ORIGIN_KEYS)}")
    if "path" not in origin and "table" not in origin:
        raise UsageError("Give --input PATH, or --set source.table=NAME")
    for name in origin.get("documents") or ():
        if name not in studied.documents:
            raise UsageError(f"source.documents: {unknown_name('document', name, studied.documents)}")
    for name in origin.get("keep") or ():
        if fold(name) in map(fold, studied.sensitive):
            raise UsageError(f"source.keep: {name} is sensitive, and the table scores is not")


def _columns_to_read(model: TrainedMethod, other_documents: Mapping[str, str]) -> dict[str, Any]:
    """The source's settings for what the model ranks by: its features and the job, or else the given score."""
    studied = model.description.source
    reads_given = model.method.ranker.reads_given
    kinds = {} if reads_given else model.description.kinds
    features = [name for name in kinds if name in studied.features]
    given = studied.given if reads_given else None
    # The application's date is needed only to turn other dates into ages.
    date = studied.date if "date" in kinds.values() else None
    job = None
    if studied.job and not reads_given:
        minimums = {name: column for name, column in studied.job.minimums.items() if name in kinds}
        job = studied.job.model_dump() | {"minimums": minimums}
    return {
        "features": features,
        "kinds": {name: kind for name, kind in studied.kinds.items() if name in kinds},
        "never": {name: values for name, values in studied.never.items() if name in kinds},
        "given": given,
        "date": date,
        "missing": {name: values for name, values in studied.missing.items() if name in (*kinds, given, date)},
        "documents": {
            name: other_documents.get(name, path) for name, path in studied.documents.items() if name in kinds
        },
        "job": job,
    }


def _needed_joins(source: Any, model: TrainedMethod) -> tuple[Join, ...]:
    """Those of the study's joins that gave it a column which is still read. A history of stages is seldom one."""
    supplied_by = model.description.conventions.joined
    needed = set(map(header_key, TableReader(source).wanted.columns))
    kept = set(map(header_key, source.keep))
    joins: list[Join] = []
    for join, studied in reversed(list(zip(source.join, model.description.source.join, strict=True))):
        supplied = set(map(header_key, supplied_by.get(studied.path, ())))
        # A study reads no kept column, so it cannot know which input has one.
        if supplied & needed or (kept and not supplied):
            needed.update(map(header_key, join.key))
            joins.insert(0, join)
    return tuple(joins)
