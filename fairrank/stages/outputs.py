"""One grouped function fills several tables: its rows share a wide schema, and `table` says where each belongs."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank.cells import look_up
from fairrank.config import Config
from fairrank.lake.tables import tables
from fairrank.methods import ORIGINAL


def wide_columns(*names: str) -> dict[str, str]:
    columns = {column: kind for name in names for column, (kind, _) in tables()[name].columns.items()}
    return {"table": "string"} | {column: kind for column, kind in columns.items() if column not in ("run_id", "job")}


def ddl(columns: Mapping[str, str]) -> str:
    return ", ".join(f"`{name}` {kind}" for name, kind in columns.items())


def wide_frame(frames: Iterable[pd.DataFrame], columns: Mapping[str, str]) -> pd.DataFrame:
    """Absent cells are None, because Arrow takes no NaN for a text or a list."""
    filled = [frame.astype(object).assign(**dict.fromkeys(set(columns) - set(frame))) for frame in frames if len(frame)]
    rows: Any = pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=list(columns), dtype=object)
    return rows[list(columns)].where(rows.notna(), None)


def rows_of(output: DataFrame, table: str) -> DataFrame:
    return output.where(F.col("table") == table)


def for_every_method(rows: DataFrame, config: Config) -> DataFrame:
    """Repeats a learner's rows for the methods that share it. The fallback is original's alone."""
    sharing: dict[str, list[str]] = {}
    for method in config.methods:
        sharing.setdefault(config.learner(method), []).append(method.name)
    shared = F.explode(look_up(sharing, F.col("method"), "array<string>"))
    return rows.withColumn("method", shared).where(
        (F.col("method") == ORIGINAL) | ~F.col("part").eqNullSafe("fallback")
    )
