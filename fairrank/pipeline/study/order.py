"""One job of the study, or `run`: every job that has not finished yet."""

import uuid
from datetime import UTC, datetime

from fairrank.config import Config
from fairrank.errors import UsageError
from fairrank.lake.runlog import STUDY
from fairrank.lake.store import Lake
from fairrank.pipeline.run import open_run
from fairrank.pipeline.study.evaluate import evaluate
from fairrank.pipeline.study.ingest import ingest
from fairrank.pipeline.study.preprocess import preprocess
from fairrank.pipeline.study.rank import rank
from fairrank.pipeline.study.split import split
from fairrank.pipeline.study.state import StudyRun
from fairrank.pipeline.study.train import train
from fairrank.pipeline.study.validate import find_encoder, validate
from fairrank.progress import say
from fairrank.sources.inputs import Inputs
from fairrank.sources.registry import reader_of

JOBS = dict(zip(STUDY, (ingest, validate, split, preprocess, train, rank, evaluate), strict=True))
"""The function of each job, by its name."""


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


def study(lake: Lake, inputs: Inputs, config: Config, run_id: str, job: str = "run") -> None:
    """Runs one `job` of a study, or with "run" all those that this run has not finished."""
    if not (config.source.score and config.source.features):
        raise UsageError("A study needs source.score and source.features")
    with open_run(StudyRun, lake, run_id, config, inputs) as run:
        say(f"Run {run_id}")
        unfinished = [name for name in STUDY if not run.log.succeeded(name)]
        jobs = unfinished if job == "run" else [job]
        if "ingest" in jobs and "validate" in jobs:
            find_encoder(config)  # Fails before the documents are read, which can take hours.
        if {"preprocess", "train"} & set(jobs):
            lake.engine.warm_up("fairrank.steps.learn.train", "torch")
        settings = config.model_dump(mode="json")
        # The later jobs read the lake alone, so the input may be gone by then.
        fingerprints = reader_of(config.source).fingerprints(inputs) if job in ("run", "ingest") else None
        run.log.require_same("ingest", settings, fingerprints)
        if job == "run" and len(jobs) < len(STUDY):
            say(f"Resuming {run_id} at {jobs[0]}" if jobs else f"The run {run_id} has already finished")
        run.execute({name: JOBS[name] for name in jobs}, settings, fingerprints)
