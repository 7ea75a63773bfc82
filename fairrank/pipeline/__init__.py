"""Which steps run on which tables, with the run log. The Python API and the jobs both call this."""
