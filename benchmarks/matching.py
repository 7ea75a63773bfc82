"""The figures of docs/matching.md. Usage: python -m benchmarks.matching [PART ...]

The last four PARTS need FAIRRANK_DATA.
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from itertools import cycle
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import yaml
from rank_bm25 import BM25Okapi
from sklearn.metrics import average_precision_score

import fairrank
from fairrank.config.job import DEFAULT_ENCODER
from fairrank.matching import encoder as encoders
from fairrank.matching.evidence import Applicant, assess
from fairrank.matching.language import folded
from fairrank.matching.requirements import Job, Opening
from fairrank.matching.texts import Cell
from fairrank.sources.documents.extract import extract

from . import example, openings, resume_files
from .measure import measure
from .role_words import SKILLS, SYNONYMS
from .unseen_skills import UNSEEN_SKILLS

SEEDS = tuple(map(int, os.environ.get("SEEDS", "801 802 803").split()))
"""The default ones were not used in development."""
ENCODER = os.environ.get("ENCODER", DEFAULT_ENCODER)
"""For the part `languages`."""
FAIRRANK = [sys.executable, "-m", "fairrank.jobs"]
LOAD_ENCODER = f"from fairrank.matching import encoder; encoder.load(encoder.find({DEFAULT_ENCODER!r}))"


@contextmanager
def in_a_new_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield Path(folder)


def merit() -> None:
    """The mean correlation of rank and merit within new applicants' pools, for roles with a history and without."""
    figures = []
    for seed in SEEDS:
        with in_a_new_folder() as folder:
            new = example.write(folder, 12_000, seed, new_applicants=1800)
            config = yaml.safe_load(Path("hiring.yaml").read_text())
            study = fairrank.study(**config, quiet=True)
            recommended = study.model().method.name
            ranks = {name: study.model(name).rank("new.csv")["rank"] for name in ("scorecard", "original", "match")}
            ranks[f"recommended ({recommended})"] = study.model().rank("new.csv")["rank"]
            without_job = {"source": config["source"] | {"job": None}, "methods": ["scorecard"]}
            blind_to_job = fairrank.study(**config | without_job, quiet=True).model("scorecard")
            ranks["scorecard without the job"] = blind_to_job.rank("new.csv")["rank"]
            ranks["keywords, knock-outs and years"] = -keyword_scores(new)
        for method, rank in ranks.items():
            pools = new.truth.assign(place=-rank.to_numpy()).groupby("Requisition ID")[["place", "merit"]]
            by_pool = pools.apply(lambda pool: pool.place.corr(pool.merit, method="spearman"))
            is_new_role = by_pool.index.str.startswith("N")
            figures.append([seed, method, by_pool[~is_new_role].mean(), by_pool[is_new_role].mean()])
    print(pd.DataFrame(figures, columns=["seed", "method", "known roles", "new roles"]).round(3).to_string(index=False))


def keyword_scores(new: openings.Export) -> pd.Series:
    """The baseline: the listed skills that a résumé names, less a third for each year short, behind the knock-outs.

    It is given every résumé's text, even where the file is missing or broken.
    """
    rows = new.applications.merge(new.jobs, "left", on="Requisition ID")
    found = []
    for skills, resume, listed in zip(rows["Required Skills"], new.truth.resume, rows.Skills.fillna(""), strict=True):
        patterns = [rf"(?<!\w){re.escape(skill)}(?![\w+#])" for skill in skills.split("; ")]
        found.append(sum(bool(re.search(pattern, f"{resume} {listed}", re.IGNORECASE)) for pattern in patterns))
    years_short = (rows["Min Years"] - rows["Years Experience"]).clip(lower=0)
    fails = rows["Work Authorization"].eq("No") | rows["Has License"].eq("No")
    tier = np.select([fails, rows["Work Authorization"].isna()], [2, 1], 0)
    return found - years_short / 3 - 100 * tier


