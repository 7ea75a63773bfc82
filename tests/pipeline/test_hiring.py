"""Learning from a tracking system's export, in which the true merit is known."""

import numpy as np
import pandas as pd
import pytest

import fairrank
from benchmarks import exports, hiring
from fairrank.lake.tables import tables
from tests.commands import fairrank as command
from tests.commands import files_holding, rows

WORLD = {"families": 3}
PAST = exports.export(7, 4000, **WORLD)
NEW = exports.new_applicants(7, 900, **WORLD)
QUICK = {"splits": {"count": 2}, "methods": ["original", "scorecard", "fair_p50"], "quiet": True}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("hiring") / "lake"


@pytest.fixture(scope="module")
def hired(lake):
    return fairrank.study(PAST, **exports.SOURCE, **QUICK, lake=lake, run_id="study")


def score(lake, new, run_id, *more, code=0):
    path = lake.parent / f"{run_id}.csv"
    new.to_csv(path, index=False)
    return command(
        "score", "--lake", lake, "--model-run", "study", "--input", path, "--run-id", run_id, *more, code=code
    )


def small(change=lambda past: past, **keys):
    source = exports.SOURCE | {"features": ["Years of Experience", "Education"], "keep": []}
    return fairrank.study(change(PAST), **source | QUICK | {"methods": ["original"], "splits": {"count": 1}} | keys)


def test_leaks_and_stand_ins_are_named_left_out_and_not_stored(hired):
    status = hired.tables["feature_usage"].set_index("feature").status
    assert set(status[list(exports.LEAKS)]) == {"leak"} and set(status[list(exports.STAND_INS)]) == {"stand_in"}
    assert set(status[list(exports.SOUND)]) == {"used"}
    stored = hired.tables["candidates"].iloc[0]
    assert {*stored.features, *stored.categories} < set(exports.SOUND)
    assert len(hired.model("original").rank(NEW.drop(columns=[*exports.LEAKS, *exports.STAND_INS]))) == len(NEW)


def test_the_user_can_overrule_a_check_by_name():
    features = ["Years of Experience", "Test Score", "Status", "Application Date"]
    usage = small(features=features, allow=["Test Score"]).tables["feature_usage"].set_index("feature")
    assert (
        list(usage.status[features]) == ["used", "used", "leak", "empty"] and "overrules" in usage.reason["Test Score"]
    )
    with pytest.raises(fairrank.InputError, match="No feature is left"):
        small(features=["Test Score"])


@pytest.mark.parametrize("method", ["original", "scorecard"])
def test_new_applicants_are_ranked_by_merit_as_well_as_a_ridge_on_clean_features(hired, method):
    ridge = hiring.ridge_scores(PAST, NEW)
    assert hiring.merit(hired.model(method).rank(NEW).predicted_score, NEW) >= hiring.merit(ridge, NEW) - 0.02 > 0.5


def test_swapping_names_and_gendered_words_changes_no_score(hired):
    other = NEW.assign(Resume=exports.swapped(NEW.Resume))
    assert (other.Resume != NEW.Resume).mean() > 0.9
    for model in map(hired.model, ("original", "scorecard")):
        assert model.rank(other).predicted_score.equals(model.rank(NEW).predicted_score)


def test_later_pools_are_tested_each_once_and_nobody_is_on_both_sides(hired):
    splits = hired.tables["splits"].query("split > 0")
    opened = pd.to_datetime(PAST["Application Date"]).groupby(PAST.Requisition).min()
    for _, of_split in splits.groupby("split"):
        test = of_split[of_split.held_out]
        train = of_split[~of_split.held_out]
        assert not set(test.candidate_id) & set(train.candidate_id)
        assert opened[train.pool.unique()].quantile(0.95) <= opened[test.pool.unique()].min()
    assert splits[splits.held_out].groupby("pool").split.nunique().max() == 1


def test_without_dates_every_pool_is_tested_and_nobody_is_on_both_sides():
    splits = small(date=None, splits={"count": 4}).tables["splits"]
    assert set(splits[splits.held_out].pool) == set(splits.pool)
    assert splits.groupby(["split", "candidate_id"]).held_out.nunique().max() == 1
    assert len(splits.query("split == 1")) < len(splits.query("split == 0"))


