"""One job of the study, or `run`: every job that has not finished yet."""

from fairrank.config import Config
from fairrank.lake.runlog import STUDY
from fairrank.lake.store import Lake
from fairrank.progress import say
from fairrank.sources.registry import READERS

from .context import open_run
from .evaluate import evaluate
from .ingest import ingest
from .preprocess import preprocess
from .rank import rank
from .split import split
from .train import train
from .validate import validate

JOBS = dict(zip(STUDY, (ingest, validate, split, preprocess, train, rank, evaluate), strict=True))


def study(lake: Lake, config: Config, run_id: str, job: str = "run") -> None:
    with open_run(lake, run_id, config) as run:
        settings = config.model_dump(mode="json")
        # The later jobs read the lake alone, so the input may be gone by then.
        inputs = READERS[config.source.kind].inputs(lake.spark, config.source) if job in ("run", "ingest") else None
        run.log.require_same("ingest", settings, inputs)
        names = [name for name in STUDY if not run.log.succeeded(name)] if job == "run" else [job]
        if job == "run" and len(names) < len(STUDY):
            say(f"Resuming {run_id} at {names[0]}" if names else f"The run {run_id} has already finished")
        run.execute([(name, JOBS[name]) for name in names], settings, inputs)