def names() -> None:
    """How many scores move when every résumé gets another name and the other pronouns."""
    with in_a_new_folder() as folder:
        new = example.write(folder, 6000, SEEDS[0], new_applicants=600)
        study = fairrank.study(**yaml.safe_load(Path("hiring.yaml").read_text()), quiet=True)
        versions = {"own": list(new.truth.resume), "swapped": openings.swapped_resumes(new.truth.resume)}
        for version, resumes in versions.items():
            (folder / version).mkdir()
            for person, text in zip(new.truth["Candidate ID"], resumes, strict=True):
                (folder / version / f"{person}.txt").write_text(text, "utf-8")
        for method in ("scorecard", "original", "match"):
            own, swapped = (
                study.model(method).rank("new.csv", documents={"Resume": version + "/{Candidate ID}.txt"})
                for version in versions
            )
            print(f"{method}: {(own.predicted_score != swapped.predicted_score).sum()} of {len(own):,} scores move")


def languages() -> None:
    """The share of the skills in a résumé that are found, and of those that its writer lacks that are found too."""
    finds = []
    for seed in SEEDS:
        generated = openings.export(seed, 6000, judged=False)
        rows = generated.truth.merge(generated.jobs, on="Requisition ID")
        # The job asks for its four required skills, so a neighbour among the family's others can be taken for one.
        jobs = {skills: Job(Opening(skills=skills), SYNONYMS) for skills in set(rows["Required Skills"])}
        applicants = [
            Applicant(jobs[skills], [Cell(resume)], {}, openings.THIS_YEAR)
            for skills, resume in zip(rows["Required Skills"], rows.resume, strict=True)
        ]
        for way, encoder in {"words": None, "encoder": encoders.encoder_of(encoders.find(ENCODER))}.items():
            for person, evidence in zip(rows.itertuples(), assess(applicants, encoder), strict=True):
                for entry in evidence:
                    skill = entry.requirement.text
                    if skill in person.shows or skill not in person.has:
                        finds.append([way, person.language, skill, skill in person.shows, entry.met])
    table = pd.DataFrame(finds, columns=["by", "language", "skill", "shown", "met"])
    shares = table.pivot_table("met", ["by", "language"], "shown").rename(columns={True: "found", False: "false finds"})
    print(shares.round(3))
    translated = [skill.en for skills in SKILLS.values() for skill in skills if skill.es != skill.en]
    with_encoder = table[(table.by == "encoder") & table.shown & table.skill.isin(translated)]
    print(
        "Found, of the skills whose name is translated:", with_encoder.groupby("language").met.mean().round(3).to_dict()
    )


def unseen_skills() -> None:
    """The same, with other skills in every résumé and job."""
    with mock.patch.dict(SKILLS, UNSEEN_SKILLS):
        languages()


def experts() -> None:
    """The mean average precision on TalentCLEF's jobs, beside BM25 on the whole texts."""
    folder = Path(os.environ["FAIRRANK_DATA"], "jobs")
    suitable = pd.read_csv(folder / "suitable.tsv", sep="\t", dtype=str)
    resumes = {file.stem: file.read_text("utf-8") for file in sorted((folder / "resumes").iterdir())}
    splitters = {
        "BM25": lambda text: re.findall(r"\w+", text.lower()),
        "BM25, no accents": lambda text: re.findall(r"\w+", folded(text)),
    }
    indexes = {name: BM25Okapi(list(map(split, resumes.values()))) for name, split in splitters.items()}
    figures = {}
    for job in sorted((folder / "descriptions").iterdir()):
        suits = pd.Index(resumes).isin(suitable.resume[suitable.job == job.stem])
        scores = {name: indexes[name].get_scores(split(job.read_text("utf-8"))) for name, split in splitters.items()}
        ranked = fairrank.match(job, folder / "resumes", quiet=True).set_index("candidate_id")
        scores["match"] = -ranked["rank"][list(resumes)]
        figures[job.stem] = {name: average_precision_score(suits, score) for name, score in scores.items()}
    table = pd.DataFrame(figures)
    print(table.assign(MAP=table.mean(axis=1)).round(3))


