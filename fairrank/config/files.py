"""Reading a configuration file and the `--set` overrides."""

import os
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from fairrank.config.run import Config
from fairrank.errors import UsageError
from fairrank.locations import absolute

Checked = TypeVar("Checked", bound=BaseModel)
LARGEST_FILE = 1_000_000
SHIPPED = ("demo", "xing", "bios")
"""The configurations that come with the package, and can be given by name."""
PATHS = ("path", "sensitive_path", "vectors")
"""The keys of `source` that hold a location."""


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the model to type: YAML would read `No` as false and `007` as 7."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), ["~", "n", ""])


def load_config(file: str, overrides: Sequence[str] = ()) -> Config:
    """Reads and checks a configuration. `file` is a path or a shipped name, and `overrides` are as for `--set`."""
    is_shipped = file in SHIPPED and not Path(file).is_file()
    path = files("fairrank.conf") / f"{file}.yaml" if is_shipped else Path(file)
    try:
        with path.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    if len(content) > LARGEST_FILE:
        raise UsageError(f"{file}: a configuration may hold at most 1 MB")
    given = _yaml(content, file)
    if not isinstance(given, dict):
        raise UsageError(f"{file}: expected keys such as dataset and source")
    return config_of(overridden(given, overrides), file)


def config_of(given: dict[str, Any], origin: str) -> Config:
    """Adds the defaults of the kind of source to the keys, and checks them. `origin` names them in messages."""
    source = given.get("source")
    if isinstance(source, dict):
        defaults = _yaml((files("fairrank.conf") / "defaults.yaml").read_bytes(), "defaults.yaml")
        given = merged(defaults.get(str(source.get("kind")), {}), given)
    return checked(Config, given, origin)


def overridden(given: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """Applies overrides of the form `key.path=value` to a configuration's keys.

    It also makes the source's paths absolute, so that a run records where its input really was.
    """
    for override in overrides:
        given = merged(given, _as_mapping(override))
    source = given.get("source")
    return given | {"source": with_absolute_paths(source)} if isinstance(source, dict) else given


def with_absolute_paths(source: dict[str, Any]) -> dict[str, Any]:
    """Returns the keys of `source`, or of one of its joins, with every location in full."""
    source = source | {key: _absolute(source[key]) for key in PATHS if source.get(key) is not None}
    if isinstance(source.get("documents"), dict):
        source["documents"] = {column: _absolute(pattern) for column, pattern in source["documents"].items()}
    if joins := numbered_joins(source.get("join")):
        joins = {place: with_absolute_paths(join) if isinstance(join, dict) else join for place, join in joins.items()}
        source["join"] = joins if isinstance(source["join"], dict) else list(joins.values())
    return source


def numbered_joins(joins: Any) -> dict[Any, Any]:
    """`source.join` by number. It is a list, or a mapping where `--set source.join.0.path` changes one."""
    if isinstance(joins, list | tuple):
        return dict(enumerate(joins))
    return joins if isinstance(joins, dict) else {}


def _absolute(location: Any) -> Any:
    """What is no path, such as a caller's DataFrame, stays as it is."""
    return absolute(os.fspath(location)) if isinstance(location, str | os.PathLike) else location


def _as_mapping(override: str) -> dict[str, Any]:
    """`splits.count=3` is `{"splits": {"count": "3"}}`."""
    key_path, equals, value = override.partition("=")
    if not equals:
        raise UsageError(f"--set {override}: expected key.path=value")
    # Only lists, mappings and null are YAML here, so that a path may hold `#`, `:` or quotes.
    is_yaml = value.startswith(("[", "{")) or value in ("", "null")
    change: Any = _yaml(value.encode(), f"--set {key_path}") if is_yaml else value
    for key in reversed(key_path.split(".")):
        change = {key: change}
    return change


def checked(model: type[Checked], given: dict[str, Any], origin: str) -> Checked:
    """Builds a pydantic model from its keys, or raises a UsageError with a line for each problem."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key_path = ".".join(map(str, problem["loc"]))
            cause = "is missing" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
            lines.append(f"{origin}: {key_path}: {cause}" if key_path else f"{origin}: {cause}")
        raise UsageError("\n".join(lines)) from None


def _yaml(content: bytes, origin: str) -> Any:
    """Parses YAML, and turns its faults into messages that name `origin`."""
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{origin}{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise UsageError(f"{origin}: not YAML text; save it as UTF-8") from None
    except RecursionError:
        raise UsageError(f"{origin}: nested too deeply") from None


def merged(base: Any, change: Any) -> Any:
    """Lays `change` over `base`. Mappings are merged at every depth, and anything else is replaced.

    A mapping from numbers changes those entries of a list.
    """
    if isinstance(base, list | tuple) and isinstance(change, dict) and all(str(key).isdecimal() for key in change):
        changes = {int(key): value for key, value in change.items()}
        if changes and max(changes) >= len(base):
            raise UsageError(f"--set: that list has no entry {max(changes)}; its {len(base)} are numbered from 0")
        return [merged(entry, changes[place]) if place in changes else entry for place, entry in enumerate(base)]
    if isinstance(base, dict) and isinstance(change, dict):
        return base | {key: merged(base.get(key), value) for key, value in change.items()}
    return change
