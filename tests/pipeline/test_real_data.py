"""The shipped configurations, on the public data sets that they are for."""

import pytest

from tests.commands import ROOT, fairrank, rows, table

HELD_OUT = "SELECT md5(string_agg(split || candidate_id, ',' ORDER BY split, candidate_id)) FROM splits WHERE held_out"


def job(name, config, lake, run_id, *overrides):
    settings = [part for override in overrides for part in ("--set", override)]
    fairrank(name, "--config", ROOT / f"conf/{config}.yaml", "--lake", lake, "--run-id", run_id, *settings)


def accounted_for(lake, run_id):
    return sum(len(table(lake, name, run_id)) for name in ("candidates", "quarantine"))


def test_xing(real_data, tmp_path):
    job("run", "xing", tmp_path, "x", f"source.path={real_data / 'xing'}")
    assert accounted_for(tmp_path, "x") == 2237
    assert rows(tmp_path, "SELECT count(DISTINCT (method, split, occupation)) FROM rankings") == [(7 * 5 * 44,)]
    assert rows(tmp_path, "SELECT count(*) FROM comparisons WHERE withheld") == [(0,)]
    ndcg = dict(rows(tmp_path, "SELECT method, ndcg FROM summary"))
    assert min(ndcg["original"], ndcg["cif_rank"], ndcg["ifair"]) >= 0.95 and ndcg["lfr"] >= 0.8


def test_xing_is_split_as_lake_format_1_split_it(real_data, tmp_path):
    for name in ("ingest", "validate", "split"):
        job(name, "xing", tmp_path, "x", f"source.path={real_data / 'xing'}")
    assert rows(tmp_path, HELD_OUT) == [("a9b05b612ac7d6e46e7ba03d49f767eb",)]


def test_bios_covers_all_occupations(real_data, tmp_path):
    for name in ("ingest", "validate"):
        job(
            name,
            "bios",
            tmp_path,
            "b",
            f"source.path={real_data / 'bios'}",
            f"source.vectors={real_data / 'vectors/googlenews-subset.bin'}",
        )
    assert rows(tmp_path, "SELECT count(DISTINCT occupation), count(*) FROM candidates") == [(28, 14_000)]


def test_law_school_is_the_same_from_csv_and_xlsx(real_data, tmp_path):
    for run_id, file in (("csv", "law_data.csv"), ("xlsx", "law_data.csv.xlsx")):
        for name in ("ingest", "validate"):
            job(name, "law", tmp_path, run_id, f"source.path={real_data / 'pools' / file}")
    assert accounted_for(tmp_path, "csv") == 21_791
    # The later jobs read nothing else.
    for name in ("candidates", "sensitive_attributes"):
        assert table(tmp_path, name, "csv") == table(tmp_path, name, "xlsx")


@pytest.mark.parametrize(
    ("config", "file", "count"), [("ricci", "ricci.csv", 118), ("it_salary", "IT Salary Survey EU  2020.csv", 1253)]
)
def test_small_pools_are_accounted_for(real_data, tmp_path, config, file, count):
    for name in ("ingest", "validate"):
        job(name, config, tmp_path, "r", f"source.path={real_data / 'pools' / file}")
    assert accounted_for(tmp_path, "r") == count