def test_undecided_withdrawn_and_open_applications_are_no_label_and_no_bad_row(hired):
    candidates = hired.tables["candidates"]
    assert len(candidates) == len(PAST) and len(hired.tables["quarantine"]) == 0
    pools = PAST.assign(waiting=PAST.Status == "Active", offer=PAST["Furthest Stage"] == "Offer").groupby("Requisition")
    still_open = pools.waiting.transform("any") & ~pools.offer.transform("any")
    expected = np.select(
        [PAST.Status == "Active", PAST.Status == "Withdrawn", still_open], ["undecided", "withdrawn", "open"], ""
    )
    assert candidates.unjudged.value_counts().to_dict() == pd.Series(expected[expected != ""]).value_counts().to_dict()
    assert len(hired.tables["splits"].query("split == 0")) == candidates.score.count() == (expected == "").sum()


def test_statuses_in_the_stage_column_and_a_stage_in_no_list(capsys):
    def in_one_column(past):
        stage = past["Furthest Stage"].where(past.Status.isin(["Rejected", "Hired"]), past.Status)
        return past.assign(
            **{"Furthest Stage": stage.mask(past.index < 6, "On Hold").mask(past.index == 6, "zq9 a stray")}
        )

    stored = small(in_one_column, status=None, quiet=False).tables
    assert "nor withdrawn: 'On Hold', rarer ones\n" in capsys.readouterr().err and len(stored["quarantine"]) == 7
    assert (stored["candidates"].unjudged == "withdrawn").sum() == (PAST.Status[7:] == "Withdrawn").sum()


def test_a_date_is_an_age_at_the_application(hired):
    later = NEW.assign(
        **{
            name: pd.to_datetime(NEW[name]) + pd.Timedelta(days=3650)
            for name in ("Application Date", "Last Certification")
        }
    )
    model = hired.model("original")
    assert model.rank(later).predicted_score.equals(model.rank(NEW).predicted_score)
    assert not model.rank(NEW.assign(**{"Application Date": later["Application Date"]})).equals(model.rank(NEW))


def test_where_filters_a_table_or_a_file_by_columns_that_are_not_stored():
    stored = small(
        where="`Referral` = 'Yes' OR (\"Application Date\" < '2025-01-01' AND \"Graduation Year\" > 2005)"
    ).tables
    early = pd.to_datetime(PAST["Application Date"]) < "2025-01-01"
    kept = (PAST.Referral == "Yes") | (early & (pd.to_numeric(PAST["Graduation Year"]) > 2005))
    assert (
        100 < len(stored["candidates"]) == kept.sum() < len(PAST)
        and "Referral" not in stored["raw_applicants"].cells[0]
    )
    assert f'"filtered": {len(PAST) - kept.sum()}' in stored["runs"].set_index("job").reading["ingest"]
    with pytest.raises(fairrank.UsageError, match=r"source\.where"):
        small(where="Referral = = 1")


def test_raw_text_stays_in_sensitive_tables_where_erase_reaches_it(hired, lake, tmp_path):
    score(lake, NEW, "text")
    person = PAST.dropna(subset="Resume").query("Status == 'Rejected'").iloc[0]
    holders = {
        file.relative_to(lake).parts[0]
        for text in (max(resume.splitlines(), key=len)[:60] for resume in (person.Resume, NEW.Resume.dropna().iloc[0]))
        for file in files_holding(lake, text)
    }
    assert holders == {"raw_applicants", "raw_scored", "texts"}
    assert {tables()[name].access for name in holders} == {"sensitive"}
    (tmp_path / "ids").write_text(f"{person['Candidate ID']}\n{NEW['Candidate ID'][800]}")
    printed = command("erase", "--lake", lake, "--ids", tmp_path / "ids", "--dry-run").out
    assert (
        "  texts: 0" not in printed
        and "  reasons: 0" not in printed
        and "  texts: " in printed
        and "  reasons: " in printed
    )


