"""The Spark session, Delta reads and writes, the run log and SQL."""
