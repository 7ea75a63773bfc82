"""The Delta tables: their declarations, reading and writing, locks, the run log, removal and SQL."""