@pytest.mark.parametrize("cells", [None, 1e9])
def test_score_refuses_to_hand_out_a_lottery(cells):
    model = small(features=["Years of Experience"]).model("original")
    unusable = NEW.assign(**{"Years of Experience": cells})
    with pytest.raises(fairrank.InputError, match="unusable in every row: Years of Experience"):
        model.rank(unusable)
    assert list(model.rank(unusable[:5]).tied) == [4] * 5


def test_a_minor_feature_that_is_blank_is_named_and_everyone_is_ranked(hired, lake):
    assert "Referral is unusable in 900 of 900 rows" in score(lake, NEW.assign(Referral=None), "minor").err
    assert rows(lake, "SELECT count(*), min(kept['Application ID']) FROM scores WHERE run_id = 'minor'") == [
        (900, "NA0")
    ]
    blank = NEW.assign(**dict.fromkeys(exports.SOUND))
    assert "Skills (blank" in score(lake, blank, "blank", code=3).err


def test_reasons_add_up_and_follow_from_the_stored_scorecard(hired, lake):
    new = NEW.assign(**{"Job Family": NEW["Job Family"].mask(NEW.Requisition == "NR0", "Astronaut")})
    score(lake, new, "why", "--method", "scorecard")
    sums = """SELECT count(*), max(abs(predicted_score - total)), count(fallback), list(DISTINCT ranked_by) FROM scores
        JOIN (SELECT run_id, pool, candidate_id, sum(points) AS total FROM reasons GROUP BY ALL) USING (run_id, pool, candidate_id) WHERE run_id = 'why'"""
    assert rows(lake, sums) == [
        (900, pytest.approx(0, abs=1e-9), (new["Job Family"] == "Astronaut").sum(), ["scorecard"])
    ]

    cards = hired.tables["scorecards"].query("occupation.notna()")
    reasons = hired.model("scorecard").explain(NEW).dropna(subset="value")
    for occupation, card in cards.query("feature == 'Years of Experience'").groupby("occupation"):
        card = card.sort_values("knot")
        years = reasons[reasons.occupation == occupation].query("feature == 'Years of Experience'")
        years = years[years.value.astype(float).between(card.knot.min(), card.knot.max())]
        assert len(years) and list(years.points) == pytest.approx(
            np.interp(years.value.astype(float), card.knot, card.points)
        )
    skills = cards.query("feature == 'Skills'").set_index(["occupation", "level"]).points
    for row in reasons.query("feature == 'Skills' and value != '' and value.str.count(';') < 9")[:50].itertuples():
        assert row.points == pytest.approx(skills[row.occupation][row.value.split("; ")].sum())


def test_explain_says_what_counted_and_how_far_from_the_top(hired, lake):
    score(lake, NEW, "told", "--method", "scorecard")
    [(person,)] = rows(lake, "SELECT candidate_id FROM scores WHERE run_id = 'told' AND pool = 'NR0' AND rank = 14")
    printed = command("explain", "--lake", lake, "--run-id", "told", "--id", person, "--pool", "NR0").out
    assert (
        "is number 14 of" in printed
        and "4 places and" in printed
        and "short of the top 10" in printed
        and "Skills" in printed
    )
    assert printed.strip() in hired.model("scorecard").explain_one(NEW, person)
    assert "not among" in command("explain", "--lake", lake, "--run-id", "told", "--id", "x' OR 1=1", code=2).err


def test_a_network_gets_an_estimate_on_request(hired, lake):
    for run_id, flags in (("plain", []), ("asked", ["--shapley"])):
        score(lake, NEW[:25], run_id, "--method", "original", *flags)
    assert "--shapley" in command("explain", "--lake", lake, "--run-id", "plain", "--id", NEW["Candidate ID"][0]).out
    assert (
        "Shapley estimate"
        in command("explain", "--lake", lake, "--run-id", "asked", "--id", NEW["Candidate ID"][0]).out
    )
    reasons = hired.model("original").explain(NEW[:25])
    ranked = hired.model("original").rank(NEW[:25])
    assert (
        reasons.estimate.all()
        and reasons.query("feature == '(an average applicant)'").groupby("occupation").points.std().max() < 1e-4
    )
    assert list(reasons.groupby("row_number").points.sum()) == pytest.approx(list(ranked.predicted_score))


