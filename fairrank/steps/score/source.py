"""How a model reads new applicants: by its study's source, less everything that a ranking must not see."""

from collections.abc import Mapping
from typing import Any

from fairrank.arrays.types import unknown_name
from fairrank.config import checked
from fairrank.config.options import FileOptions
from fairrank.config.sources import SOURCES, Source
from fairrank.errors import UsageError
from fairrank.sources.base import Reader
from fairrank.sources.registry import reader_of
from fairrank.trained import TrainedMethod

ORIGIN_KEYS = ("path", "table", "where", "sensitive_path", "sensitive_id", "keep", *FileOptions.model_fields)
"""The keys of the source that a scoring run may set."""
NO_ORIGIN = {"path": None, "table": None, "where": None, "sensitive_path": None}
NO_JUDGEMENT: dict[str, Any] = {"score": None, "score_order": (), "status": None, "undecided": (), "withdrawn": ()}
NO_LEARNING: dict[str, Any] = {"allow": (), "directions": {}}
NO_ATTRIBUTES: dict[str, Any] = {"sensitive": (), "values": {}, "sensitive_path": None}


def reader_for(model: TrainedMethod, origin: Mapping[str, Any], allow_sensitive: bool) -> Reader:
    """Returns a reader of the input that `origin` names. It reads no judgement, and attributes only for a re-ranker."""
    studied = model.description.source
    if not allow_sensitive:
        _require_blind(model)
    _check_origin(origin, studied)
    settings = studied.model_dump(exclude={"kind"}) | NO_ORIGIN | dict(origin) | NO_JUDGEMENT | NO_LEARNING
    settings |= _columns_to_read(model)
    if model.method.reranker is None:
        settings |= NO_ATTRIBUTES
    # Generated applicants have no file, so new ones come as a table.
    kind: type[Source] = SOURCES["table" if studied.kind == "demo" or "table" in origin else studied.kind]
    source = checked(kind, {key: value for key, value in settings.items() if key in kind.model_fields}, "score")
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
    for name in origin.get("keep") or ():
        if name in studied.sensitive:
            raise UsageError(f"source.keep: {name} is sensitive, and the table scores is not")


def _columns_to_read(model: TrainedMethod) -> dict[str, Any]:
    """The source's settings for what the model ranks by: its features, or else the given score."""
    studied = model.description.source
    kinds = {} if model.method.ranker.reads_given else model.description.kinds
    given = None if kinds else studied.given
    # The application's date is needed only to turn other dates into ages.
    date = studied.date if "date" in kinds.values() else None
    return {
        "features": list(kinds),
        "kinds": {name: kind for name, kind in studied.kinds.items() if name in kinds},
        "given": given,
        "date": date,
        "missing": {name: values for name, values in studied.missing.items() if name in (*kinds, given, date)},
    }
