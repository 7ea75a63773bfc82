"""Files as people save them give the clean file's rows, or a message."""

import csv
import gzip
import io
import json
import os
import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular import check_size, header_key, limits, read_file

CLEAN = "id,job,score\n007,Café,1.5\n7,Nurse,2\n"
ROWS = [("007", "Café", "1.5"), ("7", "Nurse", "2")]


def read(data, text=("id", "job"), values=("score",), **options):
    data = data.encode() if isinstance(data, str) else data
    batches = read_file("pool", data, text, values, FileOptions(**options))
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def cells(data, *columns, **options):
    """Each row's cells, or its problem."""
    return [row[1] or row[2:] for row in read(data, *columns, **options)]


def workbook(edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


HEADER = ["id", "job", "score"]
SHEET = [HEADER, ["007", "Café", 1.5], [7, "Nurse", 2]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in SHEET[1:]]
SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , ").replace("é", "e\u0301\xa0\u200b"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "title": "Applicants; 2024\nid,export 4\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "rows end with a separator": "id,job,score\n007,Café,1.5,\n7,Nurse,2,\n",
    "header ends with a separator": CLEAN.replace("score", "score,"),
    "pasted exports": 'ID,Job,Score\n007,Café,1.5\n\ufeff"score",id,job\n2,7,Nurse\n',
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(notes=[["Read me"]], data=SHEET),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2),
    "json objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_rows(form):
    assert cells(SAME[form]) == ROWS


@pytest.mark.parametrize("data", ["", "\n \n", "\ufeff", "id,job,score", "[]", workbook(a=[]), workbook(a=[HEADER])])
def test_no_rows(data):
    assert read(data) == []


def test_row_numbers_are_the_editors():
    assert [row[0] for row in read('Title\n\nid,job,score\n1,"a\r\nb",1\n\n2,c,2\n')] == [4, 7]
    assert [row[0] for row in read(workbook(a=[[], [], *([None, *row] for row in SHEET)]))] == [4, 5]
    assert [row[0] for row in read(json.dumps(RECORDS, indent=2))] == [2, 7]


def test_ragged_rows_are_kept_as_problems():
    assert read("id,job,score\n1,a,3,5\n2,b\n3,c,\n4,d,3,\n")[:4] == [
        (2, "more cells than the header", None, None, None),
        (3, "fewer cells than the header", None, None, None),
        (4, None, "3", "c", None),
        (5, "more cells than the header", None, None, None),
    ]


@pytest.mark.parametrize("later", ["c", '"c"', 'c 5"'])
def test_an_unclosed_quote_costs_only_its_row(later):
    rows = read(f'id,job,score\n1,"a,1\n2,b,2\n3,{later},3\n')
    assert [row[:3] for row in rows] == [(2, "a quote that is not closed", None), (3, None, "2"), (4, None, "3")]


def test_totals_are_no_applicant():
    assert cells(CLEAN + "Total,,3.5\n") == [*ROWS, "a row of totals"]
    assert cells(CLEAN + "8,Total,\n")[-1] == ("8", "Total", None)


def test_text_has_no_missing_markers():
    assert cells("id,job,score\nNA,None,None\n-, ,NA\n") == [("NA", "None", "None"), ("-", None, None)]


def test_other_code_pages_need_the_setting():
    assert cells("id,job,score\n1,Врач,2\n".encode("cp1251"), encoding="cp1251") == [("1", "Врач", "2")]


def test_header_key():
    assert header_key("\ufeff  Anne\u0301e\xa0 DE\nnaissance ") == header_key("année de naissance")


def test_stored_numbers_are_never_ambiguous():
    for data in workbook(a=[HEADER, [1, "a", 1.234]]), '{"id": 1, "job": "a", "score": 1.234}':
        assert cells(data, decimal=",") == [("1", "a", "1.234")]


def test_workbook_types():
    rows = [HEADER, [1, True, date(2024, 1, 2)], [2.5, "a", datetime(2024, 1, 2, 3, 4)], [3, "b", "#DIV/0!"]]
    assert cells(workbook(a=rows)) == [
        ("1", "true", "2024-01-02T00:00:00"),
        ("2.5", "a", "2024-01-02T03:04:00"),
        ("3", "b", None),
    ]


def test_a_merged_cell_counts_in_each_row():
    data = workbook(lambda book: book["a"].merge_cells("B2:B3"), a=[*SHEET, [8, None, 1]])
    assert [row[1] for row in cells(data)] == ["Café", "Café", None]


def test_a_named_sheet():
    assert cells(workbook(old=[HEADER, [1, "a", 1]], New=SHEET), sheet="new") == ROWS


