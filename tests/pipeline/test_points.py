"""Under default settings: points that can be defended, a fair baseline, and an interval wherever less data gives one."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import RidgeCV

import fairrank
from benchmarks import verdicts
from benchmarks.occupations import OUTCOMES
from fairrank.steps.learn import training_sets

SKILLS = np.array([f"skill {first}{second}" for first in "abcde" for second in "abcdefghij"])
NUMBERS = [f"test {number}" for number in range(10)]


def applications(rng, jobs, each, pool_size=50):
    row = np.arange(jobs * each)
    return pd.DataFrame(
        {
            "id": row,
            "job": [f"job {number}" for number in row // each],
            "pool": row // pool_size,
            "gender": rng.choice(["female", "male"], len(row)),
        }
    )


def study(rows, features, methods, splits=1, **more):
    keys = {"id": "id", "occupation": "job", "pool": "pool", "score": "judged", "sensitive": ["gender"]}
    return fairrank.study(
        rows,
        **keys,
        features=features,
        methods=methods,
        splits={"count": splits},
        engine="embedded",
        quiet=True,
        **more,
    )


def scores(model, job, **features):
    rows = pd.DataFrame(features).assign(job=job, pool=0)
    return model.rank(rows.assign(id=rows.index)).predicted_score.to_numpy()


def test_each_occupation_gives_points_for_its_own_five_skills_and_takes_none_away():
    rng = np.random.default_rng(0)
    rows = applications(rng, jobs=3, each=1000)
    has = rng.random((len(rows), 50)).argsort(axis=1) < rng.integers(6, 9, (len(rows), 1))
    counts = np.arange(50) // 5 == np.arange(3)[:, None]
    left_empty = rng.random(len(rows)) < 0.15
    rows["judged"] = (has * counts[rows.id // 1000]).sum(axis=1) - left_empty + rng.normal(size=len(rows))
    rows["skills"] = pd.Series(["; ".join(SKILLS[listed]) for listed in has]).mask(left_empty)

    cards = study(rows, ["skills"], ["scorecard", "auto"]).tables["scorecards"]
    assert (cards.points > 0).all()
    for method in ("scorecard", "auto"):
        for number, counting in enumerate(counts):
            with_points = set(cards.level[(cards.method == method) & (cards.occupation == f"job {number}")])
            assert with_points >= set(SKILLS[counting])
            assert len(with_points) <= 7


@pytest.fixture(scope="module")
def with_blanks():
    """Each year is worth 0.1, and a quarter give no years and are judged lower. Originality is best at its extremes."""
    rng = np.random.default_rng(1)
    rows = applications(rng, jobs=2, each=1000)
    years = (rng.gamma(3, 3, len(rows)) + 2 * (rows.id // 1000)).round()
    blank = rng.random(len(rows)) < 0.25
    rows["originality"] = rng.normal(size=len(rows))
    rows["judged"] = 0.1 * years - blank + rows.originality.abs() + 0.5 * rng.normal(size=len(rows))
    rows["years"] = years.mask(blank)
    return rows, study(rows, ["years", "originality"], ["original", "scorecard", "auto"])


@pytest.mark.parametrize("job", ["job 0", "a new job"])
@pytest.mark.parametrize("method", ["original", "scorecard", "auto"])
def test_blanks_bend_no_curve_and_earn_the_median(with_blanks, method, job):
    rows, studied = with_blanks
    median = (rows[rows.job == job] if job == "job 0" else rows).years.median()
    years = np.arange(4.0, 18)
    *curve, at_median, blank = scores(studied.model(method), job, years=[*years, median, np.nan], originality=1.0)
    assert (np.diff(curve) > 0).all()
    assert np.corrcoef(curve, years)[0, 1] > 0.98
    assert blank == at_median


def test_examples_of_an_earlier_format_are_trained_on_without_their_blanks():
    examples = pa.table({"method": ["original"] * 2, "blanks": pa.array([None, None], pa.list_(pa.int32()))})
    assert training_sets.blank_cells(examples, (2, 3), verdicts.CONFIG).tolist() == [[False] * 3] * 2


@pytest.mark.parametrize(("jobs", "outcome"), [(1, "rating"), (1, "hired"), (3, "stages")])
def test_original_learns_a_weak_signal_as_well_as_a_ridge_regression(jobs, outcome):
    rng = np.random.default_rng(2)
    rows = applications(rng, jobs, each=1500)
    rows[NUMBERS] = rng.normal(size=(len(rows), 10))
    weights = rng.normal(size=10)
    merit = rows[NUMBERS].to_numpy() @ weights
    rows["judged"] = OUTCOMES[outcome](merit + 3 * merit.std() * rng.normal(size=len(rows)))
    new = pd.DataFrame(rng.normal(size=(500, 10)), columns=NUMBERS)

    model = study(rows, NUMBERS, ["original"]).model("original")
    ridge = RidgeCV(np.geomspace(0.1, 1e4, 16)).fit(rows[NUMBERS][:1500], rows.judged[:1500]).predict(new)
    for job in ("job 0", "a new job"):
        ours = scores(model, job, **new)
        assert np.corrcoef(ours, new @ weights)[0, 1] > np.corrcoef(ridge, new @ weights)[0, 1] - 0.04


@pytest.mark.parametrize(("splits", "dated"), [(5, False), (3, False), (3, True)])
def test_no_number_of_pools_is_left_without_an_interval(splits, dated):
    """With dates, each pool stays open to the end, so that a lone one can be tested in every period."""
    rng = np.random.default_rng(3)
    rows = applications(rng, jobs=1, each=40 * 36, pool_size=40)
    pools = np.repeat(np.arange(1, 9), np.arange(1, 9))[rows.pool]
    rows["job"] = [f"{count} pools" for count in pools]
    opened = np.where(pools >= 7, 85 * (rows.pool - 21) % 560, rows.pool)
    rows["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(opened, 700), "D")
    # The periods follow from when pools open, so another occupation opens some all the time.
    steady = applications(rng, jobs=1, each=3000).assign(id=lambda more: more.id + len(rows))
    steady["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(steady.pool * 11, "D")
    rows = pd.concat([rows, steady], ignore_index=True)
    rows["test"] = rng.normal(size=len(rows))
    rows["judged"] = rows.test + rng.normal(size=len(rows))

    studied = study(rows, ["test"], ["random"], splits, **({"date": "day"} if dated else {}))
    compared = studied.tables["comparisons"].query("metric == 'ndcg'").dropna(subset="low")
    assert set(compared.occupation) >= {f"{count} pools" for count in range(1, 9)}
