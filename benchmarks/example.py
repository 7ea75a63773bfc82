"""Writes generated raw files and their configuration, for the guide. Usage: python -m benchmarks.example FOLDER"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from . import openings, resume_files
from .openings import Export
from .role_words import SYNONYMS

SEED = 0
NEW_APPLICANTS = 300
"""To known roles, and as many to new ones."""
LATE = 2
"""Applications to each of their pools."""
PATHS: dict[str, Any] = {
    "kind": "table",
    "path": "applications.csv",
    "join": [{"path": "jobs.csv", "key": "Requisition ID"}, {"path": "stage_history.csv", "key": "Application ID"}],
    "documents": {"Resume": "resumes/{Candidate ID}.*"},
    "sensitive_path": "eeo.csv",
}
FOR_GUIDE = {
    "join": [*PATHS["join"], {"path": "hr.csv", "key": "Candidate ID"}],
    "features": [*openings.SOURCE["features"], "Source"],
    "keep": ["Application ID"],
    "criteria": ["Performance Rating"],
}


class _Readable(yaml.SafeDumper):
    """Writes YAML as a person would: a list of names on one line, and a condition in double quotes."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, all(isinstance(entry, str) for entry in sequence))

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, '"' if "'" in value else style)


def write(folder: Path, applications: int = 6000, seed: int = SEED, new_applicants: int = NEW_APPLICANTS) -> Export:
    """Writes the files of a tracking system, a night's new applicants, and hiring.yaml. Returns the new applicants."""
    past, new = _exports(applications, seed, new_applicants)
    _write(folder, past, new, PATHS | openings.SOURCE)
    return new


def write_for_guide(
    folder: Path, applications: int = 6000, seed: int = SEED, new_applicants: int = NEW_APPLICANTS
) -> Export:
    """As `write`, with referrals, the hires' later ratings, late applications, and what became of the new ones."""
    rng = np.random.default_rng(seed)
    past, new = _exports(applications, seed, new_applicants)
    is_late = new.applications.groupby("Requisition ID").cumcount() >= openings.POOL_SIZE - LATE
    outcomes = _outcomes(new, rng)
    later_history = openings.history_of(new.applications["Application ID"], outcomes.stage)
    past.applications["Source"] = _sources(past, past.history, rng)
    new.applications["Source"] = _sources(new, later_history, rng)
    tables = {
        "new.csv": new.applications[~is_late],
        "late.csv": new.applications[is_late],
        "decided.csv": new.applications.join(outcomes[["Status", "Rejection Reason"]]),
        "stage_history.csv": pd.concat([past.history, later_history]),
        "eeo.csv": pd.concat([past.attributes, new.attributes]),
        "hr.csv": _reviews(past, rng),
    }
    _write(folder, past, new, PATHS | openings.SOURCE | FOR_GUIDE, **tables)
    return new


def _exports(applications: int, seed: int, new_applicants: int) -> tuple[Export, Export]:
    tonight = [openings.export(seed, new_applicants, roles, judged=False) for roles in ("known", "new")]
    new = Export(*(pd.concat(parts, ignore_index=True) for parts in zip(*tonight, strict=True)))
    return openings.export(seed, applications), new


def _write(folder: Path, past: Export, new: Export, source: dict[str, Any], **other_tables: pd.DataFrame) -> None:
    _write_resumes(folder / "resumes", pd.concat([past.truth, new.truth]))
    tables = {
        "applications.csv": past.applications,
        "new.csv": new.applications,
        "jobs.csv": pd.concat([past.jobs, new.jobs]),
        "stage_history.csv": past.history,
        "eeo.csv": past.attributes,
        **other_tables,
    }
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    config = {
        "dataset": "hiring",
        "source": source,
        "matching": {"synonyms": SYNONYMS},
        "methods": ["original", "scorecard", "auto", "random"],
    }
    (folder / "hiring.yaml").write_text(yaml.dump(config, Dumper=_Readable, sort_keys=False, width=120))

    # One opening by itself, for `fairrank match`.
    job = new.jobs.iloc[0]
    (folder / "job.txt").write_text(f"{job['Job Title']}\n\n{job['Job Description']}\n", "utf-8")
    _write_resumes(folder / "applicants", new.truth[new.truth["Requisition ID"] == job["Requisition ID"]])


def _sources(export: Export, history: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """A referral says nothing of merit. It goes with being white, and with having got past the first stage."""
    stages_reached = export.applications["Application ID"].map(history["Application ID"].value_counts())
    chance = 0.05 + 0.2 * export.attributes.Race.eq("White") + 0.2 * (stages_reached > 1)
    return np.where(
        rng.random(len(chance)) < chance, "Referral", rng.choice(["Job board", "Careers site"], len(chance))
    )


def _outcomes(new: Export, rng: np.random.Generator) -> pd.DataFrame:
    pools = new.truth.join(new.attributes[["Gender", "Race"]]).groupby("Requisition ID")
    return pd.concat([openings.with_outcomes(pool, False, rng) for _, pool in pools]).sort_index()


def _reviews(past: Export, rng: np.random.Generator) -> pd.DataFrame:
    """Each hire's rating after a year, from 1 to 5. It is their merit, seen through noise."""
    hires = past.truth[past.applications.Status == "Hired"]
    rating = 3 + (hires.merit - hires.merit.mean()) + 0.7 * rng.normal(size=len(hires))
    return hires[["Candidate ID"]].assign(**{"Performance Rating": rating.round().clip(1, 5).astype(int)})


def _write_resumes(folder: Path, truth: pd.DataFrame) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for person, text in zip(truth["Candidate ID"], truth.resume, strict=True):
        resume_files.write(folder, person, text)


if __name__ == "__main__":
    write_for_guide(Path(sys.argv[1]))
