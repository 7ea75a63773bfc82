"""Ranks a folder of résumés by one job's requirements, with no lake and no training."""

import re
from datetime import date
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairrank import chance, storage
from fairrank.arrays.segments import places
from fairrank.config.job import Matching
from fairrank.engines import Tables
from fairrank.engines.embedded import EmbeddedEngine
from fairrank.errors import InputError
from fairrank.locations import absolute, object_store
from fairrank.matching import encoder as encoders
from fairrank.matching.evidence import Applicant, Evidence, assess
from fairrank.matching.requirements import Job, Opening, Synonyms
from fairrank.matching.summary import features_of
from fairrank.matching.texts import Cell
from fairrank.pipeline.other_files import document_buckets
from fairrank.progress import say, showing
from fairrank.rankers.match import POINTS, Match
from fairrank.sources.documents import extract, folder
from fairrank.steps.intake.keys import with_key_routed
from fairrank.storage import File

MOST_FILES = 20_000
"""Everyone goes onto one page. For more, there is the method `match` of a study."""
SUFFIX = re.compile(r"(?<=[^/])\.(?:pdf|docx?|te?xt|md|rtf|odt|pages|html?|jpe?g|png|tiff?)$", re.IGNORECASE)
"""Files that differ only in this are one person's. In `J. Smith`, what follows the dot is no suffix."""


class Person(NamedTuple):
    candidate_id: str
    rank: int
    score: float
    tied: int
    """How many others have the same score. Chance sets their order."""
    check: str | None
    evidence: list[Evidence]


class Matched(NamedTuple):
    name: str
    job: Job
    people: list[Person]
    """Best first."""
    encoder: str | None


@showing("match")
def match(job_path: str, resumes: str, matching: Matching, leaving_out: Path | None = None) -> Matched:
    """Ranks the files in the folder `resumes`. The job's own file is none of them, nor is the one `leaving_out`."""
    job_path = absolute(job_path)
    opening = Opening(description=_description_in(job_path))
    job = Job(opening, matching.synonyms)
    if not job.requirements:
        raise InputError(f"{job_path}: no requirement was found. List them under a heading such as Requirements.")
    files = _files_by_id(absolute(resumes), others={job_path, str(leaving_out)})
    encoder = encoders.find(matching.encoder) if matching.encoder else None
    say(f"Matching {len(files):,} files against {len(job.requirements)} requirements")

    engine = EmbeddedEngine()
    route = partial(with_key_routed, count=document_buckets(engine, len(files)))
    step = partial(_assess_files, opening=opening, synonyms=matching.synonyms, encoder=encoder)
    assessed = engine.apply(step, ["people"], heavy=True, files=engine.hold(folder.table_of(files)).by(route))
    return Matched(PurePosixPath(job_path).name, job, _ranked(assessed.table("people"), job), encoder and encoder.name)


def _description_in(path: str) -> str:
    try:
        file = storage.file(path) if object_store(path) else File(path, Path(path).stat().st_size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    document = folder.read(file) if file else extract.Document(check=extract.MISSING)
    if document.check or document.text is None:
        raise InputError(f"{path}: {document.check}")
    return document.text


def _files_by_id(resumes: str, others: set[str]) -> list[tuple[str, File]]:
    """Each file with its id. In a folder below, the id holds that folder's name, since two may each have a cv.pdf."""
    files = []
    for below, file in folder.files_below(resumes):
        if file.name not in others:
            files.append((SUFFIX.sub("", below), file))
        if len(files) > MOST_FILES:
            raise InputError(f"{resumes}: more than {MOST_FILES:,} files. Divide them, or rank them with `score`.")
    if not files:
        raise InputError(f"{resumes}: the folder holds no files")
    return files


def _assess_files(files: pa.Table, opening: Opening, synonyms: Synonyms, encoder: encoders.EncoderId | None) -> Tables:
    """Makes `people`. Each has a list of `met`, `credit` and `quote`, in the order of the job's requirements."""
    job = Job(opening, synonyms)
    documents = {person: folder.read_all(its_files) for person, its_files in folder.files_by_key(files).items()}
    year = date.today().year
    applicants = [Applicant(job, [Cell(text)] if text else [], {}, year) for text, _check in documents.values()]
    evidence = list(assess(applicants, encoders.encoder_of(encoder) if encoder else None))
    people = {
        "candidate_id": pa.array(documents, pa.string()),
        "check": pa.array([document.check for document in documents.values()], pa.string()),
    }
    for name, kind in {"met": pa.bool_(), "credit": pa.float64(), "quote": pa.string()}.items():
        people[name] = pa.array([[getattr(entry, name) for entry in entries] for entries in evidence], pa.list_(kind))
    return {"people": pa.table(people)}


def _ranked(assessed: pa.Table, job: Job) -> list[Person]:
    rows = assessed.to_pylist()
    evidence = [list(map(Evidence, job.requirements, row["met"], row["credit"], row["quote"])) for row in rows]
    shares = [[features.get(name, np.nan) for name in POINTS] for features in map(features_of, evidence)]
    scores = Match().predict({}, np.array(shares))
    # By the alphabet, the same names would win every tie.
    draws = chance.digests(assessed["candidate_id"])
    ranks = places(np.zeros(len(rows), int), scores, lambda tied: draws[tied])
    _, level, level_sizes = np.unique(scores, return_inverse=True, return_counts=True)
    people = [
        Person(row["candidate_id"], int(rank), float(score), int(size) - 1, row["check"], its_evidence)
        for row, rank, score, size, its_evidence in zip(rows, ranks, scores, level_sizes[level], evidence, strict=True)
    ]
    return sorted(people, key=lambda person: person.rank)
