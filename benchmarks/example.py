"""Writes generated raw files and their configuration, for the guide. Usage: python -m benchmarks.example FOLDER"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from . import openings, resume_files
from .openings import Export
from .role_words import SYNONYMS

SEED = 0
NEW_APPLICANTS = 300
"""To known roles, and as many to new ones."""
PATHS = {
    "kind": "table",
    "path": "applications.csv",
    "join": [{"path": "jobs.csv", "key": "Requisition ID"}, {"path": "stage_history.csv", "key": "Application ID"}],
    "documents": {"Resume": "resumes/{Candidate ID}.*"},
    "sensitive_path": "eeo.csv",
}


class _Readable(yaml.SafeDumper):
    """Writes YAML as a person would: a list of names on one line, and a condition in double quotes."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, all(isinstance(entry, str) for entry in sequence))

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, '"' if "'" in value else style)


def write(folder: Path, applications: int = 6000, seed: int = SEED, new_applicants: int = NEW_APPLICANTS) -> Export:
    """Writes the files of a tracking system, a night's new applicants, and hiring.yaml. Returns the new applicants."""
    past = openings.export(seed, applications)
    tonight = [openings.export(seed, new_applicants, roles, judged=False) for roles in ("known", "new")]
    new = Export(*(pd.concat(parts, ignore_index=True) for parts in zip(*tonight, strict=True)))
    _write_resumes(folder / "resumes", pd.concat([past.truth, new.truth]))
    tables = {
        "applications.csv": past.applications,
        "new.csv": new.applications,
        "jobs.csv": pd.concat([past.jobs, new.jobs]),
        "stage_history.csv": past.history,
        "eeo.csv": past.attributes,
    }
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    config = {
        "dataset": "hiring",
        "source": PATHS | openings.SOURCE,
        "matching": {"synonyms": SYNONYMS},
        "methods": ["original", "scorecard", "auto", "random"],
    }
    (folder / "hiring.yaml").write_text(yaml.dump(config, Dumper=_Readable, sort_keys=False, width=120))

    # One opening by itself, for `fairrank match`.
    job = new.jobs.iloc[0]
    (folder / "job.txt").write_text(f"{job['Job Title']}\n\n{job['Job Description']}\n", "utf-8")
    _write_resumes(folder / "applicants", new.truth[new.truth["Requisition ID"] == job["Requisition ID"]])
    return new


def _write_resumes(folder: Path, truth: pd.DataFrame) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for person, text in zip(truth["Candidate ID"], truth.resume, strict=True):
        resume_files.write(folder, person, text)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
