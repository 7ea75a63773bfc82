"""An engine reads tables, groups their rows into buckets, and runs a step on each bucket."""

from fairrank.engines.base import Engine, Merge, Result, Rows
from fairrank.engines.pieces import BUCKET, Tables

__all__ = ["BUCKET", "Engine", "Merge", "Result", "Rows", "Tables"]
