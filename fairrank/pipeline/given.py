"""The data that a caller of the Python API gives, and what they get back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import with_columns
from fairrank.config.sources import Source
from fairrank.errors import InputError, UsageError
from fairrank.locations import absolute, needs_hadoop
from fairrank.pipeline.startup import Startup, locations_of, needs_spark
from fairrank.sources.inputs import Inputs
from fairrank.sources.table import IN_MEMORY, ROW_NUMBER, TableReader
from fairrank.sources.tabular import header_key


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql")


def origin(data: Any, source: dict[str, Any]) -> dict[str, Any]:
    """The keys of `source`, with one that says where the data is."""
    source = source | (
        {"path": data}
        if isinstance(data, str | os.PathLike)
        else {}
        if data is None
        else {"table": "the Spark DataFrame" if is_spark(data) else IN_MEMORY}
    )
    return source | {
        key: absolute(os.fspath(source[key])) for key in ("path", "sensitive_path", "vectors") if source.get(key)
    }


@contextmanager
def inputs(data: Any, source: Source, engine: str | None = None, lake: str = "", **more: Any) -> Iterator[Inputs]:
    in_memory = data is not None and not isinstance(data, str | os.PathLike)
    table = data if is_spark(data) else _as_arrow(data, source) if in_memory else None
    startup = Startup(engine=engine, session=data.sparkSession if is_spark(data) else None, verbose=False)
    spark = needs_hadoop(lake) or is_spark(data) or needs_spark(source, in_memory)
    with startup.inputs(spark, table, places=[lake, *locations_of(source)], **more) as found:
        yield found


def in_input_order(rows: pa.Table) -> pa.Table:
    files = rows["source_file"].dictionary_encode().combine_chunks() if len(rows) else None
    if files is not None and len(files.dictionary) == 1 and not rows["row_number"].null_count:
        return rows.take(np.argsort(rows["row_number"].to_numpy(), kind="stable"))
    return rows.take(pc.sort_indices(rows, [("source_file", "ascending"), ("row_number", "ascending")]))


def as_pandas(rows: pa.Table, like: Any = None) -> pd.DataFrame:
    """With the index of `like`, if that is the DataFrame whose rows these are."""
    # Arrow looks for equal texts to share, which for ids takes longer than ranking them.
    ids = {name: rows[name].to_numpy() for name in rows.column_names if name == "candidate_id"}
    frame = with_columns(rows, **dict.fromkeys(ids)).to_pandas(maps_as_pydicts="strict").assign(**ids)
    return frame.set_axis(like.index) if isinstance(like, pd.DataFrame) and len(like) == len(frame) else frame


def pools_of(person: str, frame: Any) -> pa.Table:
    """The rows of a pandas or Spark DataFrame, as Arrow. Of a Spark one, only this person's pools are fetched."""
    if is_spark(frame):
        pools = frame.where(frame["candidate_id"] == person).select("occupation", "pool").distinct()
        frame = frame.join(pools, ["occupation", "pool"]).toPandas()
    return pa.Table.from_pandas(frame.drop(columns="kept", errors="ignore"), preserve_index=False)


def _as_arrow(data: Any, source: Source) -> pa.Table:
    if isinstance(data, pd.DataFrame):
        data = data.reset_index([name for name in data.index.names if name and name not in data.columns])
        wanted = set(map(header_key, TableReader(source).wanted.columns))
        # An unused column keeps its name, for the message about a missing one, and is not converted.
        columns = [
            _column(own) if header_key(str(name)) in wanted else pa.nulls(len(data)) for name, own in data.items()
        ]
        data = pa.table(columns, [str(name) for name in data.columns])
    elif not hasattr(data, "__arrow_c_stream__"):
        raise UsageError(f"The data is a {type(data).__name__}; give a pandas, Arrow or Spark table, or a path")
    table = pa.table(data)
    if len(set(table.column_names)) < table.num_columns:
        raise InputError(f"{IN_MEMORY} has two columns of one name")
    return with_columns(table, **{ROW_NUMBER: np.arange(1, len(table) + 1)})


def _column(cells: pd.Series) -> pa.Array:
    try:
        converted = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(cells.astype("string"), pa.string())  # Numbers and text in one column.
    if cells.dtype == object and pa.types.is_timestamp(converted.type) and converted.type.tz:
        return pa.array(cells.astype("string"), pa.string())  # Arrow would move every time to the first one's zone.
    return converted
