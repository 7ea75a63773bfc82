"""What one run on an untidy export must show."""

import json
import re

import pytest
from deltalake import DeltaTable
from sklearn.metrics import ndcg_score

from fairrank.lake.tables import tables, views
from tests.commands import ROOT, fairrank
from tests.export import BAD_ROWS, MARKER, ODD, all_rows


def test_every_row_is_a_candidate_or_in_quarantine_with_its_reason(study):
    assert study.rows("SELECT count(*) FROM candidates") == [(len(all_rows()) - BAD_ROWS,)]
    assert dict(study.rows("SELECT reason, count(*) FROM quarantine GROUP BY 1")) == {
        "the score is missing or unreadable": 400,
        "the id is already in this pool": 31,
        "the id is missing": 1,
    }
    assert study.rows("SELECT min(row_number), max(row_number) FROM quarantine") == [(4002, 4433)]
    assert study.rows("SELECT sum(failed_rows) FROM validation_results WHERE action = 'quarantine'") == [(BAD_ROWS,)]


def test_ids_stay_as_typed_and_a_person_may_be_in_two_pools(study):
    ids = [person for (person,) in study.rows("SELECT candidate_id FROM candidates")]
    assert {"007", "7", "9007199254740993"} <= set(ids)
    assert ids.count(f"{MARKER}00004") == 2


def test_features_occupations_and_groups_are_understood(study):
    [(kinds,)] = study.rows("SELECT feature_kinds FROM runs WHERE job = 'validate'")
    assert [kinds[name] for name in ("Years", "Degree", "Referred", "Applied")] == [
        "number",
        "category",
        "boolean",
        "date",
    ]
    assert {name for (name,) in study.rows("SELECT occupation FROM candidates")} == {
        "Nurse",
        "Welder",
        ODD,
        "Midwife",
        "Flat",
    }
    assert {group for (group,) in study.rows("SELECT attributes['Gender'] FROM sensitive_attributes")} == {
        "female",
        "male",
    }
    assert study.rows("SELECT DISTINCT attribute, group_name FROM group_sizes WHERE protected") == [
        ("Gender", "female")
    ]
    unknown = (
        "SELECT count(*) FROM rankings JOIN sensitive_attributes USING (candidate_id, pool) WHERE group_name IS NULL"
    )
    assert study.rows(unknown)[0][0] > 0


def test_occupations_that_cannot_be_fitted_are_skipped_and_the_others_finish(study):
    assert study.rows(
        "SELECT occupation, reason, count(DISTINCT method) FROM unfitted WHERE status = 'skipped' GROUP BY ALL ORDER BY 1"
    ) == [
        ("Flat", "all its training scores are equal", 9),
        ("Midwife", "it has no two known groups of at least 4 people", 9),
    ]
    totals = "SELECT DISTINCT group_name, train_rows, test_rows FROM group_sizes WHERE occupation = 'Midwife'"
    assert study.rows(totals) == [(None, (all_rows().Job == "Midwife").sum(), 0)]
    assert study.rows("SELECT count(DISTINCT (method, split, occupation)) FROM rankings") == [(9 * 2 * 3,)]


def test_many_pools_are_held_out_whole_and_one_pool_by_group(study):
    assert study.rows(
        "SELECT count(DISTINCT pool), count(*) FROM splits WHERE occupation = 'Nurse' AND split = 1 AND held_out"
    ) == [(7, 700)]
    counted = """SELECT split, occupation, coalesce(group_name, 'unknown'), count(*) FILTER (NOT held_out), count(*) FILTER (held_out)
        FROM splits JOIN sensitive_attributes USING (candidate_id, occupation, pool) WHERE occupation <> 'Midwife' GROUP BY ALL ORDER BY ALL"""
    recorded = "SELECT split, occupation, group_name, train_rows, test_rows FROM exact_group_sizes WHERE attribute = 'Gender × Race' AND skipped IS NULL ORDER BY ALL"
    assert study.rows(counted) == study.rows(recorded)
    strata = [row for row in study.rows(recorded) if row[1] == ODD and row[0] > 0 and row[2] != "unknown"]
    assert strata and all(abs(test - 0.3 * (train + test)) < 1 for *_, train, test in strata)


def test_stored_metrics_follow_from_the_stored_rankings(study):
    pools = """SELECT list(relevance), list(-rank), avg((attributes['Gender'] = 'female')::int) FILTER (rank <= 10),
          (SELECT list(value ORDER BY metric) FROM (FROM metrics WHERE NOT withheld UNION ALL FROM exact_metrics) m WHERE (m.method, m.split, m.occupation, m.pool) =
            (r.method, r.split, r.occupation, r.pool) AND metric IN ('ndcg', 'protected_share'))
        FROM rankings r JOIN sensitive_attributes USING (candidate_id, occupation, pool)
        WHERE occupation IN ('Nurse', 'Welder') GROUP BY method, split, occupation, pool"""
    measured_pools = study.rows(pools)
    assert len(measured_pools) == 9 * 2 * (7 + 4)
    for relevance, order, share, stored in measured_pools:
        assert sorted(order) == list(range(-len(order), 0))
        assert stored == pytest.approx([ndcg_score([relevance], [order], k=10), share])