def test_json_keeps_digits_and_reaches_into_objects():
    data = '{"ID": 9007199254740993, "a": {"b": true}}\n{"id": 2, "a.b": NaN}\n{"id": 3}\n'
    assert cells(data, ["id"], ["a.b"]) == [("9007199254740993", "true"), ("2", None), ("3", None)]


@pytest.mark.parametrize(
    "line", ['{"id": 1', "[1]", '{"id": [1]}', '{"id": 1, "id": 2}', '{"id": "\\ud800"}', '{"a":' * 5000], ids=range(6)
)
def test_a_broken_json_line_is_a_problem(line):
    first, broken, last = read(f'{{"id": 1}}\n{line}\n{{"id": 3}}', ["id"], [])
    assert (first, last) == ((1, None, "1"), (3, None, "3"))
    assert broken[1] and broken[2] is None


def archive():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as packed:
        packed.writestr("pool.csv", CLEAN)
    return stream.getvalue()


REFUSED = {
    "did you mean 'scores'": "id,job,scores\n1,secret,2\n",
    "none of the first 100 rows": "1,secret,2\n2,job,secret score\n",
    "'score' more than once": "id,job,score,Score\n1,secret,2,3\n",
    "no column 'score'": '{"id": 1, "job": "secret"}',
    "array is not closed": '[{"id": 1, "job": "secret", "score": 1},',
    "row 2: the record is not valid JSON": '[\n{"id": secret}]',
    "row 2: longer than the limit": "id,job,score\n1," + "secret" * 200_000 + ",2\n",
    "gzip data is damaged": gzip.compress(CLEAN.encode())[:-9],
    "old .xls": b"\xd0\xcf\x11\xe0secret",
    "source.encoding": bytes(range(256)),
    "not an xlsx workbook": archive(),
    "workbook is damaged": workbook(a=SHEET)[:-40],
    "source.sheet": workbook(a=SHEET, b=SHEET),
    "row 2, column 'id': a number this long": workbook(a=[HEADER, [9007199254740993, "secret", 1]]),
    "row 2, column 'score': a formula": workbook(a=[HEADER, [1, "secret", "=1+1"]]),
    "a sheet spans": workbook(lambda book: book["a"].cell(2000, 16000, "secret"), a=SHEET[:1]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause_and_no_value(cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(REFUSED[cause])
    assert str(caught.value).startswith("pool") and "secret" not in str(caught.value)


def test_size_limits(monkeypatch):
    with pytest.raises(InputError, match="Split the file or use Parquet"):
        check_size("pool", limits.FILE_BYTES + 1)
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000)
    for packed in gzip.compress(CLEAN.encode() * 1000), workbook(a=SHEET * 200):
        check_size("pool", len(packed))
        with pytest.raises(InputError, match="above the limit"):
            read(packed)
    monkeypatch.setattr(limits, "ROWS", 1)
    with pytest.raises(InputError, match="more than 1 rows"):
        read(CLEAN)


def test_the_last_batch_settles_the_first():
    data = ("id;score\n" + "1;1.234\n" * 50_000 + "2;0,5\n").encode()
    batches = list(read_file("pool", data, ["id"], ["score"], FileOptions()))
    assert max(map(len, batches)) <= 50_000
    assert pa.Table.from_batches(batches)["c1"].to_pylist() == ["1234"] * 50_000 + ["0.5"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.text("ab é€,;|\"'\n", max_size=8), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_written_text_is_read_back(jobs, separator, encoding):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([HEADER, *([n, job, n] for n, job in enumerate(jobs))])
    expected = [(str(n), job.strip() or None, str(n)) for n, job in enumerate(jobs)]
    assert cells(stream.getvalue().encode(encoding)) == expected


def real(path):
    if not (folder := os.environ.get("FAIRRANK_DATA")):
        pytest.skip("FAIRRANK_DATA does not name the folder of real data")
    return (Path(folder) / path).read_bytes()


def test_law_school_is_the_same_in_both_formats():
    columns = ["region_first", "race", "sex"], ["LSAT", "UGPA", "ZFYA", "sander_index"]
    rows = read(real("pools/law_data.csv"), *columns)
    assert len(rows) == 21_791
    assert rows == read(real("pools/law_data.csv.xlsx"), *columns)


@pytest.mark.parametrize(
    ("path", "text", "values", "count"),
    [
        ("pools/ricci.csv", ["Position", "Race"], ["Oral", "Written", "Combine"], 118),
        ("pools/IT Salary Survey EU  2020.csv", ["Position"], ["Timestamp", "Total_years_of_experience"], 1253),
        ("bios/BIOS_train.csv", ["Bio", "Profession", "Gender"], [], 10_000),
    ],
)
def test_real_files_lose_no_row(path, text, values, count):
    assert [row[1] for row in read(real(path), text, values)] == [None] * count
