"""The data that a caller of the Python API gives, and what they get back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import conformed, single, with_columns
from fairrank.config.files import numbered_joins, with_absolute_paths
from fairrank.config.sources import Source
from fairrank.errors import InputError, UsageError
from fairrank.locations import needs_hadoop
from fairrank.pipeline.startup import Startup, locations_of, needs_spark
from fairrank.sources.inputs import Inputs
from fairrank.sources.table import IN_MEMORY, ROW_NUMBER, TableReader
from fairrank.sources.tabular import header_key
from fairrank.steps.score.reasons import ITEMS


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql")


def _is_table(place: Any) -> bool:
    return place is not None and not isinstance(place, str)


class Origin(NamedTuple):
    source: dict[str, Any]
    """The keys of `source`, with every path in full, and with a name in the place of each of the caller's tables."""
    tables: dict[str, Any]
    """The caller's tables by those names."""


def origin(data: Any, source: dict[str, Any]) -> Origin:
    """Says where `data` and the other inputs are. Any path may be a table in memory."""
    source = with_absolute_paths(source if data is None else source | {"path": data})
    tables = {}

    def name_for(table: Any, name: str) -> str:
        tables[name] = table
        return name

    if _is_table(source.get("path")):
        source["table"] = name_for(source["path"], "the Spark DataFrame" if is_spark(source["path"]) else IN_MEMORY)
        del source["path"]
    if _is_table(source.get("sensitive_path")):
        source["sensitive_path"] = name_for(source["sensitive_path"], f"{IN_MEMORY} of sensitive_path")
    for place, join in numbered_joins(source.get("join")).items():
        if isinstance(join, dict) and _is_table(join.get("path")):
            join["path"] = name_for(join["path"], f"{IN_MEMORY} of join {place}")
    return Origin(source, tables)


@contextmanager
def inputs(
    tables: Mapping[str, Any], source: Source, engine: str | None = None, lake: str = "", catalog: bool = False
) -> Iterator[Inputs]:
    """Starts an engine that reaches the inputs and the lake, and gives the object that reads the inputs on it."""
    given = {name: table if is_spark(table) else _as_arrow(table, name, source) for name, table in tables.items()}
    session = next((table.sparkSession for table in tables.values() if is_spark(table)), None)
    in_memory = getattr(source, "table", None) in tables
    spark = needs_hadoop(lake) or session is not None or needs_spark(source, in_memory)
    places = [lake, *locations_of(source)]
    with Startup(engine, session=session).inputs(spark, given, catalog, places=places) as engine_inputs:
        yield engine_inputs


def in_input_order(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Gives rows these columns, and sorts them by the file and the row that they came from."""
    # Texts that repeat stay as their codes, which are far quicker to sort and to convert.
    coded = {field.name: field for field in rows.schema if pa.types.is_dictionary(field.type)}
    rows = conformed(rows, pa.schema(coded.get(field.name, field) for field in schema))
    if len(rows) and not rows["row_number"].null_count and len(pc.unique(rows["source_file"])) == 1:
        return rows.take(np.argsort(rows["row_number"].to_numpy(), kind="stable"))
    places = pa.table({"file": rows["source_file"].cast(pa.string()), "row": rows["row_number"]})
    return rows.take(pc.sort_indices(places, [("file", "ascending"), ("row", "ascending")]))


def as_pandas(rows: pa.Table, like: Any = None) -> pd.DataFrame:
    """Converts rows to pandas. If `like` is the DataFrame that they were made from, they get its index."""
    index = like.index if isinstance(like, pd.DataFrame) and len(like) == len(rows) else None
    frame = pd.DataFrame({name: _as_series(name, rows[name]) for name in rows.column_names}, copy=False)
    return frame if index is None else frame.set_axis(index, copy=False)


def _as_series(name: str, column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        coded = single(column)
        texts = np.array([*coded.dictionary.to_pylist(), None], object)
        return pd.Series(texts.take(coded.indices.fill_null(-1).to_numpy()), dtype=object, copy=False)
    if column.null_count == len(column) and (pa.types.is_string(column.type) or pa.types.is_map(column.type)):
        return pd.Series(np.full(len(column), None), dtype=object, copy=False)
    # Arrow looks for equal texts to share, which for ids takes longer than ranking them.
    series = column.to_pandas(maps_as_pydicts="strict", deduplicate_objects=name != "candidate_id")
    return series if series.dtype == object else series.copy()  # Arrow's own numbers cannot be written to.


def pools_of(person: str, frame: Any) -> pa.Table:
    """Converts a pandas or Spark DataFrame to Arrow. Of a Spark one, only this person's pools are fetched."""
    if is_spark(frame):
        pools = frame.where(frame["candidate_id"] == person).select("occupation", "pool").distinct()
        frame = frame.join(pools, ["occupation", "pool"]).toPandas()
    frame = frame.drop(columns="kept", errors="ignore")
    rows = pa.Table.from_pandas(frame.drop(columns="items", errors="ignore"), preserve_index=False)
    # Arrow would take the dictionaries for structs.
    return with_columns(rows, items=pa.array(frame["items"], ITEMS)) if "items" in frame else rows


def _as_arrow(data: Any, name: str, source: Source) -> pa.Table:
    """Converts a pandas DataFrame, or anything that speaks Arrow, to an Arrow table with numbered rows."""
    if isinstance(data, pd.DataFrame):
        table = _from_pandas(data, source)
    elif hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data)
    else:
        raise UsageError(f"The data is a {type(data).__name__}; give a pandas, Arrow or Spark table, or a path")
    if len(set(table.column_names)) < table.num_columns:
        raise InputError(f"{name} has two columns of one name")
    return with_columns(table, **{ROW_NUMBER: np.arange(1, len(table) + 1)})


def _from_pandas(frame: pd.DataFrame, source: Source) -> pa.Table:
    """Converts the columns that the source names. A named index counts as a column."""
    if index_names := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(index_names)
    join_keys = [key for join in source.join for key in (*join.key, *join.their_key)]
    second_file = [*source.sensitive, getattr(source, "sensitive_id", None) or ""]
    wanted = set(map(header_key, [*TableReader(source).wanted.columns, *join_keys, *second_file]))
    columns = []
    for name, cells in frame.items():
        # An unused column keeps its name, for the message about a missing one, and is not converted.
        is_used = header_key(str(name)) in wanted
        columns.append(_arrow_column(cells) if is_used else pa.nulls(len(frame)))
    return pa.table(columns, [str(name) for name in frame.columns])


def _arrow_column(cells: pd.Series) -> pa.Array:
    """Converts a column to Arrow, as text if Arrow would refuse or change its values."""
    try:
        converted = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(cells.astype("string"), pa.string())  # Numbers and text in one column.
    if cells.dtype == object and pa.types.is_timestamp(converted.type) and converted.type.tz:
        return pa.array(cells.astype("string"), pa.string())  # Arrow would move every time to the first one's zone.
    return converted
