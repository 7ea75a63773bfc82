"""The application file that spark-submit runs."""

import os
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    # spark-submit merges Python's two streams, so `fairrank submit` names a pipe to the real standard error.
    stderr_pipe = Path(os.environ.pop("FAIRRANK_STDERR", ""))
    if stderr_pipe.is_fifo():
        os.dup2(os.open(stderr_pipe, os.O_WRONLY), 2)
    # This folder's modules would hide others of the same name.
    sys.path = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    from fairrank.engines.spark.daemon import prefer_unpacked_pyspark

    prefer_unpacked_pyspark()
    runpy.run_module("fairrank.jobs", run_name="__main__", alter_sys=True)
