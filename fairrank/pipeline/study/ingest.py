"""Reads the source into its raw table."""

from fairrank.pipeline import intake
from fairrank.pipeline.study.state import StudyRun
from fairrank.sources.registry import reader_of


def ingest(run: StudyRun) -> None:
    """Writes the rows that meet `source.where`, with one spelling for each cell and an id for each row."""
    reader = reader_of(run.config.source)
    raw = intake.read_source(run, reader)
    run.write(**{reader.raw_table: raw})
    run.handed_on[reader.raw_table] = raw
