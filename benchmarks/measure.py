"""Measures what work costs: a command with its whole process tree, or a call in this process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import psutil

ROOT = Path(__file__).resolve().parent.parent
SUBMIT = str(ROOT / "spark-submit.sh")
HEAP = ("--master", "local[*]", "--driver-memory", "4g")
COMMANDS = {"embedded": [sys.executable, "-P", "-m", "fairrank.jobs"], "spark": [SUBMIT, *HEAP]}
"""How each engine's commands start."""
ENGINES = os.environ.get("ENGINES", "embedded spark").split()
"""Those that are timed."""
SECONDS_BETWEEN_SAMPLES = 0.25


Output = TypeVar("Output")


class Timed(NamedTuple, Generic[Output]):
    output: Output
    seconds: float


@dataclass(frozen=True)
class Cost:
    """The seconds and the memory that a command took."""

    wall: float
    cpu: float
    """Summed over samples of every process, because `time` misses Spark's Python workers."""
    worker_gb: float
    """The peak of the largest Python process."""
    total_gb: float
    """The peak of all processes together."""

    def against(self, smaller: "Cost") -> str:
        return f"{self.wall / smaller.wall:.2f} times the time, {self.total_gb / smaller.total_gb:.2f} times the memory"

    def __str__(self) -> str:
        memory = f"largest Python process {self.worker_gb:.2f} GB, all {self.total_gb:.1f} GB"
        return f"{self.wall:.1f} s, {self.cpu:.0f} CPU s, {memory}"


def measure(command: Sequence[object]) -> Cost:
    """Runs a command to its end. Its output goes to standard error, which leaves standard output to the figures."""
    started = time.monotonic()
    cpu_seconds_by_pid = {}
    largest_python_bytes = 0
    total_bytes = 0
    process = psutil.Popen([str(part) for part in command], stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.Error):  # A process can end while it is looked at.
            members = (process, *process.children(recursive=True))
            total_bytes = max(total_bytes, sum(member.memory_info().rss for member in members))
            for member in members:
                with suppress(psutil.Error, OSError, IndexError):
                    times = member.cpu_times()
                    cpu_seconds_by_pid[member.pid] = times.user + times.system
                    if member.name().startswith("python"):
                        largest_python_bytes = max(largest_python_bytes, peak_bytes(member.pid))
        with suppress(psutil.TimeoutExpired):
            process.wait(SECONDS_BETWEEN_SAMPLES)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(
        wall=time.monotonic() - started,
        cpu=sum(cpu_seconds_by_pid.values()),
        worker_gb=largest_python_bytes / 1e9,
        total_gb=total_bytes / 1e9,
    )


def peak_bytes(pid: int) -> int:
    """Returns the most memory that a process has had in use so far, as Linux records it."""
    status = Path(f"/proc/{pid}/status").read_text()
    kilobytes = status.split("VmHWM:")[1].split()[0]
    return int(kilobytes) * 1024


def timed(work: Callable[..., Output], *arguments: object) -> Timed[Output]:
    """Calls a function in this process, and returns its output with the CPU seconds that it took."""
    started = time.process_time()
    output = work(*arguments)
    return Timed(output, time.process_time() - started)


def settings(**values: object) -> list[str]:
    """Turns keywords into options of the command line: `source__path=x` is `--set source.path=x`."""
    options = []
    for key, value in values.items():
        options += ["--set", f"{key.replace('__', '.')}={value}"]
    return options