def pdfs() -> None:
    """How many of the real PDF files are read, and how many of the skills in their truth files are found."""
    files = sorted(Path(os.environ["FAIRRANK_DATA"], "pdfs").glob("*.pdf"))
    documents = {file: extract(file.name, file.read_bytes()) for file in files}
    print(f"{sum(bool(text) and not check for text, check in documents.values())} of {len(files)} files are read whole")
    found = []
    for file, document in documents.items():
        truth = file.with_suffix(".truth.json")
        for skill in json.loads(truth.read_text()).get("skills") or () if truth.exists() else ():
            [[evidence]] = assess([Applicant(Job(Opening(skills=skill), {}), [Cell(str(document.text))], {}, 0)], None)
            found.append(bool(evidence.met))
    print(f"{sum(found)} of {len(found)} listed skills are found")


def match_speed() -> None:
    """`fairrank match` on 500 résumés, against importing and loading the encoder. Medians of three pairs."""
    real = Path(os.environ["FAIRRANK_DATA"]).resolve()
    with in_a_new_folder() as folder:
        example.write(folder, 50, SEEDS[0], new_applicants=50)
        generated = openings.export(SEEDS[0], 500).truth
        folders = {name: folder / name for name in ("generated", "pdfs")}
        for resumes in folders.values():
            resumes.mkdir()
        for person, text in zip(generated["Candidate ID"], generated.resume, strict=True):
            resume_files.write(folders["generated"], person, text)
        for number, file in zip(range(500), cycle(sorted((real / "pdfs").glob("*.pdf")))):
            (folders["pdfs"] / f"{number}.pdf").write_bytes(file.read_bytes())
        romanian_job = sorted((real / "jobs/descriptions").iterdir())[0]
        cases = {
            "500 generated, 15% in other languages": ("job.txt", folders["generated"]),
            "500 copies of the real PDF files": ("job.txt", folders["pdfs"]),
            "TalentCLEF's 472, with their job": (romanian_job, real / "jobs/resumes"),
            "TalentCLEF's 472, all in another language than the job": ("job.txt", real / "jobs/resumes"),
        }
        for case, (job, resumes) in cases.items():
            command = [*FAIRRANK, "match", "--job", job, "--resumes", resumes, "--out", "shortlist.html"]
            pairs = [[measure(command).wall, measure([sys.executable, "-c", LOAD_ENCODER]).wall] for _ in range(3)]
            seconds, floor = np.median(pairs, axis=0)
            print(f"{case}: {seconds:.1f} s, the encoder alone {floor:.1f} s, {seconds / floor:.2f} times", flush=True)


def study_speed() -> None:
    """A study of 100,000 files by words alone, against extracting their text alone on the same cores.

    The generated files are bare, and ten times as quick to read as real ones. So it is timed again with real ones.
    """
    real_files = sorted(Path(os.environ["FAIRRANK_DATA"], "pdfs").resolve().glob("*.pdf"))
    with in_a_new_folder() as folder:
        example.write(folder, int(os.environ.get("APPLICATIONS", 100_000)), SEEDS[0], new_applicants=50)
        _time_study("Generated files")
        for generated, real in zip(list((folder / "resumes").iterdir()), cycle(real_files)):
            generated.unlink()
            generated.with_suffix(".pdf").symlink_to(real)
        _time_study("The 61 real PDF files, repeated")


def _time_study(case: str) -> None:
    floor = measure([sys.executable, Path(__file__).with_name("extraction.py"), "resumes"])
    study = measure([*FAIRRANK, "run", "--config", "hiring.yaml", "--set", "matching.encoder=null"])
    print(f"{case}: {study.wall / floor.wall:.2f} times\n  extracting: {floor}\n  the study: {study}", flush=True)


PARTS = {
    part.__name__: part for part in (merit, names, languages, unseen_skills, experts, pdfs, match_speed, study_speed)
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        print(f"\n== {chosen}", flush=True)
        PARTS[chosen]()