def test_a_given_score_is_compared_and_reranked_without_training_and_its_reasons_are_sensitive(tmp_path):
    def with_vendor(people):
        return people.assign(Vendor=people.merit.round(3).mask(people.index % 50 == 0))

    quota = {"name": "quota", "ranker": "given", "reranker": {"kind": "fair", "p": "pool"}}
    study = small(with_vendor, given="Vendor", methods=[quota], lake=(lake := tmp_path / "lake"), run_id="study")
    ndcg = study.summary.set_index("method").ndcg
    assert ndcg["given"] > ndcg["original"] and "given" in set(study.tables["impact_ratios"].subject)
    new = with_vendor(NEW)[
        ["Candidate ID", "Job Family", "Requisition", "Vendor", "Gender", "Race", "Application Date"]
    ]
    ranked = study.model("given").rank(new.assign(**{"Job Family": "Astronaut"}))
    expected = new.groupby("Requisition").Vendor.rank(ascending=False, method="min", na_option="bottom")
    assert ((ranked["rank"] - expected).between(0, ranked.tied)).all()
    score(lake, new, "q", "--method", "quota", "--allow-sensitive")
    assert rows(lake, "SELECT (SELECT count(*) FROM reasons), count(*) FROM sensitive_reasons") == [(0, 900)]


def test_the_proxy_bonus_says_that_it_estimates_the_group_and_is_not_recommended():
    study = small(methods=[{"name": "bonus", "ranker": "offset"}])
    assert study.tables["models"].query("part == 'ranker' and method == 'bonus'").estimates_group.all()
    model = study.model("bonus")
    with pytest.raises(fairrank.UsageError, match="allow_sensitive=True"):
        model.rank(NEW)
    assert model.rank(NEW, allow_sensitive=True).estimates_group.all()
    assert "estimates the group" in model.explain_one(NEW[:25], NEW["Candidate ID"][0], allow_sensitive=True)
    assert study.tables["standings"].set_index("method").excluded["bonus"] == "it estimates the group"


def test_spark_gives_the_same_scores_and_reasons_with_dates_lists_and_text(spark, tmp_path):
    past = PAST[::3]
    keys = exports.SOURCE | QUICK | {"methods": ["scorecard"], "splits": {"count": 1}, "where": "Referral <> 'x'"}
    embedded, on_spark = (
        fairrank.study(past, **keys, engine=engine, lake=tmp_path / engine, run_id="study")
        for engine in ("embedded", "spark")
    )
    for name in ("feature_usage", "scorecards", "splits", "rankings", "standings", "recommendations"):
        pd.testing.assert_frame_equal(embedded.tables[name], on_spark.tables[name])
    for engine in ("embedded", "spark"):
        score(tmp_path / engine, NEW[:100], "s", "--method", "scorecard", "--engine", engine)
    for name in ("scores", "reasons"):
        assert (
            rows(tmp_path / "embedded", f"FROM {name} ORDER BY ALL")
            == rows(tmp_path / "spark", f"FROM {name} ORDER BY ALL")
            != []
        )


def test_pools_that_could_only_be_ranked_by_lot_are_counted(capsys):
    blank = NEW.assign(
        **{name: NEW[name].mask(NEW.Requisition == "NR0") for name in ("Years of Experience", "Education")}
    )
    small().model("original").rank(blank)
    assert f"{(NEW.Requisition == 'NR0').sum()} people are ranked by lot" in capsys.readouterr().err


def test_a_value_that_a_few_people_have_gets_no_points_of_its_own():
    def with_a_rare_value(past):
        family = past["Job Family"] == past["Job Family"][0]
        offer = past.Status == "Hired"
        return past.assign(
            Education=past.Education.mask(
                (~family & (past.index % 9 == 0)) | (family & offer & ((family & offer).astype(int).cumsum() <= 2)),
                "guild",
            )
        )

    cards = small(with_a_rare_value, methods=["scorecard"]).tables["scorecards"].query("feature == 'Education'")
    assert PAST["Job Family"][0] in set(cards.occupation) - set(cards.query("level == 'guild'").occupation)
