"""Runs spark-submit as a child, which in turn runs the job's Python.

spark-submit merges Python's standard error into its output, and on a signal it dies at once and takes that output with
it. So Spark ignores signals here, and two named pipes join this process to the job: one brings its standard error, and
one passes signals on.
"""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from fairrank import stopping

STDERR_PIPE = "FAIRRANK_STDERR"
CHUNK_BYTES = 65536


def supervise(command: Sequence[str]) -> int:
    """Runs the spark-submit command to its end, and returns its exit code."""
    with tempfile.TemporaryDirectory(prefix="fairrank-") as folder:
        stderr_pipe = Path(folder, "stderr")
        signal_pipe = Path(folder, "signals")
        os.mkfifo(stderr_pipe)
        os.mkfifo(signal_pipe)
        stderr_read_end = os.open(stderr_pipe, os.O_RDONLY | os.O_NONBLOCK)
        os.set_blocking(stderr_read_end, True)
        # Without a writer, the copying would end before the job has opened its end.
        stderr_write_end = os.open(stderr_pipe, os.O_WRONLY)
        signal_write_end = os.open(signal_pipe, os.O_RDWR)
        copying = Thread(target=_copy_to_stderr, args=[stderr_read_end], daemon=True)
        copying.start()

        pipes = {STDERR_PIPE: str(stderr_pipe), stopping.LAUNCHER_PIPE: str(signal_pipe)}
        ignoring_signals = ["sh", "-c", 'trap "" INT TERM HUP; exec "$@"', "sh", *command]
        spark = subprocess.Popen(ignoring_signals, env=os.environ | pipes)
        stop_this_process: Any = signal.getsignal(signal.SIGTERM)

        def pass_on(number: int, frame: object) -> None:
            # The job unlinks the pipe when it starts. Before that, there is no failure to record.
            if signal_pipe.exists():
                spark.kill()
                stop_this_process(number, frame)
            os.write(signal_write_end, bytes([number]))

        for number in stopping.handled():
            signal.signal(number, pass_on)
        exit_code = spark.wait()
        os.close(stderr_write_end)
        # A job that has outlived its Spark keeps the pipe open until it has recorded its failure.
        copying.join()
    # Python reports a process that a signal ended by the signal's negative number.
    return exit_code if exit_code >= 0 else stopping.SIGNAL_EXIT_BASE - exit_code


def _copy_to_stderr(read_end: int) -> None:
    """Copies the pipe to standard error. If that is closed, the pipe is closed too, and so the job learns of it."""
    with suppress(OSError), open(read_end, "rb", buffering=0) as pipe, open(2, "wb", closefd=False) as stderr:
        while chunk := pipe.read(CHUNK_BYTES):
            stderr.write(chunk)
            stderr.flush()
