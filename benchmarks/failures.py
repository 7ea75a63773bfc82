"""Does a run survive what schedulers and clusters do to it? Usage: python -m benchmarks.failures kills|executor|disk

`disk` mounts a small tmpfs, so it needs root.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from fairrank.engines.spark.jars import spark_home
from fairrank.jobs.cli.app import app
from fairrank.lake.sql import Queries

from .measure import SUBMIT, settings

SMALL = settings(source__applicants=1500, source__occupations=2, source__pool_size=50, splits__count=2)
STUDY = ["run", "--config", "demo", *SMALL, *settings(methods="[original, cif_rank, lfr, fair_p50, random]")]
KILLS = 20
RESULT_TABLES = ("rankings", "metrics", "comparisons", "impact_ratios")
FREE_BYTES = 700_000
"""The room left on the full disk: too little for a second run."""


@contextmanager
def running(*command: object, errors: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    """Starts a command in a process group of its own, which is killed on the way out."""
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors, text=True, start_new_session=True
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def finish(lake: Path, run_id: str = "r") -> None:
    """Runs the study to its end on the embedded engine, which goes on from whatever Spark wrote."""
    app([*STUDY, "--lake", str(lake), "--run-id", run_id], standalone_mode=False)


def results(lake: Path) -> list[object]:
    return [Queries(str(lake)).rows(f"FROM {name} WHERE run_id = 'r' ORDER BY ALL") for name in RESULT_TABLES]


def kills(folder: Path) -> bool:
    """Kills a run at evenly spaced moments. Says whether each, once finished, has the results of a calm run."""
    started = time.monotonic()
    subprocess.run([SUBMIT, *STUDY, "--lake", folder / "calm", "--run-id", "r"], check=True, capture_output=True)
    run_seconds = time.monotonic() - started
    expected = results(folder / "calm")
    agreements: list[bool] = []
    while len(agreements) < KILLS:
        lake = Path(tempfile.mkdtemp(dir=folder))
        moment = run_seconds * (len(agreements) + 0.5) / KILLS
        with running(SUBMIT, *STUDY, "--lake", lake, "--run-id", "r") as process:
            time.sleep(moment)
            if process.poll() is not None:
                assert process.returncode == 0
                run_seconds *= 0.95  # This run was quicker, and a kill after the end shows nothing.
                continue
        finish(lake)
        agreements.append(results(lake) == expected)
        print(f"RESULT killed at {moment:.0f} of {run_seconds:.0f} s: same {agreements[-1]}", flush=True)
    return all(agreements)


def executor(folder: Path) -> bool:
    """Kills an executor of a standalone cluster in mid-run. Says whether the run still gives the right results."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    master_url = f"spark://127.0.0.1:{port}"
    spark_class = spark_home() / "bin/spark-class"
    master_command = [spark_class, "org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", port]
    worker_command = [spark_class, "org.apache.spark.deploy.worker.Worker", "--host", "127.0.0.1"]
    worker_command += ["--cores", 1, "--memory", "2g"]
    os.environ |= {"SPARK_HOME": str(spark_home()), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    os.environ["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with ExitStack() as stack:
        stack.enter_context(running(*master_command))
        workers = [
            stack.enter_context(running(*worker_command, "--work-dir", folder / name, master_url))
            for name in ("w0", "w1")
        ]
        command = [SUBMIT, "--master", master_url, *STUDY, "--lake", folder / "cluster", "--run-id", "r"]
        job = stack.enter_context(running(*command, errors=subprocess.PIPE))
        assert job.stderr is not None
        assert any("preprocess ..." in line for line in job.stderr)
        time.sleep(8)
        [victim] = (child for child in psutil.Process(workers[0].pid).children() if child.name() == "java")
        victim.kill()
        _, job_log = job.communicate()
        print(job_log, file=sys.stderr)
    finish(folder / "local")
    same = job.returncode == 0 and results(folder / "cluster") == results(folder / "local")
    print(f"RESULT standalone master, two workers, one executor killed: same as local mode {same}")
    return same


def disk(folder: Path) -> bool:
    """Fills the disk under a second run. Says whether that fails cleanly, and leaves the first run whole."""
    lake = folder / "lake"
    filler = folder / "filler"
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", folder], check=True)
    try:
        finish(lake)
        before = results(lake)
        filler.write_bytes(bytes(psutil.disk_usage(str(folder)).free - FREE_BYTES))
        failed = subprocess.run([SUBMIT, *STUDY, "--lake", lake, "--run-id", "full"], capture_output=True, text=True)
        is_whole = results(lake) == before and len(Queries(str(lake)).rows("FROM finished_runs")) == 1
        filler.unlink()
        finish(lake, "full")
        print(
            f"RESULT exit {failed.returncode}, {failed.stderr.splitlines()[-1]!r}; "
            f"the earlier run is whole {is_whole}; the retry finished"
        )
        return is_whole and failed.returncode == 1
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


TRIALS = {"kills": kills, "executor": executor, "disk": disk}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        survived = TRIALS[sys.argv[1]](Path(scratch))
    sys.exit(0 if survived else 1)
