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
POINTS = 20


@contextmanager
def running(*command: object, errors: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    """In a process group of its own, which is killed on the way out."""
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
    """On the embedded engine, which goes on from what Spark wrote."""
    app([*STUDY, "--lake", str(lake), "--run-id", run_id], standalone_mode=False)


def results(lake: Path) -> list[object]:
    names = ("rankings", "metrics", "comparisons", "impact_ratios")
    return [Queries(str(lake)).rows(f"FROM {name} WHERE run_id = 'r' ORDER BY ALL") for name in names]


def kills(folder: Path) -> bool:
    started = time.monotonic()
    subprocess.run([SUBMIT, *STUDY, "--lake", folder / "calm", "--run-id", "r"], check=True, capture_output=True)
    length, expected, same = time.monotonic() - started, results(folder / "calm"), []
    while len(same) < POINTS:
        lake, moment = Path(tempfile.mkdtemp(dir=folder)), length * (len(same) + 0.5) / POINTS
        with running(SUBMIT, *STUDY, "--lake", lake, "--run-id", "r") as process:
            time.sleep(moment)
            if process.poll() is not None:
                assert process.returncode == 0
                length *= 0.95  # This run was quicker, and a kill after the end shows nothing.
                continue
        finish(lake)
        same.append(results(lake) == expected)
        print(f"RESULT killed at {moment:.0f} of {length:.0f} s: same {same[-1]}", flush=True)
    return all(same)


def executor(folder: Path) -> bool:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    master, launch = f"spark://127.0.0.1:{port}", [spark_home() / "bin/spark-class"]
    os.environ |= {"SPARK_HOME": str(spark_home()), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    os.environ["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with ExitStack() as stack:
        stack.enter_context(
            running(*launch, "org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", port)
        )
        worker = [*launch, "org.apache.spark.deploy.worker.Worker", "--host", "127.0.0.1"]
        worker += ["--cores", 1, "--memory", "2g"]
        workers = [stack.enter_context(running(*worker, "--work-dir", folder / f"w{i}", master)) for i in range(2)]
        command = [SUBMIT, "--master", master, *STUDY, "--lake", folder / "cluster", "--run-id", "r"]
        job = stack.enter_context(running(*command, errors=subprocess.PIPE))
        assert job.stderr is not None
        assert any("preprocess ..." in line for line in job.stderr)
        time.sleep(8)
        [victim] = (child for child in psutil.Process(workers[0].pid).children() if child.name() == "java")
        victim.kill()
        print(job.communicate()[1], file=sys.stderr)
    finish(folder / "local")
    same = job.returncode == 0 and results(folder / "cluster") == results(folder / "local")
    print(f"RESULT standalone master, two workers, one executor killed: same as local mode {same}")
    return same


def disk(folder: Path) -> bool:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", folder], check=True)
    try:
        finish(folder / "lake")
        before = results(folder / "lake")
        (folder / "filler").write_bytes(bytes(psutil.disk_usage(str(folder)).free - 700_000))
        failed = subprocess.run(
            [SUBMIT, *STUDY, "--lake", folder / "lake", "--run-id", "full"], capture_output=True, text=True
        )
        whole = (
            results(folder / "lake") == before and len(Queries(str(folder / "lake")).rows("FROM finished_runs")) == 1
        )
        (folder / "filler").unlink()
        finish(folder / "lake", "full")
        print(
            f"RESULT exit {failed.returncode}, {failed.stderr.splitlines()[-1]!r}; "
            f"the earlier run is whole {whole}; the retry finished"
        )
        return whole and failed.returncode == 1
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if {"kills": kills, "executor": executor, "disk": disk}[sys.argv[1]](Path(scratch)) else 1)