def test_a_collapsed_lfr_is_recorded_and_its_ties_do_not_give_a_perfect_score(study):
    summary = {method: rest for method, *rest in study.rows("SELECT method, ndcg, collapsed FROM summary")}
    assert study.rows(
        "SELECT max(n) FROM (SELECT count(DISTINCT predicted_score) n FROM rankings WHERE method = 'one_point' GROUP BY split, occupation)"
    ) == [(1,)]
    assert summary["one_point"][0] < 0.8 < 0.95 < summary["original"][0]
    assert (summary["one_point"][1], summary["lfr"][1]) == (3, 0)
    assert study.rows("SELECT count(*) FROM comparisons WHERE method = 'one_point' AND verdict = 'better'") == [(0,)]


def test_planted_bias_is_found_and_narrowed(study):
    verdicts = dict(
        study.rows("SELECT method, verdict FROM verdicts WHERE occupation = 'Nurse' AND metric = 'protected_share'")
    )
    assert (verdicts["det_greedy"], verdicts["auto"]) == ("better", "better")
    overshoot = "SELECT DISTINCT verdict, note FROM verdicts WHERE (method, metric) = ('fair_p90', 'protected_share') AND p_value < 0.05"
    assert study.rows(overshoot) == [("inconclusive", "it goes past parity")]
    assert study.rows("SELECT DISTINCT verdict FROM verdicts WHERE metric = 'ynn'") == [(None,)]
    assert study.rows("SELECT DISTINCT chosen FROM choices WHERE occupation = 'Nurse' AND budget = 0.2") == [
        ("offset",)
    ]
    effects = "SELECT DISTINCT total_effect FROM causal_effects WHERE split = 0 AND occupation = 'Nurse' AND group_name = 'female × white'"
    assert study.rows(effects) == [(pytest.approx(-2, abs=0.2),)]


def test_impact_ratios_count_an_application_once(study):
    first = """SELECT attributes['Gender'], count(*), sum((rank <= 10)::int)
        FROM (FROM rankings WHERE method = 'fair_p90' QUALIFY split = min(split) OVER (PARTITION BY candidate_id, occupation, pool))
        JOIN sensitive_attributes USING (candidate_id, occupation, pool) GROUP BY 1 ORDER BY 1"""
    stored = "SELECT group_name, applicants, selected FROM exact_impact_ratios WHERE subject = 'fair_p90' AND attribute = 'Gender' AND occupation IS NULL ORDER BY 1"
    assert study.rows(stored) == study.rows(first) != []


def test_tables_are_as_declared(study):
    written = [log.parent.name for log in study.lake.glob("*/_delta_log")]
    assert {"raw_applicants", "rankings", "metrics"} < set(written)
    for name in written:
        delta = DeltaTable(study.lake / name)
        declared = tables()[name]
        comments = {field.name: field.metadata["comment"] for field in delta.schema().fields}
        assert comments == {column: text for column, (_, text) in declared.columns.items()}
        assert tuple(delta.metadata().partition_columns) == declared.partitions
        assert (delta.protocol().min_reader_version, delta.protocol().min_writer_version) == (1, 2)
        assert study.rows(f"SELECT 1 FROM {name} GROUP BY {', '.join(declared.keys)} HAVING count(*) > 1") == [], name
        for column in (column for column, (kind, _) in declared.columns.items() if kind == "double"):
            assert study.rows(f"SELECT 1 FROM {name} WHERE isnan({column})") == [], (name, column)


def test_runs_tells_what_made_the_result(study):
    [(inputs, config, versions, counts, written)] = study.rows(
        "SELECT inputs, config, versions, row_counts, table_versions FROM runs WHERE job = 'ingest'"
    )
    assert inputs[str(study.folder / "export.csv")].startswith("sha256 ")
    assert json.loads(config)["splits"] == {"count": 2, "test_share": 0.3}
    assert versions["engine"] == study.engine and "fairrank" in versions
    assert counts == {"raw_applicants": 4432}
    assert written == {"raw_applicants": 0}
    assert re.search(r"original +0\.9", study.outcome.out) and str(study.lake) in study.outcome.out


def test_the_marker_is_in_no_output_open_table_log_or_report(study, tmp_path):
    fairrank("report", "--lake", study.lake, "--out", tmp_path / "report.html")
    texts = [study.outcome.out, study.outcome.err, (tmp_path / "report.html").read_text()]
    texts += [str(study.rows(f"FROM {name}")) for name, declared in tables().items() if declared.access == "open"]
    texts += [log.read_text() for log in study.lake.glob("*/_delta_log/*.json")]
    assert not [text for text in texts if MARKER in text.lower()]
    assert MARKER in str(study.rows("FROM raw_applicants"))


def test_the_worked_queries_run(study):
    queries = re.findall(
        r"```sql\n(.*?)```",
        "".join((ROOT / f"docs/{page}.md").read_text() for page in ("sql", "recommendation", "reasons")),
        re.DOTALL,
    )
    assert len(queries) >= 10
    for query in queries:
        assert json.loads(fairrank("sql", "--lake", study.lake, "--format", "json", query).out), query
    listed = json.loads(fairrank("sql", "--lake", study.lake, "--format", "json", "SHOW TABLES").out)
    assert len(listed) == len(tables()) + len(views())
