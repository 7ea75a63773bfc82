"""No sum or difference of a study's open rows gives the figure of a few people."""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairrank.config.sources import Source
from fairrank.privacy import studies, subtraction

ANSWERS = {
    "sex": {"female": 0.45, "male": 0.5, "diverse": 0.01, None: 0.04},
    "race": {"white": 0.6, "black": 0.3, "sami": 0.02, None: 0.08},
    "age": {"young": 0.6, "old": 0.4},
}


def applicants(seed, attributes, count=900, jobs=12):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {name: rng.choice(list(shares), count, p=list(shares.values())) for name, shares in ANSWERS.items()}
    )
    for attribute, parts in attributes.items():
        rows[attribute] = rows[parts[0]].str.cat(rows[list(parts[1:])], " × ") if parts[1:] else rows[attribute]
    return rows.fillna("unknown").assign(job=(rng.zipf(1.5, count) % jobs).astype(str))


def exact_ratios(rows, attributes):
    cells = [
        {"occupation": job, "attribute": attribute, "group_name": name, "applicants": size}
        for job, inside in [(None, rows), *rows.groupby("job")]
        for attribute in attributes
        for name, size in inside[attribute].value_counts().items()
    ]
    figures = dict.fromkeys(["selected", "rate", "ratio", "low", "high"], 1.0)
    flags = dict.fromkeys(["below_four_fifths", "beyond_chance", "reference", "small_group"], False)
    return pd.DataFrame(cells).assign(subject="original", k=10, **figures, **flags)


@pytest.mark.parametrize("sensitive", [["sex"], ["sex", "race"], ["sex", "race", "age"]])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("batch", [500, 20])
def test_no_few_people_lie_in_the_span_of_the_open_rows(seed, sensitive, batch, monkeypatch):
    monkeypatch.setattr(subtraction, "BATCH_ATOMS", batch)
    attributes = Source(kind="table", sensitive=sensitive).attributes
    rows = applicants(seed, attributes)
    exact = exact_ratios(rows, attributes)
    shown = studies.impact_ratios(pa.Table.from_pandas(exact), attributes).to_pandas().query("not withheld")

    def members(table):
        in_group = (rows[cell.attribute] == cell.group_name for cell in table.itertuples())
        in_job = (job is None or rows.job == job for job in table.occupation)
        return [group & job for group, job in zip(in_group, in_job, strict=True)]

    # An occupation's total is known anyway, so the people of a tiny one cannot be hidden, only their groups.
    jobs = [rows.job == job for job in rows.job.unique()]
    known = np.array([*members(shown), *jobs], float)
    atoms = [rows.index.isin(inside.index) for _, inside in rows.groupby(["job", *sensitive]) if len(inside) < 5]
    pairs = [first | second for first, second in combinations(atoms, 2) if (first | second).sum() < 5]
    small = np.array([*members(exact.query("applicants < 5")), *atoms, *pairs[:: len(pairs) // 300 + 1]], float)

    def follows(sums):
        return np.abs(small.T - sums.T @ np.linalg.lstsq(sums.T, small.T)[0]).max(axis=0) < 1e-6

    assert (follows(known) == follows(np.array(jobs, float))).all()
    assert shown.applicants.min() >= 5 and len(shown) > 0.4 * (exact.applicants >= 5).sum()
    assert {"female", "male"} & set(shown[shown.occupation.isna()].group_name)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=8))
def test_the_mean_over_occupations_fills_no_gap_of_a_few_people(people):
    rows = studies.by_occupation([{"people": count, "ndcg": 1} for count in people], {"ndcg": 1}, ["ndcg"])
    hidden = [row["people"] for row in rows[:-1] if row["withheld"]]
    assert {count for count in people if 0 < count < 5} <= set(hidden)
    assert rows[-1]["withheld"] == (0 < sum(people) < 5)
    assert rows[-1]["withheld"] or not 0 < sum(hidden) < 5
    assert not hidden or min(hidden) < 5
