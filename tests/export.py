"""A tracking system's export, as untidy as a real one, with a marker in everything that must not leak."""

import numpy as np
import pandas as pd

MARKER = "zq9marker"
BAD_ROWS = 432
ODD = '<b>O\'Neil "50%" é/ü: =1+1'
CONFIG = """dataset: export
source:
  kind: table
  id: Applicant
  occupation: Job
  pool: Req
  score: Rating
  features: [Test, Years, Degree, Referred, Applied, Constant]
  sensitive: [Gender, Race]
splits: {count: 2}
sampling: {ranker_rows: 1000}
ranker: {max_steps: 60, per_occupation: false}
methods:
  - original
  - cif_rank
  - lfr
  - ifair
  - fair_p90
  - det_greedy
  - random
  - {name: auto, ranker: {candidates: [offset]}}
  - {name: one_point, preprocessor: {kind: lfr, prototypes: 1, steps: 5}}
"""
# Occupation, applicants and pools.
SHAPE = (("Nurse", 2400, 24), ("Welder", 1200, 12), (ODD, 200, 1), ("Midwife", 100, 1), ("Flat", 100, 1))


def good_rows():
    rng = np.random.default_rng(7)
    frames = []
    for job, size, pools in SHAPE:
        female = rng.random(size) < (1 if job == "Midwife" else 0.35)
        test = rng.normal(size=size)
        years = rng.normal(size=size) - 1.5 * female
        rows = {
            "Job": job,
            "Req": [f"R{i % pools}" for i in range(size)],
            "Rating": 3.0 if job == "Flat" else (test + years - 0.5 * female + rng.normal(0, 0.3, size)).round(2),
            "Test": test.round(2),
            "Years": years.round(2),
            "Degree": rng.choice(["BSc", "bsc ", "MSc", ""], size),
            "Referred": rng.choice(["Yes", "no"], size),
            "Applied": rng.choice(["2026-01-05", "2026-03-30"], size),
            "Constant": 1,
            "Gender": np.where(female, rng.choice(["F", "female", " Female "], size), "Male"),
            "Race": "White"
            if job == "Midwife"
            else rng.choice(["White", "Black", "Prefer not to say"], size, p=[0.6, 0.35, 0.05]),
        }
        frames.append(pd.DataFrame(rows).astype(str))
    rows = pd.concat(frames, ignore_index=True)
    rows.insert(0, "Applicant", [f"{MARKER}{i:05}" for i in range(len(rows))])
    rows.loc[:2, "Applicant"] = "007", "7", "9007199254740993"
    rows.loc[3, "Applicant"] = rows.Applicant[4]  # One person in two pools.
    rows.loc[5, ["Job", "Race"]] = "NURSE", "Sami"
    rows.loc[6:8, "Years"] = "1e9", "", f"{MARKER} years"
    return rows


def all_rows():
    """The good rows, then 200 without a score, 200 with an unreadable one, 31 duplicates and 1 without an id."""
    good = good_rows()
    bad = good[100 : 100 + BAD_ROWS].reset_index(drop=True).assign(Gender=f"{MARKER} gender")
    bad.loc[:399, "Applicant"] = [f"{MARKER}bad{i}" for i in range(400)]
    bad.loc[:199, "Rating"] = ""
    bad.loc[200:399, "Rating"] = f"{MARKER} rating"
    bad.loc[400:, "Rating"] = "-12"
    bad.loc[431, "Applicant"] = ""
    return pd.concat([good, bad], ignore_index=True)
