"""Reads the source into its raw table."""

from pyspark.sql import DataFrame

from fairrank.lake.removal import without_erased
from fairrank.sources.registry import READERS

from .context import Run


def ingest(run: Run) -> None:
    run.write(**{READERS[run.config.source.kind].raw_table: read_source(run)})


def read_source(run: Run) -> DataFrame:
    source = run.config.source
    raw = READERS[source.kind].read(run.lake.spark, source, run.log.rows[run.job]["inputs"])
    return without_erased(run.lake, raw)
